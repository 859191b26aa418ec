package rest

import "strings"

// A Format is a family of media types that are written in the same way.
type Format int

// The formats of a body.
const (
	// Opaque is text or bytes, sent as given.
	Opaque Format = iota
	JSON
	// YAML is written as JSON, which every YAML parser reads.
	YAML
	Form
	Multipart
)

// FormatOf returns the format of a media type.
func FormatOf(mediaType string) Format {
	essence := Essence(mediaType)
	suffix := essence[strings.LastIndexAny(essence, "/+")+1:]
	switch {
	case suffix == "json", strings.HasPrefix(suffix, "x-amz-json"):
		return JSON
	case suffix == "yaml", suffix == "x-yaml":
		return YAML
	case essence == "application/x-www-form-urlencoded":
		return Form
	case strings.HasPrefix(essence, "multipart/"):
		return Multipart
	}
	return Opaque
}

// Essence returns a media type in lower case and without its parameters.
func Essence(mediaType string) string {
	essence, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// IsRange reports whether a media type stands for many, as image/* does.
func IsRange(mediaType string) bool { return strings.Contains(Essence(mediaType), "*") }

func isJSON(mediaType string) bool { return mediaType != "" && FormatOf(mediaType) == JSON }

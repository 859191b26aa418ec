package uri

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A Loose is a URI without all that some server overlooks: case, Unicode forms, encoding
// at any depth, the kind and number of slashes, a user, a port, path parameters, trailing
// dots and spaces, and the order of the query.
type Loose struct {
	// Path has the scheme and the host too.
	Path string
	// parameters are those of the query, and the fragment.
	parameters []string
}

var port = regexp.MustCompile(`:\d*$`)

// Loosen returns the loose form of a URI.
func Loosen(uri string) Loose {
	parts := components.FindStringSubmatch(strings.ToLower(plain(Clean(uri))))
	scheme, host := strings.TrimSpace(parts[1]), strings.TrimPrefix(parts[2], "//")
	if _, isNetwork := defaultPorts[scheme]; isNetwork || scheme == "file:" { // Elsewhere these may be part of a name.
		host = port.ReplaceAllString(host[strings.LastIndexByte(host, '@')+1:], "")
	}
	if scheme == "file:" && host == "localhost" {
		host = ""
	}
	parameters := strings.FieldsFunc(strings.ReplaceAll(parts[4], "+", " "), func(r rune) bool { return strings.ContainsRune("?&;#", r) })
	for i, p := range parameters {
		parameters[i] = loosePath(p) // It is the rest of the path, if that had a "?" or "#" encoded.
	}
	return Loose{Path: scheme + loosePath(host+"/"+parts[3]), parameters: parameters}
}

func loosePath(text string) string {
	segments := strings.Split(text, "/")
	for i, segment := range segments {
		if segments[i] = bare(segment); segments[i] != ".." {
			segments[i] = strings.TrimRight(segments[i], ". ")
		}
	}
	return path.Clean("/" + strings.Join(segments, "/"))
}

// Covers reports whether a server may take other for this URI. Other may add parameters.
func (l Loose) Covers(other Loose) bool {
	return l.Path == other.Path && !slices.ContainsFunc(l.parameters, func(p string) bool { return !slices.Contains(other.parameters, p) })
}

// maxDecodings is how many layers of percent-encoding are seen through. A value with more climbs.
const maxDecodings = 4

// plain returns a text decoded, up to any NUL, without control characters, and with slashes for backslashes.
func plain(s string) string {
	for range maxDecodings {
		s = norm.NFKC.String(decoded(s))
	}
	s, _, _ = strings.Cut(s, "\x00")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsControl(r):
			return -1
		}
		return r
	}, s)
}

// decoded removes one layer of percent-encoding, and leaves a stray percent sign.
func decoded(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	text := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if c, escaped := escapeAt(s, i); escaped {
			text, i = append(text, c), i+2
		} else {
			text = append(text, s[i])
		}
	}
	return string(text)
}

// bare returns a segment without its parameters and the spaces around it.
func bare(segment string) string {
	segment, _, _ = strings.Cut(segment, ";")
	return strings.TrimSpace(segment)
}

// Climbs reports whether a server may take a URI, or a value in one, for a path that leads upwards.
func Climbs(value string) bool {
	text := plain(value)
	return decoded(text) != text || slices.ContainsFunc(strings.Split(text, "/"), func(segment string) bool { return bare(segment) == ".." })
}

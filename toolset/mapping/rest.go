package mapping

import (
	"fmt"
	"slices"
)

// REST binds an endpoint's arguments to an HTTP request.
type REST struct {
	Method string `json:"method"`
	// Path is the template below the target's URL, such as "/pets/{petId}". It
	// may end in a query, which is always sent. The value of a variable that is
	// written as {+name} keeps its slashes, and any other is one segment.
	Path       string      `json:"path"`
	Parameters []Parameter `json:"parameters,omitempty"`
	// Body carries the arguments that are not parameters. Without it the
	// request has no body.
	Body *Body `json:"body,omitempty"`
	// Accept is the request's Accept header. The default prefers JSON.
	Accept string `json:"accept,omitempty"`
	// Headers are sent with every request, as a method override with one value is.
	Headers map[string]string `json:"headers,omitempty"`
}

// A Parameter is an argument that travels outside the body.
type Parameter struct {
	// Argument is its name in the endpoint's input, and Name its name on the wire.
	Argument string   `json:"argument"`
	Name     string   `json:"name"`
	In       Location `json:"in"`
	Encoding
}

// A Location is the part of a request that carries a parameter or a credential.
type Location string

// The places for a parameter.
const (
	InPath   Location = "path"
	InQuery  Location = "query"
	InHeader Location = "header"
	InCookie Location = "cookie"
)

// Validate returns an error unless the location is one of those.
func (l Location) Validate() error {
	return oneOf(l, "a location", InPath, InQuery, InHeader, InCookie)
}

// A Body says how arguments become a request's body. The zero value sends
// every argument that is not a parameter as a field of one JSON object.
type Body struct {
	// ContentTypes are the media types, or ranges of them, that the arguments
	// can be sent as. The first is the default; [Rules.ContentType] picks another.
	ContentTypes []string `json:"contentTypes,omitempty"`
	// Argument, if set, is the one argument that holds the whole body.
	Argument string `json:"argument,omitempty"`
	// Binary means that Argument holds base64, and that its bytes are sent.
	Binary bool `json:"binary,omitempty"`
	// Required sends an empty object, rather than no body, when no field is given.
	Required bool `json:"required,omitempty"`
	// Fields lists the top-level fields that need more than the defaults.
	Fields []BodyField `json:"fields,omitempty"`
	// BinaryRest means that every field which Fields does not list is [BodyField.Binary].
	BinaryRest bool `json:"binaryRest,omitempty"`
}

// A BodyField is a top-level field of a body.
type BodyField struct {
	// Name is its name on the wire, and Argument its name in the endpoint's
	// input if that is another.
	Name     string `json:"name"`
	Argument string `json:"argument,omitempty"`
	// Binary means that the value holds base64, and that a form carries its
	// bytes: as a file, if the form is multipart. There, the value may also be an
	// object with the base64 as "content", and a "filename" and a "mediaType".
	Binary bool `json:"binary,omitempty"`
	// File means that a multipart form takes such an object for a field that is
	// not Binary, where a string is sent as the text that it is.
	File bool `json:"file,omitempty"`
	// Encoding applies in a form. With no style, the items of an array repeat
	// the field, and an object is written as JSON.
	Encoding
}

// An Encoding says how a JSON value is written as text, in OpenAPI's terms.
type Encoding struct {
	// Style defaults to simple in a path or header, and to form in a query or cookie.
	Style Style `json:"style,omitempty"`
	// Explode writes each item or member apart: tags=a&tags=b, not tags=a,b.
	Explode bool `json:"explode,omitempty"`
	// AllowReserved leaves characters such as / and : unescaped in a query.
	// Those that could end the value are always escaped.
	AllowReserved bool `json:"allowReserved,omitempty"`
	// ContentType is the value's own media type. If it is a JSON type, the
	// value is written as JSON text.
	ContentType string `json:"contentType,omitempty"`
}

// A Style is a way to write arrays and objects in a parameter.
type Style string

// The styles, each with how it writes ["a","b"] or {"k":"v"} under the name p.
const (
	StyleSimple         Style = "simple"         // a,b
	StyleLabel          Style = "label"          // .a,b
	StyleMatrix         Style = "matrix"         // ;p=a,b
	StyleForm           Style = "form"           // p=a,b
	StyleCookie         Style = "cookie"         // p=a,b with nothing escaped
	StyleSpaceDelimited Style = "spaceDelimited" // p=a%20b
	StylePipeDelimited  Style = "pipeDelimited"  // p=a%7Cb
	StyleTabDelimited   Style = "tabDelimited"   // p=a%09b
	StyleDeepObject     Style = "deepObject"     // p%5Bk%5D=v
)

// Validate returns an error unless the style is one of those.
func (s Style) Validate() error {
	return oneOf(s, "a style", StyleSimple, StyleLabel, StyleMatrix, StyleForm, StyleCookie,
		StyleSpaceDelimited, StylePipeDelimited, StyleTabDelimited, StyleDeepObject)
}

func oneOf[T ~string](value T, what string, known ...T) error {
	if !slices.Contains(known, value) {
		return fmt.Errorf("%q is not %s; use one of %q", value, what, known)
	}
	return nil
}

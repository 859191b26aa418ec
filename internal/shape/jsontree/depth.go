package jsontree

import (
	"bytes"
	"math"
)

// How deep input may nest. Whatever reads it recurses, so each kind has a limit.
const (
	// MaxArgumentDepth is for a call's arguments. Validation can take twice the work for each level.
	MaxArgumentDepth = 64
	// MaxMessageDepth is for a request to the gateway. It is well above MaxArgumentDepth, so
	// that a model which oversteps that gets a result that explains it, and the call is recorded.
	MaxMessageDepth = 256
	// MaxResultDepth is for a tool's result. Clients' parsers give up not far beyond.
	MaxResultDepth = 512
	// MaxDocumentDepth is for a description, a manifest or a SOAP response, whether in JSON,
	// YAML or XML, and for a chain of references in one. Real ones stay far below it.
	MaxDocumentDepth = 256
	// MaxSchemaDepth is for a stored schema. An importer may make two levels of one.
	MaxSchemaDepth = 2 * MaxDocumentDepth
	// AnyDepth is for text whose size or depth is bounded already.
	AnyDepth = math.MaxInt
)

// DeeperThan reports whether the objects and arrays of a text nest past the limit.
// It does not check that the text is JSON.
func DeeperThan(text []byte, limit int) bool {
	// Counting is far quicker than scanning, and settles all but large texts.
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= limit {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= limit; i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case b == '\\':
			i++
		case quoted:
		case b == '{', b == '[':
			depth++
		case b == '}', b == ']':
			depth--
		}
	}
	return depth > limit
}

// CountValues returns how many items and members a text has, at any depth, with one more
// for each empty array or object. It does not check that the text is JSON.
func CountValues[T string | []byte](text T) (n int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case b == '\\':
			i++
		case !quoted && (b == ',' || b == '{' || b == '['):
			n++
		}
	}
	return n
}

// MaxValues is the most values in a description or a manifest. Each takes some
// hundreds of bytes to read, however few it is written in.
const MaxValues = 1_000_000

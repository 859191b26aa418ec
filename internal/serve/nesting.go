package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// maxNesting is how deep a response may nest. Clients' parsers give up not far beyond.
const maxNesting = 512

func nestedTooDeep() *failure {
	return unreadable(fmt.Sprintf("the response is nested more than %d deep", maxNesting))
}

func (a *answer) tooDeep() bool {
	return deeperThan(a.results(), maxNesting) ||
		slices.ContainsFunc(a.content, func(block json.RawMessage) bool { return deeperThan(block, maxNesting) })
}

// deeperThan reports whether JSON text nests past the limit.
func deeperThan(text []byte, limit int) bool {
	// Counting is far quicker than scanning, and settles all but large responses.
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

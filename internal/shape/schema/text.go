package schema

import (
	"encoding/json"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// AdmittedBy returns the types that any of nodes admits.
func AdmittedBy(nodes []*Node) (types Types) {
	for _, n := range nodes {
		types |= Typing{}.Of(n)
	}
	return types
}

// FromText returns the value that a text, as in a URL or a header, stands for under the
// schemas. It is a string wherever they take one, or take nothing that the text could be.
func FromText(nodes []*Node, text string) *jsontree.Node {
	switch types := AdmittedBy(nodes); {
	case types&String != 0:
	case types&(Integer|Number) != 0 && strings.Trim(text, "0123456789+-.eE") == "" && json.Valid([]byte(text)):
		return &jsontree.Node{Kind: jsontree.Number, Text: text}
	case types&Boolean != 0 && (text == "true" || text == "false"):
		return &jsontree.Node{Kind: jsontree.Boolean, Text: text}
	}
	return jsontree.NewString(text)
}

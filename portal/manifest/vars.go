package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// placeholder matches the escape, a variable, or what only begins like one.
var placeholder = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)

// maxSubstituted is how many bytes the values of variables may add to one text.
const maxSubstituted = 16 << 20

// A substitution puts variables into the values of parsed documents, so that
// none can be read as YAML.
type substitution struct {
	vars     map[string]string
	added    int
	problems problem.List
}

func substitute(vars map[string]string, documents []document.Document) error {
	if len(vars) == 0 {
		return nil
	}
	s := substitution{vars: vars}
	for _, d := range documents {
		s.within(d.Root)
	}
	return s.problems.Err()
}

func (s *substitution) within(n *jsontree.Node) {
	for _, child := range n.Children {
		s.within(child)
	}
	if n.Kind != jsontree.String || !strings.Contains(n.Text, "${") {
		return
	}
	n.Text = placeholder.ReplaceAllStringFunc(n.Text, func(match string) string { return s.valueOf(match, n) })
	// This matters only where any type will do, as for a fixed value.
	if !n.Unquoted || !json.Valid([]byte(n.Text)) {
		return
	}
	if _, isNumber := jsontree.JSONNumber(n.Text); isNumber {
		n.Kind = jsontree.Number
	} else if n.Text == "true" || n.Text == "false" {
		n.Kind = jsontree.Boolean
	}
}

// valueOf returns what a match of [placeholder] in n stands for.
func (s *substitution) valueOf(match string, n *jsontree.Node) string {
	failf := func(format string, args ...any) string {
		s.problems.Addf(pathOf(n), "line %d: %s", n.Line, fmt.Sprintf(format, args...))
		return match
	}
	switch match {
	case "$${":
		return "${"
	case "${":
		return failf("a variable is written ${NAME}, in letters, digits and _; for the text ${ itself, write $${")
	}
	name := match[len("${") : len(match)-1]
	value, isSet := s.vars[name]
	if !isSet {
		return failf("the variable %.100s is not set%s", name, names.Suggest(name, slices.Sorted(maps.Keys(s.vars))))
	}
	if s.added += len(value); s.added > maxSubstituted {
		return failf("variables add more than %d MiB to the text, which is the limit", maxSubstituted>>20)
	}
	return value
}

// pathOf returns where a value stands in the document that it was written in.
func pathOf(n *jsontree.Node) string {
	switch {
	case n.Parent == nil:
		return ""
	case n.Parent.Kind == jsontree.Array:
		return fmt.Sprintf("%s[%d]", pathOf(n.Parent), n.Index)
	}
	return strings.TrimPrefix(pathOf(n.Parent)+"."+n.Key, ".")
}

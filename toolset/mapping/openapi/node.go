package openapi

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

// A node is a value in a description. The Key of a file's root is the file's name.
type node = jsontree.Node

func newBool(b bool) *node { return &node{Kind: jsontree.Boolean, Text: strconv.FormatBool(b)} }

func newTyped(typeName string) *node {
	return jsontree.NewObject().Set("type", jsontree.NewString(typeName))
}

func newStrings(texts []string) *node {
	list := jsontree.NewArray()
	for _, s := range texts {
		list.Children = append(list.Children, jsontree.NewString(s))
	}
	return list
}

// isTrue accepts what people write for true, quoted or in YAML 1.1.
func isTrue(n *node) bool {
	return strings.EqualFold(n.Scalar(), "true") || strings.EqualFold(n.Scalar(), "yes")
}

// stringsOf returns the scalars of an array, or a lone string as a list of one.
func stringsOf(n *node) (texts []string) {
	if n.Is(jsontree.String) {
		return []string{n.Text}
	}
	for _, item := range n.Items() {
		texts = append(texts, item.Text)
	}
	return texts
}

func jsonOf(n *node) string { return string(n.JSON()) }

func fileName(n *node) string {
	for n.Parent != nil {
		n = n.Parent
	}
	return n.Key
}

func position(n *node) string { return fileset.Position(fileName(n), n.Line) }

func errorAt(n *node, format string, args ...any) error {
	return fmt.Errorf("%s: %w", position(n), fmt.Errorf(format, args...))
}

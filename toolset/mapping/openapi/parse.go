package openapi

import (
	"errors"

	"github.com/mcpgov/mcpgov/internal/document"
)

// parse gives the file its text and its root, from JSON or YAML.
func (f *file) parse(data []byte) (err error) {
	var documents []document.Document
	if f.text, err = document.UTF8(data); err == nil {
		documents, err = document.Parse(f.text, maxExpanded)
	}
	switch fault, located := errors.AsType[*document.Error](err); {
	case located:
		return f.at(fault.Line).errorf("%w", fault.Err)
	case err != nil:
		return err
	case len(documents) == 0:
		return f.at(1).errorf("the description is empty")
	case len(documents) > 1:
		return f.at(documents[1].Line).errorf("a second YAML document starts here: a file holds one description")
	}
	f.root, err = f.adopt(documents[0].Root, nil)
	return err
}

func (f *file) at(line int) *node { return &node{file: f, line: line} }

// adopt makes a parsed value a node that knows its parent and its file.
func (f *file) adopt(parsed *document.Node, parent *node) (*node, error) {
	n := &node{kind: parsed.Kind, text: parsed.Text, key: parsed.Key, parent: parent, file: f, line: parsed.Line}
	for _, child := range parsed.Children {
		value, err := f.adopt(child, n)
		if err != nil {
			return nil, err
		}
		if n.kind == array {
			n.values = append(n.values, value)
			continue
		}
		// To repeat a key with the same value is harmless; with another, nobody can say which was meant.
		if first := n.get(value.key); first != nil && first.json() != value.json() {
			return nil, value.errorf("the key %.100q is also on line %d, with another value: remove one", value.key, first.line)
		}
		n.set(value.key, value)
	}
	return n, nil
}

func tooDeep(at *node) error { return at.errorf("values nest more than %d deep", maxDepth) }

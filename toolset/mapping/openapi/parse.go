package openapi

import (
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/document"
)

// A file is one file of a description.
type file struct {
	name string
	root *node
	// named holds the schemas that have an $id, or an anchor under "#name".
	named map[string]*node
}

// parseFile reads a file of JSON or YAML.
func parseFile(name string, data []byte) (f *file, content string, err error) {
	f = &file{name: name}
	var documents []document.Document
	if content, err = document.UTF8(data); err == nil {
		documents, err = document.Parse(content, maxExpanded)
	}
	switch fault, located := errors.AsType[*document.Error](err); {
	case located:
		err = f.at(fault.Line).errorf("%w", fault.Err)
	case err != nil:
	case len(documents) == 0:
		err = f.at(1).errorf("the description is empty")
	case len(documents) > 1:
		err = f.at(documents[1].Line).errorf("a second YAML document starts here: a file holds one description")
	default:
		f.root, err = f.adopt(documents[0].Root, nil)
	}
	return f, content, err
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

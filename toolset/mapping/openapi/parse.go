package openapi

import (
	"errors"
	"io/fs"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

// A file is one file of a description.
type file struct {
	name string
	root *node
	// named holds the schemas that have an $id, or an anchor under "#name".
	named map[string]*node
}

// newFiles returns the files of one description, which share its limits.
func newFiles(fsys fs.FS) *fileset.Set[*file] {
	parser := &document.Parser{MaxExpanded: maxExpanded}
	return fileset.New(fsys, func(name string, data []byte) (*file, string, error) { return parseFile(parser, name, data) })
}

// parseFile reads a file of JSON or YAML.
func parseFile(parser *document.Parser, name string, data []byte) (f *file, content string, err error) {
	f = &file{name: name}
	var documents []document.Document
	if content, err = document.UTF8(data); err == nil {
		documents, err = parser.Parse(content)
	}
	switch fault, located := errors.AsType[*jsontree.Error](err); {
	case located:
		err = errorAt(&node{Key: name, Line: fault.Line}, "%w", fault.Err)
	case err != nil:
	case len(documents) == 0:
		err = errorAt(&node{Key: name, Line: 1}, "the description is empty")
	case len(documents) > 1:
		err = errorAt(&node{Key: name, Line: documents[1].Line}, "a second YAML document starts here: a file holds one description")
	default:
		f.root = documents[0].Root
		f.root.Key = name
		err = dropRepeatedKeys(f.root)
	}
	return f, content, err
}

// dropRepeatedKeys refuses a key that is repeated with another value, since nobody can say which was meant.
func dropRepeatedKeys(n *node) error {
	repeats := false
	for _, value := range n.Children {
		if err := dropRepeatedKeys(value); err != nil {
			return err
		}
		if first := n.Get(value.Key); first != nil && first != value {
			if repeats = true; jsonOf(first) != jsonOf(value) {
				return errorAt(value, "the key %.100q is also on line %d, with another value: remove one", value.Key, first.Line)
			}
		}
	}
	if repeats {
		*n = *n.Without()
	}
	return nil
}

func tooDeep(at *node) error {
	return errorAt(at, "values nest more than %d deep", jsontree.MaxDocumentDepth)
}

package catalog

import "github.com/mcpgov/mcpgov/discovery"

// Document returns what a search knows of a tool that compiled. It holds only what
// describing the tool would show.
func (t *Tool) Document() (*discovery.Document, error) {
	return t.document.try(func() (*discovery.Document, error) {
		c := &t.compiled
		fields, err := discovery.Fields(c.Shape.Input())
		if err != nil {
			return nil, err
		}
		return &discovery.Document{Name: t.Name(), Title: c.Title, Description: c.Description, Fields: fields}, nil
	})
}

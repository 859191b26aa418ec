package catalog

import (
	"runtime"
	"sync"
	"weak"

	"github.com/mcpgov/mcpgov/discovery"
)

// Documents keeps what a search knows of each tool, for as long as the tool is in
// some snapshot. The zero value is ready, and safe for concurrent use.
type Documents struct {
	byTool sync.Map // weak.Pointer[Tool] to *discovery.Document
}

// Of returns the document of a tool that compiled. It holds only what
// describing the tool would show.
func (d *Documents) Of(t *Tool) (*discovery.Document, error) {
	key := weak.Make(t)
	kept, ok := d.byTool.Load(key)
	if !ok {
		c := &t.compiled
		fields, err := discovery.Fields(c.Shape.Input())
		if err != nil {
			return nil, err
		}
		kept, ok = d.byTool.LoadOrStore(key, &discovery.Document{Name: t.Name(), Title: c.Title, Description: c.Description, Fields: fields})
		if !ok {
			runtime.AddCleanup(t, func(key weak.Pointer[Tool]) { d.byTool.Delete(key) }, key)
		}
	}
	document, _ := kept.(*discovery.Document)
	return document, nil
}

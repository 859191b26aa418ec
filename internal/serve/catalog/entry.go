package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/validate"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An Entry is a tool as tools/list carries it.
type Entry struct {
	Name         string          `json:"name"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  struct {
		Annotations
		OpenWorld json.RawMessage `json:"openWorldHint,omitempty"`
	} `json:"annotations"`
	Icons json.RawMessage `json:"icons,omitempty"`
	Meta  json.RawMessage `json:"_meta,omitempty"`
}

// Annotations are an endpoint's hints under MCP's names. All are sent, because a
// client takes a missing destructiveHint as true.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
}

// Entry returns the tool's encoded entry of tools/list, or an item's of its own list.
func (c *Compiled) Entry() ([]byte, error) {
	return c.extras().entry.try(func() ([]byte, error) {
		if c.tool.Kind() != "" {
			return c.itemEntry()
		}
		return Listing{Name: c.tool.Name(), Settings: c.Settings, Hints: c.Hints, Shape: c.Shape, OutputSchema: c.OutputSchema, Listed: c.endpoint.Listed}.Encode()
	})
}

// A Listing is all that an [Entry] is made from.
type Listing struct {
	Name string
	toolset.Settings
	Hints mapping.Hints
	// Shape is not read in lazy mode.
	Shape        *shape.Shape
	OutputSchema bool
	// Listed is the endpoint's.
	Listed json.RawMessage
}

// listsOutput reports whether a tool can be listed with an output schema. That would
// call for structured content, which a file has none of.
func listsOutput(m discovery.Mode, s *shape.Shape) bool {
	return m != discovery.Lazy && m != discovery.Search && (!s.ReturnsFile() || s.DescribedWithFields())
}

// ListedOutput returns the schema that the tool's results are listed with, or nil if they may be anything.
func (c *Compiled) ListedOutput() (*validate.Schema, error) {
	return c.extras().output.try(c.Shape.OutputValidator)
}

// Encode returns the entry as it is sent.
func (l Listing) Encode() (_ []byte, err error) {
	e := Entry{Name: l.Name, Title: l.Title, Description: l.Description}
	e.Annotations.Annotations = Annotations(l.Hints)
	if len(l.Listed) > 0 {
		listed := jsontree.Root(l.Listed)
		for name, member := range map[string]*json.RawMessage{"icons": &e.Icons, "_meta": &e.Meta} {
			if value := listed.Get(name); value.Exists() {
				*member = value.Raw()
			}
		}
		if hint := listed.Get("annotations").Get("openWorldHint"); hint.Exists() {
			e.Annotations.OpenWorld = hint.Raw()
		}
	}
	if l.Discovery != discovery.Lazy {
		e.InputSchema = l.Shape.Input()
	}
	if e.InputSchema, err = l.Discovery.Apply(e.InputSchema); err != nil {
		return nil, err
	}
	if l.OutputSchema && listsOutput(l.Discovery, l.Shape) {
		if e.OutputSchema, err = l.Discovery.Apply(resultSchema(l.Shape.Output(), l.Shape.OutputHeaders())); err != nil {
			return nil, err
		}
	}
	return json.Marshal(e)
}

// resultSchema returns the schema of a whole result, given those of its "results" and
// "headers". The results are null for a response with no body.
func resultSchema(results, headers json.RawMessage) json.RawMessage {
	const (
		text       = `{"type":"string"}`
		provenance = `{"type":"object","properties":{"source":` + text + `,"retrievedAt":` + text + `,"lastUpdated":` + text +
			`,"completeness":{"type":"string","enum":["complete","partial","unknown"]},"executionId":` + text +
			`,"next":{"type":"object"}},"required":["source","retrievedAt","completeness","executionId"]}`
	)
	if results == nil {
		results = json.RawMessage(`{}`)
	} else {
		results = fmt.Appendf(nil, `{"anyOf":[%s,{"type":"null"}]}`, results)
	}
	if headers != nil {
		headers = fmt.Appendf(nil, `"headers":%s,`, headers)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{"results":%s,%s"provenance":%s},"required":["results","provenance"]}`, results, headers, provenance)
}

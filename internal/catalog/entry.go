package catalog

import (
	"encoding/json"
	"fmt"
)

// An Entry is a tool as tools/list carries it.
type Entry struct {
	Name         string          `json:"name"`
	Title        string          `json:"title,omitempty"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  Annotations     `json:"annotations"`
}

// Annotations are an endpoint's hints under MCP's names. All are sent, because a
// client takes a missing destructiveHint as true.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
}

// Entry returns the tool's encoded entry of tools/list.
func (c *Compiled) Entry() ([]byte, error) { return c.entry() }

func (t *Tool) encodeEntry() ([]byte, error) {
	c := &t.compiled
	e := Entry{Name: t.Name(), Title: c.Title, Description: c.Description, Annotations: Annotations(c.Hints)}
	var err error
	if e.InputSchema, err = c.Discovery.Apply(c.Shape.Input()); err != nil {
		return nil, err
	}
	if c.OutputSchema {
		if e.OutputSchema, err = c.Discovery.Apply(resultSchema(c.Shape.Output())); err != nil {
			return nil, err
		}
	}
	return json.Marshal(e)
}

// resultSchema returns the schema of a whole result, given that of its "results".
// Those are null for a response with no body.
func resultSchema(results json.RawMessage) json.RawMessage {
	const (
		text       = `{"type":"string"}`
		provenance = `{"type":"object","properties":{"source":` + text + `,"retrievedAt":` + text + `,"lastUpdated":` + text +
			`,"completeness":{"type":"string","enum":["complete","partial","unknown"]},"executionId":` + text +
			`},"required":["source","retrievedAt","completeness","executionId"]}`
	)
	if results == nil {
		results = json.RawMessage(`{}`)
	} else {
		results = fmt.Appendf(nil, `{"anyOf":[%s,{"type":"null"}]}`, results)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{"results":%s,"provenance":%s},"required":["results","provenance"]}`, results, provenance)
}

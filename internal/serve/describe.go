package serve

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
)

// A description is describe_tools' answer for one name.
type description struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	// Annotations are given for a tool that no list shows.
	Annotations *catalog.Annotations `json:"annotations,omitempty"`
	Error       string               `json:"error,omitempty"`
}

func (c *call) describe(ctx context.Context) (*answer, *failure) {
	var arguments struct {
		Names []string `json:"names"`
	}
	if failed := metaArguments(ctx, discovery.DescribeTools, c.request.Arguments, &arguments); failed != nil {
		return nil, failed
	}
	descriptions := make([]description, len(arguments.Names))
	for i, name := range arguments.Names {
		descriptions[i] = describeOne(c.view, name)
	}
	p := c.provenance(gatewaySource)
	p.Completeness = "complete"
	return &answer{envelope: appendJSON(newEnvelope(0), descriptions), provenance: p}, nil
}

func describeOne(view *catalog.View, name string) description {
	tool, decision := view.Lookup(name), ErrUnknownTool
	if tool != nil {
		decision = view.Decide(tool)
	}
	switch {
	case errors.Is(decision, catalog.ErrQuarantined):
		return description{Name: name, Error: offlineMessage}
	case decision != nil:
		return description{Name: name, Error: unknownMessage}
	}
	compiled, _ := tool.Compiled() // Decide has refused a tool that does not compile.
	d := description{Name: name, Description: compiled.Description, InputSchema: compiled.Shape.Input()}
	if compiled.Discovery == discovery.Search {
		d.Annotations = new(catalog.Annotations(compiled.Hints))
	}
	if compiled.Discovery == discovery.Lazy {
		var err error
		if d.InputSchema, err = discovery.Describe(d.InputSchema); err != nil {
			return description{Name: name, Error: "This tool cannot be described: " + err.Error() + "."}
		}
	}
	return d
}

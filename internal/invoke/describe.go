package invoke

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/catalog"
	"github.com/mcpgov/mcpgov/internal/mcpfront"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// describe_tools is the meta-tool that a caller gets along with any lazy tool.
const (
	describeTools  = "describe_tools"
	describeSchema = `{"type":"object","properties":{"names":{"type":"array","description":"The names of the tools to describe.",` +
		`"items":{"type":"string","maxLength":128},"minItems":1,"maxItems":100}},"required":["names"],"additionalProperties":false}`
	describeEntry = `{"name":"` + describeTools + `","description":"Returns the input schemas of tools. ` +
		`Call it before using any tool that is listed without parameters.","inputSchema":` + describeSchema +
		`,"annotations":{"readOnlyHint":true,"destructiveHint":false,"idempotentHint":true}}`

	// gatewaySource is the provenance of what a meta-tool returns.
	gatewaySource = "tool catalog"
)

var describeValidator = sync.OnceValues(func() (*shape.Validator, error) {
	s, err := shape.NewLibrary(nil).Compile(mapping.Endpoint{Input: json.RawMessage(describeSchema)}, mapping.Rules{}, nil)
	if err != nil {
		return nil, err
	}
	return s.Validator()
})

// A description is describe_tools' answer for one name.
type description struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	Error       string          `json:"error,omitempty"`
}

func hasLazyTool(view *catalog.View) bool {
	for _, compiled := range view.Tools() {
		if compiled.Discovery == discovery.Lazy {
			return true
		}
	}
	return false
}

func (c *call) describe() (mcpfront.Result, *failure) {
	validator, err := describeValidator()
	if err != nil {
		return mcpfront.Result{}, internalFailure(err)
	}
	if faults := validator.Validate(c.request.Arguments); len(faults) > 0 {
		return mcpfront.Result{}, invalid(faults)
	}
	var arguments struct {
		Names []string `json:"names"`
	}
	if err := json.Unmarshal(c.request.Arguments, &arguments); err != nil {
		return mcpfront.Result{}, internalFailure(err)
	}
	descriptions := make([]description, len(arguments.Names))
	for i, name := range arguments.Names {
		descriptions[i] = describeOne(c.view, name)
	}
	p := c.provenance(gatewaySource)
	p.Completeness = "complete"
	return closeEnvelope(appendJSON(openEnvelope(0), descriptions), p), nil
}

func describeOne(view *catalog.View, name string) description {
	tool, decision := view.Lookup(name), mcpfront.ErrUnknownTool
	if tool != nil {
		decision = view.Decide(tool)
	}
	switch {
	case errors.Is(decision, catalog.ErrQuarantined):
		return description{Name: name, Error: offlineMessage}
	case decision != nil:
		return description{Name: name, Error: "There is no such tool."}
	}
	compiled, _ := tool.Compiled() // Decide has refused a tool that does not compile.
	schema, err := discovery.Describe(compiled.Shape.Input())
	if err != nil {
		return description{Name: name, Error: "This tool cannot be described: " + err.Error() + "."}
	}
	return description{Name: name, Description: compiled.Description, InputSchema: schema}
}

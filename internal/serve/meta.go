package serve

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// gatewaySource is the provenance of what a meta-tool returns.
const gatewaySource = "tool catalog"

// metaValidators holds the validator of each meta-tool, by name.
var metaValidators = sync.OnceValues(func() (map[string]*shape.Validator, error) {
	validators := map[string]*shape.Validator{}
	for _, meta := range metatool.All.Definitions() {
		s, err := publish.FunctionShape(nil, meta.InputSchema, nil)
		if err != nil {
			return nil, err
		}
		if validators[meta.Name], err = s.Validator(); err != nil {
			return nil, err
		}
	}
	return validators, nil
})

// offers reports whether name is a meta-tool that the caller can call. That read_result
// always is, so that it can say why a result has gone along with its tool.
func offers(view *catalog.View, name string) bool {
	meta := metatool.Named(name)
	return meta == metatool.Read || meta != 0 && lists(view, meta)
}

func lists(view *catalog.View, meta metatool.Set) bool {
	for _, compiled := range view.Tools() {
		if metatool.For(compiled.Discovery, compiled.ResultLimit)&meta != 0 {
			return true
		}
	}
	return false
}

func (c *call) runMeta(ctx context.Context) (*answer, *failure) {
	switch c.request.Tool {
	case discovery.SearchTools:
		return c.search(ctx)
	case discovery.DescribeTools:
		return c.describe(ctx)
	case discovery.ReadResult:
		a, failed := c.readResult(ctx)
		if failed != nil && c.read == nil && !lists(c.view, metatool.Read) {
			return nil, unknownTool()
		}
		return a, failed
	}
	return c.relay(ctx)
}

// metaArguments validates and decodes the arguments of a meta-tool.
func metaArguments[T any](ctx context.Context, name string, arguments json.RawMessage, into *T) *failure {
	validators, err := metaValidators()
	if err != nil {
		return internalFailure(err)
	}
	arguments, faults := validate(ctx, validators[name], arguments, name != discovery.CallTool)
	if len(faults) > 0 {
		return unlessStopped(ctx, invalid(faults))
	}
	if err := json.Unmarshal(arguments, into); err != nil {
		return internalFailure(err)
	}
	return nil
}

// relay is call_tool. The call becomes one of the tool that it names, which
// cannot be a meta-tool, since runTool knows none.
func (c *call) relay(ctx context.Context) (*answer, *failure) {
	outer, inner := cutArguments(c.request.Arguments)
	var target struct {
		Name string `json:"name"`
	}
	if failed := metaArguments(ctx, discovery.CallTool, outer, &target); failed != nil {
		return nil, failed
	}
	if target.Name == discovery.ReadResult && lists(c.view, metatool.Read) { // A cut result has told the model to call it.
		return nil, invalid(problem.List{{Path: "name", Message: "is a tool of its own; call " + discovery.ReadResult + " directly"}})
	}
	c.request.Tool, c.request.Arguments, c.relayed = target.Name, inner, true
	return c.runTool(ctx)
}

// cutArguments takes out of call_tool's arguments those for the tool, byte for
// byte, and leaves {} in their place. That way their faults are the tool's own, as
// in a direct call. Whatever is malformed stays in outer, for validation to refuse.
func cutArguments(arguments json.RawMessage) (outer, inner json.RawMessage) {
	for m, err := range jsontree.Members(arguments, jsontree.Lenient) {
		if err == nil && m.Name == "arguments" && (m.Value[0] == '{' || m.Value[0] == 'n') {
			return slices.Concat(arguments[:m.Start], []byte("{}"), arguments[m.End:]), m.Value
		}
	}
	return arguments, nil
}

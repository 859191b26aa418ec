package serve

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	// maxCompletionBytes bounds the parameters of a completion, which are read before they have room in memory.
	maxCompletionBytes = 64 << 10
	// maxSuggestions is MCP's limit.
	maxSuggestions = 100
)

// A completion is the parameters of completion/complete.
type completion struct {
	Ref      struct{ Type, Name, URI string }
	Argument struct{ Name, Value string }
	Context  struct{ Arguments map[string]string }

	// argument is the one that is to be completed, once the item is known.
	argument catalog.Argument
}

// readCompletion returns one that refers to nothing, for parameters that are malformed.
func readCompletion(params json.RawMessage) (asked completion) {
	if len(params) > maxCompletionBytes || json.Unmarshal(params, &asked) != nil {
		return completion{}
	}
	return asked
}

// prompt returns the name of the prompt that it refers to, or "".
func (c completion) prompt() string {
	if c.Ref.Type == "ref/prompt" {
		return c.Ref.Name
	}
	return ""
}

// takeCompletionArguments makes what the caller has typed so far the call's arguments. A hidden
// argument is refused as one that does not exist.
func (c *call) takeCompletionArguments() *failure {
	asked, arguments := c.item.completion, jsontree.NewObject()
	asked.argument = catalog.Argument{}
	for _, a := range c.compiled.Arguments() {
		name := a.Exposed
		if c.tool.Template() != nil {
			name = a.Original // It is listed as its server wrote it.
		}
		value, given := asked.Context.Arguments[name]
		switch {
		case a.Exposed == "":
		case name == asked.Argument.Name:
			asked.argument = a
			arguments.Set(a.Exposed, jsontree.NewString(asked.Argument.Value))
		case given:
			arguments.Set(a.Exposed, jsontree.NewString(value))
		}
	}
	if c.request.Arguments = arguments.JSON(); asked.argument.Exposed == "" {
		return invalid(problem.List{{Path: "argument.name", Message: "is not one of its arguments"}})
	}
	return nil
}

// screenCompletion keeps of a server's suggestions those that the caller could use at once.
func (c *call) screenCompletion(ctx context.Context, suggested *jsontree.Node) *jsontree.Node {
	all := suggested.Get("values").Items()
	kept := slices.DeleteFunc(slices.Clone(all[:min(len(all), maxSuggestions)]), func(value *jsontree.Node) bool {
		return !value.Is(jsontree.String) || !c.maySuggest(ctx, value.Text)
	})
	screened := jsontree.NewObject().Set("values", jsontree.NewArray(kept...))
	if total := suggested.Get("total"); total.Is(jsontree.Number) && len(kept) == len(all) {
		screened.Set("total", total)
	}
	if more := suggested.Get("hasMore"); more.Is(jsontree.Boolean) {
		screened.Set("hasMore", more)
	}
	return screened
}

func (c *call) maySuggest(ctx context.Context, value string) bool {
	argument, values := c.item.completion.argument, c.compiled.Originals(c.sourceArguments)
	if values[argument.Original] = value; c.compiled.Shape.HidesName(argument.Original) {
		return false
	}
	template := c.tool.Template()
	if template == nil {
		return c.view.AdmitsAtOnce(ctx, c.tool, c.compiled.Exposed(values))
	}
	// Any value stands in for those that the URI must have, and the caller has not come to.
	padded := maps.Clone(values)
	for _, name := range template.Variables() {
		if _, given := padded[name]; !given {
			padded[name] = "_"
		}
	}
	for _, expanded := range []string{template.Expand(values), template.Expand(padded)} {
		if _, fits := template.Match(uri.Clean(expanded)); fits {
			return c.view.Embeds(ctx, c.tool, expanded)
		}
	}
	return false
}

package function

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Endpoint returns what an imported server would say of a function.
func Endpoint(f *registry.Function) *mapping.Endpoint {
	e := &mapping.Endpoint{Kind: f.Kind, Hints: f.EffectiveHints()}
	if f.Kind != "" {
		e.Upstream, e.Input = f.Name, f.Input
	}
	if f.MediaType != "" {
		e.Listed, _ = json.Marshal(map[string]string{"mimeType": f.MediaType}) // Nothing in it can fail.
	}
	return e
}

// BuildItem implements [source.ItemSource].
func (s function) BuildItem(_ *source.Route, item source.Item, ids correlation.IDs) (source.Request, error) {
	if item.Method == source.Complete {
		return s.suggest(item.Completing, item.Arguments[item.Completing])
	}
	arguments, err := json.Marshal(item.Arguments)
	return request{s.f, arguments, ids}, err
}

// suggest completes an argument from the enum of its schema.
func (s function) suggest(argument, typed string) (source.Request, error) {
	var input struct {
		Properties map[string]struct{ Enum []string }
	}
	if err := json.Unmarshal(s.f.Input, &input); err != nil {
		return nil, err
	}
	values, err := json.Marshal(slices.DeleteFunc(append([]string{}, input.Properties[argument].Enum...), func(value string) bool {
		return !strings.HasPrefix(strings.ToLower(value), strings.ToLower(typed))
	}))
	return suggestions(fmt.Appendf(nil, `{"completion":{"values":%s}}`, values)), err
}

// suggestions are a request that is answered without running the function.
type suggestions json.RawMessage

func (suggestions) HTTP(context.Context, source.Secrets) (*http.Request, error) { return nil, nil }

func (s suggestions) Send(context.Context, source.Call) (*source.Reply, error) {
	return &source.Reply{JSON: json.RawMessage(s)}, nil
}

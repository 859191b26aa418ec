package mcpgov

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An Item is a prompt, a resource or a resource template in a caller's list.
type Item struct {
	// Name is the prompt's name, the resource's URI, or the URI template.
	Name string
	// JSON is its whole entry of MCP's list, with its description and its arguments or media type.
	JSON json.RawMessage
}

// ListItems is [Gateway.List] for prompts, resources or templates. To get or read one, give
// [Gateway.Call] a [Request] with its Kind.
func (g *Gateway) ListItems(ctx context.Context, caller access.Caller, toolset string, kind mapping.Kind) ([]Item, error) {
	session, err := g.open(ctx, caller, toolset)
	if err != nil {
		return nil, err
	}
	listed, hold := session.Items(kind), session.NewHold()
	defer hold.Release()
	if err := hold.Grow(ctx, serve.ListBytes(listed)); err != nil {
		return nil, fmt.Errorf("%w: it is busy, so try again in a moment: %w", ErrUnavailable, err)
	}
	items := make([]Item, len(listed))
	for i, l := range listed {
		items[i] = Item{l.Name, bytes.Clone(l.JSON)}
	}
	return items, nil
}

// methodOf returns the method that asks for something of a kind.
func methodOf(kind mapping.Kind) serve.Method {
	switch kind {
	case "":
		return ""
	case mapping.Prompt:
		return serve.GetPrompt
	}
	return serve.ReadResource
}

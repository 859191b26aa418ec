package front

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (a *adapter) addPrompts(hooks *server.Hooks) {
	a.hostPrompts()
	server.WithPromptHandlerMiddleware(func(next server.PromptHandlerFunc) server.PromptHandlerFunc {
		return func(ctx context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			req.Params.Name = realName(req.Params.Name, req.Params.Meta)
			return next(ctx, req)
		}
	})(a.server)

	hooks.AddBeforeListPrompts(func(context.Context, any, *mcp.ListPromptsRequest) { a.hostPrompts() })
	// First, so that the host's hooks see the list that the client will.
	hooks.OnAfterListPrompts = slices.Insert(hooks.OnAfterListPrompts, 0, a.listPrompts)
	hooks.OnAfterComplete = slices.Insert(hooks.OnAfterComplete, 0, a.complete)
	hooks.AddBeforeGetPrompt(func(ctx context.Context, _ any, req *mcp.GetPromptRequest) {
		if a.serves(ctx) && a.hostPrompts()[req.Params.Name] == nil {
			reroute(&req.Params.Name, &req.Params.Meta)
		}
	})
}

// hostPrompts returns the host's own prompts. It also registers the dispatcher if
// that is missing, as it is after the host calls SetPrompts.
func (a *adapter) hostPrompts() map[string]*server.ServerPrompt {
	prompts := a.server.ListPrompts()
	if prompts[Dispatcher] == nil {
		a.server.AddPrompt(mcp.Prompt{Name: Dispatcher}, a.getPrompt)
	}
	delete(prompts, Dispatcher)
	return prompts
}

func (a *adapter) listPrompts(ctx context.Context, _ any, req *mcp.ListPromptsRequest, result *mcp.ListPromptsResult) {
	if !a.serves(ctx) || !takeDispatcher(ctx, a, &result.PaginatedResult, &result.Prompts) {
		return
	}
	host := a.hostPrompts()
	result.Prompts = appendEntries(ctx, a, result.Prompts, a.listFor(ctx, mapping.Prompt, req.PaginatedRequest), func(name string) bool { return host[name] != nil })
}

func (a *adapter) getPrompt(ctx context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	var got struct {
		mcp.Result
		mcp.MultiRoundTripResult
		Description string
		Messages    []struct {
			Role    mcp.Role
			Content json.RawMessage
		}
	}
	if err := a.callItem(ctx, promptCall(ctx, &req), observedCall(mcp.MethodPromptsGet, req.Header, req.Params.Meta), &got); err != nil {
		return nil, err
	}
	result := &mcp.GetPromptResult{Result: got.Result, MultiRoundTripResult: got.MultiRoundTripResult, Description: got.Description, Messages: []mcp.PromptMessage{}}
	for _, m := range got.Messages {
		result.Messages = append(result.Messages, mcp.NewPromptMessage(m.Role, contentOf(m.Content)))
	}
	return result, nil
}

// contentOf returns a plain text in mcp-go's type, for the host's hooks, and any other block as it is.
func contentOf(block json.RawMessage) mcp.Content {
	var text mcp.TextContent
	if json.Unmarshal(block, &text) == nil && text.Type == mcp.ContentTypeText && jsontree.Root(block).Len() == 2 {
		return text
	}
	return encodedContent{RawMessage: block}
}

// complete replaces what the host's provider has suggested for a governed prompt or template.
// A hook cannot fail, so a completion that does suggests nothing.
func (a *adapter) complete(ctx context.Context, _ any, req *mcp.CompleteRequest, result *mcp.CompleteResult) {
	if !a.serves(ctx) {
		return
	}
	c, kind := completionCall(ctx, req), mapping.Template
	if _, ok := req.Params.Ref.(mcp.PromptReference); ok {
		kind = mapping.Prompt
	}
	if !slices.ContainsFunc(a.offerOrNone(ctx).Items(kind), func(item serve.ListedTool) bool { return item.Name == c.Tool }) {
		return
	}
	if kind == mapping.Prompt && a.hostPrompts()[c.Tool] != nil {
		return
	}
	if kind == mapping.Template {
		if own, known := a.hostTemplates(ctx); !known || hasTemplate(own, c.Tool) {
			return
		}
	}
	result.Completion = mcp.Completion{Values: []string{}}
	_ = a.callItem(ctx, c, observedCall(mcp.MethodCompletionComplete, req.Header, nil), result) // The record says why.
}

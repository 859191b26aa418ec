package front

import (
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
)

func (a *adapter) addPrompts(hooks *server.Hooks) {
	server.WithPromptCapabilities(true)(a.server)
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

func (a *adapter) listPrompts(ctx context.Context, _ any, _ *mcp.ListPromptsRequest, result *mcp.ListPromptsResult) {
	if !a.serves(ctx) || !takeDispatcher(ctx, a, &result.PaginatedResult, &result.Prompts) {
		return
	}
	host := a.hostPrompts()
	for _, prompt := range a.offerOrNone(ctx).Prompts() {
		if host[prompt.Name] == nil {
			result.Prompts = append(result.Prompts, mcp.Prompt{Name: prompt.Name, Title: prompt.Title, Description: promptDescription(prompt)})
		}
	}
}

func (a *adapter) getPrompt(ctx context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	offer, err := a.offer(ctx)
	if err != nil {
		return nil, err
	}
	name := realName(req.Params.Name, req.Params.Meta)
	for _, prompt := range offer.Prompts() {
		if prompt.Name == name {
			a.telemetry.Prompted(ctx, prompt.Name)
			text := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(prompt.Text))
			return mcp.NewGetPromptResult(promptDescription(prompt), []mcp.PromptMessage{text}), nil
		}
	}
	return nil, notFound("prompt", name, server.ErrPromptNotFound)
}

func promptDescription(prompt serve.Prompt) string {
	return "How to use the " + prompt.Name + " tools."
}

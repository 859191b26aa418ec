package front

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (a *adapter) addResources(hooks *server.Hooks) {
	a.hostResources(context.Background())
	server.WithResourceHandlerMiddleware(func(next server.ResourceHandlerFunc) server.ResourceHandlerFunc {
		return func(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			restoreName(&req)
			return next(ctx, req)
		}
	})(a.server)

	hooks.AddBeforeListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest) { a.hostResources(ctx) })
	hooks.AddBeforeReadResource(func(ctx context.Context, _ any, req *mcp.ReadResourceRequest) {
		if a.serves(ctx) && a.governs(ctx, req.Params.URI) {
			reroute(&req.Params.URI, &req.Params.Meta)
		}
	})
	// These go first, so that the host's hooks see what the client does.
	hooks.OnAfterListResources = slices.Insert(hooks.OnAfterListResources, 0, a.listResources)
	hooks.OnAfterListResourceTemplates = slices.Insert(hooks.OnAfterListResourceTemplates, 0, a.listTemplates)
	hooks.OnSuccess = slices.Insert(hooks.OnSuccess, 0, finishRead)
}

// hostResources returns the host's own resources for this caller, by URI. It also registers
// the dispatcher if that is missing, as it is after the host calls SetResources.
func (a *adapter) hostResources(ctx context.Context) map[string]bool {
	own := map[string]bool{}
	for uri := range a.server.ListResources() {
		own[uri] = true
	}
	if !own[Dispatcher] {
		a.server.AddResource(mcp.Resource{URI: Dispatcher, Name: Dispatcher}, a.readResource)
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithResources); ok {
		for uri := range session.GetSessionResources() {
			own[uri] = true
		}
	}
	delete(own, Dispatcher)
	return own
}

// hostOnly marks the context of a list that is to hold nothing governed.
type hostOnly struct{}

// hostTemplates returns the host's own templates for this caller, or false if the host refuses
// to list them. mcp-go gives them only in answer to a request, which the host's hooks see.
func (a *adapter) hostTemplates(ctx context.Context) (templates []mcp.ResourceTemplate, ok bool) {
	ctx = context.WithValue(ctx, hostOnly{}, true)
	for cursor := mcp.Cursor(""); ; {
		message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":{"cursor":%q}}`, rand.Text(), mcp.MethodResourcesTemplatesList, cursor)
		response, _ := a.server.HandleMessage(ctx, message).(mcp.JSONRPCResponse)
		page, ok := response.Result.(mcp.ListResourceTemplatesResult)
		if templates, cursor = append(templates, page.ResourceTemplates...), page.NextCursor; cursor == "" {
			return templates, ok
		}
	}
}

// hostsURIs returns a test for whether the host would answer a read itself. If that cannot be told, it would.
func (a *adapter) hostsURIs(ctx context.Context) func(uri string) bool {
	resources := a.hostResources(ctx)
	templates, known := a.hostTemplates(ctx)
	return func(uri string) bool {
		return resources[uri] || !known || slices.ContainsFunc(templates, func(t mcp.ResourceTemplate) bool {
			return t.URITemplate != nil && t.URITemplate.Regexp().MatchString(uri)
		})
	}
}

// governs reports whether a URI is the view's to answer for. For a caller who has
// no governed resources, the host's server is left to itself.
func (a *adapter) governs(ctx context.Context, uri string) bool {
	if uri == Dispatcher {
		return true
	}
	if a.hostResources(ctx)[uri] {
		return false
	}
	view, err := a.open(ctx)
	if errors.Is(err, serve.ErrUnauthenticated) || err == nil && !view.Offers(mapping.Resource) && !view.Offers(mapping.Template) && !view.Readable(ctx, uri) {
		return false
	}
	return !a.hostsURIs(ctx)(uri)
}

func (a *adapter) listResources(ctx context.Context, _ any, req *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
	if !a.serves(ctx) || !takeDispatcher(ctx, a, &result.PaginatedResult, &result.Resources) {
		return
	}
	if governed := a.listFor(ctx, mapping.Resource, req.PaginatedRequest); len(governed) > 0 {
		result.Resources = appendEntries(ctx, a, result.Resources, governed, a.hostsURIs(ctx))
	}
}

func (a *adapter) listTemplates(ctx context.Context, _ any, req *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
	if !a.serves(ctx) || ctx.Value(hostOnly{}) != nil {
		return
	}
	keepPrivate(ctx, &result.CacheableResult)
	if governed := a.listFor(ctx, mapping.Template, req.PaginatedRequest); len(governed) > 0 && result.NextCursor == "" {
		own, _ := a.hostTemplates(ctx)
		result.ResourceTemplates = appendEntries(ctx, a, result.ResourceTemplates, governed, func(text string) bool { return hasTemplate(own, text) })
	}
}

func hasTemplate(templates []mcp.ResourceTemplate, text string) bool {
	return slices.ContainsFunc(templates, func(t mcp.ResourceTemplate) bool { return t.URITemplate != nil && t.URITemplate.Raw() == text })
}

// A handler of resources can return only their contents. The rest of its result waits for
// [finishRead] in the request's _meta, as a value of a type that no client can write.
const readResultKey = "mcpgov/result"

func (a *adapter) readResource(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	var read struct {
		mcp.Result
		mcp.MultiRoundTripResult
		Contents []json.RawMessage
	}
	if err := a.callItem(ctx, readCall(ctx, &req), observedCall(mcp.MethodResourcesRead, req.Header, req.Params.Meta), &read); err != nil {
		return nil, err
	}
	req.Params.Meta.SetMetaField(readResultKey, &mcp.ReadResourceResult{
		CacheableResult: mcp.CacheableResult{Result: read.Result}, MultiRoundTripResult: read.MultiRoundTripResult,
	})
	contents := make([]mcp.ResourceContents, len(read.Contents))
	for i, encoded := range read.Contents {
		contents[i] = encodedContents{RawMessage: encoded}
	}
	return contents, nil
}

func finishRead(ctx context.Context, _ any, _ mcp.MCPMethod, request, result any) {
	if req, ok := request.(*mcp.ReadResourceRequest); ok {
		rest, governed := req.Params.Meta.GetMetaField(readResultKey).(*mcp.ReadResourceResult)
		if read, ok := result.(*mcp.ReadResourceResult); ok && governed {
			read.Result, read.MultiRoundTripResult = rest.Result, rest.MultiRoundTripResult
			keepPrivate(ctx, &read.CacheableResult)
		}
	}
}

// encodedContents are a resource's, as [encodedContent] is a block.
type encodedContents struct {
	mcp.ResourceContents
	json.RawMessage
}

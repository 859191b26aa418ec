package front

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Dispatcher names the one tool, prompt and resource that stand for all governed
// ones inside an mcp-go server. Clients never see it. A host's tool and prompt
// filters do: one that removes it removes everything governed, from lists and calls
// alike. It begins with the last code point so that it sorts onto the last page.
const Dispatcher = "\U0010FFFFmcpgov"

// An adapter puts a caller's view into an mcp-go server, through its hooks.
type adapter struct {
	server    *server.MCPServer
	open      func(context.Context) (View, error)
	logger    *slog.Logger
	telemetry *telemetry.Telemetry
	// name is random.
	name string

	// taskTools holds the names of the host's task tools that have been seen in a
	// list. mcp-go has no way to ask for them, and none to remove one.
	taskTools sync.Map
	// sessions maps each registered server.ClientSession to its *sessionWatch.
	sessions sync.Map
	// requests maps the server.ClientSession that mcp-go makes for one HTTP request to its context.
	requests sync.Map
	filtered sync.Once
}

// Attach adds governed tools, prompts, resources and instructions to a host's server, on any
// transport. Call it once, before the server serves. open is given a request's
// context; if it returns [serve.ErrUnauthenticated], the caller has only what is the host's.
//
// The host's tools, prompts and resources win a clash of names or URIs, and its instructions come first.
// Its call hooks see a governed call under its real name, and so does middleware
// added after Attach. mcp-go runs earlier middleware outside ours, where the name is
// [Dispatcher] and the real one is in _meta, under "mcpgov/name".
func Attach(s *server.MCPServer, open func(ctx context.Context) (View, error), logger *slog.Logger, t *telemetry.Telemetry) {
	hooks := s.GetHooks()
	if hooks == nil {
		hooks = &server.Hooks{}
		server.WithHooks(hooks)(s)
	}
	a := &adapter{server: s, open: open, logger: cmp.Or(logger, slog.Default()), telemetry: t, name: rand.Text()}
	hooks.AddOnRequestInitialization(a.refuseIfUnavailable)
	a.addGreeting(hooks)
	declareItems(s)
	a.addPrompts(hooks)
	a.addResources(hooks)
	a.addTools(hooks)
	a.addWatches(hooks)
	server.WithLogging()(s)
}

// serves reports whether a hook is running for our server: several may share one Hooks.
func (a *adapter) serves(ctx context.Context) bool {
	return server.ServerFromContext(ctx) == a.server
}

// offer returns what the caller is shown. Its only error is [serve.ErrUnavailable], which is fit for a client.
func (a *adapter) offer(ctx context.Context) (serve.Offer, error) {
	view, err := a.open(ctx)
	switch {
	case errors.Is(err, serve.ErrUnauthenticated):
		return noOffer{}, nil
	case err != nil:
		logFailure(ctx, a.logger, err)
		return noOffer{}, serve.ErrUnavailable
	}
	return view, nil
}

// offerOrNone is for the hooks that cannot fail. They are reached with a failing
// store only if it failed after refuseIfUnavailable asked.
func (a *adapter) offerOrNone(ctx context.Context) serve.Offer {
	offer, _ := a.offer(ctx)
	return offer
}

// refuseIfUnavailable stops the requests that would otherwise be answered as if
// nothing were governed. The view cannot be kept for them: mcp-go gives a hook
// nowhere to put it, and callers without a session may share a request ID.
func (a *adapter) refuseIfUnavailable(ctx context.Context, _, message any) error {
	body, _ := message.(json.RawMessage)
	if !a.serves(ctx) || ctx.Value(hostOnly{}) != nil {
		return nil
	}
	switch method := scanMessage(body).method; method {
	case mcp.MethodInitialize, mcp.MethodServerDiscover, mcp.MethodSubscriptionsListen:
		_, err := a.offer(ctx)
		return err
	case mcp.MethodToolsList, mcp.MethodPromptsList, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList:
		offer, err := a.offer(ctx)
		view, known := offer.(View)
		switch {
		case !known:
			return err
		case method == mcp.MethodToolsList:
			return reserveForList(ctx, view, view.Tools())
		}
		return reserveForList(ctx, view, view.Items(listedBy[method]))
	case mcp.MethodToolsCall, mcp.MethodPromptsGet, mcp.MethodResourcesRead, mcp.MethodCompletionComplete:
		a.noteRequest(ctx)
		return nil
	case mcp.MethodResourcesSubscribe:
		return a.admitSubscription(ctx, body)
	default:
		return nil
	}
}

// addGreeting adds to the answers of initialize and server/discover.
func (a *adapter) addGreeting(hooks *server.Hooks) {
	add := func(ctx context.Context, instructions *string) {
		governed := a.offerOrNone(ctx).Instructions()
		if *instructions != "" && governed != "" {
			*instructions += "\n\n"
		}
		*instructions += governed
	}
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		if a.serves(ctx) {
			add(ctx, &result.Instructions)
			declareApps(&result.Capabilities)
		}
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		if a.serves(ctx) {
			add(ctx, &result.Instructions)
			declareApps(&result.Capabilities)
			keepPrivate(ctx, &result.CacheableResult)
		}
	})
}

// keepPrivate overrides the host's cache hints: the result now depends on who asks and when.
func keepPrivate(ctx context.Context, result *mcp.CacheableResult) {
	if server.IsModernRequest(ctx) {
		result.SetCacheHints(0, mcp.CacheScopePrivate)
	}
}

// takeDispatcher removes the dispatcher from a page, and reports whether it was
// there. If so, this is the last page, and the governed entries go in its place.
func takeDispatcher[T mcp.Named](ctx context.Context, a *adapter, page *mcp.PaginatedResult, entries *[]T) bool {
	keepPrivate(ctx, &page.CacheableResult)
	at := slices.IndexFunc(*entries, func(entry T) bool { return entry.GetName() == Dispatcher })
	if at >= 0 {
		*entries = slices.Delete(slices.Clone(*entries), at, at+1)
		page.NextCursor = ""
	} else if page.NextCursor == "" {
		a.filtered.Do(func() {
			a.logger.WarnContext(ctx, "a filter on the MCP server hid all governed tools or prompts from a caller; "+
				"to show them, let it pass the dispatcher", "dispatcher", Dispatcher)
		})
	}
	return at >= 0
}

// A routedName is the name that a client asked for, on its way to the dispatcher in
// the request's _meta. No client can write a value of this type.
type routedName string

const routedNameKey = "mcpgov/name"

// reroute points a request at the dispatcher.
func reroute(name *string, meta **mcp.Meta) {
	if *meta == nil {
		*meta = &mcp.Meta{}
	}
	(*meta).SetMetaField(routedNameKey, routedName(*name))
	*name = Dispatcher
}

// realName returns the name that the client asked for.
func realName(name string, meta *mcp.Meta) string {
	if routed, ok := meta.GetMetaField(routedNameKey).(routedName); ok {
		return string(routed)
	}
	return name
}

// appendEntries decodes the entries of a list of items, but for those whose names the host has taken.
func appendEntries[T any](ctx context.Context, a *adapter, list []T, entries []serve.ListedTool, taken func(name string) bool) []T {
	for _, entry := range entries {
		if taken(entry.Name) {
			continue
		}
		var decoded T
		if err := json.Unmarshal(entry.JSON, &decoded); err != nil {
			a.logger.ErrorContext(ctx, "cannot list a governed item", "item", entry.Name, "error", err)
			continue
		}
		list = append(list, decoded)
	}
	return list
}

// noOffer is what a caller is shown whom the gateway does not know.
type noOffer struct{}

func (noOffer) Instructions() string                  { return "" }
func (noOffer) Items(mapping.Kind) []serve.ListedTool { return nil }
func (noOffer) Tools() []serve.ListedTool             { return nil }
func (noOffer) Wait(context.Context) error            { return serve.ErrUnauthenticated }

package front

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
)

// acknowledgeDelay lets mcp-go acknowledge a subscription before we first notify on
// it. It does so right after our hook returns, and has no hook for having done it.
const acknowledgeDelay = 100 * time.Millisecond

// A sessionWatch is kept for each of the host's sessions, while it is registered.
type sessionWatch struct {
	alive   context.Context
	end     context.CancelFunc
	running atomic.Bool

	mu sync.Mutex
	// record stays in this process, as mcp-go's session does. feed is nil while the watch is not running.
	record session.Record
	feed   *feed
}

// change edits the record, and returns the feed that follows it. The watch and the feed may be nil.
func (w *sessionWatch) change(edit func(*session.Record)) *feed {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if edit(&w.record); w.feed != nil {
		w.feed.follow(w.record)
	}
	return w.feed
}

func (w *sessionWatch) setFeed(f *feed) {
	w.change(func(*session.Record) { w.feed = f })
}

// watchOf returns nil for a session that is not registered.
func (a *adapter) watchOf(session server.ClientSession) *sessionWatch {
	found, _ := a.sessions.Load(session)
	watch, _ := found.(*sessionWatch)
	return watch
}

// addWatches sends list_changed and updates of resources to the host's sessions and listen streams. A
// session is watched from its first request on, since only a request's context says
// who the caller is.
func (a *adapter) addWatches(hooks *server.Hooks) {
	hooks.AddOnRegisterSession(func(ctx context.Context, session server.ClientSession) {
		// All GET streams of a stateless server share the session "", so a
		// notification for one caller could reach another.
		if session.SessionID() == "" {
			return
		}
		alive, end := context.WithCancel(context.Background())
		a.sessions.Store(session, &sessionWatch{alive: alive, end: end})
		// Streamable HTTP alone registers a session after initialize, in its context.
		if _, ok := session.(server.SessionWithStreamableHTTPConfig); ok {
			a.watchSession(ctx, session)
		}
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) {
		if watch, ok := a.sessions.LoadAndDelete(session); ok {
			watch.(*sessionWatch).end()
		}
	})
	hooks.AddBeforeAny(func(ctx context.Context, _ any, method mcp.MCPMethod, _ any) {
		lists := method == mcp.MethodInitialize || method == mcp.MethodToolsList || listedBy[method] != ""
		if lists && a.serves(ctx) && !server.IsModernRequest(ctx) {
			a.watchSession(ctx, server.ClientSessionFromContext(ctx))
		}
	})
	hooks.AddBeforeSubscriptionsListen(a.listen)
	hooks.AddAfterSubscribe(a.subscribe)
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, req *mcp.UnsubscribeRequest, _ *mcp.EmptyResult) {
		a.watchOf(server.ClientSessionFromContext(ctx)).change(func(r *session.Record) { r.Unsubscribe(req.Params.URI) })
	})
}

// listen adds what is governed to a subscriptions/listen, whose ctx mcp-go cancels when the stream ends.
func (a *adapter) listen(ctx context.Context, id any, req *mcp.SubscriptionsListenRequest) {
	sub, client := newSubscription(ctx, id, req), server.ClientSessionFromContext(ctx)
	if !a.serves(ctx) || client == nil || sub.filter.IsEmpty() {
		return
	}
	view, known := a.offerOrNone(ctx).(View)
	if !known {
		return
	}
	f := a.newFeed(ctx, client, *sub, view, nil)
	if uris := sub.filter.ResourceSubscriptions; len(uris) > 0 {
		uris = slices.DeleteFunc(slices.Clone(uris), a.hostsURIs(ctx))
		f.settle(ctx, f.follow(session.Record{Subscriptions: allowedOf(ctx, view, sub.call, uris)}))
	}
	go func() {
		defer f.close()
		select {
		case <-time.After(acknowledgeDelay):
			a.follow(ctx, client, *sub, f)
		case <-ctx.Done():
		}
	}()
}

// admitSubscription decides a resources/subscribe before mcp-go sees it, since no later hook can refuse one.
func (a *adapter) admitSubscription(ctx context.Context, body json.RawMessage) error {
	var req mcp.SubscribeRequest
	watch := a.watchOf(server.ClientSessionFromContext(ctx))
	if governed := watch != nil && json.Unmarshal(body, &req) == nil && a.governs(ctx, req.Params.URI); !governed {
		return nil
	}
	_, err := a.call(ctx, subscribeCall(ctx, &req), observedCall(mcp.MethodResourcesSubscribe, nil, nil))
	if err == nil {
		watch.change(func(r *session.Record) {
			_, err = (&session.Record{Subscriptions: slices.Clip(r.Subscriptions)}).Subscribe(req.Params.URI)
		}) // It only asks for room.
	}
	return err
}

// subscribe serves a resources/subscribe that has been admitted, and that the host's hooks have let pass.
func (a *adapter) subscribe(ctx context.Context, _ any, req *mcp.SubscribeRequest, _ *mcp.EmptyResult) {
	client, uri := server.ClientSessionFromContext(ctx), req.Params.URI
	if !a.serves(ctx) || a.watchOf(client) == nil || !a.governs(ctx, uri) {
		return
	}
	a.watchSession(ctx, client)
	if f := a.watchOf(client).change(func(r *session.Record) { _, _ = r.Subscribe(uri) }); f != nil {
		f.settle(ctx, []string{uri})
	}
}

func (a *adapter) newFeed(ctx context.Context, client server.ClientSession, sub subscription, view View, out outlet) *feed {
	reopen := func() (View, error) { return a.open(ctx) }
	return newFeed(ctx, view, sub.call.Client, reopen, out, func(_, uri string) { notifySession(client, sub.update(uri)) })
}

// notifySession does as mcp-go does: a client that reads nothing misses what does not fit.
func notifySession(client server.ClientSession, n mcp.JSONRPCNotification) {
	select {
	case client.NotificationChannel() <- n:
	default:
	}
}

// watchSession starts to watch a session for the caller of ctx, unless it is watched already.
func (a *adapter) watchSession(ctx context.Context, session server.ClientSession) {
	watch := a.watchOf(session)
	if watch == nil || !watch.running.CompareAndSwap(false, true) {
		return
	}
	view, known := a.offerOrNone(ctx).(View)
	if !known {
		watch.running.Store(false)
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(watch.alive, cancel)
	sub := legacySubscription()
	a.join(&sub.call, session)
	// The outlet's context is of no request, so that mcp-go uses the session's own stream.
	f := a.newFeed(ctx, session, sub, view, hostSession{a, a.server.WithContext(watch.alive, session)})
	watch.setFeed(f)
	go func() {
		defer watch.running.Store(false)
		defer cancel()
		defer stop()
		a.follow(ctx, session, sub, f)
		watch.setFeed(nil)
		f.close()
		if watch.alive.Err() != nil {
			a.endSession(ctx, session)
		}
	}()
}

func (a *adapter) follow(ctx context.Context, session server.ClientSession, sub subscription, f *feed) {
	send := func(n mcp.JSONRPCNotification) error {
		notifySession(session, n)
		return nil
	}
	f.start()
	w := &serve.Watch{Current: f.view, Open: func() (serve.Offer, error) { return f.reopen() }, Logger: a.logger}
	if err := sub.follow(ctx, w, send); errors.Is(err, serve.ErrUnauthenticated) {
		// The stream is the host's and goes on, without what was governed.
		for _, n := range sub.changes(w.Current, noOffer{}) {
			_ = send(n)
		}
	}
}

package front

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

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
}

// addWatches sends list_changed to the host's sessions and listen streams. A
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
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, req *mcp.SubscriptionsListenRequest) {
		sub, session := newSubscription(id, req.Params.Notifications), server.ClientSessionFromContext(ctx)
		if !a.serves(ctx) || session == nil || sub.filter.IsEmpty() {
			return
		}
		offer := a.offerOrNone(ctx)
		go func() { // mcp-go cancels ctx when the stream ends.
			select {
			case <-time.After(acknowledgeDelay):
				a.follow(ctx, session, *sub, offer)
			case <-ctx.Done():
			}
		}()
	})
}

// watchSession starts to watch a session for the caller of ctx, unless it is watched already.
func (a *adapter) watchSession(ctx context.Context, session server.ClientSession) {
	found, _ := a.sessions.Load(session)
	watch, ok := found.(*sessionWatch)
	if !ok || !watch.running.CompareAndSwap(false, true) {
		return
	}
	offer := a.offerOrNone(ctx)
	if _, none := offer.(noOffer); none {
		watch.running.Store(false)
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(watch.alive, cancel)
	go func() {
		defer watch.running.Store(false)
		defer cancel()
		defer stop()
		a.follow(ctx, session, legacySubscription(), offer)
		if watch.alive.Err() != nil {
			a.endSession(ctx, session)
		}
	}()
}

func (a *adapter) follow(ctx context.Context, session server.ClientSession, sub subscription, offer serve.Offer) {
	send := func(n mcp.JSONRPCNotification) error {
		select {
		case session.NotificationChannel() <- n:
		default: // As in mcp-go, a client that reads nothing misses what does not fit.
		}
		return nil
	}
	w := &serve.Watch{Current: offer, Open: func() (serve.Offer, error) { return a.open(ctx) }, Logger: a.logger}
	if err := sub.follow(ctx, w, send); errors.Is(err, serve.ErrUnauthenticated) {
		// The stream is the host's and goes on, without what was governed.
		for _, n := range sub.changes(w.Current, noOffer{}) {
			_ = send(n)
		}
	}
}

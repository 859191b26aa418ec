package front

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// listen serves subscriptions/listen, which the response closing ends, or else the GET stream
// of the versions before 2026-07-28, if the caller may have another. Once the stream is open,
// every failure just ends it.
func (h *handler) listen(client *peer, r *http.Request, open opener, view View, sub subscription, closing []byte) error {
	caller := view.Caller()
	if err := h.slots.take(caller); err != nil {
		return err
	}
	defer h.slots.release(caller)
	h.Telemetry.AddStreams(r.Context(), caller.Tenant, 1)
	defer h.Telemetry.AddStreams(r.Context(), caller.Tenant, -1)

	ctx, end := context.WithCancel(r.Context())
	defer end()
	var opening sync.Mutex // A host's Authenticate need not share a request between goroutines.
	reopen := func() (View, error) {
		opening.Lock()
		defer opening.Unlock()
		return open(r)
	}
	send := func(n mcp.JSONRPCNotification) error {
		return client.stream.send(jsonMessage{JSONRPC: n.JSONRPC, Method: n.Method, Params: n.Params})
	}

	var f *feed
	if s := client.session; s.ID != "" {
		f = newFeed(ctx, view, source.Client{Session: s.ID, Can: s.Can}, reopen, client, func(subscribed, uri string) {
			// This replica may not have heard yet that the client has unsubscribed.
			if record, err := s.Record(ctx); err == nil && slices.Contains(record.Subscriptions, subscribed) {
				_ = send(sub.update(uri))
			}
		})
		followSession(ctx, s, f, end)
	} else {
		f = newFeed(ctx, view, sub.call.Client, reopen, nil, func(_, uri string) { _ = send(sub.update(uri)) })
		allowed := allowedOf(ctx, view, sub.call, sub.filter.ResourceSubscriptions)
		sub.filter.ResourceSubscriptions = f.settle(ctx, f.follow(session.Record{Subscriptions: allowed}))
	}
	defer f.close()

	if !client.stream.open() {
		h.Logger.Error("cannot stream MCP notifications: a middleware's ResponseWriter has neither Flush nor Unwrap")
		return &refusal{http.StatusMethodNotAllowed, "this server cannot stream notifications"}
	}
	if (sub.id == nil || send(sub.acknowledgement()) == nil) && !sub.filter.IsEmpty() {
		f.start()
		watch := &serve.Watch{Current: view, Open: func() (serve.Offer, error) { return reopen() }, Logger: h.Logger, Interval: keepAliveInterval}
		_ = sub.follow(ctx, watch, send)
	}
	if f.close(); sub.id != nil {
		client.stream.exclusively(func() { _ = client.stream.stream.event(bytes.TrimSpace(closing)) })
	}
	return nil
}

// followSession keeps a feed to a session's record, and calls ended once the session or ctx has.
// It returns when the subscriptions that the session has already are in place.
func followSession(ctx context.Context, s session.Session, f *feed, ended func()) {
	first, caughtUp := context.WithTimeout(ctx, settleTimeout)
	defer caughtUp()
	go func() {
		defer ended()
		for record := range s.Follow(ctx) {
			added := f.follow(record)
			f.settle(ctx, added)
			caughtUp()
			for _, uri := range added {
				s.TakenUp(ctx, uri)
			}
		}
	}()
	<-first.Done()
}

// subscribe runs a resources/subscribe, which the session's stream then serves, on whichever replica.
func subscribe(ctx context.Context, c call, view View, s session.Session) (*serve.Result, error) {
	refuse := func(code int, why string) (*serve.Result, error) {
		return &serve.Result{Error: &source.RPCError{Code: code, Message: why}}, nil
	}
	if s.ID == "" {
		return refuse(mcp.INVALID_REQUEST, "a subscription needs a session: send the "+sessionHeader+" that initialize has given")
	}
	result, err := c.run(ctx, view, nil)
	if err != nil || c.errorOf(result, nil) != nil {
		return result, err
	}
	if err = s.Subscribe(ctx, c.Tool); errors.Is(err, session.ErrTooManySubscriptions) {
		return refuse(mcp.INVALID_PARAMS, err.Error())
	}
	return &serve.Result{Object: []byte("{}")}, err
}

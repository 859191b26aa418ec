package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
)

// A filter is what subscriptions/listen asks for, and what the server accepts.
type filter struct {
	URIs []string `json:"resourceSubscriptions"`
}

// A subscriber is a subscription that is under way.
type subscriber struct {
	source.Subscription
	// ctx lasts as long as it does. The call's own context only bounds its start.
	ctx context.Context
	// started is closed once the server has accepted it.
	started chan struct{}
	once    sync.Once
	// reopened tells that the session's stream has opened anew.
	reopened chan struct{}
	// elsewhere reports that it has ended because another replica has that stream.
	elsewhere bool
}

// Listen implements [source.Listener].
func (t tool) Listen(ctx context.Context, call source.Call, route *source.Route, s source.Subscription) error {
	err := call.Connect(ctx, func(limited context.Context, do source.Doer) error {
		return explain(call, t.pool.Listen(ctx, limited, serverOf(ctx, call, route, do), s))
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, source.ErrNoNews):
		return source.ErrNoNews
	case errors.Is(err, source.ErrElsewhere):
		return source.ErrElsewhere
	}
	return err
}

// Listen follows a subscription until ctx is done. It must have started before starting is.
func (p *Pool) Listen(ctx, starting context.Context, server Server, subscription source.Subscription) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()
	s := &subscriber{Subscription: subscription, ctx: ctx, started: make(chan struct{}), reopened: make(chan struct{}, 1)}
	who := nobody
	if len(s.URIs) == 0 {
		who = bystander
	}
	listen := func(c conn) error {
		if c.Memory = nil; c.Ready != nil { // A stream without end cannot be reserved for.
			if err := c.Ready(); err != nil {
				return err
			}
		}
		if c.Version == stateless {
			return s.listen(starting, c)
		}
		return s.follow(starting, c)
	}
	err := p.attempt(starting, server, who, listen)
	if isStale(err) && !s.hasStarted() {
		err = p.attempt(starting, server, who, listen)
	}
	if isStale(err) {
		return errLost
	}
	return err
}

func (s *subscriber) start(accepted []string) {
	s.once.Do(func() {
		close(s.started)
		s.Started(slices.DeleteFunc(accepted, func(uri string) bool { return !slices.Contains(s.URIs, uri) }))
	})
}

func (s *subscriber) hasStarted() bool { return isClosed(s.started) }

// wake does nothing for a nil subscriber.
func (s *subscriber) wake() {
	if s != nil {
		select {
		case s.reopened <- struct{}{}:
		default:
		}
	}
}

// listen keeps a request of subscriptions/listen open with a stateless server.
func (s *subscriber) listen(starting context.Context, c conn) error {
	if len(s.URIs) == 0 {
		return source.ErrNoNews
	}
	c.relay = newRelay(context.WithoutCancel(starting), c, s)
	defer c.relay.close()
	defer context.AfterFunc(s.ctx, c.relay.cancel)()
	defer context.AfterFunc(starting, func() {
		if !s.hasStarted() {
			c.relay.stop(starting.Err())
		}
	})()
	for pause := minRetry; ; pause = min(2*pause, longestPause) {
		_, err := c.request(c.relay.ctx, "subscriptions/listen", params{Notifications: &filter{s.URIs}})
		switch {
		case codeOf(err) == methodNotFound, err == nil && !s.hasStarted():
			return source.ErrNoNews
		case err != nil && (!s.hasStarted() || !passing(err)):
			return c.relay.explain(err)
		}
		if err := delay.For(c.relay.ctx, pause); err != nil {
			return err
		}
	}
}

// follow subscribes in a session, and reads its stream.
func (s *subscriber) follow(starting context.Context, c conn) error {
	if err := c.setLogLevel(starting); err != nil {
		return err
	}
	r := newRelay(s.ctx, c, s)
	defer r.close()
	rd := c.news.join(starting, r)
	defer c.news.leave(r)
	if rd == nil {
		return source.ErrNoNews
	}
	select {
	case <-rd.done:
		return rd.err
	case <-s.reopened:
	default:
	}
	var taken <-chan struct{} // The session of one connection has one listener, which waits its turn.
	if c.Client.Session == "" && c.ID != "" {
		if taken = rd.taken; rd.isElsewhere() {
			return source.ErrElsewhere
		}
	}
	c.news.count(s.URIs)
	defer s.unsubscribe(c) // Before the stream closes, and so before another replica can open it.
	accepted, err := c.subscribe(starting, s.URIs)
	if err != nil {
		return err
	}
	s.start(slices.Clone(accepted))
	for {
		select {
		case <-s.reopened: // The replica that had the stream meanwhile may have unsubscribed.
			withTimeout(detached{r.ctx}, func(ctx context.Context) { _, _ = c.subscribe(ctx, accepted) })
		case <-taken: // The refusal has come late.
			if taken, s.elsewhere = nil, rd.isElsewhere(); s.elsewhere {
				return source.ErrElsewhere
			}
		case <-rd.done:
			return rd.err
		case <-r.ctx.Done():
			return r.explain(r.ctx.Err())
		}
	}
}

// subscribe returns the URIs that the server accepts.
func (c conn) subscribe(ctx context.Context, uris []string) (accepted []string, _ error) {
	for _, uri := range uris {
		if _, err := c.request(ctx, "resources/subscribe", params{URI: uri}); err == nil {
			accepted = append(accepted, uri)
		} else if codeOf(err) == 0 {
			return nil, err
		}
	}
	return accepted, nil
}

// count notes one more subscriber of each URI. A server keeps only a set of them for a session.
func (n *news) count(uris []string) {
	n.subscribing.Lock()
	defer n.subscribing.Unlock()
	if n.subscribers == nil {
		n.subscribers = map[string]int{}
	}
	for _, uri := range uris {
		n.subscribers[uri]++
	}
}

// unsubscribe undoes count, and tells the server of the URIs that have no subscriber left.
func (s *subscriber) unsubscribe(c conn) {
	n := &c.news
	n.subscribing.Lock()
	defer n.subscribing.Unlock()
	var unwanted []string
	for _, uri := range s.URIs {
		if n.subscribers[uri]--; n.subscribers[uri] == 0 {
			delete(n.subscribers, uri)
			unwanted = append(unwanted, uri)
		}
	}
	// Without sessions, the subscription may be other callers' too.
	if c.ID == "" || s.elsewhere || errors.Is(context.Cause(s.ctx), source.ErrHandedOver) {
		return
	}
	withTimeout(c.pool.backgroundCtx, func(ctx context.Context) {
		for _, uri := range unwanted {
			if _, err := c.request(ctx, "resources/unsubscribe", params{URI: uri}); err != nil && codeOf(err) == 0 {
				return
			}
		}
	})
}

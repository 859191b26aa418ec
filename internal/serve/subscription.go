package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Subscribe is decided and recorded as a read is, and sends nothing. Whichever replica
// has the client's stream then subscribes at the server, in [Session.Listen].
const Subscribe Method = "resources/subscribe"

const (
	// The pause between attempts to listen doubles from the first to the longest.
	firstListenPause, longestListenPause = 100 * time.Millisecond, 30 * time.Second
	// reviewInterval is how often a listener is decided again without a change, since a link
	// can expire, and an account can be disconnected.
	reviewInterval = time.Minute
)

// subscribing is the request of a [Subscribe].
type subscribing struct{ *call }

func (subscribing) HTTP(context.Context, source.Secrets) (*http.Request, error) { return nil, nil }

func (s subscribing) Send(ctx context.Context, _ source.Call) (*source.Reply, error) {
	// A listener runs no interceptor, so it would not follow the URI that one has chosen.
	if plain, failed := s.tryRead(ctx, s.view, s.request); failed != nil || plain.uri() != s.uri() {
		return nil, refusal(errors.New("an interceptor has changed the URI, which a subscription cannot follow"))
	}
	s.note = joinNotes("a subscription", s.note)
	return &source.Reply{JSON: json.RawMessage(`{"contents":[]}`)}, s.Ready(ctx)
}

// tryRead prepares a read of the request's URI, with no effect.
func (p *Pipeline) tryRead(ctx context.Context, view *catalog.View, r Request) (*call, *failure) {
	c := p.newCall(view, Request{Method: ReadResource, Tool: r.Tool, Client: r.Client, Notify: r.Notify})
	c.dryRun = true
	if failed := c.findLink(ctx); failed != nil {
		return nil, failed
	}
	return c, c.prepare(ctx)
}

// A Subscription is to what a server sends outside of calls.
type Subscription struct {
	// Request is a [Subscribe] that has succeeded, for the updates of its URI. Or else it has the
	// Method and Name of a [source.SessionBegan], for the log lines and questions of that session.
	Request
	// Stream is unique to the stream of a client without a session. It names any upstream
	// session that the stream has to begin for itself.
	Stream string
	// Settled is called once, after the first attempt. It reports whether there can be any news.
	Settled func(possible bool)
	// Updated is told of the URI, or of one below it, which it must find [Session.Readable].
	Updated func(uri string)
}

// Listen passes news on until ctx is done, or there can be none. While the caller may not make
// the subscription's request, or the server is out of reach, it does not listen, and keeps trying.
// After such a gap the resource counts as updated.
func (s Session) Listen(ctx context.Context, subscription Subscription) {
	l := &listener{Pipeline: s.Pipeline, view: s.View, Subscription: subscription}
	defer l.settle(false)
	defer func() {
		if l.Client.Session != subscription.Client.Session && ctx.Err() != nil {
			ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdTimeout)
			defer cancel()
			_ = s.EndConnection(ending, l.Stream) // Or else they expire.
		}
	}()
	for wait := firstListenPause; ; wait = min(2*wait, longestListenPause) {
		began := time.Now()
		err := l.attempt(ctx)
		if errors.Is(err, source.ErrNoNews) || errors.Is(err, catalog.ErrClosed) || errors.Is(err, ErrUnauthenticated) {
			return
		}
		if errors.Is(err, source.ErrElsewhere) { // An update must not reach only the other replica's clients.
			l.Client.Session = l.Stream
			continue
		}
		l.settle(true)
		if l.interrupted = true; time.Since(began) > longestListenPause {
			wait = firstListenPause
		}
		if delay.For(ctx, wait) != nil {
			return
		}
	}
}

// A listener is a subscription that is under way.
type listener struct {
	*Pipeline
	Subscription
	view        *catalog.View
	settled     sync.Once
	interrupted bool
}

func (l *listener) settle(possible bool) { l.settled.Do(func() { l.Settled(possible) }) }

// attempt listens for as long as one decision holds.
func (l *listener) attempt(ctx context.Context) (err error) {
	if err := l.admit(); err != nil {
		return err
	}
	defer l.inFlight.Done()
	hold := l.Memory.NewHold(clientOf(l.view))
	defer hold.Release()
	if err := hold.Grow(ctx, RequestBytes); err != nil {
		return err
	}
	defer l.survive(&err)
	c, err := l.decide(ctx)
	if err != nil {
		return err
	}
	c.request.Memory.Hold, c.sending = hold, time.Now()
	server, ok := c.compiled.Route.Source.(source.Listener)
	if !ok {
		return source.ErrNoNews
	}

	ctx, stop := context.WithCancelCause(ctx)
	peer := listening{c, c.newDialog()}
	var reviewer sync.WaitGroup
	defer reviewer.Wait()
	defer stop(nil)
	reviewer.Go(func() { stop(l.review(ctx, &peer.decided.call)) })
	stop(server.Listen(ctx, peer, c.compiled.Route, l.subscriptionOf(&peer.decided.call, stop)))
	return context.Cause(ctx)
}

// survive is deferred where a host's code runs, with no request to take its panic.
func (l *listener) survive(err *error) {
	if r := recover(); r != nil {
		l.Logger.Error("mcpgov: a subscription panicked", "tenant", l.view.Caller.Tenant, "type", fmt.Sprintf("%T", r))
		*err = source.ErrNoNews
	}
}

// decide returns a call for the subscription, with its credential, if the configuration now allows one.
func (l *listener) decide(ctx context.Context) (*call, error) {
	view, err := l.view.Current(ctx)
	if err != nil {
		return nil, err
	} else if view == nil {
		return nil, ErrUnauthenticated
	}
	l.view = view
	decide := l.decideSession
	if l.Method == Subscribe {
		decide = l.decideResource
	}
	c, failed := decide(ctx)
	if failed == nil {
		failed = c.fetchCredential(ctx)
	}
	if failed != nil {
		return nil, failed
	}
	return c, nil
}

func (l *listener) decideResource(ctx context.Context) (*call, *failure) {
	c, failed := l.tryRead(ctx, l.view, l.Request)
	if failed != nil {
		return nil, failed
	}
	// A stream that is open makes no request at which a new quarantine could stop it.
	req, err := c.built.HTTP(ctx, c)
	if err != nil || req == nil {
		return c, c.failureOf(err)
	}
	_, failed = c.checkQuarantines(req)
	return c, failed
}

// decideSession finds the tool or item whose call began the session. What the server says
// there may be about any of its tools, so none may have fields that are hidden.
func (l *listener) decideSession(ctx context.Context) (*call, *failure) {
	c := l.newCall(l.view, l.Request)
	if failed := cmp.Or(c.findLink(ctx), c.decide()); failed != nil {
		return nil, failed
	}
	target := c.compiled.Route.Target
	for _, all := range []iter.Seq2[*catalog.Tool, *catalog.Compiled]{
		l.view.Tools(), l.view.Items(mapping.Prompt), l.view.Items(mapping.Resource), l.view.Items(mapping.Template),
	} {
		for _, other := range all {
			if at := other.Route.Target; at != nil && target != nil && at.Name == target.Name && (other.Shape.Filters() || other.Shape.HidesNames()) {
				return nil, refusal(errors.New("some of the server's fields are hidden"))
			}
		}
	}
	return c, nil
}

// review returns why a listener must stop, once it must.
func (l *listener) review(ctx context.Context, decided *call) (err error) {
	defer l.survive(&err)
	for {
		limited, cancel := context.WithTimeout(ctx, reviewInterval)
		err := l.view.Wait(limited)
		if cancel(); ctx.Err() != nil || errors.Is(err, catalog.ErrClosed) {
			return errors.Join(err, source.ErrHandedOver)
		}
		c, err := l.decide(ctx)
		if err != nil {
			return err
		}
		if c.tool != decided.tool || c.uri() != decided.uri() || c.Owner() != decided.Owner() {
			return outdated()
		}
	}
}

// subscriptionOf returns what the server is asked for.
func (l *listener) subscriptionOf(c *call, stop context.CancelCauseFunc) source.Subscription {
	if l.Method != Subscribe {
		return source.Subscription{Started: func([]string) { l.settle(true) }, Updated: func(string) {}}
	}
	own := uri.Normal(c.uri())
	return source.Subscription{
		URIs: []string{c.uri()},
		Started: func(accepted []string) {
			if len(accepted) == 0 {
				stop(source.ErrNoNews)
			} else if l.settle(true); l.interrupted {
				l.Updated(l.Tool)
			}
		},
		Updated: func(named string) {
			if len(named) > uri.MaxLength || c.credential.In([]byte(named)) {
				return
			}
			if normal := uri.Normal(named); normal == own {
				l.Updated(l.Tool)
			} else if isBelow(normal, own) {
				l.Updated(named)
			}
		},
	}
}

// isBelow reports whether a URI names a part of another's resource.
func isBelow(part, whole string) bool {
	rest, ok := strings.CutPrefix(part, strings.TrimSuffix(whole, "/"))
	return ok && strings.IndexAny(rest, "/?#") == 0
}

// listening is a listener's call as its source sees it. It has no end, so each question has a dialog of its own.
type listening struct {
	*call
	// decided has a copy of the call that nothing changes.
	decided *dialog
}

func (l listening) Notify(event source.Event) { l.decided.Notify(event) }

func (l listening) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	return l.decided.call.newDialog().Ask(ctx, q)
}

// Ready has no intent to record, and the decision is under review all along.
func (listening) Ready(context.Context) error { return nil }

// sessionBegan completes the event with what a [Subscription] to that session needs.
func (c *call) sessionBegan() source.SessionBegan {
	owner := c.Owner()
	e := source.SessionBegan{Server: digestOf(owner.TargetID, owner.ProfileID, fmt.Sprint(c.Client().Can)), Method: string(c.request.Method), Name: c.request.Tool}
	if c.item != nil && c.item.completion != nil && c.item.completion.prompt() != "" {
		e.Method = string(GetPrompt)
	} else if c.item != nil && c.item.completion != nil {
		e.Method = string(ReadResource)
	}
	return e
}

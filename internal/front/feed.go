package front

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// settleTimeout is how long a stream waits for servers to take up its subscriptions, before it starts.
const settleTimeout = 5 * time.Second

// A feed brings to one stream what servers send outside of calls: updates of resources and,
// for a client with a session, log lines and questions. It is safe for concurrent use.
type feed struct {
	name   string
	view   View
	client source.Client
	// reopen authenticates the caller again.
	reopen func() (View, error)
	// updated tells the client of a resource that it may read, which it has subscribed to or is below one.
	updated func(subscribed, uri string)
	// events is nil unless the client has a session.
	events *events

	ctx  context.Context
	stop context.CancelCauseFunc
	// started is closed once the stream can be written to. Until then, news waits.
	started chan struct{}
	running sync.WaitGroup

	mu     sync.Mutex
	topics map[topic]*following
}

// A topic is a resource, or else a session with a server.
type topic struct {
	uri    string
	server session.Server
}

type following struct {
	stop context.CancelFunc
	// settled is closed once possible has been set.
	settled  chan struct{}
	possible bool
}

// newFeed returns a feed that lasts until it is closed. out is nil unless the client has a session.
func newFeed(ctx context.Context, view View, client source.Client, reopen func() (View, error), out outlet, updated func(subscribed, uri string)) *feed {
	f := &feed{name: rand.Text(), view: view, client: client, reopen: reopen, updated: updated, started: make(chan struct{}), topics: map[topic]*following{}}
	f.ctx, f.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if out != nil {
		f.events = &events{ctx: f.ctx, out: out, inSession: true}
	}
	return f
}

func (f *feed) start() { close(f.started) }

// close returns once nothing is written any longer. The subscriptions of a session
// stay with their servers, since its next stream may be open already.
func (f *feed) close() {
	f.mu.Lock()
	if f.events != nil {
		f.stop(source.ErrHandedOver)
	}
	f.stop(nil)
	f.mu.Unlock()
	f.running.Wait()
}

// follow makes the feed's topics those of a record, and returns the URIs that are new to it.
func (f *feed) follow(r session.Record) (added []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for t, running := range f.topics {
		if !slices.Contains(r.Subscriptions, t.uri) && !slices.Contains(r.Servers, t.server) {
			running.stop()
			delete(f.topics, t)
		}
	}
	for _, server := range r.Servers {
		f.add(topic{server: server})
	}
	for _, uri := range r.Subscriptions {
		if f.add(topic{uri: uri}) {
			added = append(added, uri)
		}
	}
	return added
}

// add starts to listen to a topic, unless the feed has it or is closed. It needs the lock.
func (f *feed) add(t topic) bool {
	if f.topics[t] != nil || f.ctx.Err() != nil {
		return false
	}
	ctx, stop := context.WithCancel(f.ctx)
	running := &following{stop: stop, settled: make(chan struct{})}
	f.topics[t] = running
	s := serve.Subscription{
		Request: f.requestFor(ctx, t),
		Stream:  f.name,
		Updated: func(uri string) { f.passUpdate(ctx, t.uri, uri) },
		Settled: func(possible bool) {
			running.possible = possible
			close(running.settled)
		},
	}
	f.running.Go(func() { f.view.Listen(ctx, s) })
	return true
}

func (f *feed) requestFor(ctx context.Context, t topic) serve.Request {
	r := serve.Request{Method: serve.Subscribe, Tool: t.uri, Client: f.client}
	if f.events == nil {
		return r
	}
	r.Notify = func(e source.Event) {
		if _, began := e.(source.SessionBegan); began || f.awaitStart(ctx) {
			f.events.send(e)
		}
	}
	if t.uri == "" {
		r.Method, r.Tool, r.Client.LogLevel = serve.Method(t.server.Method), t.server.Name, string(mcp.LoggingLevelDebug)
		r.Ask = func(ctx context.Context, q source.Question) (json.RawMessage, error) {
			if !f.awaitStart(ctx) {
				return nil, ctx.Err()
			}
			return f.events.ask(ctx, q)
		}
	}
	return r
}

func (f *feed) awaitStart(ctx context.Context) bool {
	select {
	case <-f.started:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// passUpdate passes an update on if the caller may read the resource at this moment.
func (f *feed) passUpdate(ctx context.Context, subscribed, uri string) {
	if !f.awaitStart(ctx) || uri != subscribed && f.following(uri) != nil { // Then it has a subscription of its own.
		return
	}
	if view, err := f.reopen(); err == nil && view.Readable(ctx, subscribed) && (uri == subscribed || view.Readable(ctx, uri)) {
		f.updated(subscribed, uri)
	}
}

func (f *feed) following(uri string) *following {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.topics[topic{uri: uri}]
}

// settle waits for servers to take up subscriptions, and returns those that none has turned down.
func (f *feed) settle(ctx context.Context, uris []string) []string {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	return slices.DeleteFunc(slices.Clone(uris), func(uri string) bool {
		running := f.following(uri)
		if running == nil {
			return true
		}
		select {
		case <-running.settled:
			return !running.possible
		case <-ctx.Done():
			return false
		}
	})
}

// allowedOf makes a [serve.Subscribe] call for each URI of a subscriptions/listen, up to
// the limit, and returns those that succeed.
func allowedOf(ctx context.Context, view View, c call, uris []string) (allowed []string) {
	var asked session.Record
	for _, uri := range uris {
		if added, _ := asked.Subscribe(uri); !added { // The acknowledgement shows what is past the limit.
			continue
		}
		c.Tool, c.Memory = uri, serve.Memory{Hold: view.NewHold(), Bytes: serve.RequestBytes}
		result, err := view.Call(ctx, c.Request)
		if c.Memory.Hold.Release(); err == nil && c.errorOf(result, nil) == nil {
			allowed = append(allowed, uri)
		}
	}
	return allowed
}

package mcp

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
)

const (
	// maxNewsBytes is the largest message on a session's own stream.
	maxNewsBytes = 4 << 20
	// openTimeout is how long a call waits for that stream to open, and takenTimeout how
	// long for a server to see that another replica has closed it.
	openTimeout  = 2 * time.Second
	takenTimeout = 150 * time.Millisecond
	// takeOverTime is how long a client's own stream, on any replica, may take to listen to a new session.
	takeOverTime = 3 * time.Second
	// The pauses between attempts to open a stream grow from the first to the longest.
	firstPause, longestPause = 10 * time.Millisecond, 2 * time.Second
)

// news is a session's own stream, on which a server sends what it ties to no request. It is
// open only while a call or a subscription needs it, because a server allows one at a time,
// and the next call may be on another replica.
type news struct {
	mu sync.Mutex
	// relays are those that need it, the latest last.
	relays []*relay
	// reader is nil while there are none, or if it has failed.
	reader *newsReader
	// absent reports that the server has no such stream, slow that it sends no headers before
	// the first event, and elsewhere that another replica had it for all of the last wait.
	absent, slow, elsewhere bool
	// quiet reports that a call has passed without a message, and heard that any came.
	quiet, heard bool

	// subscribing is held to change subscribers, which counts them by URI, and to tell the server.
	subscribing sync.Mutex
	subscribers map[string]int
}

// A newsReader is the goroutine that keeps the stream open.
type newsReader struct {
	stop context.CancelFunc
	// opened is closed once the stream has been open, and taken once it was found to be elsewhere.
	opened, taken chan struct{}
	// done is closed when the reader has ended, with err.
	done chan struct{}
	err  error
}

// isElsewhere reports whether the stream has been refused, and has never been open here.
func (rd *newsReader) isElsewhere() bool { return isClosed(rd.taken) && !isClosed(rd.opened) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// expectsNews reports whether a call may get log lines or questions on the session's
// stream. The TypeScript SDK sends them there unless a tool's author says otherwise.
func (c conn) expectsNews() bool { return c.expectsLines() || c.inSession() && c.mayBeAsked() }

// expectsLines is false for most calls of a connection. That gets such lines on its own stream, as
// it would from the server, so its calls stand in only until that has taken over.
func (c conn) expectsLines() bool { return c.relaysLogs() && (c.Client.Session == "" || c.young) }

func (c conn) mayBeAsked() bool { return c.Client.Can&^source.ShowsApps != 0 }

// join has the stream's messages passed to a relay, which must leave. It returns once the
// stream is open or not worth waiting for, with nil if the server has none.
func (n *news) join(ctx context.Context, r *relay) *newsReader {
	n.mu.Lock()
	n.relays = append(n.relays, r)
	if n.reader == nil && !n.absent {
		n.reader = n.startReader(r.conn.pool.backgroundCtx)
	}
	rd, slow, elsewhere := n.reader, n.slow, n.elsewhere
	n.mu.Unlock()
	if rd == nil || slow {
		return rd
	}
	patience, taken := time.NewTimer(openTimeout), rd.taken
	defer patience.Stop()
	for {
		select {
		case <-taken:
			if taken = nil; r.conn.mayBeAsked() && !elsewhere { // A question that is lost would hold the call up.
				patience.Reset(takenTimeout)
				continue
			}
		case <-patience.C:
			n.note(func() { n.slow, n.elsewhere = taken != nil, taken == nil })
		case <-rd.opened:
		case <-rd.done:
		case <-ctx.Done():
		}
		return rd
	}
}

// linger gives a line that was sent just before a call's answer the time to arrive, unless
// a subscription to the session is here to take it.
func (n *news) linger(ctx context.Context) {
	n.mu.Lock()
	worthwhile := n.reader != nil && isClosed(n.reader.opened) && (n.heard || !n.quiet) && !slices.ContainsFunc(n.relays, (*relay).followsSession)
	n.quiet = true
	n.mu.Unlock()
	if worthwhile {
		_ = delay.For(ctx, lingerTimeout)
	}
}

func (n *news) leave(r *relay) {
	var last *newsReader
	n.note(func() {
		if n.relays = slices.DeleteFunc(n.relays, func(other *relay) bool { return other == r }); len(n.relays) == 0 {
			last, n.reader = n.reader, nil
		}
	})
	if last != nil {
		last.stop()
		<-last.done
	}
}

func (n *news) note(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

// inOrder returns the relays as they are offered a message: calls, then subscriptions to the
// session itself, then those to resources, and of each the latest first.
func (n *news) inOrder() []*relay {
	rank := func(r *relay) int {
		if r.subscriber == nil {
			return -1
		}
		return min(len(r.subscriber.URIs), 1)
	}
	n.mu.Lock()
	relays := slices.Clone(n.relays)
	n.mu.Unlock()
	slices.Reverse(relays)
	slices.SortStableFunc(relays, func(a, b *relay) int { return rank(a) - rank(b) })
	return relays
}

func (n *news) startReader(ctx context.Context) *newsReader {
	rd := &newsReader{opened: make(chan struct{}), taken: make(chan struct{}), done: make(chan struct{}), err: errPanicked}
	ctx, rd.stop = context.WithCancel(ctx)
	go func() {
		defer close(rd.done)
		defer rd.stop()
		defer n.note(func() {
			if n.reader == rd {
				n.reader = nil
			}
		})
		defer func() { _ = recover() }() // No call is there to take a panic of the host's transport.
		rd.err = n.read(ctx, rd)
	}()
	return rd
}

// read opens the stream again whenever it ends, until ctx is done or the server refuses.
func (n *news) read(ctx context.Context, rd *newsReader) error {
	var point resumePoint
	opened, taken := sync.OnceFunc(func() { close(rd.opened) }), sync.OnceFunc(func() { close(rd.taken) })
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		relays := n.inOrder()
		if len(relays) == 0 {
			return context.Canceled
		}
		c := relays[0].conn // Its credential is the freshest.
		resp, err := c.openStream(ctx, point)
		switch status := statusOf(err); {
		case err == nil:
			for _, r := range n.inOrder() {
				r.subscriber.wake()
			}
			n.note(func() { n.elsewhere = false })
			opened()
			if n.pass(ctx, c, resp, &point) {
				pause = firstPause
			}
			pause = max(pause, minRetry)
		case passing(err):
			taken()
		case status == http.StatusUnauthorized:
			return err
		case point.event != "": // The server may have forgotten only the event.
			point.event = ""
		case isStale(err) && isStale(c.ping(ctx)): // One with no route for GET answers 404 too.
			return err
		default:
			n.note(func() { n.absent = ctx.Err() == nil })
			return source.ErrNoNews
		}
		if err := delay.For(ctx, max(pause, point.retry)); err != nil {
			return err
		}
	}
}

// pass hands out the messages of one response, and reports whether there were any.
func (n *news) pass(ctx context.Context, c conn, resp *http.Response, point *resumePoint) (heard bool) {
	defer resp.Body.Close()
	for data, err := range events(breakable{resp.Body}, maxNewsBytes, point) {
		if err != nil {
			point.event = "" // What is too large would only come again.
			break
		}
		heard = true
		n.note(func() { n.heard = true })
		batch, _ := messages(data) // What is not MCP is passed over.
		for _, m := range batch {
			if m.untied = true; !n.offer(c, m) && m.Method != "" && m.hasID() {
				_ = c.notify(ctx, ownReply(m))
			}
		}
	}
	return heard
}

// offer gives an update to every subscription, and anything else to the first relay that takes it.
func (n *news) offer(c conn, m message) bool {
	// Without sessions, a server's one stream may tell of other callers' requests.
	if m.Method == "" || c.ID == "" && m.Method != methodUpdated {
		return false
	}
	for _, r := range n.inOrder() {
		if r.take(m) && m.Method != methodUpdated {
			return true
		}
	}
	return false
}

// handOver gives a question to a subscription to the session, and reports whether there is one.
func (n *news) handOver(question message) bool {
	return slices.ContainsFunc(n.inOrder(), func(r *relay) bool { return r.followsSession() && r.take(question) })
}

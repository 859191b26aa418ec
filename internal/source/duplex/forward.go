package duplex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/delay"
)

// A replica that holds a stream keeps a note under the stream's key, and awaits mail there. Another
// leaves a request under a new key, and posts that key to the stream's. Whichever of the two takes
// the request has settled whether it runs. The answer comes back in numbered frames.
const (
	keyPrefix = "stream/"
	// pickupTimeout is how long a request waits to be taken, before its stream counts as lost.
	pickupTimeout = 10 * time.Second
	// Each side gives up on the other after a silence of lease, and breaks its own after heartbeat.
	lease, heartbeat = time.Minute, 15 * time.Second
	// noteLifetime is how long the note of a replica that was killed remains.
	noteLifetime = 10 * time.Minute
	// storeTimeout bounds a write that no caller waits for.
	storeTimeout = 10 * time.Second
	// retryPause is the wait for a stream's mail to be taken, as there is room for one at a time.
	retryPause = 25 * time.Millisecond

	goOn, hangUp = "go on", "hang up"
)

// A Mailbox passes values between replicas. The package of that name has one, and documents it.
type Mailbox interface {
	Post(ctx context.Context, tenant, key string, value []byte, expires time.Time) error
	Take(ctx context.Context, tenant, key string) ([]byte, error)
	Await(ctx context.Context, tenant, key string) ([]byte, error)
	Read(ctx context.Context, tenant, key string) ([]byte, error)
	Update(ctx context.Context, tenant, key string, expires time.Time, change func(old []byte) ([]byte, error)) error
}

// A frame is a part of the answer to a forwarded request. The first has the status.
type frame struct {
	Status   int               `json:"status,omitempty"`
	Messages []json.RawMessage `json:"messages,omitempty"`
	Last     bool              `json:"last,omitempty"`
	// Failure or Limit, of a message that was too large, say why the last frame came before the answer.
	Failure string `json:"failure,omitempty"`
	Limit   int64  `json:"limit,omitempty"`
}

func lastFrame(err error) frame {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return frame{Last: true, Limit: tooLarge.Limit}
	}
	if errors.Is(err, io.EOF) {
		return frame{Last: true}
	}
	return frame{Last: true, Failure: err.Error()}
}

func (f frame) err() error {
	switch {
	case f.Limit != 0:
		return &http.MaxBytesError{Limit: f.Limit}
	case f.Failure != "":
		return errors.New(f.Failure)
	}
	return io.EOF
}

// A forwarded is a request that goes between replicas. To the one that sends it, it is a [feed].
type forwarded struct {
	hub         *Hub
	tenant, key string
	frames      int
	// spoke is when the sender last said that it is there, and last the frame that ended the answer.
	spoke time.Time
	last  atomic.Pointer[frame]
}

func (f *forwarded) frameKey() string  { return f.key + "/" + strconv.Itoa(f.frames) }
func (f *forwarded) senderKey() string { return f.key + "/sender" }

func (f *forwarded) post(ctx context.Context, key string, value []byte) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return f.hub.mailbox.Post(ctx, f.tenant, key, value, time.Now().Add(lease))
}

func (f *forwarded) await(ctx context.Context, key string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	value, err := f.hub.mailbox.Await(limited, f.tenant, key)
	if err != nil && ctx.Err() == nil {
		err = errors.New("the replica that holds the server has stopped answering")
	}
	return value, err
}

// forward is [Hub.serve] for a stream that this replica does not have.
func (h *Hub) forward(ctx context.Context, tenant string, r request) (status int, _ feed, _ error) {
	if h.mailbox == nil {
		return http.StatusNotFound, nil, nil
	}
	stream := keyPrefix + connOf(r.Session)
	note, err := h.mailbox.Read(ctx, tenant, stream)
	if err == nil && len(note) == 0 {
		return http.StatusNotFound, nil, nil
	}
	f := &forwarded{hub: h, tenant: tenant, key: stream + "/" + rand.Text(), spoke: time.Now()}
	var encoded []byte
	if err == nil {
		encoded, err = jsontree.Marshal(r)
	}
	if err == nil {
		err = f.post(ctx, f.key, encoded)
	}
	if err != nil {
		return 0, nil, unsent("the replica that holds the server could not be reached", err)
	}
	head, err := f.deliver(ctx, stream)
	switch {
	case err != nil:
		f.close()
		return 0, nil, err
	case head.Status == http.StatusOK:
		return head.Status, f, nil
	case head.Status == 0:
		return 0, nil, head.err()
	}
	return head.Status, nil, nil
}

// deliver tells the stream's replica of the request, and returns the first frame.
func (f *forwarded) deliver(ctx context.Context, stream string) (frame, error) {
	pickup, cancel := context.WithTimeout(ctx, pickupTimeout)
	defer cancel()
	deadline, _ := pickup.Deadline()
	errPost := f.hub.mailbox.Post(pickup, f.tenant, stream, []byte(f.key), deadline)
	for errPost != nil && delay.For(pickup, retryPause) == nil {
		errPost = f.hub.mailbox.Post(pickup, f.tenant, stream, []byte(f.key), deadline)
	}
	if head, err := f.receive(pickup); err == nil {
		return head, nil
	}
	withdrawing, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	switch _, err := f.hub.mailbox.Take(withdrawing, f.tenant, f.key); {
	case err != nil:
		return f.receive(ctx)
	case ctx.Err() != nil:
		return frame{}, ctx.Err()
	case errPost != nil:
		return frame{}, unsent("the replica that holds the server is busy", errPost)
	}
	return frame{Status: http.StatusNotFound}, nil
}

func (f *forwarded) receive(ctx context.Context) (next frame, _ error) {
	encoded, err := f.await(ctx, f.frameKey())
	if err != nil {
		return next, err
	}
	f.frames++
	return next, json.Unmarshal(encoded, &next)
}

func (f *forwarded) next(ctx context.Context) (messages [][]byte, _ error) {
	for len(messages) == 0 {
		if last := f.last.Load(); last != nil {
			return nil, last.err()
		}
		if time.Since(f.spoke) >= heartbeat {
			_ = f.post(ctx, f.senderKey(), []byte(goOn)) // The next may get through in time.
			f.spoke = time.Now()
		}
		next, err := f.receive(ctx)
		if err != nil {
			return nil, err
		}
		for _, m := range next.Messages {
			messages = append(messages, m)
		}
		if next.Last {
			next.Messages = nil
			f.last.Store(&next)
		}
	}
	return messages, nil
}

func (f *forwarded) close() {
	if f.last.Load() == nil {
		f.hub.inBackground(func() { _ = f.post(context.Background(), f.senderKey(), []byte(hangUp)) }) // Or else the lease ends.
	}
}

// announce says for how long the stream may be found here. Failing that, other replicas take it for lost.
func (c *conn) announce(lifetime time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	_ = c.hub.mailbox.Update(ctx, c.tenant, keyPrefix+c.id, time.Now().Add(lifetime), func([]byte) ([]byte, error) { return []byte("open"), nil })
}

// serveReplicas takes the requests of other replicas, until the conn ends.
func (c *conn) serveReplicas() {
	defer c.announce(-noteLifetime)
	for c.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(c.ctx, noteLifetime/4)
		for ctx.Err() == nil {
			if key, err := c.hub.mailbox.Await(ctx, c.tenant, keyPrefix+c.id); err == nil {
				f := &forwarded{hub: c.hub, tenant: c.tenant, key: string(key)}
				c.hub.running.Go(func() { f.answer(c) })
			}
		}
		if cancel(); c.ctx.Err() == nil {
			c.announce(noteLifetime)
		}
	}
}

// answer serves the request, unless its sender has withdrawn it.
func (f *forwarded) answer(c *conn) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	taking, stop := context.WithTimeout(ctx, storeTimeout)
	defer stop()
	var r request
	if encoded, err := f.hub.mailbox.Take(taking, f.tenant, f.key); err != nil || json.Unmarshal(encoded, &r) != nil {
		return
	}
	f.hub.running.Go(func() {
		defer cancel()
		for said := []byte(goOn); string(said) == goOn; {
			said, _ = f.await(ctx, f.senderKey())
		}
	})
	status, messages, err := c.serve(ctx, r)
	if err != nil {
		_ = f.send(ctx, lastFrame(err))
		return
	}
	if err = f.send(ctx, frame{Status: status}); messages == nil {
		return
	}
	defer messages.close()
	for last := false; !last && err == nil; {
		next := nextFrame(ctx, messages)
		last, err = next.Last, f.send(ctx, next)
	}
	if err != nil && ctx.Err() == nil {
		_ = f.send(ctx, frame{Last: true, Failure: "the answer could not be passed between replicas"}) // Or else the lease ends.
	}
}

// nextFrame returns an empty one if the feed has nothing for a while.
func nextFrame(ctx context.Context, messages feed) (next frame) {
	limited, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	queued, err := messages.next(limited)
	if err != nil && (ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
		return lastFrame(err)
	}
	for _, m := range queued {
		next.Messages = append(next.Messages, m)
		if read, _ := parse(m); read.Method == "" { // Only the answer has none.
			next.Last = true
		}
	}
	return next
}

func (f *forwarded) send(ctx context.Context, next frame) error {
	encoded, err := jsontree.Marshal(next)
	if err == nil {
		err = f.post(ctx, f.frameKey(), encoded)
	}
	if err == nil {
		f.frames++
	}
	return err
}

// Package intake reads the bodies of the Portal's requests, and bounds how many costly ones
// are worked on at once. A body may take a hundred times its size before it is understood.
//
// Bodies wait only behind others of their class, and one actor gets half of a class's
// turns. The smallest, such as that of a quarantine, need no turn.
package intake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
)

// The limits on a request's body.
const (
	MaxBody = 4 << 20
	// MaxDescription is for a body that may hold API descriptions.
	MaxDescription = 48 << 20
)

const (
	// smallBody and mediumBody are the largest of their classes.
	smallBody, mediumBody   = 16 << 10, 256 << 10
	mediumTurns, largeTurns = 8, 2
	// maxWait is how long a request waits for its turn.
	maxWait = time.Minute
	// maxUpload is how long a large body may take to arrive, since it holds a turn meanwhile.
	maxUpload = 2 * time.Minute
)

// An Intake is shared by all requests to one Portal.
type Intake struct{ medium, large *class }

// New returns an Intake with all turns free.
func New() *Intake { return &Intake{newClass(mediumTurns), newClass(largeTurns)} }

// Read returns a body of at most limit bytes. Unless it fails, the caller must call
// done when it has finished with the request.
func (in *Intake) Read(w http.ResponseWriter, r *http.Request, actor access.Actor, limit int64) (body []byte, done func(), err error) {
	if r.ContentLength > limit {
		return nil, nil, &http.MaxBytesError{Limit: limit}
	}
	rest := http.MaxBytesReader(w, r.Body, limit)
	if r.ContentLength <= mediumBody {
		if body, err = io.ReadAll(io.LimitReader(rest, mediumBody+1)); err != nil {
			return nil, nil, err
		}
	}
	switch size := max(r.ContentLength, int64(len(body))); {
	case size <= smallBody && limit <= MaxBody: // A description may be small, and expand.
		return body, func() {}, nil
	case size <= mediumBody:
		done, err = in.medium.enter(r.Context(), actor)
		return body, done, err
	}
	if done, err = in.large.enter(r.Context(), actor); err != nil {
		return nil, nil, err
	}
	if body, err = readRest(w, body, rest, r.ContentLength); err != nil {
		done()
	}
	return body, done, err
}

func readRest(w http.ResponseWriter, start []byte, rest io.Reader, size int64) ([]byte, error) {
	// Setting the deadline beforehand could put off the server's own.
	late := time.AfterFunc(maxUpload, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	defer late.Stop()
	body := bytes.NewBuffer(append(make([]byte, 0, max(size, 0)+bytes.MinRead), start...))
	_, err := body.ReadFrom(rest)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = &refusal.Refusal{Status: http.StatusRequestTimeout, Message: "the body took too long to arrive"}
	}
	return body.Bytes(), err
}

// A class has the turns for bodies of one range of sizes.
type class struct {
	turns  chan struct{}
	mu     sync.Mutex
	shares map[sender]*share
}

type sender struct{ tenant, name string }

// A share is one actor's half of the turns. It exists while the actor holds or waits for any.
type share struct {
	turns    chan struct{}
	requests int
}

func newClass(turns int) *class {
	return &class{turns: make(chan struct{}, turns), shares: map[sender]*share{}}
}

// enter waits for one of the actor's turns, and only then joins the line of all actors.
func (c *class) enter(ctx context.Context, actor access.Actor) (leave func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	who := sender{actor.Tenant, actor.Name}
	own := c.count(who, 1)
	var held []chan struct{}
	leave = func() {
		for _, turns := range held {
			<-turns
		}
		c.count(who, -1)
	}
	for _, turns := range []chan struct{}{own.turns, c.turns} {
		select {
		case turns <- struct{}{}:
			held = append(held, turns)
		case <-ctx.Done():
			leave()
			return nil, &refusal.Refusal{Status: http.StatusServiceUnavailable, Message: "the server is busy with other large requests; nothing was done, so send this one again"}
		}
	}
	return leave, nil
}

func (c *class) count(who sender, requests int) *share {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.shares[who]
	if s == nil {
		s = &share{turns: make(chan struct{}, cap(c.turns)/2)}
		c.shares[who] = s
	}
	if s.requests += requests; s.requests == 0 {
		delete(c.shares, who)
	}
	return s
}

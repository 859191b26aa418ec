package approvals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/store"
)

// The most requests that may wait: of a client, and of one key or subject in it.
const (
	MaxPerClient = 200
	MaxPerCaller = 50
)

// reviewInterval is how long a full queue is believed, while the configuration stays the same.
const reviewInterval = 10 * time.Second

// A FullError refuses a request, because too many wait.
type FullError struct {
	Whose string
	Limit int
}

func (e *FullError) Error() string {
	return fmt.Sprintf("the %s already has %d requests waiting for approval", e.Whose, e.Limit)
}

// A queue has a place for each of a client's requests that waits, and perhaps for some that no longer do.
type queue struct {
	Places []place `json:"places"`
	// ReviewedAt and ReviewedUnder are the time and the revision at which all were last seen to wait.
	ReviewedAt    time.Time `json:"reviewedAt,omitzero"`
	ReviewedUnder int64     `json:"reviewedUnder,omitzero"`
}

type place struct {
	ID        string    `json:"id"`
	Caller    string    `json:"caller"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// checkRoom returns a [*FullError] unless the caller may have one more place.
func (q *queue) checkRoom(caller string) error {
	own := 0
	for _, p := range q.Places {
		if p.Caller == caller {
			own++
		}
	}
	switch {
	case own >= MaxPerCaller:
		return &FullError{"caller", MaxPerCaller}
	case len(q.Places) >= MaxPerClient:
		return &FullError{"client", MaxPerClient}
	}
	return nil
}

// loadQueue returns a client's queue without the places that have expired, nor that of the request with the ID.
func (b Book) loadQueue(ctx context.Context, clientID, without string) (*queue, store.Version, error) {
	q, version, err := load[queue](ctx, b, queuePrefix+clientID)
	if err != nil {
		return nil, 0, err
	}
	now := time.Now()
	q.Places = slices.DeleteFunc(q.Places, func(p place) bool { return p.ID == without || !now.Before(p.ExpiresAt) })
	return q, version, nil
}

func (b Book) saveQueue(ctx context.Context, clientID string, old store.Version, q *queue) error {
	until := time.Now()
	for _, p := range q.Places {
		if p.ExpiresAt.After(until) {
			until = p.ExpiresAt
		}
	}
	return save(ctx, b, queuePrefix+clientID, old, q, until.Add(time.Hour)) // The store has a clock of its own.
}

// queueWithRoom is loadQueue for a call that wants a place. If there is none, it first reviews the queue.
func (b Book) queueWithRoom(ctx context.Context, c Call, without string) (*queue, store.Version, error) {
	q, version, err := b.loadQueue(ctx, c.Draft.ClientID, without)
	if err != nil || q.checkRoom(c.Caller) == nil {
		return q, version, err
	}
	if q.ReviewedUnder < c.Draft.Revision || time.Since(q.ReviewedAt) >= reviewInterval {
		if err := b.review(ctx, q); err != nil {
			return nil, 0, err
		}
		q.ReviewedAt, q.ReviewedUnder = time.Now(), c.Draft.Revision
		if q.checkRoom(c.Caller) != nil {
			_ = b.saveQueue(ctx, c.Draft.ClientID, version, q) // It only spares the next call the review.
		}
	}
	return q, version, q.checkRoom(c.Caller)
}

// review frees the places of the requests that do not wait. Those that are void become so for good.
func (b Book) review(ctx context.Context, q *queue) error {
	var waiting []place
	for _, p := range q.Places {
		r, err := b.update(ctx, p.ID, func(r *Record) (bool, error) {
			if r.Status != approval.Pending {
				return false, nil
			}
			b.judge(r)
			return r.Status == approval.Void, nil
		})
		absent := errors.Is(err, store.ErrNotFound) // It is being created.
		if err != nil && !absent {
			return err
		}
		if absent || r.Status == approval.Pending {
			waiting = append(waiting, p)
		}
	}
	q.Places = waiting
	return nil
}

func (b Book) enqueue(ctx context.Context, c Call, r *Record) error {
	return untilSaved(ctx, func() error {
		q, version, err := b.queueWithRoom(ctx, c, r.ID)
		if err != nil {
			return err
		}
		q.Places = append(q.Places, place{r.ID, c.Caller, r.ExpiresAt})
		return b.saveQueue(ctx, r.ClientID, version, q)
	})
}

// dequeue only saves a review, so it tries once.
func (b Book) dequeue(ctx context.Context, r *Record) {
	if q, version, err := b.loadQueue(ctx, r.ClientID, r.ID); err == nil {
		_ = b.saveQueue(ctx, r.ClientID, version, q)
	}
}

// Package approvals keeps approval requests in the store's state, where all replicas share them.
//
// A request's own entry is the truth, and each move of it is one compare-and-swap. Two
// other kinds of entry lead to it: that of a call names its latest request, and a
// client's queue lists those that wait. They are written first, in that order, so a
// crash leaves nothing that the next repeat of the call does not complete.
package approvals

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/store"
)

const (
	requestPrefix = "approval/request/"
	callPrefix    = "approval/call/"
	queuePrefix   = "approval/queue/"

	// keepDecided is for how long after its expiry a request is kept, if a person has decided it.
	keepDecided = 7 * 24 * time.Hour
)

// A Book holds one tenant's requests.
type Book struct {
	State  store.State
	Tenant string
	// Obstacle returns why the configuration keeps an open request's call from being sent, or "".
	Obstacle func(*Record) string
}

// A Record is a request as it is stored.
type Record struct {
	approval.Request
	ClientID string `json:"clientId"`
	// Basis is a digest of the configuration that makes the downstream request, as of
	// Revision. Values is one of what fills that request, and of the rules that hold.
	Basis    string `json:"basis"`
	Values   string `json:"values"`
	Revision int64  `json:"revision"`
	// SendingEnds is when the call that used the approval ended or, until then, must have.
	SendingEnds time.Time `json:"sendingEnds,omitzero"`
}

// open reports whether the request may still lead to a call.
func (r *Record) open() bool { return r.Status == approval.Pending || r.Status == approval.Approved }

func (r *Record) void(reason string) { r.Status, r.VoidReason = approval.Void, reason }

func (r *Record) lifetime() time.Duration {
	shortest := r.Rules[0].Lifetime()
	for _, rule := range r.Rules[1:] {
		shortest = min(shortest, rule.Lifetime())
	}
	return shortest
}

// keptUntil is soon for a request that nobody has decided, since callers alone make those.
func (r *Record) keptUntil() time.Time {
	if len(r.Decisions) > 0 {
		return r.ExpiresAt.Add(keepDecided)
	}
	return r.ExpiresAt.Add(max(r.lifetime(), 10*time.Minute))
}

// age gives the record the status that time has.
func (r *Record) age() {
	if r.open() && !time.Now().Before(r.ExpiresAt) {
		r.Status = approval.Expired
	}
}

// judge gives the record the status that time and the configuration have.
func (b Book) judge(r *Record) {
	if r.age(); r.open() {
		if reason := b.Obstacle(r); reason != "" {
			r.void(reason)
		}
	}
}

// IsID reports whether text has the form of a request's ID.
func IsID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// requestKey counts an ID's digits down, so that the store's order is newest first.
func requestKey(id string) string {
	const up, down = "0123456789abcdef-", "fedcba9876543210-"
	return requestPrefix + strings.Map(func(digit rune) rune { return rune(down[strings.IndexRune(up, digit)]) }, id)
}

// load returns the value at a key. If there is none, it is zero, as is its version.
func load[T any](ctx context.Context, b Book, key string) (*T, store.Version, error) {
	entry, err := b.State.Load(ctx, b.Tenant, key)
	if errors.Is(err, store.ErrNotFound) {
		return new(T), 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	value, err := decode[T](entry)
	return value, entry.Version, err
}

func decode[T any](entry store.Entry) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(entry.Value, value, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("the entry %s is unreadable: %w", entry.Key, err)
	}
	return value, nil
}

func save[T any](ctx context.Context, b Book, key string, old store.Version, value *T, until time.Time) error {
	// Redacting can make two names of an object the same.
	data, err := json.Marshal(value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = b.State.Swap(ctx, b.Tenant, key, old, data, until)
	}
	return err
}

// untilSaved runs try again for as long as others write first.
func untilSaved(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, store.ErrConflict) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// update returns a request after saving what move has made of it, if that reports a change.
// A request that does not exist is [store.ErrNotFound].
func (b Book) update(ctx context.Context, id string, move func(*Record) (changed bool, err error)) (r *Record, err error) {
	if !IsID(id) {
		return nil, store.ErrNotFound
	}
	err = untilSaved(ctx, func() (err error) {
		var version store.Version
		if r, version, err = load[Record](ctx, b, requestKey(id)); err != nil {
			return err
		} else if version == 0 {
			return store.ErrNotFound
		}
		r.age()
		if changed, err := move(r); err != nil || !changed {
			return err
		}
		return save(ctx, b, requestKey(id), version, r, r.keptUntil())
	})
	return r, err
}

// Package held keeps the results that were cut, in the store's state, so that the caller
// can read the rest on any replica.
//
// A result has two entries: itself, and a small label by which a client's results are
// found and added up without reading them.
package held

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// Lifetime is how long a result is held, unless its client needs the room.
	Lifetime = 15 * time.Minute
	// clientBytes is the most that a client's results take together. Each counts as
	// minBytes at least, which bounds their number.
	clientBytes = 128 << 20
	minBytes    = 128 << 10
)

// An Owner is the only one who can read a result.
type Owner struct {
	Tenant, ClientID string
	// Caller tells apart the keys and the users of the client.
	Caller string
}

// A Label stands for a result.
type Label struct {
	Caller string `json:"caller"`
	Size   int64  `json:"size"`
	// Version is that of the result's entry.
	Version store.Version `json:"version"`
	// Sealed reports that the result is encrypted, since replicas may differ in having a cipher.
	Sealed bool `json:"sealed,omitempty"`
}

func (o Owner) labels() string { return "held/" + o.ClientID + "/" }

func resultKey(id string) string { return "result/" + id }

// Put holds a result under its execution ID, and drops others if the client has too many.
// It is encrypted unless the cipher is nil.
func Put(ctx context.Context, state store.State, cipher store.Cipher, o Owner, id string, result []byte) (err error) {
	if cipher != nil {
		if result, err = sealed.Seal(ctx, cipher, o.Tenant, resultKey(id), result); err != nil {
			return err
		}
	}
	expires := time.Now().Add(Lifetime)
	version, err := state.Swap(ctx, o.Tenant, resultKey(id), 0, result, expires)
	if err != nil {
		return err
	}
	label, err := json.Marshal(Label{Caller: o.Caller, Size: int64(len(result)), Version: version, Sealed: cipher != nil})
	if err == nil {
		_, err = state.Swap(ctx, o.Tenant, o.labels()+id, 0, label, expires)
	}
	if err != nil {
		return err
	}
	return makeRoom(ctx, state, o)
}

// Find returns the label of a result, or [store.ErrNotFound] if the owner has no such result.
func Find(ctx context.Context, state store.State, o Owner, id string) (label Label, _ error) {
	entry, err := state.Load(ctx, o.Tenant, o.labels()+id)
	if err == nil {
		err = json.Unmarshal(entry.Value, &label)
	}
	if err == nil && label.Caller != o.Caller {
		return Label{}, store.ErrNotFound
	}
	return label, err
}

// Load returns a result that Find has found, or [store.ErrNotFound] if it has gone since.
func Load(ctx context.Context, state store.State, cipher store.Cipher, o Owner, id string, label Label) ([]byte, error) {
	entry, err := state.Load(ctx, o.Tenant, resultKey(id))
	if err != nil || !label.Sealed {
		return entry.Value, err
	}
	return sealed.Open(ctx, cipher, o.Tenant, resultKey(id), entry.Value)
}

// A labelled result is one of a client's.
type labelled struct {
	Label
	entry store.Entry
}

// makeRoom drops results until the client is within its size: each time the oldest of
// the caller that holds the most, so that one caller cannot push out the others'. Replicas
// that do this at once choose the same ones.
func makeRoom(ctx context.Context, state store.State, o Owner) error {
	results, err := list(ctx, state, o)
	if err != nil {
		return err
	}
	total, byCaller := int64(0), map[string]int64{}
	for _, r := range results {
		total, byCaller[r.Caller] = total+r.Size, byCaller[r.Caller]+r.Size
	}
	for total > clientBytes {
		oldest := 0
		for i, r := range results {
			if byCaller[r.Caller] > byCaller[results[oldest].Caller] {
				oldest = i
			}
		}
		r := results[oldest]
		if err := drop(ctx, state, o, r); err != nil {
			return err
		}
		total, byCaller[r.Caller] = total-r.Size, byCaller[r.Caller]-r.Size
		results = slices.Delete(results, oldest, oldest+1)
	}
	return nil
}

// list returns the results of the owner's client, the oldest first.
func list(ctx context.Context, state store.State, o Owner) ([]labelled, error) {
	entries, err := state.Scan(ctx, o.Tenant, o.labels(), store.Page{})
	if err != nil {
		return nil, err
	}
	results := make([]labelled, len(entries))
	for i, entry := range entries {
		r := &results[i]
		if err := json.Unmarshal(entry.Value, &r.Label); err != nil {
			return nil, fmt.Errorf("reading %s: %w", entry.Key, err)
		}
		r.entry, r.Size = entry, max(r.Size, minBytes)
	}
	slices.SortStableFunc(results, func(a, b labelled) int { return a.entry.Expires.Compare(b.entry.Expires) })
	return results, nil
}

// drop deletes the label last, so that no result stays uncounted.
func drop(ctx context.Context, state store.State, o Owner, r labelled) error {
	err := state.Delete(ctx, o.Tenant, resultKey(r.entry.Key[len(o.labels()):]), r.Version)
	if err == nil || errors.Is(err, store.ErrConflict) {
		err = state.Delete(ctx, o.Tenant, r.entry.Key, r.entry.Version)
	}
	if errors.Is(err, store.ErrConflict) { // Another call has dropped it.
		return nil
	}
	return err
}

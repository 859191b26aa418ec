package sealed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/mcpgov/mcpgov/store"
)

// Entries yields the entries under a prefix, from the one after the key prefix+after.
func Entries(ctx context.Context, state store.State, tenant, prefix, after string) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for page := (store.Page{After: prefix + after, Limit: 128}); ; {
			entries, err := state.Scan(ctx, tenant, prefix, page)
			if err != nil {
				yield(store.Entry{}, err)
				return
			}
			for _, entry := range entries {
				if page.After = entry.Key; !yield(entry, nil) {
					return
				}
			}
			if len(entries) < page.Limit {
				return
			}
		}
	}
}

// A Place is where a kind of sealed value lasts.
type Place struct {
	// Prefix begins the keys of its entries.
	Prefix string
	// Member, if set, is the one of a JSON object that is sealed. Otherwise the whole value is.
	Member string
}

// Reseal encrypts an entry again, unless it is under the cipher's current key already,
// and reports whether it has. It undoes no write that comes between.
func (p Place) Reseal(ctx context.Context, state store.State, cipher store.Cipher, tenant string, entry store.Entry) (bool, error) {
	for {
		value, err := p.resealed(ctx, cipher, tenant, entry)
		if err != nil || value == nil {
			return false, err
		}
		if _, err = state.Swap(ctx, tenant, entry.Key, entry.Version, value, entry.Expires); !errors.Is(err, store.ErrConflict) {
			return err == nil, err
		}
		if entry, err = state.Load(ctx, tenant, entry.Key); errors.Is(err, store.ErrNotFound) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
}

// resealed returns the entry's new value, or nil if it needs none.
func (p Place) resealed(ctx context.Context, cipher store.Cipher, tenant string, entry store.Entry) ([]byte, error) {
	var object map[string]json.RawMessage // It keeps what a later version has added.
	stored := entry.Value
	if p.Member != "" {
		stored = nil
		err := json.Unmarshal(entry.Value, &object)
		if err == nil {
			err = json.Unmarshal(object[p.Member], &stored)
		}
		if err != nil {
			return nil, fmt.Errorf("%w (%w)", ErrUnreadable, err)
		}
	}
	value, err := Open(ctx, cipher, tenant, entry.Key, stored)
	if rotating, ok := cipher.(store.RotatingCipher); err != nil || ok && rotating.IsCurrent(stored) {
		return nil, err
	}
	if stored, err = Seal(ctx, cipher, tenant, entry.Key, value); err != nil || p.Member == "" {
		return stored, err
	}
	if object[p.Member], err = json.Marshal(stored); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

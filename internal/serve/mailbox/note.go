package mailbox

import (
	"context"
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/store"
)

// A note is a value that stays when it is read. Notes and mail have separate keys.
const notePrefix = "note/"

// Read returns the note under a key, or nil. One that the cipher no longer has the key for is empty, and not nil.
func (m *Mailbox) Read(ctx context.Context, tenant, key string) ([]byte, error) {
	value, _, err := m.read(ctx, placeOf(tenant, notePrefix, key))
	return value, err
}

// Update replaces the note under a key, which is nil if there is none, with what change makes of
// it. If another replica comes between, change is called again. Its error leaves the note as it was.
func (m *Mailbox) Update(ctx context.Context, tenant, key string, expires time.Time, change func(old []byte) ([]byte, error)) error {
	at := placeOf(tenant, notePrefix, key)
	for {
		value, version, err := m.read(ctx, at)
		if err != nil {
			return err
		}
		if value, err = change(value); err != nil {
			return err
		}
		if value, err = m.seal(ctx, at, value); err != nil {
			return err
		}
		if _, err = m.state.Swap(ctx, tenant, at.name, version, value, expires); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func (m *Mailbox) read(ctx context.Context, at place) ([]byte, store.Version, error) {
	entry, err := m.state.Load(ctx, at.tenant, at.name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	value, err := m.open(ctx, at, entry.Value)
	if errors.Is(err, sealed.ErrUnreadable) && m.cipherWorks(ctx, at) { // It may have been down only just now.
		if value, err = m.open(ctx, at, entry.Value); err != nil && ctx.Err() == nil {
			return []byte{}, entry.Version, nil
		}
	}
	return value, entry.Version, err
}

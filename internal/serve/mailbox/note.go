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

// Read returns the note under a key, or nil.
func (m *Mailbox) Read(ctx context.Context, tenant, key string) ([]byte, error) {
	value, _, err := m.read(ctx, tenant, notePrefix+key)
	return value, err
}

// Update replaces the note under a key, which is nil if there is none, with what change makes of
// it. If another replica comes between, change is called again. Its error leaves the note as it was.
func (m *Mailbox) Update(ctx context.Context, tenant, key string, expires time.Time, change func(old []byte) ([]byte, error)) error {
	key = notePrefix + key
	for {
		value, version, err := m.read(ctx, tenant, key)
		if err != nil {
			return err
		}
		if value, err = change(value); err != nil {
			return err
		}
		if value, err = m.seal(ctx, tenant, key, value); err != nil {
			return err
		}
		if _, err = m.state.Swap(ctx, tenant, key, version, value, expires); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

func (m *Mailbox) read(ctx context.Context, tenant, key string) ([]byte, store.Version, error) {
	entry, err := m.state.Load(ctx, tenant, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	value, err := m.open(ctx, tenant, key, entry.Value)
	return value, entry.Version, err
}

// The first byte of an entry says what follows, since replicas may differ in having a cipher.
const (
	inClear   = 'c'
	encrypted = 'e'
	inParcel  = 'p'
)

func (m *Mailbox) seal(ctx context.Context, tenant, key string, value []byte) ([]byte, error) {
	if m.cipher == nil {
		return append([]byte{inClear}, value...), nil
	}
	value, err := sealed.Seal(ctx, m.cipher, tenant, key, value)
	return append([]byte{encrypted}, value...), err
}

func (m *Mailbox) open(ctx context.Context, tenant, key string, stored []byte) ([]byte, error) {
	switch {
	case len(stored) > 0 && stored[0] == inClear:
		return stored[1:], nil
	case len(stored) > 0 && stored[0] == encrypted:
		return sealed.Open(ctx, m.cipher, tenant, key, stored[1:])
	}
	return nil, sealed.ErrUnreadable
}

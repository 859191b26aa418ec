package secrets

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/store"
)

// Prefix begins the key of each stored secret in the store's state. Its name follows.
const Prefix = "secret/"

// A Stored secret is sealed whole.
type Stored struct {
	Value string    `json:"value"`
	SetBy string    `json:"setBy"`
	SetAt time.Time `json:"setAt"`
}

// Load returns a stored secret, or [store.ErrNotFound].
func (s Source) Load(ctx context.Context, tenant, name string) (Stored, error) {
	entry, err := s.State.Load(ctx, tenant, Prefix+name)
	if err != nil {
		return Stored{}, err
	}
	return s.Open(ctx, tenant, name, entry.Value)
}

// Open undoes [Source.Seal].
func (s Source) Open(ctx context.Context, tenant, name string, value []byte) (stored Stored, _ error) {
	plain, err := sealed.Open(ctx, s.Cipher, tenant, Prefix+name, value)
	if err == nil && json.Unmarshal(plain, &stored) != nil { // That error could quote the value.
		err = sealed.ErrUnreadable
	}
	return stored, err
}

// Seal returns what to [Source.Write] for a secret.
func (s Source) Seal(ctx context.Context, tenant, name string, stored Stored) ([]byte, error) {
	plain, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return sealed.Seal(ctx, s.Cipher, tenant, Prefix+name, plain)
}

// Write replaces whatever is stored under a name, or deletes it if value is nil.
func (s Source) Write(ctx context.Context, tenant, name string, value []byte) error {
	if value == nil {
		return sealed.Remove(ctx, s.State, tenant, Prefix+name)
	}
	return sealed.Overwrite(ctx, s.State, tenant, Prefix+name, func(old store.Version) error {
		_, err := s.State.Swap(ctx, tenant, Prefix+name, old, value, time.Time{})
		return err
	})
}

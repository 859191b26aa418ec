package sealed

import (
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/store"
)

// Overwrite calls write with the version of the entry at a key, or zero, until nobody has got in between.
func Overwrite(ctx context.Context, state store.State, tenant, key string, write func(store.Version) error) error {
	for {
		entry, err := state.Load(ctx, tenant, key)
		if err == nil || errors.Is(err, store.ErrNotFound) {
			err = write(entry.Version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// Remove deletes the entry at a key, if there is one.
func Remove(ctx context.Context, state store.State, tenant, key string) error {
	return Overwrite(ctx, state, tenant, key, func(version store.Version) error {
		if version == 0 {
			return nil
		}
		return state.Delete(ctx, tenant, key, version)
	})
}

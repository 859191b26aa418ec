package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// printedKeyDescription marks the keys that a later run may replace.
const printedKeyDescription = "Printed by -publish."

// A keyring keeps the key that -publish prints, so that a configuration which was pasted
// outlasts a restart. Without a cipher it keeps nothing.
type keyring struct {
	state  store.State
	cipher store.Cipher
}

// key returns a key of the publication's client: that of the last run, if it still works.
// It is "" if there can be none, and a note says why.
func (p *publication) key(ctx context.Context, gateway *mcpgov.Gateway, ring keyring) (string, error) {
	admin, place := gateway.Admin(publisher(), p.tenant), "published-key/"+p.name
	bound := []byte(p.tenant + "/" + place)
	for {
		kept, err := ring.state.Load(ctx, p.tenant, place)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
		if err == nil && ring.cipher != nil {
			secret, _ := ring.cipher.Decrypt(ctx, kept.Value, bound) // Under another master key, it is as good as lost.
			if _, err := gateway.Authenticate(ctx, p.tenant, string(secret)); err == nil {
				// Keeping it again takes it through a rotation of the master key.
				if err = ring.keep(ctx, p.tenant, place, kept.Version, string(secret), bound); errors.Is(err, store.ErrConflict) {
					continue
				}
				return string(secret), err
			} else if !errors.Is(err, mcpgov.ErrUnauthenticated) {
				return "", err
			}
		}
		switch client, err := admin.Clients().Get(ctx, p.name); {
		case errors.Is(err, problem.ErrNotFound), err == nil && client.Active != nil && !*client.Active:
			p.notef("There is no key to print, because no client application %q is active. Make one in the Portal.", p.name)
			return "", nil
		case err != nil:
			return "", err
		}
		keys := admin.Keys(p.name)
		earlier, err := printedKeys(ctx, keys)
		if err != nil {
			return "", err
		}
		key := clientapp.Key{Name: "publish", Description: printedKeyDescription}
		if len(earlier) > 0 { // What an admin has given that one holds for its successor.
			key = earlier[len(earlier)-1]
		}
		key, secret, err := keys.Create(ctx, key)
		if err != nil {
			return "", err
		}
		if err = ring.keep(ctx, p.tenant, place, kept.Version, secret, bound); errors.Is(err, store.ErrConflict) {
			if err = keys.Delete(ctx, key.ID, 0); err == nil || errors.Is(err, problem.ErrNotFound) {
				continue // Another replica was first.
			}
		}
		for _, key := range earlier {
			if deleteErr := keys.Delete(ctx, key.ID, 0); !errors.Is(deleteErr, problem.ErrNotFound) {
				err = errors.Join(err, deleteErr)
			}
		}
		if ring.cipher == nil {
			p.notef("The key lasts until the next run of -publish. To keep it, set %s.", masterKeyVariable)
		} else if len(earlier) > 0 || kept.Value != nil {
			p.notef("The key is new, and that of the last run no longer works.")
		}
		return secret, err
	}
}

// keep stores a secret, if the place still has that version.
func (r keyring) keep(ctx context.Context, tenant, place string, version store.Version, secret string, bound []byte) error {
	if r.cipher == nil {
		return nil
	}
	encrypted, err := r.cipher.Encrypt(ctx, []byte(secret), bound)
	if err == nil {
		_, err = r.state.Swap(ctx, tenant, place, version, encrypted, time.Time{})
	}
	return err
}

// printedKeys returns those of earlier runs that still work, oldest first.
func printedKeys(ctx context.Context, keys toolset.Keys) ([]clientapp.Key, error) {
	found, _, err := keys.Find(ctx, toolset.Query{Search: "publish"})
	return slices.DeleteFunc(found, func(k clientapp.Key) bool {
		return k.Description != printedKeyDescription || k.Status(time.Now()) != clientapp.Valid
	}), err
}

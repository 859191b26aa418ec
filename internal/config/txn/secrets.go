package txn

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// RequireOutside returns an error unless the actor has the role, and the scope has joined
// no transaction. It is for work on the store's state, which could wait for one.
func (s Scope) RequireOutside(role access.Role) error {
	if s.joined != nil {
		return errors.New("this cannot be part of a transaction")
	}
	return s.authorize(role)
}

// SecretFaults returns, by the name of each auth profile, what is wrong with its secrets.
// The profiles are those given, and the stored ones of the other names. It only serves
// warnings, so it finds nothing within a transaction or while the store fails.
func (s Scope) SecretFaults(ctx context.Context, given []mapping.AuthProfile, names ...string) map[string][]string {
	if s.RequireOutside(access.Viewer) != nil || s.Secrets.Host == nil {
		return nil
	}
	profiles, unread := slices.Clip(given), map[string]bool{}
	for _, name := range names {
		unread[name] = true
	}
	for _, p := range given {
		delete(unread, p.Name)
	}
	if delete(unread, ""); len(unread) > 0 {
		_ = s.View(ctx, access.Viewer, func(tx *Tx) error {
			for name := range unread {
				o, err := Table[mapping.AuthProfile]{Kind: AuthProfile}.Find(tx, name)
				if err == nil {
					o.Value.Name = name
					profiles = append(profiles, o.Value)
				} else if !errors.Is(err, problem.ErrNotFound) {
					return err
				}
			}
			return nil
		})
	}
	return s.Secrets.Faults(ctx, s.Tenant, profiles)
}

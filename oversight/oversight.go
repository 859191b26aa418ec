// Package oversight is Security's view of the registry: every tool, whoever
// publishes it, with the rules in force.
//
// It has two actions, and authors nothing: it sets a tool offline or back
// online, and it clears a row whose publisher no longer exists. Every call
// needs the security role, which no other role includes.
package oversight

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// An Admin is an actor overseeing one tenant. Its methods refuse with the errors
// of package problem. It is safe for concurrent use.
type Admin struct {
	handle
	// quarantine and version are what [Admin.ForQuarantine] was given.
	quarantine string
	version    int64
}

// handle keeps the name of the embedded field unexported.
type handle = txn.Handle[txn.Scope]

func (a *Admin) scope() txn.Scope { return txn.Of(a) }

// NewAdmin returns the actor's oversight of a tenant. With [access.All] as the
// tenant, [Admin.Tools] spans all in the actor's scope, and nothing else is possible.
//
// Prefer Gateway.Oversight if you have a gateway. That also shows the tools that a quarantine
// catches under another host name, and all of the reasons for which a tool is [Blocked].
func NewAdmin(st store.Store, actor access.Actor, tenant string) *Admin {
	return &Admin{handle: txn.NewHandle(txn.Scope{Store: st, Actor: actor, Tenant: tenant})}
}

// WithRedactor returns a copy of the Admin whose history holds nothing that the
// redactor finds. Without one, the built-in rules apply.
func (a *Admin) WithRedactor(r payloadlog.Redactor) *Admin {
	return txn.With(a, func(s *txn.Scope) { s.Redactor = r })
}

// ClearOrphan deletes a row whose publisher no longer exists. Any other row is
// refused with [problem.ErrInUse]. A quarantine outlives the row.
func (a *Admin) ClearOrphan(ctx context.Context, toolID string) error {
	return a.scope().Update(ctx, access.Security, func(tx *txn.Tx) error { return clearOrphan(tx, toolID) })
}

// ClearOrphans is [Admin.ClearOrphan] for several rows, in one transaction: if one is
// refused, none is cleared. It passes over those that are gone, and counts the rest.
func (a *Admin) ClearOrphans(ctx context.Context, toolIDs ...string) (int, error) {
	return txn.Write(ctx, a.scope(), access.Security, func(tx *txn.Tx) (cleared int, _ error) {
		for _, id := range toolIDs {
			if err := clearOrphan(tx, id); err == nil {
				cleared++
			} else if !errors.Is(err, problem.ErrNotFound) {
				return 0, err
			}
		}
		return cleared, nil
	})
}

func clearOrphan(tx *txn.Tx, toolID string) error {
	tool, err := toolrows.Rows().Get(tx, toolID)
	if err != nil {
		return err
	}
	owner := tool.Value.Publisher
	name, err := tx.Name(owner.Kind, owner.ID)
	if err != nil {
		return err
	}
	if name != txn.Deleted {
		return fmt.Errorf("tool %q is %w by %s %q; only an orphan can be cleared", tool.Name, problem.ErrInUse, owner.Kind, name)
	}
	return toolrows.Clear(tx, tool)
}

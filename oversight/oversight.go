// Package oversight is Security's view of the registry: every tool, whoever
// publishes it, with the rules in force.
//
// It has two actions, and authors nothing: it sets a tool offline or back
// online, and it clears a row whose publisher no longer exists. Every call
// needs the security role, which no other role includes.
package oversight

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/roster"
	"github.com/mcpgov/mcpgov/internal/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// An Admin is an actor overseeing one tenant. Its methods refuse with the errors
// of package problem. It is safe for concurrent use.
type Admin struct {
	scope txn.Scope
}

// NewAdmin returns the actor's oversight of a tenant. With [access.All] as the
// tenant, [Admin.Tools] spans all in the actor's scope, and nothing else is possible.
func NewAdmin(st store.Store, actor access.Actor, tenant string) *Admin {
	return &Admin{scope: txn.Scope{Store: st, Actor: actor, Tenant: tenant}}
}

// SetOffline quarantines a tool. Once it returns, no later request is sent to
// the tool, at any replica.
//
// The quarantine also covers any tool that afterwards comes to reach the same
// operation, so its owner cannot sidestep it with a fresh identity. Tools that
// reach it already are left alone unless peerIDs names them; [Admin.Peers] lists them.
func (a *Admin) SetOffline(ctx context.Context, toolID, reason string, peerIDs ...string) error {
	return a.scope.Update(ctx, access.Security, func(tx *txn.Tx) error {
		tool, err := roster.Tools().Get(tx, toolID)
		if err != nil {
			return err
		}
		var problems problem.List
		if strings.TrimSpace(reason) == "" {
			problems.Addf("reason", "say why the tool is set offline")
		}
		for i, id := range peerIDs {
			peer, err := roster.Tools().Get(tx, id)
			if txn.Failed(err) {
				return err
			}
			if err != nil || !peer.Value.SameOperation(tool.Value) {
				problems.Addf(fmt.Sprintf("include[%d]", i), "%.100q is not a tool that reaches the same operation", id)
			}
		}
		if len(problems) > 0 {
			return problems
		}
		return roster.SetOffline(tx, tool, reason, peerIDs)
	})
}

// SetOnline lifts the quarantine that covers a tool, for all the tools that it
// covers. The tool may be one whose row was cleared. If it is online, nothing happens.
func (a *Admin) SetOnline(ctx context.Context, toolID string) error {
	return a.scope.Update(ctx, access.Security, func(tx *txn.Tx) error {
		lifted, err := roster.SetOnline(tx, toolID)
		if err == nil && !lifted {
			_, err = roster.Tools().Get(tx, toolID)
		}
		return err
	})
}

// ClearOrphan deletes a row whose publisher no longer exists. Any other row is
// refused with [problem.ErrInUse]. A quarantine outlives the row.
func (a *Admin) ClearOrphan(ctx context.Context, toolID string) error {
	return a.scope.Update(ctx, access.Security, func(tx *txn.Tx) error {
		tool, err := roster.Tools().Get(tx, toolID)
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
		return roster.Clear(tx, tool)
	})
}

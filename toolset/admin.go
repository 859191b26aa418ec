package toolset

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// An Admin is an actor at work on one tenant's configuration. Its methods refuse
// with the errors of package problem, and a refused call changes nothing. It is
// safe for concurrent use.
//
// Any role may read. A publisher may write the mappings and toolsets that it manages, and an
// admin everything. A publisher can begin to use a target, an auth profile or another's mapping
// only in a toolset that their Publishers name.
type Admin struct {
	handle
}

// handle keeps the name of the embedded field unexported.
type handle = txn.Handle[txn.Scope]

func (a *Admin) scope() txn.Scope { return txn.Of(a) }

// NewAdmin returns the configuration of a tenant, as the actor may see and
// change it. A tenant exists from its first write.
func NewAdmin(st store.Store, actor access.Actor, tenant string) *Admin {
	return &Admin{txn.NewHandle(txn.Scope{Store: st, Actor: actor, Tenant: tenant, Sources: kinds.New()})}
}

// WithConditions returns a copy of the Admin that compiles policies' conditions
// with the engine. Without one, a policy that has a condition can be neither
// saved nor bound to a tool.
func (a *Admin) WithConditions(engine access.Engine) *Admin {
	return txn.With(a, func(scope *txn.Scope) { scope.Conditions = engine })
}

// WithRedactor returns a copy of the Admin whose history holds nothing that the
// redactor finds. Without one, the built-in rules apply.
func (a *Admin) WithRedactor(r payloadlog.Redactor) *Admin {
	return txn.With(a, func(scope *txn.Scope) { scope.Redactor = r })
}

// Atomically runs fn with an Admin whose calls share one transaction, and see
// each other's writes. It commits only if fn and every write in it succeed. That
// Admin is for one goroutine, and for use within fn alone. Any other write from
// within fn would wait for this transaction, until its context ends. So does a
// revocation or a quarantine, and on SQLite every tenant's: keep fn short.
//
// An edited condition, and a mapping's new required policy, are held against
// their tools only when fn has returned, so a policy and its tools can change
// together. [Collection.Verify] asks sooner.
func (a *Admin) Atomically(ctx context.Context, fn func(*Admin) error) error {
	return a.scope().Update(ctx, access.Viewer, func(tx *txn.Tx) error { return fn(txn.Within(a, tx)) })
}

package mcpgov

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/rollup"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// Usage counts the calls of q.Tenant whose records the actor may read: see [Gateway.Audit].
// It reads rollups, which outlive the records, and has every call that was recorded before
// it began, unless the report says that it is incomplete.
//
// It needs an audit store that is a [payloadlog.OrderedStore], and a [store.State]. Without
// them, the error is both a [problem.List] and [errors.ErrUnsupported].
func (g *Gateway) Usage(ctx context.Context, actor access.Actor, q usage.Query) (usage.Report, error) {
	role := reviewerRole(actor)
	scope := txn.Scope{Store: g.store, Actor: actor, Tenant: q.Tenant}
	listing, err := txn.Read(ctx, scope, role, func(tx *txn.Tx) (_ *rollup.Listing, err error) {
		if g.usage == nil {
			needs := problem.List{{Message: "usage needs an audit store that is a payloadlog.OrderedStore, and a store that is a store.State"}}
			return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, needs)
		}
		var managed []string
		if role != access.Security {
			if managed, err = tx.Managed(); err != nil {
				return nil, err
			}
		}
		return g.usage.List(tx, q, managed)
	})
	if err != nil {
		return usage.Report{}, err
	}
	report, err := g.usage.Report(ctx, listing)
	if err != nil {
		return usage.Report{}, err
	}
	return report, nil
}

// countUsage starts the rollups, if the stores allow. They are kept with the records
// where they can be, so that a backup has the two in step.
func (g *Gateway) countUsage() {
	audit, ordered := g.audit.(payloadlog.OrderedStore)
	state, ok := g.audit.(store.State)
	if !ok {
		state, ok = g.store.(store.State)
	}
	if ordered && ok {
		g.usage = rollup.New(g.store, audit, state, g.redactor, g.logger)
		g.pipeline.Audit.OnStored(g.usage.Stored)
		g.followers = append(g.followers, g.usage)
	}
}

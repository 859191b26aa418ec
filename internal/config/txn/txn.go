// Package txn is the one path from an actor to the store: it checks the tenant
// and the role, loads and saves typed objects, keeps references by ID, and
// keeps the history and the index in the same transaction.
package txn

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// A Scope is an actor at work in one tenant. Each of its calls is a transaction
// of its own, unless it has joined one: see [Within].
type Scope struct {
	Store  store.Store
	Actor  access.Actor
	Tenant string
	// Sources are the kinds of endpoint that can be published.
	Sources source.Kinds
	// Conditions compiles policies' conditions. It may be nil.
	Conditions access.Engine
	// Redactor says what the history must not hold.
	Redactor payloadlog.Redactor
	Host

	joined *Tx
}

// A Tx is an open transaction.
type Tx struct {
	Actor  access.Actor
	Tenant string
	// Now is the time of every change that the transaction makes.
	Now time.Time
	// Sources, Conditions and Commands are the scope's.
	Sources    source.Kinds
	Conditions access.Engine
	Commands   Commands

	// hasState reports that the store is a [store.State].
	hasState bool
	redactor payloadlog.Redactor
	docs     overlay
	lists    lists
	cache    map[Kind]*cached
	decoder  Reader
	// history and replaced are written at the commit, when the revision is known.
	history  []Change
	replaced []earlier
	// changed reports that there is something to commit.
	changed bool
	// refused is the first error of a joined update, which may have written
	// part of its work. Nothing is committed after one.
	refused      error
	final        []finalCheck
	onQuarantine []func() error
}

// A finalCheck is the [Draft.Finally] of the object with the ID.
type finalCheck struct {
	id  string
	run func() error
}

// Finally has check run last in the transaction, as the [Draft.Finally] of the object with the ID does.
func (tx *Tx) Finally(id string, check func() error) {
	tx.final = append(tx.final, finalCheck{id: id, run: check})
}

// Verify runs the final checks that are due for the object with the ID, or for
// all objects if it is "". They run again before the transaction commits.
func (tx *Tx) Verify(id string) error {
	for _, check := range tx.final {
		if id != "" && id != check.id {
			continue
		}
		if err := check.run(); err != nil {
			return err
		}
	}
	return nil
}

// View runs fn against one revision, if the actor has the role.
func (s Scope) View(ctx context.Context, role access.Role, fn func(*Tx) error) error {
	if err := s.authorize(role); err != nil {
		return err
	}
	if s.joined != nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		return fn(s.joined)
	}
	ctx = store.WithViewHint(ctx, store.ViewHint{Long: store.ViewHintOf(ctx).Long, Actor: s.Actor.Tenant + "/" + s.Actor.Name})
	return s.Store.View(ctx, s.Tenant, func(r store.ReadTx) error { return fn(s.begin(r)) })
}

// Read is [Scope.View] for a function with a result.
func Read[T any](ctx context.Context, s Scope, role access.Role, fn func(*Tx) (T, error)) (T, error) {
	return result(ctx, s.View, role, fn)
}

// Write is [Scope.Apply] for a function with a result.
func Write[T any](ctx context.Context, s Scope, role access.Role, fn func(*Tx) (T, error)) (T, error) {
	return result(ctx, s.Apply, role, fn)
}

func result[T any](ctx context.Context, run func(context.Context, access.Role, func(*Tx) error) error, role access.Role, fn func(*Tx) (T, error)) (T, error) {
	var value, zero T
	err := run(ctx, role, func(tx *Tx) (err error) {
		value, err = fn(tx)
		return err
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}

// Tenants returns the tenants in which the actor has the role.
func Tenants(ctx context.Context, st store.Store, actor access.Actor, role access.Role) ([]string, error) {
	if err := actor.Require(role, actor.Tenant); err != nil {
		return nil, err
	}
	if actor.Tenant != access.All {
		return []string{actor.Tenant}, nil
	}
	return st.Tenants(ctx)
}

func (s Scope) authorize(role access.Role) error {
	if err := s.Actor.Require(role, cmp.Or(s.Tenant, s.Actor.Tenant)); err != nil {
		return err
	}
	var problems problem.List
	problems.Add("tenant", names.Slug(s.Tenant))
	return problems.Err()
}

func (s Scope) begin(r store.ReadTx) *Tx {
	_, hasState := s.Store.(store.State)
	return &Tx{
		Actor: s.Actor, Tenant: s.Tenant, Now: time.Now().UTC(), Sources: s.Sources, Conditions: s.Conditions, Commands: s.Commands,
		hasState: hasState, redactor: s.Redactor, docs: newOverlay(r), cache: map[Kind]*cached{},
		lists: lists{members: map[string][]member{}, unsaved: map[string]bool{}},
	}
}

// revision returns the revision that the transaction will commit. It serves as
// the version of whatever is written, so one history uses no version twice, not
// even for an object that was deleted and made again.
func (tx *Tx) revision() int64 { return int64(tx.docs.base.Revision()) + 1 }

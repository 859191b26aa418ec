package manifest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Restore tells [Rollback] which revision to go back to, for the whole tenant or for one object.
type Restore struct {
	// Revision is the one to go back to. To undo a change, give the one before its own.
	Revision int64 `json:"revision"`
	// Kind and Name, if set, limit it to one target, auth profile, policy, mapping, client or
	// toolset: the one that had the name at that revision or, if none had, the one that has it now.
	Kind toolset.Kind `json:"kind,omitempty"`
	Name string       `json:"name,omitempty"`
	// From, if set, is the [Result.From] of the plan that was reviewed. If the
	// configuration has changed since, the error is [problem.ErrStale].
	From int64 `json:"from,omitempty"`
}

// NotRestored is the warning that a rollback keeps a newer object, because an exposure uses it.
const NotRestored toolset.WarningKind = "not-restored"

// Rollback makes a tenant, or one of its objects, what it was at an earlier revision. That is a
// new revision, so it can be undone in turn. It returns what changed; doing it again changes nothing.
//
// Objects and tools keep their identities. Those made since are deleted, a client with its keys.
// Keys, quarantines, secrets, users' connections, approvals and exposures never go back.
//
// The actor needs the right to write all that changes. A revision that cannot be restored
// exactly, as one from before mcpgov kept earlier versions, is a [problem.List].
func Rollback(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string, to Restore) (*Result, error) {
	return rollback(ctx, newRun(gw, actor, Manifest{Tenant: tenant}), to, txn.Scope.Apply)
}

// PlanRollback returns what [Rollback] would, refusals included, and stores nothing. It takes no lock.
//
// A viewer or Security gets an admin's plan, with a [NotPermitted] warning. It names the settings that change,
// and not their values. A viewer's leaves out tools' own rules, and is [Incomplete].
func PlanRollback(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string, to Restore) (*Result, error) {
	if !actor.Has(access.Publisher, tenant) {
		return newRun(gw, actor, Manifest{Tenant: tenant}).planRollbackAsReader(ctx, to)
	}
	return rollback(ctx, newRun(gw, actor, Manifest{Tenant: tenant}), to, txn.Scope.Plan)
}

func rollback(ctx context.Context, empty *run, to Restore, transact transaction) (*Result, error) {
	var done *restorer
	scope := txn.Of(empty.admin)
	err := transact(scope, store.WithViewHint(ctx, store.ViewHint{Long: to.Kind == ""}), access.Viewer, func(tx *txn.Tx) (err error) {
		done = &restorer{run: empty.in(tx), to: to}
		if done.past, err = tx.Past(to.Revision); err != nil {
			return err
		}
		return done.carryOut(ctx)
	})
	if err != nil {
		return nil, err
	}
	done.warnOfSecrets(ctx, scope)
	return &done.result, nil
}

func (r *run) isRollback() bool { return r.result.From != 0 }

// A restorer is the run of one rollback.
type restorer struct {
	*run
	to   Restore
	past *txn.Past
	// restored describes each object that has changed, once they all have.
	restored []func(before, after *tenantState) Change
	// profiles are the auth profiles among them.
	profiles []mapping.AuthProfile
}

func (r *restorer) carryOut(ctx context.Context) error {
	r.result.From = r.tx.BaseRevision()
	if err := r.restore(ctx); err != nil {
		return err
	}
	return r.finish(ctx)
}

func (r *restorer) restore(ctx context.Context) error {
	sections := r.sections()
	if r.to.Kind == "" && r.to.Name == "" {
		return r.restoreTenant(ctx, sections)
	}
	s := r.sectionOf(r.to.Kind)
	if s == nil {
		return problem.List{{Path: "kind", Message: fmt.Sprintf("%.40q cannot be restored; use one of %v", r.to.Kind, convert(sections, section.kind))}}
	}
	if r.to.Name == "" {
		return problem.List{{Path: "name", Message: fmt.Sprintf("name the %s to restore", txn.Kind(r.to.Kind))}}
	}
	id, err := r.past.ID(txn.Kind(r.to.Kind), r.to.Name)
	if err != nil {
		return err
	}
	if err := s.restore(r, id); err != nil {
		return err
	}
	return s.discard(r, id)
}

// finish records the rollback, and completes the result.
func (r *restorer) finish(ctx context.Context) error {
	if len(r.restored) > 0 {
		if r.to.From != 0 {
			if err := r.tx.CheckUnchanged(r.to.From); err != nil {
				return err
			}
		}
		if err := r.tx.Verify(""); err != nil {
			return err
		}
		entry := txn.Change{Action: string(toolset.ActionRestore), Kind: txn.Kind(toolset.KindRollback), Name: r.Tenant}
		if err := txn.Record(r.tx, entry, nil, &Restore{Revision: r.to.Revision, Kind: r.to.Kind, Name: r.to.Name}); err != nil {
			return err
		}
	}
	before, after := &tenantState{tx: r.before}, &tenantState{tx: r.tx}
	for _, describe := range r.restored {
		r.result.Changes = append(r.result.Changes, describe(before, after))
	}
	for _, o := range r.changed {
		if o.kind == txn.AuthProfile {
			r.profiles = append(r.profiles, byID[mapping.AuthProfile](after, o.kind, o.id).Value)
		}
	}
	if err := cmp.Or(before.err, after.err); err != nil {
		return err
	}
	return r.report(ctx, r.tx)
}

// warnOfSecrets warns of the restored auth profiles whose secrets are gone, since those do not come back.
func (r *restorer) warnOfSecrets(ctx context.Context, scope txn.Scope) {
	faults := scope.SecretFaults(ctx, r.profiles)
	for _, name := range keysOf(faults, nil) {
		for _, fault := range faults[name] {
			r.warnf(toolset.UnsetSecret, "Auth profile %q: %s", name, fault)
		}
	}
}

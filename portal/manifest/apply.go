package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// Options configure [Plan] and [Apply].
type Options struct {
	// Prune deletes the objects that the actor manages and the manifest does not state. A
	// client's keys go with it. Exposures and quarantines are never deleted. For an
	// actor who manages nothing, a plan prunes as an admin would.
	Prune bool
	// Replay has a plan also tried on the recorded calls of this last period, as by
	// [mcpgov.Gateway.Replay]. [Apply] ignores it.
	Replay time.Duration
}

// Apply makes the tenant match the manifest, in one transaction, and returns what
// that changed. Applying it again changes nothing.
//
// The actor needs the right to write only what changes. An invalid manifest is a
// [problem.List], with lines if it was read from text.
//
// Other changes wait only while it commits. If one that it depends on comes first, it
// starts again from there, and the error is [problem.ErrStale] if that keeps happening.
func Apply(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options) (*Result, error) {
	// One object, such as a client that is switched off, does not wait for plans and exports.
	if opts.Prune || len(m.Targets)+len(m.AuthProfiles)+len(m.Policies)+len(m.Mappings)+len(m.Clients)+len(m.Toolsets) > 1 {
		ctx = store.WithViewHint(ctx, store.ViewHint{Long: true})
	}
	r, err := prepareRun(ctx, gw, actor, m)
	if err != nil {
		return nil, err
	}
	return r.reconcile(ctx, opts, txn.Scope.Apply)
}

// Plan returns what [Apply] would, and stores nothing. It takes no lock, and only the viewer role.
//
// An actor who could not apply the manifest gets what an admin would, with a [NotPermitted]
// warning. That plan depends on nothing that the actor may not read, and asks no
// MCP server. Where it may lack changes for that, it has an [Incomplete] warning.
func Plan(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options) (*Result, error) {
	r, err := prepareRun(ctx, gw, actor, m)
	if err != nil {
		return nil, err
	}
	ctx, replay := store.WithViewHint(ctx, store.ViewHint{Long: true}), &replayer{run: r, period: opts.Replay}
	result, err := r.reconcile(ctx, opts, replay.transaction())
	switch {
	case err == nil:
		result.Replay = replay.result
		return result, nil
	case r.isAdmin() || len(r.problems) > 0:
		return nil, err
	case errors.Is(err, problem.ErrForbidden):
		return r.planAsReader(ctx, opts, err)
	case errors.As(err, new(problem.List)): // What is not open to a toolset makes it invalid for a publisher alone.
		if result, readerErr := r.planAsReader(ctx, opts, err); readerErr == nil {
			return result, nil
		}
	}
	return nil, err
}

// A run is one plan or apply.
type run struct {
	Manifest
	gw    *mcpgov.Gateway
	actor access.Actor
	admin *toolset.Admin
	// routes holds the targets and auth profiles that sources use in place of the stored ones.
	routes Manifest
	// published holds, by mapping, the sources that need no import.
	published map[string]publishedSource
	// unasked holds, by mapping, the MCP servers that have not been asked. For standIns, see [run.withStandIns].
	unasked  map[string]*unaskedServer
	standIns map[string]bool
	// skip holds the stated objects that are not to be saved, and refused gains those that cannot be.
	skip    map[subject]string
	refused map[subject]error

	// tx is the run's transaction, and before the tenant as it was before the run's writes.
	tx, before *txn.Tx
	// changed holds the objects whose change may matter to a toolset.
	changed []object
	// mended reports that an unreadable description is replaced, so that not all of before can be read.
	mended   bool
	result   Result
	problems problem.List
}

// An object is a stored one, whatever its name.
type object struct {
	kind txn.Kind
	id   string
}

func newRun(gw *mcpgov.Gateway, actor access.Actor, m Manifest) *run {
	return &run{
		Manifest: m, gw: gw, actor: actor, admin: gw.Admin(actor, m.Tenant), routes: m,
		result: Result{Changes: []Change{}, Warnings: []Warning{}},
	}
}

// in returns a copy of a prepared run that works in tx. It leaves the original as it
// is, so a transaction can be repeated.
func (r *run) in(tx *txn.Tx) *run {
	copied := *r
	copied.admin, copied.tx, copied.before = txn.Within(r.admin, tx), tx, tx.Snapshot()
	copied.refused, copied.result.Warnings = map[subject]error{}, slices.Clone(r.result.Warnings)
	return &copied
}

// A transaction is [txn.Scope.Plan] or [txn.Scope.Apply].
type transaction func(txn.Scope, context.Context, access.Role, func(*txn.Tx) error) error

func (r *run) isAdmin() bool { return r.actor.Has(access.Admin, r.Tenant) }

// managesSome reports whether the actor may write any object that a manifest can state.
func (r *run) managesSome() bool {
	return txn.ManagesSome(r.actor, r.Tenant, txn.Toolset) || txn.ManagesSome(r.actor, r.Tenant, txn.Mapping)
}

// prunes reports whether pruning extends to an object. For an actor who manages nothing it
// extends to all, so that its apply is refused and its plan is an admin's.
func (r *run) prunes(kind txn.Kind, name string) bool {
	return !r.managesSome() || txn.Manages(r.actor, r.Tenant, kind, name)
}

func prepareRun(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest) (*run, error) {
	if err := actor.Require(access.Viewer, m.Tenant); err != nil {
		return nil, err
	}
	r := newRun(gw, actor, m)
	return r, r.prepare(ctx)
}

// reconcile carries out a prepared run, with the actor's own rights.
func (r *run) reconcile(ctx context.Context, opts Options, transact transaction) (*Result, error) {
	if err := cmp.Or(r.askServers(ctx, opts), r.problems.Err()); err != nil {
		return nil, err
	}
	var done *run
	err := transact(txn.Of(r.admin), ctx, access.Viewer, func(tx *txn.Tx) error {
		done = r.in(tx)
		return done.carryOut(ctx, opts)
	})
	if err != nil {
		return nil, err
	}
	result := done.result
	result.Warnings = append(result.Warnings, r.secretWarnings(ctx, result.Changes)...)
	return &result, nil
}

// carryOut makes the writes in the run's transaction, and completes the result.
func (r *run) carryOut(ctx context.Context, opts Options) error {
	if err := r.write(ctx, opts); err != nil {
		return err
	}
	return r.report(ctx, r.tx)
}

// validate checks each object by itself.
func (r *run) validate() {
	for _, s := range r.sections() {
		r.problems.Add("", r.locate("", s.validate()))
	}
}

// prepare validates the objects, and imports the sources.
func (r *run) prepare(ctx context.Context) error {
	r.validate()
	if err := r.importSources(ctx); err != nil {
		return err
	}
	return r.problems.Err()
}

// note keeps the problems of the object at a path, so that the run can go on to
// find more. It returns any other error.
func (r *run) note(path string, err error) error {
	if _, isInvalid := errors.AsType[problem.List](err); isInvalid {
		r.problems.Add("", r.locate(path, err))
		return nil
	}
	if isRefusal(err) {
		return r.locate(path, err)
	}
	return err
}

// step does something to the stated object at a path, unless that is skipped.
func (r *run) step(ctx context.Context, path string, stated subject, do func() error) error {
	if r.skip[stated] != "" {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := do()
	if _, isInvalid := errors.AsType[problem.List](err); isInvalid || isRefusal(err) {
		r.refused[stated] = err
	}
	return r.note(path, err)
}

// write saves and prunes the objects, and notes those changes.
func (r *run) write(ctx context.Context, opts Options) error {
	sections := r.sections()
	// Toolsets go first, to free their tools' names and all that they refer to.
	if opts.Prune {
		if err := sections[len(sections)-1].prune(ctx, r); err != nil {
			return err
		}
	}
	// Each stage refers only to earlier ones. To go on after one has failed would
	// report its objects as missing.
	for stage := range stages {
		for _, section := range sections {
			if err := section.save(ctx, r, stage); err != nil {
				return err
			}
		}
		if len(r.problems) > 0 {
			return r.problems
		}
	}
	if opts.Prune {
		for _, section := range slices.Backward(sections) {
			if err := section.prune(ctx, r); err != nil {
				return err
			}
		}
	}
	for _, section := range sections {
		if err := section.verify(ctx, r); err != nil {
			return err
		}
	}
	return r.problems.Err()
}

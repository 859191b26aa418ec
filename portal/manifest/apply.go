package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// Options configure [Plan] and [Apply].
type Options struct {
	// Prune deletes the tenant's objects that the manifest does not state. A
	// client's keys go with it. Exposures and quarantines are never deleted.
	Prune bool
}

// Apply makes the tenant match the manifest, in one transaction, and returns what
// that changed. Applying it again changes nothing.
//
// The actor needs the right to write only what changes. An invalid manifest is a
// [problem.List], with lines if it was read from text.
func Apply(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options) (*Result, error) {
	return reconcile(ctx, gw, actor, m, opts, nil)
}

var errPlanned = errors.New("only a plan")

// Plan returns what [Apply] would, refusals included, and stores nothing.
func Plan(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options) (*Result, error) {
	return reconcile(ctx, gw, actor, m, opts, errPlanned)
}

// A run is one plan or apply.
type run struct {
	Manifest
	gw    *mcpgov.Gateway
	actor access.Actor
	admin *toolset.Admin
	// routes holds the targets and auth profiles that sources use in place of the stored ones.
	routes Manifest
	// skip holds the stated objects that are not to be saved, and refused gains those that cannot be.
	skip    map[subject]string
	refused map[subject]error

	result   Result
	problems problem.List
}

func newRun(gw *mcpgov.Gateway, actor access.Actor, m Manifest) *run {
	return &run{
		Manifest: m, gw: gw, actor: actor, admin: gw.Admin(actor, m.Tenant), routes: m, refused: map[subject]error{},
		result: Result{Changes: []Change{}, Warnings: []Warning{}},
	}
}

// reconcile ends its transaction with the given error, so nil commits.
func reconcile(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options, ending error) (*Result, error) {
	if err := actor.Require(access.Viewer, m.Tenant); err != nil {
		return nil, err
	}
	r := newRun(gw, actor, m)
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	err := r.admin.Atomically(ctx, func(tx *toolset.Admin) error {
		r.admin = tx
		return cmp.Or(r.transact(ctx, opts), ending)
	})
	if err != nil && !errors.Is(err, errPlanned) {
		return nil, err
	}
	return &r.result, nil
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
	r.Mappings = slices.Clone(r.Mappings)
	sound := len(r.problems) == 0
	for i, m := range r.Mappings {
		if !sound && m.Source != nil && m.Source.Target != "" {
			continue // Its target or auth profile may be what is wrong.
		}
		api, err := r.importAPI(ctx, m)
		if err := r.note(fmt.Sprintf("mappings[%d]", i), err); err != nil {
			return err
		}
		r.Mappings[i].API = api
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
func (r *run) step(path string, object subject, do func() error) error {
	if r.skip[object] != "" {
		return nil
	}
	err := do()
	if _, isInvalid := errors.AsType[problem.List](err); isInvalid || isRefusal(err) {
		r.refused[object] = err
	}
	return r.note(path, err)
}

func (r *run) transact(ctx context.Context, opts Options) error {
	before, err := r.readState(ctx, nil)
	if err != nil {
		return err
	}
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
	if len(r.problems) > 0 {
		return r.problems
	}
	after, err := r.readState(ctx, before)
	if err != nil {
		return err
	}
	r.result.Changes = append(r.result.Changes, toolChanges(before, after, r.result.renames())...)
	r.warn(before, after)
	return r.countCosts(ctx, before, after)
}

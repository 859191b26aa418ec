package manifest

import (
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

	result   Result
	problems problem.List
}

// reconcile ends its transaction with the given error, so nil commits.
func reconcile(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, m Manifest, opts Options, ending error) (*Result, error) {
	if err := actor.Require(access.Viewer, m.Tenant); err != nil {
		return nil, err
	}
	r := &run{Manifest: m, gw: gw, actor: actor, admin: gw.Admin(actor, m.Tenant), result: Result{Changes: []Change{}, Warnings: []Warning{}}}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	err := r.admin.Atomically(ctx, func(tx *toolset.Admin) error {
		r.admin = tx
		if err := r.transact(ctx, opts); err != nil {
			return err
		}
		return ending
	})
	if err != nil && !errors.Is(err, errPlanned) {
		return nil, err
	}
	return &r.result, nil
}

// prepare checks each object by itself, and imports the sources.
func (r *run) prepare(ctx context.Context) error {
	for _, s := range r.sections().all() {
		r.problems.Add("", r.locate("", s.validate()))
	}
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

func (r *run) transact(ctx context.Context, opts Options) error {
	before, err := r.survey(ctx, nil)
	if err != nil {
		return err
	}
	s := r.sections()
	// Toolsets go first, to free their tools' names and all that they refer to.
	if opts.Prune {
		if err := s.toolsets.prune(ctx, r); err != nil {
			return err
		}
	}
	// Each stage refers only to earlier ones. To go on after one has failed would
	// report its objects as missing.
	for _, stage := range [][]section{{s.targets, s.policies, s.clients}, {s.authProfiles, s.mappings}, {s.toolsets}} {
		for _, section := range stage {
			if err := section.save(ctx, r); err != nil {
				return err
			}
		}
		if len(r.problems) > 0 {
			return r.problems
		}
	}
	if opts.Prune {
		for _, section := range slices.Backward(s.all()) {
			if err := section.prune(ctx, r); err != nil {
				return err
			}
		}
	}
	for _, section := range s.all() {
		if err := section.verify(ctx, r); err != nil {
			return err
		}
	}
	if len(r.problems) > 0 {
		return r.problems
	}
	after, err := r.survey(ctx, before)
	if err != nil {
		return err
	}
	r.result.Changes = append(r.result.Changes, toolChanges(before, after, r.result.renames())...)
	r.warn(before, after)
	return r.countCosts(ctx, before, after)
}

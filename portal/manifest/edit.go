package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// ErrUnplanned is the error of [PlanFunc] and [ApplyFunc] for a change that is valid, if what it
// means for tools cannot be worked out, as when a stored description is unreadable.
var ErrUnplanned = errors.New("the change cannot be planned")

// PlanFunc is [Plan] for a change that is made in Go. Change edits the tenant as in
// [toolset.Admin.Atomically], and its error is returned. Nothing is stored, and no lock is taken.
//
// The result has the kinds of object that a manifest states, so no keys. Its warnings
// are only those that the change brings about.
func PlanFunc(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string, change func(*toolset.Admin) error) (*Result, error) {
	return edit(ctx, newRun(gw, actor, Manifest{Tenant: tenant}), change, func(*Result) error { return nil }, txn.Scope.Plan)
}

// ApplyFunc is [PlanFunc] that also saves the change, unless accept returns an error for its plan.
// Planning and saving are one transaction, so what is saved is what was accepted. If another
// change that this one depends on commits first, both functions are called again.
func ApplyFunc(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string, change func(*toolset.Admin) error, accept func(*Result) error) (*Result, error) {
	return edit(ctx, newRun(gw, actor, Manifest{Tenant: tenant}), change, accept, txn.Scope.Apply)
}

func edit(ctx context.Context, empty *run, change func(*toolset.Admin) error, accept func(*Result) error, transact transaction) (*Result, error) {
	var r *run
	err := transact(txn.Of(empty.admin), ctx, access.Viewer, func(tx *txn.Tx) error {
		r = empty.in(tx)
		if err := change(r.admin); err != nil {
			return err
		}
		if err := tx.Verify(""); err != nil {
			return err
		}
		err := r.noteWrites()
		if err == nil {
			err = r.report(ctx, tx)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnplanned, err)
		}
		return accept(&r.result)
	})
	if err != nil {
		return nil, err
	}
	return &r.result, nil
}

// noteWrites notes the changes of the objects that the transaction has written.
func (r *run) noteWrites() error {
	before, after := &tenantState{tx: r.before}, &tenantState{tx: r.tx}
	noted := map[object]bool{}
	for _, entry := range r.tx.Recorded() {
		o := object{entry.Kind, entry.ID}
		if entry.Kind == txn.Tool {
			o = object{entry.Publisher.Kind, entry.Publisher.ID}
		}
		s := r.sectionOf(toolset.Kind(o.kind))
		if s == nil || noted[o] {
			continue
		}
		noted[o] = true
		c := s.describe(before, after, o.id)
		if c.Name == "" { // It was made and deleted again.
			continue
		}
		if o.kind == txn.Mapping && c.Action != toolset.ActionDelete {
			r.noteImport(&c, before, after, o.id)
		}
		if c.Action != toolset.ActionUpdate || !s.leavesToolsAlone(before, after, o.id) {
			r.changed = append(r.changed, o)
		}
		r.result.Changes = append(r.result.Changes, c)
	}
	return cmp.Or(before.err, after.err)
}

// sectionOf returns nil for a kind that manifests do not state.
func (r *run) sectionOf(kind toolset.Kind) section {
	sections := r.sections()
	if i := slices.IndexFunc(sections, func(s section) bool { return s.kind() == kind }); i >= 0 {
		return sections[i]
	}
	return nil
}

// describe says how an object differs between two states. The name is empty if neither has it.
func (o objects[T, S]) describe(before, after *tenantState, id string) Change {
	was, is := byID[T](before, o.spec().Kind, id), byID[T](after, o.spec().Kind, id)
	c := Change{Action: toolset.ActionUpdate, Kind: o.kind(), Name: is.Name}
	switch {
	case is.ID == "":
		if c.Action, c.Name = toolset.ActionDelete, was.Name; o.loss != "" {
			c.breakf("%s", o.loss)
		}
	case was.ID == "":
		c.Action = toolset.ActionCreate
	default:
		if was.Name != is.Name {
			c.Action, c.RenamedFrom = toolset.ActionRename, was.Name
		}
		c.Details = differences(o.stating(before, was), o.stating(after, is))
	}
	return c
}

// leavesToolsAlone reports whether an object's update is sure to make no difference to any toolset.
func (o objects[T, S]) leavesToolsAlone(before, after *tenantState, id string) bool {
	return o.alikeToTools != nil && o.alikeToTools(byID[T](before, o.spec().Kind, id).Value, byID[T](after, o.spec().Kind, id).Value)
}

// stating returns a stored object as a manifest would state it.
func (o objects[T, S]) stating(s *tenantState, stored txn.Object[T]) T {
	v, err := o.spec().Named(s.tx, stored)
	if s.ok(err) && o.spec().Present != nil {
		s.ok(o.spec().Present(s.tx, stored, &v))
	}
	v, _ = o.plain(v)
	return v
}

package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A section is the objects of one kind in a manifest.
type section interface {
	kind() toolset.Kind
	statements() []statement
	validate() error
	follow(current func(subject) string) error
	save(ctx context.Context, r *run, stage int) error
	prune(context.Context, *run) error
	verify(context.Context, *run) error
	export(context.Context, *run) error
	restore(r *restorer, id string) error
	discard(r *restorer, id string) error
	describe(before, after *tenantState, id string) Change
	leavesToolsAlone(before, after *tenantState, id string) bool
	mark(l loosening, id string)
}

// objects is the section for the library's type T, which a manifest states as an S.
type objects[T, S any] struct {
	key        string
	collection toolset.Collection[T]
	// stage orders the saves. An object refers only to those of earlier stages.
	stage  int
	stated *[]S
	open   func(*S) (value *T, renamedFrom string)

	// strip, if set, removes what reads add to a value, besides its version.
	strip func(*T)
	// complete, if set, fills in what a stated value leaves to the stored one, which is nil
	// if there is none. It returns the changes that the value's own fields do not show.
	complete func(stated, stored *T) ([]string, error)
	// moreRefs, if set, lists the references in a copy of an S that are not stored
	// with its value. It first restores what the copy's JSON form has lost.
	moreRefs func(copied *S, original S) []txn.Ref
	// alikeToTools, if set, reports that a change of the value makes no difference to any toolset.
	alikeToTools func(before, after T) bool
	// loss, if set, says why deleting an object is a breaking change.
	loss string
	// loosening marks what a change of an object loosens.
	loosening func(l loosening, before, after txn.Object[T])
}

func (o objects[T, S]) spec() txn.Spec[T] { return withoutWarnings(o.collection) }

// withoutWarnings reads values without their warnings, which a run works out once, after all its writes.
func withoutWarnings[T any](c toolset.Collection[T]) txn.Spec[T] {
	spec := txn.Of(c)
	spec.Warn = nil
	return spec
}

func (o objects[T, S]) kind() toolset.Kind { return toolset.Kind(o.spec().Kind) }

func (o objects[T, S]) path(i int) string { return fmt.Sprintf("%s[%d]", o.key, i) }

func (o objects[T, S]) value(i int) T {
	v, _ := o.open(&(*o.stated)[i])
	return *v
}

func (o objects[T, S]) statements() []statement {
	return convert(*o.stated, func(s S) statement {
		v, renamedFrom := o.open(&s)
		return statement{subject{o.kind(), o.spec().NameOf(*v)}, renamedFrom}
	})
}

func namesOf(stated []statement) map[string]bool {
	return sets.Of(convert(stated, func(s statement) string { return s.name }))
}

// plain returns a value as a manifest states it, and the version that it had.
func (o objects[T, S]) plain(v T) (T, int64) {
	_, version := o.spec().Identity(&v)
	was := *version
	if *version = 0; o.strip != nil {
		o.strip(&v)
	}
	return v, was
}

func (o objects[T, S]) validate() error {
	var problems problem.List
	stated, named, renamed := o.statements(), map[string]bool{}, map[string]bool{}
	freedAt := map[string]int{}
	for i, s := range stated {
		freedAt[s.renamedFrom] = i
	}
	for i, s := range stated {
		problems.Add(o.path(i), o.spec().Validate(o.value(i)))
		if s.name != "" && named[s.name] {
			problems.Addf(o.path(i)+".name", "%s %q is stated already", s.kind, s.name)
		}
		if s.renamedFrom != "" && renamed[s.renamedFrom] {
			problems.Addf(o.path(i)+".renamedFrom", "another %s is renamed from %.100q already", s.kind, s.renamedFrom)
		}
		if s.renamedFrom != "" && freedAt[s.name] > i {
			problems.Addf(o.path(i)+".renamedFrom", "the name %q is freed only by a later rename; state that one first, or swap names in two steps", s.name)
		}
		named[s.name], renamed[s.renamedFrom] = true, true
	}
	return problems.Err()
}

// follow replaces the stated objects with copies in which each reference is what current returns for it.
func (o objects[T, S]) follow(current func(subject) string) (err error) {
	originals := *o.stated
	*o.stated = slices.Clone(originals)
	for i, original := range originals {
		copied := &(*o.stated)[i]
		v, _ := o.open(copied)
		if *v, err = txn.Clone(*v); err != nil {
			return err
		}
		refs := o.spec().RefsOf(v)
		if o.moreRefs != nil {
			refs = append(refs, o.moreRefs(copied, original)...)
		}
		for _, ref := range refs {
			*ref.Field = current(subject{toolset.Kind(ref.Kind), *ref.Field})
		}
	}
	return nil
}

// save saves the objects, if it is their stage. It takes renames first, so that a
// new object may have a name that they free.
func (o objects[T, S]) save(ctx context.Context, r *run, stage int) error {
	if stage != o.stage {
		return nil
	}
	stated := o.statements()
	names := namesOf(stated)
	if err := r.tx.Prefetch(o.spec().Kind, slices.Collect(maps.Keys(names))); err != nil {
		return err
	}
	for _, renaming := range []bool{true, false} {
		for i, s := range stated {
			if (s.renamedFrom != "") != renaming {
				continue
			}
			if err := r.step(ctx, o.path(i), s.subject, func() error { return o.saveOne(ctx, r, s, o.value(i), names) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveOne saves a stated value. Stated holds the names of all those of its kind.
func (o objects[T, S]) saveOne(ctx context.Context, r *run, s statement, value T, stated map[string]bool) error {
	value, _ = o.plain(value)
	spec, change := o.spec(), Change{Action: toolset.ActionUpdate, Kind: s.kind, Name: s.name}
	stored, err := spec.Read(r.tx, change.Name)
	old, oldErr := spec.Read(r.tx, s.renamedFrom)
	// With both names in use, either object may be the one that is meant.
	ambiguous := err == nil && oldErr == nil && !stated[s.renamedFrom]
	switch {
	case ambiguous:
		r.warnf(NotRenamed, "The %s %q is not renamed, because %q exists too.", s.kind, s.renamedFrom, change.Name)
	case errors.Is(err, problem.ErrNotFound):
		stored, err, change.Action, change.RenamedFrom = old, oldErr, toolset.ActionRename, s.renamedFrom
	}
	if errors.Is(err, problem.ErrNotFound) {
		r.result.Changes = append(r.result.Changes, Change{Action: toolset.ActionCreate, Kind: s.kind, Name: change.Name})
		if o.complete != nil {
			if _, err := o.complete(&value, nil); err != nil {
				return err
			}
		}
		id, err := o.put(ctx, r, change.Name, value, txn.MustCreate)
		r.changed = append(r.changed, object{spec.Kind, id})
		return err
	}
	if err == nil && o.complete != nil {
		change.Details, err = o.complete(&value, &stored)
	}
	before, was := o.plain(stored)
	if err != nil || len(change.Details) == 0 && txn.Same(before, value) {
		return err
	}
	id, err := o.put(ctx, r, spec.NameOf(stored), value, txn.MustExist)
	if err != nil {
		return err
	}
	saved, err := spec.Read(r.tx, change.Name)
	after, is := o.plain(saved)
	if change.RenamedFrom != "" || o.alikeToTools == nil || !o.alikeToTools(before, after) {
		r.changed = append(r.changed, object{spec.Kind, id})
	}
	if err != nil || is == was {
		return err
	}
	change.Details = append(change.Details, differences(before, after)...)
	r.result.Changes = append(r.result.Changes, change)
	if ambiguous {
		return problem.List{{Path: "renamedFrom", Message: fmt.Sprintf(
			"%q and %q both exist; to change %[2]q, remove renamedFrom", s.renamedFrom, change.Name)}}
	}
	return nil
}

// put saves a value as its collection would, and returns the object's ID.
func (o objects[T, S]) put(ctx context.Context, r *run, name string, value T, mode txn.Mode) (string, error) {
	return txn.Write(ctx, txn.Of(r.admin), o.spec().Role(), func(tx *txn.Tx) (string, error) {
		d, err := o.spec().Draft(tx, name, value, mode)
		if err != nil {
			return "", err
		}
		return d.ID, o.spec().Commit(tx, d)
	})
}

// verify notes what the end of the transaction would refuse, at the object that is the cause.
func (o objects[T, S]) verify(ctx context.Context, r *run) error {
	for i, s := range o.statements() {
		if err := r.step(ctx, o.path(i), s.subject, func() error { return o.collection.Verify(ctx, s.name) }); err != nil {
			return err
		}
	}
	return nil
}

// export states the stored objects.
func (o objects[T, S]) export(ctx context.Context, r *run) error {
	names, _, err := r.tx.Names(o.spec().Kind, nil, store.Page{})
	if err := cmp.Or(err, r.tx.Prefetch(o.spec().Kind, names)); err != nil {
		return err
	}
	for _, name := range names {
		stored, err := o.spec().Read(r.tx, name)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		var s S
		value, _ := o.open(&s)
		*value, _ = o.plain(stored)
		*o.stated = append(*o.stated, s)
	}
	return nil
}

func (o objects[T, S]) prune(ctx context.Context, r *run) error {
	names, _, err := r.tx.Names(o.spec().Kind, nil, store.Page{})
	if err != nil {
		return err
	}
	stored, kept := sets.Of(names), namesOf(o.statements())
	for _, s := range o.statements() {
		kept[s.renamedFrom] = kept[s.renamedFrom] || !stored[s.name] // It awaits its rename.
	}
	for _, name := range names {
		if kept[name] || !r.prunes(o.spec().Kind, name) {
			continue
		}
		id, err := r.tx.ID(o.spec().Kind, name)
		if err := cmp.Or(err, o.collection.Delete(ctx, name, 0)); err != nil {
			return r.note(o.key, fmt.Errorf("pruning %s %q: %w", o.kind(), name, err))
		}
		change := Change{Action: toolset.ActionDelete, Kind: o.kind(), Name: name}
		if o.loss != "" {
			change.breakf("%s", o.loss)
		}
		r.result.Changes, r.changed = append(r.result.Changes, change), append(r.changed, object{o.spec().Kind, id})
	}
	return nil
}

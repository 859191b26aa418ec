package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A section is the objects of one kind in a manifest.
type section interface {
	statements() []statement
	validate() error
	save(context.Context, *run) error
	prune(context.Context, *run) error
	verify(context.Context, *run) error
}

type object interface{ Validate() error }

// objects is the section for the library's type T.
type objects[T object] struct {
	kind       toolset.Kind
	key        string
	collection toolset.Collection[T]
	stated     []entry[T]
	// identity points to a value's name and version.
	identity func(*T) (*string, *int64)
	// strip, if set, removes what reads add to a value, besides its version.
	strip func(*T)
	// complete, if set, fills in what a stated value leaves to the stored one. It
	// returns the changes that the value's own fields do not show.
	complete func(ctx context.Context, stated *T, stored T) ([]string, error)
}

type entry[T any] struct {
	value       T
	renamedFrom string
}

func (o objects[T]) name(v T) string {
	name, _ := o.identity(&v)
	return *name
}

func (o objects[T]) states(name string) bool {
	return slices.ContainsFunc(o.stated, func(e entry[T]) bool { return o.name(e.value) == name })
}

// plain returns a value as a manifest states it, and the version that it had.
func (o objects[T]) plain(v T) (T, int64) {
	_, version := o.identity(&v)
	was := *version
	if *version = 0; o.strip != nil {
		o.strip(&v)
	}
	return v, was
}

func (o objects[T]) path(i int) string { return fmt.Sprintf("%s[%d]", o.key, i) }

func (o objects[T]) validate() error {
	var problems problem.List
	named, renamed := map[string]bool{}, map[string]bool{}
	for i, e := range o.stated {
		problems.Add(o.path(i), e.value.Validate())
		name := o.name(e.value)
		if name != "" && named[name] {
			problems.Addf(o.path(i)+".name", "%s %q is stated already", o.kind, name)
		}
		if e.renamedFrom != "" && renamed[e.renamedFrom] {
			problems.Addf(o.path(i)+".renamedFrom", "another %s is renamed from %.100q already", o.kind, e.renamedFrom)
		}
		if e.renamedFrom != "" && slices.ContainsFunc(o.stated[i+1:], func(later entry[T]) bool { return later.renamedFrom == name }) {
			problems.Addf(o.path(i)+".renamedFrom", "the name %q is freed only by a later rename; state that one first, or swap names in two steps", name)
		}
		named[name], renamed[e.renamedFrom] = true, true
	}
	return problems.Err()
}

// save takes renames first, so that a new object may have a name that they free.
func (o objects[T]) save(ctx context.Context, r *run) error {
	for _, renaming := range []bool{true, false} {
		for i, e := range o.stated {
			if (e.renamedFrom != "") != renaming {
				continue
			}
			if err := r.step(o.path(i), subject{o.kind, o.name(e.value)}, func() error { return o.saveOne(ctx, r, e) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o objects[T]) saveOne(ctx context.Context, r *run, e entry[T]) error {
	value, _ := o.plain(e.value)
	change := Change{Action: toolset.ActionUpdate, Kind: o.kind, Name: o.name(value)}
	stored, err := o.collection.Get(ctx, change.Name)
	old, oldErr := o.collection.Get(ctx, e.renamedFrom)
	// With both names in use, either object may be the one that is meant.
	ambiguous := err == nil && oldErr == nil && !o.states(e.renamedFrom)
	switch {
	case ambiguous:
		r.warnf(NotRenamed, "The %s %q is not renamed, because %q exists too.", o.kind, e.renamedFrom, change.Name)
	case errors.Is(err, problem.ErrNotFound):
		stored, err, change.Action, change.RenamedFrom = old, oldErr, toolset.ActionRename, e.renamedFrom
	}
	if errors.Is(err, problem.ErrNotFound) {
		r.result.Changes = append(r.result.Changes, Change{Action: toolset.ActionCreate, Kind: o.kind, Name: change.Name})
		_, err = o.collection.Create(ctx, value)
		return err
	}
	if err == nil && o.complete != nil {
		change.Details, err = o.complete(ctx, &value, stored)
	}
	before, was := o.plain(stored)
	if err != nil || len(change.Details) == 0 && encode(before) == encode(value) {
		return err
	}
	saved, err := o.collection.Update(ctx, o.name(stored), value)
	if after, is := o.plain(saved); err == nil && is != was {
		change.Details = append(change.Details, differences(before, after)...)
		r.result.Changes = append(r.result.Changes, change)
		if ambiguous {
			return problem.List{{Path: "renamedFrom", Message: fmt.Sprintf(
				"%q and %q both exist; to change %[2]q, remove renamedFrom", e.renamedFrom, change.Name)}}
		}
	}
	return err
}

// verify notes what the end of the transaction would refuse, which a plan never reaches.
func (o objects[T]) verify(ctx context.Context, r *run) error {
	for i, e := range o.stated {
		name := o.name(e.value)
		if err := r.step(o.path(i), subject{o.kind, name}, func() error { return o.collection.Verify(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

// list returns the stored objects as a manifest states them.
func (o objects[T]) list(ctx context.Context) ([]T, error) {
	stored, _, err := o.collection.List(ctx, store.Page{})
	for i := range stored {
		stored[i], _ = o.plain(stored[i])
	}
	return stored, err
}

func (o objects[T]) prune(ctx context.Context, r *run) error {
	stored, err := o.list(ctx)
	if err != nil {
		return err
	}
	for _, v := range stored {
		name := o.name(v)
		awaitsRename := slices.ContainsFunc(o.stated, func(e entry[T]) bool {
			return e.renamedFrom == name && !slices.ContainsFunc(stored, func(s T) bool { return o.name(s) == o.name(e.value) })
		})
		if o.states(name) || awaitsRename {
			continue
		}
		if err := o.collection.Delete(ctx, name, 0); err != nil {
			return r.note(o.key, fmt.Errorf("pruning %s %q: %w", o.kind, name, err))
		}
		change := Change{Action: toolset.ActionDelete, Kind: o.kind, Name: name}
		if o.kind == toolset.KindClient {
			change.Breaking, change.Details = true, []string{"its keys are deleted with it"}
		}
		r.result.Changes = append(r.result.Changes, change)
	}
	return nil
}

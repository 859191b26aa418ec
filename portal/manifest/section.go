package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A section is the objects of one kind in a manifest.
type section interface {
	statements() []statement
	validate() error
	follow(current func(subject) string) error
	save(ctx context.Context, r *run, stage int) error
	prune(context.Context, *run) error
	verify(context.Context, *run) error
	export(context.Context) error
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
	// complete, if set, fills in what a stated value leaves to the stored one. It
	// returns the changes that the value's own fields do not show.
	complete func(ctx context.Context, stated *T, stored T) ([]string, error)
	// moreRefs, if set, lists the references in a copy of an S that are not stored
	// with its value. It first restores what the copy's JSON form has lost.
	moreRefs func(copied *S, original S) []txn.Ref
	// loss, if set, says why deleting an object is a breaking change.
	loss string
}

func (o objects[T, S]) spec() txn.Spec[T] { return txn.Of(o.collection) }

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

func states(stated []statement, name string) bool {
	return slices.ContainsFunc(stated, func(s statement) bool { return s.name == name })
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
	for i, s := range stated {
		problems.Add(o.path(i), o.spec().Validate(o.value(i)))
		if s.name != "" && named[s.name] {
			problems.Addf(o.path(i)+".name", "%s %q is stated already", s.kind, s.name)
		}
		if s.renamedFrom != "" && renamed[s.renamedFrom] {
			problems.Addf(o.path(i)+".renamedFrom", "another %s is renamed from %.100q already", s.kind, s.renamedFrom)
		}
		if s.renamedFrom != "" && slices.ContainsFunc(stated[i+1:], func(later statement) bool { return later.renamedFrom == s.name }) {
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
	for _, renaming := range []bool{true, false} {
		for i, s := range o.statements() {
			if stage != o.stage || (s.renamedFrom != "") != renaming {
				continue
			}
			if err := r.step(o.path(i), s.subject, func() error { return o.saveOne(ctx, r, s, o.value(i)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o objects[T, S]) saveOne(ctx context.Context, r *run, s statement, value T) error {
	value, _ = o.plain(value)
	change := Change{Action: toolset.ActionUpdate, Kind: s.kind, Name: s.name}
	stored, err := o.collection.Get(ctx, change.Name)
	old, oldErr := o.collection.Get(ctx, s.renamedFrom)
	// With both names in use, either object may be the one that is meant.
	ambiguous := err == nil && oldErr == nil && !states(o.statements(), s.renamedFrom)
	switch {
	case ambiguous:
		r.warnf(NotRenamed, "The %s %q is not renamed, because %q exists too.", s.kind, s.renamedFrom, change.Name)
	case errors.Is(err, problem.ErrNotFound):
		stored, err, change.Action, change.RenamedFrom = old, oldErr, toolset.ActionRename, s.renamedFrom
	}
	if errors.Is(err, problem.ErrNotFound) {
		r.result.Changes = append(r.result.Changes, Change{Action: toolset.ActionCreate, Kind: s.kind, Name: change.Name})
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
	saved, err := o.collection.Update(ctx, o.spec().NameOf(stored), value)
	if after, is := o.plain(saved); err == nil && is != was {
		change.Details = append(change.Details, differences(before, after)...)
		r.result.Changes = append(r.result.Changes, change)
		if ambiguous {
			return problem.List{{Path: "renamedFrom", Message: fmt.Sprintf(
				"%q and %q both exist; to change %[2]q, remove renamedFrom", s.renamedFrom, change.Name)}}
		}
	}
	return err
}

// verify notes what the end of the transaction would refuse, which a plan never reaches.
func (o objects[T, S]) verify(ctx context.Context, r *run) error {
	for i, s := range o.statements() {
		if err := r.step(o.path(i), s.subject, func() error { return o.collection.Verify(ctx, s.name) }); err != nil {
			return err
		}
	}
	return nil
}

// export states the stored objects.
func (o objects[T, S]) export(ctx context.Context) error {
	stored, _, err := o.collection.List(ctx, store.Page{})
	*o.stated = convert(stored, func(v T) (s S) {
		value, _ := o.open(&s)
		*value, _ = o.plain(v)
		return s
	})
	return err
}

func (o objects[T, S]) prune(ctx context.Context, r *run) error {
	stored, _, err := o.collection.List(ctx, store.Page{})
	if err != nil {
		return err
	}
	stated, names := o.statements(), convert(stored, o.spec().NameOf)
	for _, name := range names {
		awaitsRename := slices.ContainsFunc(stated, func(s statement) bool { return s.renamedFrom == name && !slices.Contains(names, s.name) })
		if states(stated, name) || awaitsRename {
			continue
		}
		if err := o.collection.Delete(ctx, name, 0); err != nil {
			return r.note(o.key, fmt.Errorf("pruning %s %q: %w", o.kind(), name, err))
		}
		change := Change{Action: toolset.ActionDelete, Kind: o.kind(), Name: name}
		if o.loss != "" {
			change.breakf("%s", o.loss)
		}
		r.result.Changes = append(r.result.Changes, change)
	}
	return nil
}

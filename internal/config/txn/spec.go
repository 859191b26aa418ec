package txn

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// A Spec describes a kind of named object, and gives it its one way of being
// read, saved and deleted. All functions but the first three may be nil.
type Spec[T any] struct {
	Table[T]
	// Identity points to a value's name and version.
	Identity func(*T) (name *string, version *int64)
	// Unknown points to where a value names its [Unknown] content.
	Unknown  func(*T) *string
	Validate func(T) error
	// Refs lists a value's references.
	Refs func(*T) []Ref
	// Prepare completes a draft and adds the problems that it finds, even if
	// there are some already. It writes nothing.
	Prepare func(*Tx, *Draft[T]) error
	// Present adds to a value what is derived and not stored, and Warn its warnings, which cost more.
	Present, Warn func(tx *Tx, stored Object[T], value *T) error
	// Inspect adds the warnings that take more than the configuration, once the transaction is over.
	Inspect func(context.Context, Scope, ...*T)
	// Release removes or deactivates what belongs to a deleted object.
	Release func(*Tx, Object[T]) error
	// Restoring is what going back to an earlier version entails.
	Restoring Restoring[T]
}

// A Draft is a value on its way into the store.
type Draft[T any] struct {
	// Given is the value as the actor gave it, with names. It must not be changed.
	Given T
	// Previous is the stored object. Its ID is empty if there is none.
	Previous Object[T]
	// Object is what will be stored, with references as IDs.
	Object[T]
	Problems problem.List
	// Then, if set, runs after an acceptable draft is stored.
	Then func() error
	// Finally, if set, can still refuse a stored draft. It runs last in the
	// transaction, so it sees what else has been saved to go with the draft.
	Finally func() error
	// Annotate, if set, adds to the value that the save returns what is true of this save alone.
	Annotate func(saved *T)
}

// A Mode says whether a save expects the object to exist.
type Mode int

// The modes of saving.
const (
	Upsert Mode = iota
	MustCreate
	MustExist
)

// Role returns the least role that writing this kind takes.
func (s Spec[T]) Role() access.Role { return s.Kind.writer() }

// Find returns the named object as it is stored.
func (t Table[T]) Find(tx *Tx, name string) (Object[T], error) {
	id, err := tx.ID(t.Kind, name)
	if err != nil {
		return Object[T]{}, err
	}
	return t.Get(tx, id)
}

// Read returns the named value as users see it.
func (s Spec[T]) Read(tx *Tx, name string) (T, error) {
	o, err := s.Find(tx, name)
	if err != nil {
		return o.Value, err
	}
	v, err := s.Named(tx, o)
	if err == nil && s.Present != nil {
		err = s.Present(tx, o, &v)
	}
	if err == nil && s.Warn != nil {
		err = s.Warn(tx, o, &v)
	}
	return v, err
}

// List returns a page of the values whose names have the words, as users see them, in name order.
func (s Spec[T]) List(tx *Tx, words Words, page store.Page) (items []T, next string, err error) {
	names, next, err := tx.Names(s.Kind, words, page)
	if err == nil {
		err = s.prefetch(tx, names)
	}
	items = make([]T, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		items[i], err = s.Read(tx, names[i])
	}
	if err != nil {
		return nil, "", err
	}
	return items, next, nil
}

// Named returns a copy of a stored value with its version, and names for its references.
func (s Spec[T]) Named(tx *Tx, o Object[T]) (T, error) {
	v, err := Clone(o.Value)
	if err != nil {
		return v, err
	}
	_, version := s.Identity(&v)
	*version, *s.Unknown(&v) = o.Version, o.Unknown.String()
	return v, tx.Unresolve(s.RefsOf(&v))
}

// Save stores v as the object now called name, renaming it if v has another
// name, and returns it as users see it. Saving what is already stored writes nothing.
func (s Spec[T]) Save(tx *Tx, name string, v T, mode Mode) (saved T, err error) {
	d, err := s.Draft(tx, name, v, mode)
	if err != nil {
		return saved, err
	}
	if err := s.Commit(tx, d); err != nil {
		return saved, err
	}
	if saved, err = s.Read(tx, d.Name); err == nil && d.Annotate != nil {
		d.Annotate(&saved)
	}
	return saved, err
}

// Draft authorizes and checks a save. What is wrong with v itself is in the
// draft's problems, and not an error.
func (s Spec[T]) Draft(tx *Tx, name string, v T, mode Mode) (*Draft[T], error) {
	newName, from := s.Identity(&v)
	if err := s.authorize(tx, name, *newName); err != nil {
		return nil, err
	}
	previous, err := s.previous(tx, name, *newName, *from, mode)
	if err != nil {
		return nil, err
	}
	d := &Draft[T]{Given: v, Previous: previous, Object: Object[T]{ID: previous.ID, Name: *newName}}
	if d.ID == "" {
		d.ID = tx.NewID()
	}
	d.Problems.Add("", s.Validate(v))
	if d.Value, err = Clone(v); err != nil {
		if len(d.Problems) == 0 { // Otherwise Validate has named the field.
			d.Problems.Add("", err)
		}
		return d, nil
	}
	_, version := s.Identity(&d.Value)
	if read := *s.Unknown(&v); read != "" && read != previous.Unknown.String() {
		d.Problems.Addf("unknown", "this is a copy of a %s with content that this version of mcpgov does not know (%.200s), and lacks that content; "+
			`copy it with the version that wrote it, or remove "unknown" to do without`, s.Kind, read)
	}
	*version, *s.Unknown(&d.Value) = 0, ""
	if d.Refs, err = tx.Resolve(s.RefsOf(&d.Value), &d.Problems); err != nil {
		return nil, err
	}
	if s.Prepare != nil {
		err = s.Prepare(tx, d)
	}
	return d, err
}

// Commit stores a draft and records the change, or returns the draft's problems.
func (s Spec[T]) Commit(tx *Tx, d *Draft[T]) error {
	if err := d.Problems.Err(); err != nil {
		return err
	}
	if d.Previous.Unknown != nil { // Keeping it may bring back a part that saving leaves out.
		var err error
		if d.Object, _, err = s.encode(tx, d.Object); err != nil {
			return err
		}
	}
	if d.Previous.ID == "" || !Same(d.Previous.Value, d.Value) {
		stored, err := s.Put(tx, d.Object)
		if err != nil {
			return err
		}
		if err := s.changed(tx, d.Previous, stored); err != nil {
			return err
		}
	}
	if d.Finally != nil {
		tx.Finally(d.ID, d.Finally)
	}
	if d.Then == nil {
		return nil
	}
	return d.Then()
}

// Remove deletes the named object, unless something refers to it.
func (s Spec[T]) Remove(tx *Tx, name string, version int64) error {
	if err := s.authorize(tx, name); err != nil {
		return err
	}
	o, err := s.previous(tx, name, name, version, MustExist)
	if err != nil {
		return err
	}
	return s.RemoveObject(tx, o)
}

// RemoveObject is [Spec.Remove] for an object that has been read.
func (s Spec[T]) RemoveObject(tx *Tx, o Object[T]) error {
	if err := s.authorize(tx, o.Name); err != nil {
		return err
	}
	if err := tx.checkUnused(s.Kind, o.ID, o.Name); err != nil {
		return err
	}
	if s.Release != nil {
		if err := s.Release(tx, o); err != nil {
			return err
		}
	}
	if err := s.Delete(tx, o.ID); err != nil {
		return err
	}
	if s.Kind.ownsTools() {
		if err := tx.put(deletedOwnerKey(s.Kind, o.ID), o.ID); err != nil {
			return err
		}
	}
	return s.changed(tx, o, Object[T]{})
}

func (s Spec[T]) authorize(tx *Tx, names ...string) error {
	for _, name := range names {
		if err := tx.RequireManages(s.Kind, name); err != nil {
			return err
		}
	}
	return nil
}

// previous loads the object that a change replaces, and checks that it may.
func (s Spec[T]) previous(tx *Tx, name, newName string, from int64, mode Mode) (Object[T], error) {
	o, err := s.Find(tx, name)
	if errors.Is(err, problem.ErrNotFound) && mode != MustExist {
		if mode == Upsert && from != 0 {
			return o, fmt.Errorf("%w: %s %q has been deleted since version %d", problem.ErrStale, s.Kind, name, from)
		}
		return o, nil
	}
	if err != nil {
		return o, err
	}
	if mode == MustCreate || newName != name {
		switch _, err := tx.ID(s.Kind, newName); {
		case err == nil:
			return o, fmt.Errorf("%s %q %w", s.Kind, newName, problem.ErrExists)
		case !errors.Is(err, problem.ErrNotFound):
			return o, err
		}
	}
	return o, o.CheckVersion(s.Kind, from)
}

// changed brings the index of names and the history up to date. Before is zero
// for a new object, and after for a deleted one.
func (s Spec[T]) changed(tx *Tx, before, after Object[T]) error {
	c := Change{Action: "update", Kind: s.Kind, Name: after.Name, ID: after.ID}
	switch {
	case before.ID == "":
		c.Action = "create"
	case after.ID == "":
		c.Action, c.Name, c.ID = "delete", before.Name, before.ID
	}
	var values [2]*T
	for i, o := range []Object[T]{before, after} {
		if o.ID != "" {
			v, err := s.Named(tx, o)
			if err != nil {
				return err
			}
			values[i] = &v
		}
	}
	if err := tx.rename(s.Kind, c.ID, before.Name, after.Name); err != nil {
		return err
	}
	return Record(tx, c, values[0], values[1])
}

// NameOf returns a value's name.
func (s Spec[T]) NameOf(v T) string {
	name, _ := s.Identity(&v)
	return *name
}

// RefsOf lists a value's references, if its kind has any.
func (s Spec[T]) RefsOf(v *T) []Ref {
	if s.Refs == nil {
		return nil
	}
	return s.Refs(v)
}

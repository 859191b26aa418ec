package txn

import (
	"cmp"
	"fmt"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// Restoring is what a kind's [Spec] adds to [Spec.Restore]. Each function may be nil.
type Restoring[T any] struct {
	// Prepare stands in for the spec's own, which is for values that users give.
	Prepare func(*Tx, *Past, *Draft[T]) error
	// Drifted reports whether what belongs to an object differs, though its value does not.
	Drifted func(tx *Tx, past *Past, id string) (bool, error)
	// Then runs when an object has been restored, and Revive too if it was deleted.
	Then, Revive func(tx *Tx, id string) error
}

// Restore saves an object of the past under its own ID, and reports whether that
// changed anything. Only then must the actor be allowed to write it, under its name of then
// and under its latest one, whose audit records come with it.
//
// It takes its name from any other object, which must be renamed or deleted before the
// transaction ends. Unless it is restored alone, it is not held against the objects
// around it: those come back too, and each fault that they had then denies as it did.
func (s Spec[T]) Restore(tx *Tx, past *Past, then Object[T], alone bool) (changed bool, err error) {
	now, err := s.Get(tx, then.ID)
	if Failed(err) {
		return false, err
	}
	if now.ID != "" && Same(now.Value, then.Value) {
		if s.Restoring.Drifted == nil {
			return false, nil
		}
		if drifted, err := s.Restoring.Drifted(tx, past, then.ID); err != nil || !drifted {
			return false, err
		}
	}
	if err := s.authorize(tx, then.Name, cmp.Or(now.Name, past.lastNames[then.ID], then.Name)); err != nil {
		return false, err
	}
	d, err := s.draftEarlier(tx, past, now, then)
	if err != nil {
		return false, err
	}
	if !alone {
		d.Finally = nil
	}
	if err = cmp.Or(s.claimName(tx, d), s.Commit(tx, d)); err == nil && s.Restoring.Then != nil {
		err = s.Restoring.Then(tx, d.ID)
	}
	if err != nil || now.ID != "" {
		return true, err
	}
	if err := tx.write(deletedOwnerKey(s.Kind, d.ID), nil); err != nil || s.Restoring.Revive == nil {
		return true, err
	}
	return true, s.Restoring.Revive(tx, d.ID)
}

// draftEarlier is [Spec.Draft] for a value that has been stored before.
func (s Spec[T]) draftEarlier(tx *Tx, past *Past, now, then Object[T]) (_ *Draft[T], err error) {
	d := &Draft[T]{Previous: now, Object: then}
	if d.Value, err = Clone(then.Value); err != nil {
		return nil, err
	}
	if err := past.Require(tx, s.RefsOf(&d.Value), &d.Problems); err != nil || len(d.Problems) > 0 {
		return d, err
	}
	if d.Given, err = s.Named(tx, then); err != nil {
		return nil, err
	}
	switch d.Problems.Add("", s.Validate(d.Given)); {
	case s.Restoring.Prepare != nil:
		err = s.Restoring.Prepare(tx, past, d)
	case s.Prepare != nil:
		err = s.Prepare(tx, d)
	}
	return d, err
}

// claimName has the transaction refused if it ends with another object still under the draft's name.
func (s Spec[T]) claimName(tx *Tx, d *Draft[T]) error {
	holder, err := tx.ID(s.Kind, d.Name)
	if Failed(err) {
		return err
	}
	if holder == "" || holder == d.ID {
		return nil
	}
	tx.Finally(d.ID, func() error {
		name, err := tx.Name(s.Kind, holder)
		if err == nil && name == d.Name {
			err = fmt.Errorf("another %s named %q %w; rename or delete that one first", s.Kind, d.Name, problem.ErrExists)
		}
		return err
	})
	return nil
}

package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// brief is how long work may take and still be repeated under the write lock.
	brief = 100 * time.Millisecond
	// Longer work is given up once it has been disturbed this often, and for this long.
	maxAttempts = 5
	maxPatience = time.Minute
)

var errDisturbed = fmt.Errorf("%w: others kept changing what this change depends on, so nothing was saved; try again", problem.ErrStale)

// Update runs fn once, under the write lock, and commits all of its writes or none,
// if the actor has the role. Every other change waits for it, so it is for short work.
func (s Scope) Update(ctx context.Context, role access.Role, fn func(*Tx) error) error {
	err := s.authorize(role)
	if s.joined != nil {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = fn(s.joined)
		}
		s.joined.refused = cmp.Or(s.joined.refused, err)
		return err
	}
	if err != nil {
		return err
	}
	_, err = s.Store.Update(ctx, s.Tenant, func(w store.Tx) error {
		tx := s.begin(w)
		if err := tx.run(fn); err != nil || !tx.changed {
			return err
		}
		if err := tx.keepEarlier(); err != nil {
			return err
		}
		return tx.commit(w)
	})
	return err
}

// Plan is Update, except that it takes no lock and commits nothing.
func (s Scope) Plan(ctx context.Context, role access.Role, fn func(*Tx) error) error {
	if s.joined != nil {
		return errors.New("a draft cannot be checked inside a transaction")
	}
	return s.View(ctx, role, func(tx *Tx) error { return tx.run(fn) })
}

// Apply is Update, except that it runs fn on a view, and takes the write lock only to
// commit. If something that fn has read has changed by then, it runs fn again.
func (s Scope) Apply(ctx context.Context, role access.Role, fn func(*Tx) error) error {
	if s.joined != nil {
		return s.Update(ctx, role, fn)
	}
	for attempt, first := 1, time.Now(); ; attempt++ {
		began := time.Now()
		var planned *Tx
		var from Checkpoint
		err := s.View(ctx, role, func(tx *Tx) (err error) {
			if err = tx.run(fn); err == nil && tx.changed {
				planned = tx
				from, err = CheckpointOf(tx.docs.base)
				err = cmp.Or(err, tx.keepEarlier())
			}
			return err
		})
		if err != nil || planned == nil {
			return err
		}
		took := time.Since(began)
		_, err = s.Store.Update(ctx, s.Tenant, func(w store.Tx) error {
			if err := planned.moveTo(w, from); err != nil {
				return err
			}
			return planned.commit(w)
		})
		switch {
		case !errors.Is(err, errDisturbed), attempt >= maxAttempts && time.Since(first) > maxPatience:
			return err
		case took < brief:
			return s.Update(ctx, role, fn)
		}
	}
}

// run calls fn, and makes the final checks.
func (tx *Tx) run(fn func(*Tx) error) error {
	if err := fn(tx); err != nil || tx.refused != nil {
		return cmp.Or(err, tx.refused)
	}
	if err := tx.Verify(""); err != nil || !tx.changed {
		return err
	}
	tx.writeIndex()
	return nil
}

// OnQuarantine has fn run under the write lock, just before the commit, if a quarantine
// has changed since the transaction began. So Security never makes an [Scope.Apply]
// start again, and yet what that saves comes under the quarantines as they then are.
func (tx *Tx) OnQuarantine(fn func() error) { tx.onQuarantine = append(tx.onQuarantine, fn) }

// moveTo makes a transaction that began at the checkpoint go on from w's revision. If
// it might have come out differently there, the error is errDisturbed.
//
// The versions that it has given objects stay. Nobody else has written those objects
// since, so each is still above any that its object has had.
func (tx *Tx) moveTo(w store.Tx, from Checkpoint) error {
	tx.docs.base = w
	if follows, err := from.LeadsTo(w); err != nil || !follows {
		return cmp.Or(err, errDisturbed)
	}
	if w.Revision() == from.Revision {
		return nil
	}
	// The lists show what has changed only if they were kept up to date throughout.
	if indexed, err := indexedRevision(w); err != nil || tx.lists.behind || indexed != w.Revision() {
		return cmp.Or(err, errDisturbed)
	}
	keys, err := w.Changes(from.Revision)
	if err != nil || slices.ContainsFunc(keys, tx.dependsOn) {
		return cmp.Or(err, errDisturbed)
	}
	tx.Now = time.Now().UTC()
	if !slices.ContainsFunc(keys, func(key store.Key) bool { return key.Kind == string(Quarantine) }) {
		return nil
	}
	delete(tx.cache, Quarantine)
	for _, key := range keys {
		delete(tx.docs.read, key)
	}
	for _, fn := range tx.onQuarantine {
		if err := fn(); err != nil {
			return err
		}
	}
	return nil
}

// dependsOn reports whether another's change to a document outdates the transaction.
// The history only tells of changes to other documents.
func (tx *Tx) dependsOn(key store.Key) bool {
	kind := Kind(key.Kind)
	tells := kind == history || kind == index && (key.ID == indexedID || strings.HasPrefix(key.ID, historyLists))
	return tx.docs.wrote(key) || !tells && kind != Quarantine && tx.docs.saw(key)
}

// commit adds what names the new revision, and writes it all.
func (tx *Tx) commit(w store.Tx) error {
	for i, c := range tx.history {
		c.Revision, c.Time = tx.revision(), tx.Now
		if err := tx.put(changeKey(c.Revision, i+1), c); err != nil {
			return err
		}
	}
	if len(tx.replaced) > 0 {
		if err := tx.put(replacedKey(tx.revision()), tx.replaced); err != nil {
			return err
		}
	}
	if err := cmp.Or(tx.stamp(), tx.markIndexed()); err != nil {
		return err
	}
	tx.writeIndex()
	return tx.docs.writeTo(w)
}

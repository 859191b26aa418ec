package txn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// A Past is a tenant's configuration at an earlier revision. [Table.At] reads it.
type Past struct {
	Revision int64

	// now is the tenant as the transaction found it.
	now *Tx
	// changed has an entry for each document that has been written since, by kind and ID.
	// The entry is nil if whoever first did so did not keep what it replaced.
	changed map[Kind]map[string]*earlier
	// lastNames has the name that each of those toolsets had before its last write, such as its deletion.
	lastNames map[string]string
	deleted   map[Kind][]string
}

// BaseRevision returns the revision that the transaction reads.
func (tx *Tx) BaseRevision() int64 { return int64(tx.docs.base.Revision()) }

// Past returns the configuration at a revision. The transaction must not have written yet.
func (tx *Tx) Past(revision int64) (*Past, error) {
	if revision < 1 || revision > tx.BaseRevision() {
		return nil, problem.List{{Path: "revision", Message: fmt.Sprintf("tenant %q has no revision %d; it is at revision %d", tx.Tenant, revision, tx.BaseRevision())}}
	}
	keys, err := tx.restorableChanges(revision)
	if err != nil {
		return nil, err
	}
	p := &Past{Revision: revision, now: tx.Snapshot(), changed: map[Kind]map[string]*earlier{}, lastNames: map[string]string{}, deleted: map[Kind][]string{}}
	for _, kind := range restorableKinds() {
		p.changed[kind] = map[string]*earlier{}
	}
	for _, key := range keys {
		p.changed[Kind(key.Kind)][key.ID] = nil
	}
	// Listing them also makes the transaction depend on any that others add.
	for list, err := range scan[[]earlier](tx, replaced, "", replacedKey(revision).ID) {
		if err != nil {
			return nil, err
		}
		for _, e := range list.Item {
			if e.Kind == Toolset {
				p.lastNames[e.ID] = e.envelope().Name
			}
			if first, changed := p.changed[e.Kind][e.ID]; changed && first == nil {
				p.changed[e.Kind][e.ID] = &e
			}
		}
	}
	for _, versions := range p.changed {
		for id, e := range versions {
			// No version is above the revision that wrote it, so a change in between has kept nothing.
			if e != nil && e.envelope().Version > revision {
				versions[id] = nil
			}
		}
	}
	return p, nil
}

// CheckUnchanged returns an error that wraps [problem.ErrStale] if another transaction
// has changed, since a revision, anything that can be restored.
func (tx *Tx) CheckUnchanged(since int64) error {
	keys, err := tx.restorableChanges(max(since, 0))
	if err == nil && (len(keys) > 0 || since > tx.BaseRevision()) {
		err = fmt.Errorf("%w: the configuration has changed since the plan was made, at revision %d; look at a new plan", problem.ErrStale, since)
	}
	return err
}

func (tx *Tx) restorableChanges(since int64) ([]store.Key, error) {
	keys, err := tx.docs.base.Changes(store.Revision(since))
	kinds := restorableKinds()
	return slices.DeleteFunc(keys, func(key store.Key) bool { return !slices.Contains(kinds, Kind(key.Kind)) }), err
}

// Changed returns the IDs of the objects of a kind that have been made, written or deleted since, oldest first.
func (p *Past) Changed(kind Kind) ([]string, error) {
	ids := slices.Sorted(maps.Keys(p.changed[kind]))
	return ids, p.now.docs.prefetch(kind, ids)
}

// KeepTools has the past hold the tools that tx has now, so that restoring it tells nothing of what they were.
func (p *Past) KeepTools(tx *Tx) {
	p.now = tx.Snapshot()
	clear(p.changed[Tool])
}

// Deleted returns those of [Past.Changed] that no longer exist.
func (p *Past) Deleted(kind Kind) ([]string, error) {
	if deleted, known := p.deleted[kind]; known {
		return deleted, nil
	}
	ids, err := p.Changed(kind)
	p.deleted[kind] = slices.DeleteFunc(ids, func(id string) bool {
		data, getErr := p.now.docs.get(kind.key(id))
		err = cmp.Or(err, getErr)
		return data != nil
	})
	return p.deleted[kind], err
}

// ID returns that of the object which had a name then or, if none had, has it now.
func (p *Past) ID(kind Kind, name string) (string, error) {
	complete := true
	for id, e := range p.changed[kind] {
		if complete = complete && e != nil; e != nil && e.Object != nil && e.envelope().Name == name {
			return id, nil
		}
	}
	id, err := p.now.ID(kind, name)
	if errors.Is(err, problem.ErrNotFound) && !complete {
		err = p.refusal(kind, name, notKept)
	}
	return id, err
}

// At returns an object as it was, or an error that wraps [problem.ErrNotFound] if there was none.
// If that cannot be told exactly, the error is a [problem.List].
func (t Table[T]) At(p *Past, id string) (Object[T], error) {
	e, changed := p.changed[t.Kind][id]
	switch {
	case !changed:
		return t.Get(p.now, id)
	case e == nil:
		return Object[T]{}, p.refusal(t.Kind, p.nameOf(t.Kind, id), notKept)
	case e.Damaged:
		return Object[T]{}, p.refusal(t.Kind, p.nameOf(t.Kind, id), "was unreadable then")
	case e.Object == nil:
		return Object[T]{}, NotFound(t.Kind, id)
	}
	data, err := e.document(p.now)
	if err != nil {
		return Object[T]{}, err
	}
	o, err := DecodeKnown[T](&p.now.decoder, store.Document{Key: t.Kind.key(id), Data: data})
	if o.Unknown != nil {
		err = p.refusal(t.Kind, o.Name, fmt.Sprintf("held content that this version of mcpgov does not know (%s)", o.Unknown))
	}
	return o, err
}

const notKept = "has since been changed by an older version of mcpgov, which kept no copy of what it replaced"

// nameOf is for messages. It is [Deleted] for an object that is gone.
func (p *Past) nameOf(kind Kind, id string) string {
	name, _ := p.now.Name(kind, id)
	return name
}

func (p *Past) refusal(kind Kind, name, why string) error {
	which := fmt.Sprintf("the %s %.100q", kind, name)
	if name == "" || name == Deleted {
		which = "one " + kind.String()
	}
	return problem.List{{Path: "revision", Message: fmt.Sprintf("revision %d cannot be restored: %s %s", p.Revision, which, why)}}
}

// Require adds a problem for each reference, by ID, to an object that has been deleted since and is not back.
func (p *Past) Require(tx *Tx, refs []Ref, problems *problem.List) error {
	for _, ref := range refs {
		name, err := tx.Name(ref.Kind, *ref.Field)
		if err != nil {
			return err
		}
		switch e, changed := p.changed[ref.Kind][*ref.Field]; {
		case name != Deleted || !changed:
		case e == nil:
			return p.refusal(ref.Kind, "", notKept)
		case e.Object != nil:
			problems.Addf(ref.Path, "the %s %q that it used has been deleted since; restore that first, or the whole tenant", ref.Kind, e.envelope().Name)
		}
	}
	return nil
}

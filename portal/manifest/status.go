package manifest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
)

// An outsideChange is what someone else has done to an object since [Sync] last applied it.
type outsideChange string

const (
	untouched outsideChange = ""
	edited    outsideChange = "changed"
	renamed   outsideChange = "renamed"
	deleted   outsideChange = "deleted"
)

// A syncStatus is what has become of a stated object.
type syncStatus struct {
	change outsideChange
	// found is the name under which it is known: its own, or its renamedFrom.
	found string
	// stored is what has that name. Its ID is "" if nothing has.
	stored txn.Applied
	// applied is what Sync last left there, or nil.
	applied *txn.Applied
	// current is the name by which others refer to it, if that is not the stated one.
	current string
}

func (st syncStatus) gone() bool { return st.change == renamed || st.change == deleted }

// String words the status as a reason to leave the object alone.
func (st syncStatus) String() string {
	if st.change == renamed {
		return fmt.Sprintf("someone else has renamed it to %q", st.current)
	}
	return fmt.Sprintf("someone else has %s it", st.change)
}

// A statusReader reads statuses in a transaction. It reads the history once, so after a write a new one is needed.
type statusReader struct {
	tx *txn.Tx
	// past is nil until needed.
	past *past
}

func (r *statusReader) statuses(ctx context.Context, statements []statement) (map[subject]syncStatus, error) {
	names := map[txn.Kind][]string{}
	for _, s := range statements {
		names[txn.Kind(s.kind)] = append(names[txn.Kind(s.kind)], s.name)
	}
	for kind, names := range names {
		if err := cmp.Or(r.tx.Prefetch(kind, names), r.tx.PrefetchApplied(kind, names)); err != nil {
			return nil, err
		}
	}
	all := map[subject]syncStatus{}
	for _, s := range statements {
		st, err := r.status(s.subject)
		if err == nil && st.stored.ID == "" && st.applied == nil && s.renamedFrom != "" {
			if st, err = r.status(subject{s.kind, s.renamedFrom}); st.change == edited {
				st.current = cmp.Or(st.current, s.renamedFrom)
			}
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		if all[s.subject].change == untouched { // Another manifest may state it with another renamedFrom.
			all[s.subject] = st
		}
	}
	return all, nil
}

func (r *statusReader) status(s subject) (st syncStatus, err error) {
	var version int64
	if st.stored, version, err = r.stored(s); err != nil {
		return st, err
	}
	st.found = s.name
	if st.applied, err = r.tx.Applied(txn.Kind(s.kind), s.name); err != nil {
		return st, err
	}
	if st.applied == nil {
		if st.applied, err = r.appliedFromHistory(s, st.stored, version); err != nil {
			return st, err
		}
	}
	if st.applied == nil || st.stored.ID != "" && *st.applied == st.stored {
		return st, nil
	}
	name, err := r.tx.Name(txn.Kind(s.kind), st.applied.ID)
	if name != s.name && name != txn.Deleted {
		st.current = name
	}
	switch {
	case st.stored.ID != "":
		st.change = edited
	case st.current != "":
		st.change = renamed
	default:
		st.change = deleted
	}
	return st, err
}

// stored identifies the object of that name and its content, which for a toolset
// includes its tools' own rules. References count by ID, so the rename of another
// object is no change to this one.
func (r *statusReader) stored(s subject) (_ txn.Applied, version int64, err error) {
	o, err := r.tx.Raw(txn.Kind(s.kind), s.name)
	if err != nil && !txn.Failed(err) {
		return txn.Applied{}, 0, nil
	}
	var rules []string
	if err == nil && s.kind == toolset.KindToolset {
		rules, err = r.ownRules(o.ID)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %q", o.Value, rules))
	return txn.Applied{ID: o.ID, Digest: fmt.Sprintf("%x", digest[:16])}, o.Version, err
}

func (r *statusReader) ownRules(toolsetID string) (rules []string, err error) {
	rows, err := toolrows.Owned(r.tx, toolsetID)
	for _, t := range rows {
		if own := t.Value.Rules; own != (toolrows.AccessRules{}) {
			rules = append(rules, t.ID, own.Policy, own.Auth)
		}
	}
	return rules, err
}

// appliedFromHistory says what was applied under a name that [Sync] has
// not met before, which [Apply] may have. It returns nil for a name that is free.
func (r *statusReader) appliedFromHistory(s subject, stored txn.Applied, version int64) (_ *txn.Applied, err error) {
	if r.past == nil {
		if r.past, err = readPast(r.tx); err != nil {
			return nil, err
		}
	}
	left, freed := r.past.freed[s]
	switch own := r.tx.Actor.Name; {
	case stored.ID != "" && r.past.lastActor(s, stored.ID, version) == own:
		return &stored, nil
	case stored.ID != "":
		return &txn.Applied{ID: stored.ID}, nil
	case !freed || left.actor == own:
		return nil, nil
	}
	id, err := r.tx.ID(txn.Kind(s.kind), left.current)
	if txn.Failed(err) {
		return nil, err
	}
	return &txn.Applied{ID: id}, nil
}

// past is what a statusReader needs of a tenant's history.
type past struct {
	// last holds the last change under each name, and lastRules that to the rules of each toolset's tools, by its ID.
	last      map[subject]authorship
	lastRules map[string]authorship
	// freed holds the last rename or deletion that freed each name.
	freed map[subject]freedName
}

type authorship struct {
	actor    string
	revision int64
}

// lastActor returns who gave an object its version, or "" if the history does not tell.
// A version may be below the revision that committed it, so that alone would not.
func (p *past) lastActor(s subject, id string, version int64) string {
	last := p.last[s]
	if rules := p.lastRules[id]; rules.revision > last.revision {
		last = rules
	}
	if last.revision < version {
		return ""
	}
	return last.actor
}

type freedName struct {
	actor string
	// current is the object's name today, or "" if it is deleted.
	current string
}

func readPast(tx *txn.Tx) (*past, error) {
	p := &past{last: map[subject]authorship{}, lastRules: map[string]authorship{}, freed: map[subject]freedName{}}
	// today gives the present name of what had a name at the point that is being read.
	today := map[subject]string{}
	for e, err := range tx.History(txn.Reviewers, "") {
		if err != nil {
			return nil, err
		}
		c, kind := e.Item, toolset.Kind(e.Item.Kind)
		by, named := authorship{c.Actor, c.Revision}, subject{kind, c.Name}
		if p.last[named] = cmp.Or(p.last[named], by); c.Action == string(toolset.ActionSetRules) {
			p.lastRules[c.Publisher.ID] = cmp.Or(p.lastRules[c.Publisher.ID], by)
		}
		var before struct {
			Name string `json:"name"`
		}
		isDeletion := c.Action == string(toolset.ActionDelete)
		if c.Kind == txn.Tool || c.Kind == txn.Quarantine || json.Unmarshal(c.Before, &before) != nil || !isDeletion && before.Name == c.Name {
			continue
		}
		current, moved := today[named]
		if isDeletion {
			current = ""
		} else if !moved {
			current = c.Name
		}
		freed := subject{kind, before.Name}
		if _, later := p.freed[freed]; !later {
			p.freed[freed] = freedName{c.Actor, current}
		}
		today[freed] = current
	}
	return p, nil
}

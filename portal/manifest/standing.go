package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
)

// A deed is what someone else has done to an object since [Sync] last applied it.
type deed string

const (
	untouched deed = ""
	edited    deed = "changed"
	renamed   deed = "renamed"
	deleted   deed = "deleted"
)

// A standing is what has become of a stated object.
type standing struct {
	deed deed
	// found is the name under which it is known: its own, or its renamedFrom.
	found string
	// stored is what has that name. Its ID is "" if nothing has.
	stored txn.Applied
	// applied is what Sync last left there, or nil.
	applied *txn.Applied
	// current is the name by which others refer to it, if that is not the stated one.
	current string
}

func (st standing) gone() bool { return st.deed == renamed || st.deed == deleted }

// String words the standing as a reason to leave the object alone.
func (st standing) String() string {
	if st.deed == renamed {
		return fmt.Sprintf("someone else has renamed it to %q", st.current)
	}
	return fmt.Sprintf("someone else has %s it", st.deed)
}

// A judge reads standings in a transaction. Once that has written, it takes a new judge.
type judge struct {
	tx *txn.Tx
	// rules are the tools' own, by their publisher's ID. It is nil until needed, as is past.
	rules map[string][]string
	past  *past
}

func (j *judge) standings(statements []statement) (map[subject]standing, error) {
	all := map[subject]standing{}
	for _, s := range statements {
		st, err := j.standing(s.subject)
		if err == nil && st.stored.ID == "" && st.applied == nil && s.renamedFrom != "" {
			if st, err = j.standing(subject{s.kind, s.renamedFrom}); st.deed == edited {
				st.current = cmp.Or(st.current, s.renamedFrom)
			}
		}
		if err != nil {
			return nil, err
		}
		if all[s.subject].deed == untouched { // Another manifest may state it with another renamedFrom.
			all[s.subject] = st
		}
	}
	return all, nil
}

func (j *judge) standing(s subject) (st standing, err error) {
	var version int64
	if st.stored, version, err = j.stored(s); err != nil {
		return st, err
	}
	st.found = s.name
	if st.applied, err = j.tx.Applied(txn.Kind(s.kind), s.name); err != nil {
		return st, err
	}
	if st.applied == nil {
		if st.applied, err = j.recall(s, st.stored, version); err != nil {
			return st, err
		}
	}
	if st.applied == nil || st.stored.ID != "" && *st.applied == st.stored {
		return st, nil
	}
	name, err := j.tx.Name(txn.Kind(s.kind), st.applied.ID)
	if name != s.name && name != txn.Deleted {
		st.current = name
	}
	switch {
	case st.stored.ID != "":
		st.deed = edited
	case st.current != "":
		st.deed = renamed
	default:
		st.deed = deleted
	}
	return st, err
}

// stored identifies the object of that name and its content, which for a toolset
// includes its tools' own rules. References count by ID, so the rename of another
// object is no change to this one.
func (j *judge) stored(s subject) (_ txn.Applied, version int64, err error) {
	o, err := j.tx.Raw(txn.Kind(s.kind), s.name)
	if err != nil && !txn.Failed(err) {
		return txn.Applied{}, 0, nil
	}
	if err == nil && s.kind == toolset.KindToolset && j.rules == nil {
		err = j.readRules()
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %q", o.Value, j.rules[o.ID]))
	return txn.Applied{ID: o.ID, Digest: fmt.Sprintf("%x", digest[:16])}, o.Version, err
}

func (j *judge) readRules() error {
	rows, err := toolrows.Tools().All(j.tx)
	j.rules = map[string][]string{}
	for _, t := range rows {
		if owner, r := t.Value.Publisher.ID, t.Value.Rules; r != (toolrows.Rules{}) {
			j.rules[owner] = append(j.rules[owner], t.ID, r.Policy, r.Auth)
		}
	}
	return err
}

// recall answers from the history what was applied under a name that [Sync] has
// not met before, which [Apply] may have. It returns nil for a name that is free.
func (j *judge) recall(s subject, stored txn.Applied, version int64) (_ *txn.Applied, err error) {
	if j.past == nil {
		if j.past, err = readPast(j.tx); err != nil {
			return nil, err
		}
	}
	left, vacated := j.past.vacated[s]
	switch own := j.tx.Actor.Name; {
	case stored.ID != "" && j.past.actors[version] == own:
		return &stored, nil
	case stored.ID != "":
		return &txn.Applied{ID: stored.ID}, nil
	case !vacated || left.actor == own:
		return nil, nil
	}
	id, err := j.tx.ID(txn.Kind(s.kind), left.current)
	if txn.Failed(err) {
		return nil, err
	}
	return &txn.Applied{ID: id}, nil
}

// past is what a judge needs of a tenant's history.
type past struct {
	// actors are by revision, which is also the version of what was written.
	actors map[int64]string
	// vacated holds the last rename or deletion that freed each name.
	vacated map[subject]vacancy
}

type vacancy struct {
	actor string
	// current is the object's name today, or "" if it is deleted.
	current string
}

func readPast(tx *txn.Tx) (*past, error) {
	p := &past{actors: map[int64]string{}, vacated: map[subject]vacancy{}}
	// today gives the present name of what had a name at the point that is being read.
	today := map[subject]string{}
	for e, err := range tx.History("") {
		if err != nil {
			return nil, err
		}
		c, kind := e.Item, toolset.Kind(e.Item.Kind)
		p.actors[c.Revision] = c.Actor
		var before struct {
			Name string `json:"name"`
		}
		isDeletion := c.Action == string(toolset.ActionDelete)
		if slices.Contains([]txn.Kind{txn.Key, txn.Tool, txn.Quarantine}, c.Kind) || json.Unmarshal(c.Before, &before) != nil || !isDeletion && before.Name == c.Name {
			continue
		}
		current, moved := today[subject{kind, c.Name}]
		if isDeletion {
			current = ""
		} else if !moved {
			current = c.Name
		}
		freed := subject{kind, before.Name}
		if _, later := p.vacated[freed]; !later {
			p.vacated[freed] = vacancy{c.Actor, current}
		}
		today[freed] = current
	}
	return p, nil
}

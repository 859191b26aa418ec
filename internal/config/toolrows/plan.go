package toolrows

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Publisher is a toolset or an exposure, as its rows need to know it.
type Publisher struct {
	txn.Owner
	Name    string
	Active  bool
	Entries []Entry
	// Signatures are those of the functions being exposed.
	Signatures Signatures
	// Earlier, for a publisher that is being restored, are the rows that it had.
	Earlier map[Origin]StoredRow
}

// An Entry is what a publisher says about one of its endpoints. A row with no
// entry is deselected.
type Entry struct {
	Origin
	Binding
	Name   string
	Method string
	// Included is false for an entry that only carries rules.
	Included bool
	// Missing reports that the endpoint is included, but its mapping no longer has it.
	Missing bool
	// Policy and Auth replace the row's rules where they are not nil.
	Policy, Auth *string
	Paths        Paths
}

// Paths are the fields of the publisher at which problems with an entry are reported.
type Paths struct {
	Name, Auth string
	// Policy is the tool's own, and Include is what selects the tool.
	Policy, DefaultPolicy, Include string
}

// A Plan is how a publisher's rows will change.
type Plan struct {
	publisher Publisher
	steps     []step
	// others are other publishers' tools that have a name which one of these comes to hold.
	others ByName
}

// A step is one row before and after. Before is zero for a new row.
type step struct {
	before, after StoredRow
	paths         Paths
}

// renamed reports whether the row comes to hold a name that it did not hold before.
func (s step) renamed() bool {
	return s.after.Value.Selected && (!s.before.Value.Selected || s.before.Name != s.after.Name)
}

// NewPlan works out the rows that a publisher's entries call for. It writes nothing.
func NewPlan(tx *txn.Tx, publisher Publisher) (*Plan, error) {
	all, err := Owned(tx, publisher.ID)
	if err != nil {
		return nil, err
	}
	p := &Plan{publisher: publisher, others: ByName{}}
	wanted := make(map[Origin]Entry, len(publisher.Entries))
	for _, e := range publisher.Entries {
		wanted[e.Origin] = e
	}
	var latest int64
	byOperation := map[string][]StoredRow{}
	for _, t := range all {
		latest = max(latest, t.Value.Seniority)
		byOperation[t.Value.Operation] = append(byOperation[t.Value.Operation], t)
		e := wanted[t.Value.Origin]
		delete(wanted, t.Value.Origin)
		p.steps = append(p.steps, step{before: t, after: p.applyEntry(publisher.rewound(t), e), paths: e.Paths})
	}
	for _, t := range publisher.cleared(all) {
		e := wanted[t.Value.Origin]
		delete(wanted, t.Value.Origin)
		p.steps = append(p.steps, step{after: p.applyEntry(t, e), paths: e.Paths})
	}
	// Tools that are renamed together keep their order, and new ones follow them.
	slices.SortStableFunc(p.steps, func(a, b step) int { return BySeniority(a.before, b.before) })
	for _, e := range publisher.Entries {
		if _, isNew := wanted[e.Origin]; !isNew {
			continue
		}
		delete(wanted, e.Origin)
		t := StoredRow{ID: tx.NewID(), Name: e.Name, Value: Row{Publisher: publisher.Owner, Origin: e.Origin, Binding: Binding{Kind: e.Kind}}}
		if e.Included {
			t.Value.Rules = formerRules(tx, byOperation[e.Operation], e)
		}
		t = p.applyEntry(t, e)
		if t.Value.Selected || t.Value.Rules != (AccessRules{}) {
			p.steps = append(p.steps, step{after: t, paths: e.Paths})
		}
	}
	return p, p.queueForNames(tx, latest)
}

// queueForNames puts each tool that comes to hold a name behind those that have it
// already. Latest is the highest seniority of the publisher's own.
func (p *Plan) queueForNames(tx *txn.Tx, latest int64) error {
	for i, s := range p.steps {
		if !s.renamed() {
			continue
		}
		holders, err := Holders(tx, s.after.Value.Kind, s.after.Name)
		if err != nil {
			return err
		}
		name := nameOf(s.after)
		p.others[name] = slices.DeleteFunc(holders, func(t StoredRow) bool { return t.Value.Publisher == p.publisher.Owner })
		for _, other := range p.others[name] {
			latest = max(latest, other.Value.Seniority)
		}
		latest++
		p.steps[i].after.Value.Seniority = latest
	}
	return nil
}

// formerRules returns the rules that an entry's operation last had under a key which
// its mapping has dropped, so that renaming an operation does not loosen its policy.
func formerRules(tx *txn.Tx, sameOperation []StoredRow, e Entry) AccessRules {
	for _, t := range slices.Backward(sameOperation) {
		isListed := func(l mapping.Listing) bool { return l.Key == t.Value.Endpoint }
		if t.Value.Mapping == e.Mapping && !slices.ContainsFunc(publishedIn(tx)(e.Mapping), isListed) {
			return t.Value.Rules
		}
	}
	return AccessRules{}
}

// applyEntry returns the row as the entry leaves it. The entry is zero if there is none.
func (p *Plan) applyEntry(t StoredRow, e Entry) StoredRow {
	row := &t.Value
	row.PublisherName = p.publisher.Name
	if e.Policy != nil {
		row.Rules.Policy = *e.Policy
	}
	if e.Auth != nil {
		row.Rules.Auth = *e.Auth
	}
	switch {
	case !e.Included:
		row.Method, row.Held = "", false
	case !e.Missing:
		t.Name, row.Binding = e.Name, e.Binding
		row.Method = cmp.Or(row.Method, e.Method)
		row.Held = row.Held || row.Method != e.Method
	}
	row.Selected = e.Included && !e.Missing && !row.Held
	row.Active = row.Selected && p.publisher.Active
	return t
}

// Apply writes the rows that change, and extends any quarantine that they come under.
func (p *Plan) Apply(tx *txn.Tx) error {
	changed, err := p.write(tx)
	if err != nil {
		return err
	}
	return extendQuarantines(tx, "", changed)
}

func (p *Plan) write(tx *txn.Tx) (changed []step, err error) {
	for _, s := range p.steps {
		if s.before.Name == s.after.Name && s.before.Value == s.after.Value {
			continue
		}
		if err := write(tx, s); err != nil {
			return nil, err
		}
		changed = append(changed, s)
	}
	return changed, nil
}

// Sync brings the rows of the publishers in line with their entries, whatever
// clashes that leaves. It is for changes that a publisher's shape must not block.
// Saved is the ID of the mapping or the target whose change that is, or "".
func Sync(tx *txn.Tx, saved string, publishers ...Publisher) error {
	var changed []step
	for _, publisher := range publishers {
		p, err := NewPlan(tx, publisher)
		if err != nil {
			return err
		}
		steps, err := p.write(tx)
		if err != nil {
			return err
		}
		changed = append(changed, steps...)
	}
	return extendQuarantines(tx, saved, changed)
}

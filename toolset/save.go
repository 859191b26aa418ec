package toolset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Check returns the warnings and the error that saving the draft would give,
// and saves nothing. Name is the toolset that the draft would replace, or ""
// for a new one. A draft with problems still gets its overlap warnings.
func (a *Admin) Check(ctx context.Context, name string, draft Toolset) (warnings []Warning, err error) {
	mode := txn.MustExist
	if name == "" {
		name, mode = draft.Name, txn.MustCreate
	}
	var saved Toolset
	err = a.scope().Plan(ctx, access.Publisher, func(tx *txn.Tx) error {
		d, err := toolsets().Draft(tx, name, draft, mode)
		if err != nil {
			return err
		}
		if len(d.Problems) > 0 {
			saved.Warnings, err = overlaps(tx, d.Object)
			return cmp.Or(err, d.Problems.Err())
		}
		if err := toolsets().Commit(tx, d); err != nil {
			return err
		}
		saved, err = toolsets().Read(tx, d.Name)
		return err
	})
	inspectToolsets(ctx, a.scope(), &saved)
	return saved.Warnings, err
}

// prepareToolset brings a draft into its stored form, and plans its registry rows.
func prepareToolset(tx *txn.Tx, d *txn.Draft[Toolset]) error {
	d.Value.Status = cmp.Or(d.Value.Status, d.Previous.Value.Status, Active)
	d.Value.Warnings = nil
	d.Problems.Add("", tx.CheckState(d.Value.RateLimit, d.Value.ResultLimit))
	publisher := asPublisher(d.Object)
	rows, err := rowsOf(tx, d.ID)
	if err != nil {
		return err
	}
	for i := range d.Value.Mappings {
		b, at := &d.Value.Mappings[i], bindingPath(i)
		m, err := mappings().Get(tx, b.Mapping)
		if errors.Is(err, problem.ErrNotFound) {
			continue // Resolving its name has reported that.
		}
		if err != nil {
			return err
		}
		was := d.Previous.Value.binding(b.Mapping)
		keys, unmatched, err := publish.Selection{Include: b.Include, Exclude: b.Exclude, Stored: was.Include}.Keys(tx, m)
		if err != nil {
			return err
		}
		if b.InstructionsOf(m.Value) != "" {
			b.Instructions = new(true)
		}
		b.checkWithhold(at, &d.Problems)
		b.Include, b.Exclude, b.Withhold = keys, nil, publish.Withhold(b.Withhold, b.Exclude, m.Value)
		d.Problems.Add(at, unmatched.Err())
		checkOverrides(*b, was, rows, m.Value, at, &d.Problems)
		if err := cmp.Or(checkLimits(tx, d, *b, m.Value, at), checkReachable(tx, *b, m.Value, at, &d.Problems)); err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(b.Overrides)) {
			o := b.Overrides[key]
			d.Problems.Add(at+".overrides."+key, tx.CheckState(o.RateLimit, *cmp.Or(o.ResultLimit, new(0))))
		}
		if err := resolveRules(tx, b, at, &d.Problems); err != nil {
			return err
		}
		bound, err := entries(tx, d.Value, i)
		if err != nil {
			return err
		}
		publisher.Entries = append(publisher.Entries, bound...)
		b.Overrides = withoutRules(b.Overrides)
	}
	plan, err := toolrows.NewPlan(tx, publisher)
	if err != nil {
		return err
	}
	d.Then = func() error { return plan.Apply(tx) }
	return cmp.Or(plan.Check(tx, &d.Problems), checkUses(tx, d, plan))
}

// binding returns the toolset's binding of a mapping, or the zero Binding.
func (t Toolset) binding(mapping string) Binding {
	if i := slices.IndexFunc(t.Mappings, func(b Binding) bool { return b.Mapping == mapping }); i >= 0 {
		return t.Mappings[i]
	}
	return Binding{}
}

// checkOverrides adds a problem for each override that does not fit its endpoint's kind, or whose
// key the mapping lacks, unless the toolset had it there before a republish dropped it.
func checkOverrides(b, was Binding, rows map[toolrows.Origin]toolrows.StoredRow, m mapping.Mapping, at string, problems *problem.List) {
	published := byKey(m)
	for _, key := range slices.Sorted(maps.Keys(b.Overrides)) {
		listing, exists := published[key]
		problems.Add(at+".overrides."+key, b.Overrides[key].fits(listing.Kind))
		_, overridden := was.Overrides[key]
		_, registered := rows[toolrows.Origin{Mapping: b.Mapping, Endpoint: key}]
		if !exists && !overridden && !registered && !slices.Contains(was.Include, key) {
			problems.Add(at+".overrides."+key, publish.UnknownEndpoint(m.Name, m.Publication, key))
		}
	}
}

// checkLimits holds a binding against the limits that an admin has put on its
// mapping and auth profile. A binding that was made before such a limit, and is
// unchanged, stays a warning: its tools are not served, and it blocks no other edit.
func checkLimits(tx *txn.Tx, d *txn.Draft[Toolset], b Binding, m mapping.Mapping, at string) error {
	was := d.Previous.Value.binding(b.Mapping)
	isNew := was.Mapping == "" || d.Previous.Name != d.Name
	if isNew {
		d.Problems.Add(at+".mapping", publish.MayUse(d.Name, m))
	}
	if isNew || was.Auth != b.Auth || was.Target != b.Target {
		return toolrows.CheckProfile(tx, b.Auth, d.Name, b.Target, at+".auth", &d.Problems)
	}
	return nil
}

// resolveRules turns the rules in a binding's overrides from names into IDs.
// They are not references of the toolset, since they go to its rows.
func resolveRules(tx *txn.Tx, b *Binding, at string, problems *problem.List) error {
	var refs []txn.Ref
	for _, key := range slices.Sorted(maps.Keys(b.Overrides)) {
		o, path := b.Overrides[key], at+".overrides."+key
		if o.Policy != nil {
			refs = append(refs, txn.Ref{Kind: txn.Policy, Path: path + ".policy", Field: o.Policy})
		}
		if o.Auth != nil {
			refs = append(refs, txn.Ref{Kind: txn.AuthProfile, Path: path + ".auth", Field: o.Auth})
		}
	}
	_, err := tx.Resolve(refs, problems)
	return err
}

func withoutRules(overrides map[string]Override) map[string]Override {
	kept := map[string]Override{}
	for key, o := range overrides {
		if o.Policy, o.Auth = nil, nil; o != (Override{}) {
			kept[key] = o
		}
	}
	return kept
}

package toolset

import (
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func asPublisher(o txn.Object[Toolset]) toolrows.Publisher {
	return toolrows.Publisher{Owner: txn.Owner{Kind: txn.Toolset, ID: o.ID}, Name: o.Name, Active: o.Value.Status == Active}
}

// entries returns what the i-th binding of a stored toolset says to the registry.
func entries(tx *txn.Tx, t Toolset, i int) ([]toolrows.Entry, error) {
	b := t.Mappings[i]
	m, err := mappings().Get(tx, b.Mapping)
	if err != nil {
		return nil, err
	}
	target, err := targets().Get(tx, b.Target)
	if txn.Failed(err) { // A draft may name a target that does not exist.
		return nil, err
	}
	published := byKey(m.Value)
	keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(b.Include), maps.Keys(b.Overrides)))))
	all := make([]toolrows.Entry, len(keys))
	for j, key := range keys {
		listing, exists := published[key]
		_, included := slices.BinarySearch(b.Include, key)
		all[j] = toolrows.Entry{
			Origin: toolrows.Origin{Mapping: b.Mapping, Endpoint: key},
			Binding: toolrows.Binding{
				Kind:        listing.Kind,
				Target:      b.Target,
				Operation:   toolrows.Reached(target.Value, listing),
				Overrides:   listing.Overrides,
				Defaults:    toolrows.AccessRules{Policy: b.Policy, Auth: b.Auth},
				Required:    m.Value.RequiredPolicy,
				Correlation: t.Correlation,
			},
			Name:     t.ToolName(b.Overrides[key], listing),
			Method:   listing.Method,
			Included: included,
			Missing:  !exists,
			Policy:   b.Overrides[key].Policy,
			Auth:     b.Overrides[key].Auth,
			Paths:    paths(i, key, b.Overrides[key]),
		}
	}
	return all, nil
}

// paths says which fields of the i-th binding decide a tool's name and rules.
func paths(i int, key string, o Override) toolrows.Paths {
	override := bindingPath(i) + ".overrides." + key
	p := toolrows.Paths{Include: bindingPath(i) + ".include", DefaultPolicy: bindingPath(i) + ".policy", Policy: override + ".policy", Auth: override + ".auth"}
	p.Name = p.Include
	if o.Name != "" {
		p.Name = override + ".name"
	}
	return p
}

// resync updates the rows of every toolset that refers to a mapping or target.
func resync(tx *txn.Tx, id string) error {
	stored, err := toolsetsOf(tx, id)
	if err != nil {
		return err
	}
	var publishers []toolrows.Publisher
	for _, o := range stored {
		p := asPublisher(o)
		for i := range o.Value.Mappings {
			bound, err := entries(tx, o.Value, i)
			if err != nil {
				return err
			}
			p.Entries = append(p.Entries, bound...)
		}
		publishers = append(publishers, p)
	}
	return toolrows.Sync(tx, id, publishers...)
}

// toolsetsOf returns the toolsets that refer to the object with the ID, oldest first.
func toolsetsOf(tx *txn.Tx, id string) ([]txn.Object[Toolset], error) {
	referrers, err := tx.Referrers(id, txn.Toolset)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(referrers))
	for i, r := range referrers {
		ids[i] = r.ID
	}
	return toolsets().GetAll(tx, ids)
}

// rowsOf returns a toolset's rows by where they come from.
func rowsOf(tx *txn.Tx, toolsetID string) (map[toolrows.Origin]toolrows.StoredRow, error) {
	owned, err := toolrows.Owned(tx, toolsetID)
	rows := make(map[toolrows.Origin]toolrows.StoredRow, len(owned))
	for _, t := range owned {
		rows[t.Value.Origin] = t
	}
	return rows, err
}

// presentToolset adds the tools' own rules, for an actor who may see them.
func presentToolset(tx *txn.Tx, stored txn.Object[Toolset], t *Toolset) error {
	if !tx.Manages(txn.Toolset, stored.Name) {
		return nil
	}
	rows, err := rowsOf(tx, stored.ID)
	if err != nil {
		return err
	}
	// A rule whose object is gone is left nil, so that saving the result keeps it.
	show := func(name string) *string {
		if name == "" || name == txn.Deleted {
			return nil
		}
		return &name
	}
	for i, b := range stored.Value.Mappings {
		for _, key := range b.Include {
			rules, err := rows[toolrows.Origin{Mapping: b.Mapping, Endpoint: key}].Value.Rules.Named(tx)
			if err != nil {
				return err
			}
			o := t.Mappings[i].Overrides[key]
			o.Policy, o.Auth = show(rules.Policy), show(rules.Auth)
			t.Mappings[i].override(key, o)
		}
	}
	return nil
}

// override sets an endpoint's override, unless it is empty.
func (b *Binding) override(key string, o Override) {
	if o == (Override{}) {
		return
	}
	if b.Overrides == nil {
		b.Overrides = map[string]Override{}
	}
	b.Overrides[key] = o
}

func byKey(m mapping.Mapping) map[string]mapping.Listing {
	published := make(map[string]mapping.Listing, len(m.Published))
	for _, l := range m.Published {
		published[l.Key] = l
	}
	return published
}

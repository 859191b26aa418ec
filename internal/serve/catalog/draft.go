package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A ToolCost is what one endpoint of a toolset adds to a list.
type ToolCost struct {
	Name string
	toolset.EndpointRef
	Discovery   discovery.Mode
	ResultLimit int
	discovery.Cost
}

// Costs counts the tools that a toolset would publish if it were saved. It looks
// only at what a list depends on, so the draft need not be complete.
func (c *Catalog) Costs(ctx context.Context, tenant string, set toolset.Toolset, t discovery.Tokenizer) ([]ToolCost, error) {
	s, err := c.Latest(ctx, tenant)
	if err != nil {
		return nil, err
	}
	d := draft{Toolset: set, snapshot: s, tokenizer: t, rows: map[toolrows.Origin]toolrows.Row{}, costs: []ToolCost{}}
	if stored := s.toolsets.named(set.Name); stored != nil {
		for _, row := range s.rows.ofPublisher(stored.ID) {
			d.rows[row.Value.Origin] = row.Value
		}
	}
	d.problems.Add("discovery", set.Discovery.Validate())
	for i := range set.Mappings {
		if err := d.countBinding(ctx, i); err != nil {
			return nil, err
		}
	}
	return d.costs, d.problems.Err()
}

// named returns the object with the name, or nil.
func (t table[T]) named(name string) *txn.Object[T] {
	for _, o := range t {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// A draft is a toolset, with names for its references, that is being counted.
type draft struct {
	toolset.Toolset
	snapshot  *Snapshot
	tokenizer discovery.Tokenizer
	// rows are those of the stored toolset of the same name.
	rows map[toolrows.Origin]toolrows.Row

	costs    []ToolCost
	problems problem.List
}

func (d *draft) countBinding(ctx context.Context, i int) error {
	b, at := d.Mappings[i], fmt.Sprintf("mappings[%d]", i)
	m := d.snapshot.mappings.named(b.Mapping)
	switch {
	case m == nil || d.snapshot.apis[m.ID] == nil:
		d.problems.Add(at+".mapping", txn.NotFound(txn.Mapping, b.Mapping))
		return nil
	case slices.ContainsFunc(d.Mappings[:i], func(earlier toolset.Binding) bool { return earlier.Mapping == b.Mapping }):
		d.problems.Addf(at+".mapping", "mapping %q is in the toolset already", b.Mapping)
		return nil
	}
	included := map[string]bool{}
	for _, key := range b.Include {
		included[key] = true
	}
	defaultAuth := d.profile(at+".auth", b.Auth)
	for _, listing := range m.Value.Published {
		row := d.rows[toolrows.Origin{Mapping: m.ID, Endpoint: listing.Key}]
		if !included[listing.Key] && !included[toolset.AllEndpoints] || row.Held || listing.Kind != "" {
			continue
		}
		o, at, auth := b.Overrides[listing.Key], at+".overrides."+listing.Key, defaultAuth
		if own := d.snapshot.profiles[row.Rules.Auth]; o.Auth == nil && own != nil {
			auth = &own.Value
		} else if o.Auth != nil && *o.Auth != "" {
			auth = d.profile(at+".auth", *o.Auth)
		}
		if d.problems.Add(at+".discovery", o.Discovery.Validate()); len(d.problems) > 0 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.countTool(m, listing, o, auth); err != nil {
			return fmt.Errorf("counting endpoint %q of mapping %q: %w", listing.Key, m.Name, err)
		}
	}
	return nil
}

// profile returns the named auth profile, or nil for no name.
func (d *draft) profile(path, name string) *mapping.AuthProfile {
	if p := d.snapshot.profiles.named(name); p != nil {
		return &p.Value
	}
	if name != "" {
		d.problems.Add(path, txn.NotFound(txn.AuthProfile, name))
	}
	return nil
}

func (d *draft) countTool(m *txn.Object[packedMapping], listing mapping.Listing, o toolset.Override, auth *mapping.AuthProfile) error {
	library := d.snapshot.libraries[d.snapshot.apis[m.ID]]
	e := library.Endpoint(listing.Key)
	if e == nil {
		return toolrows.ErrIncomplete
	}
	rules, err := m.Value.rules(listing.Key)
	if err != nil {
		return err
	}
	hints := library.Hints(e, rules)
	v := variant{e.Key, m.Version, strings.Join(library.Source(e).Supplied(auth, d.Correlation), "\x00"), d.OutputSchema}
	schemas, err := library.costs.get(v, func() (schemaCost, error) {
		s, err := library.Shape(e, rules, auth, d.Correlation)
		if err != nil {
			return schemaCost{}, err
		}
		return countSchemas(d.tokenizer, Listing{Hints: hints, Shape: s.Hiding(m.Value.Hide), OutputSchema: d.OutputSchema && mcpapp.Of(e.Listed) == nil})
	})
	if err != nil {
		return err
	}
	l := Listing{Name: d.ToolName(o, listing), Settings: d.Effective(o, rules, *e), Hints: hints, Listed: e.Listed}
	mode := ListedMode(l.Discovery, e.Listed)
	l.Discovery = discovery.Lazy
	lazy, err := l.Tokens(d.tokenizer)
	modes := map[discovery.Mode]int{
		discovery.Full: lazy + schemas.full, discovery.Structure: lazy + schemas.structure, discovery.Lazy: lazy, discovery.Search: 0,
	}
	for mode := range modes {
		modes[mode] = modes[ListedMode(mode, e.Listed)]
	}
	d.costs = append(d.costs, ToolCost{
		Name: l.Name, EndpointRef: toolset.EndpointRef{Mapping: m.Name, Key: e.Key},
		Discovery: mode, ResultLimit: l.ResultLimit, Cost: discovery.Cost{Tokens: modes[mode], Modes: modes},
	})
	return err
}

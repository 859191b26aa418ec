package mcpgov

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// Costs are what a toolset's entries of tools/list cost a caller who may use them all.
type Costs struct {
	// Tokenizer is the name of what counted.
	Tokenizer string `json:"tokenizer"`
	// Estimated reports that the gateway has no tokenizer, and the figures are
	// those of [discovery.Estimate].
	Estimated bool `json:"estimated"`
	// Total is that of Tools and Meta. Its Modes put every tool in one mode,
	// whatever its override.
	Total discovery.Cost `json:"total"`
	// Meta is the part of Total that the meta-tools take.
	Meta discovery.Cost `json:"meta"`
	// Listed is the length of the list as configured, meta-tools included.
	Listed int `json:"listed"`
	// Tools are in name order.
	Tools []ToolCost `json:"tools"`
}

// A ToolCost is what one endpoint adds to a list. In search mode that is nothing.
type ToolCost struct {
	Name string `json:"name"`
	toolset.EndpointRef
	// Discovery is the mode in effect for it.
	Discovery discovery.Mode `json:"discovery"`
	discovery.Cost
}

// Costs counts the tokens of a toolset, which may be one that was read or an
// unsaved draft, as if it were active and all of its tools were served. Any role may ask, and nothing
// is changed. The counts of schemas are remembered, so an editor can ask after every change.
//
// A draft needs no name, target or client. An unknown mapping, auth profile or
// mode is a [problem.List]. A key, tag or pattern that matches nothing counts for nothing.
func (g *Gateway) Costs(ctx context.Context, actor access.Actor, tenant string, draft toolset.Toolset) (*Costs, error) {
	if err := actor.Require(access.Viewer, tenant); err != nil {
		return nil, err
	}
	draft, err := withKeys(ctx, g.Admin(actor, tenant), draft)
	if err != nil {
		return nil, err
	}
	tools, err := g.catalog.Costs(ctx, tenant, draft, g.tokenizer)
	if err != nil {
		return nil, err
	}
	c := &Costs{Tokenizer: g.tokenizer.Name(), Tools: make([]ToolCost, len(tools))}
	_, c.Estimated = g.tokenizer.(discovery.Estimate)
	var configured metatool.Set
	byMode := map[discovery.Mode]metatool.Set{}
	for i, t := range tools {
		c.Tools[i] = ToolCost{Name: t.Name, EndpointRef: t.EndpointRef, Discovery: t.Discovery, Cost: t.Cost}
		configured |= metatool.For(t.Discovery, t.ResultLimit)
		for _, mode := range discovery.Modes() {
			byMode[mode] |= metatool.For(mode, t.ResultLimit)
		}
	}
	slices.SortStableFunc(c.Tools, func(a, b ToolCost) int { return cmp.Compare(a.Name, b.Name) })

	c.Meta = discovery.Cost{Tokens: catalog.MetaTokens(g.tokenizer, configured), Modes: map[discovery.Mode]int{}}
	for _, mode := range discovery.Modes() {
		c.Meta.Modes[mode] = catalog.MetaTokens(g.tokenizer, byMode[mode])
	}
	c.Total = discovery.Cost{Tokens: c.Meta.Tokens, Modes: maps.Clone(c.Meta.Modes)}
	c.Listed = len(configured.Definitions())
	for _, t := range tools {
		c.Total.Tokens += t.Tokens
		for mode, tokens := range t.Modes {
			c.Total.Modes[mode] += tokens
		}
		if t.Discovery != discovery.Search {
			c.Listed++
		}
	}
	return c, nil
}

// ListedCosts is [Gateway.Costs] for the tools that a stored toolset lists now: none while it
// is inactive, and none that is blocked or quarantined.
func (g *Gateway) ListedCosts(ctx context.Context, actor access.Actor, tenant, name string) (*Costs, error) {
	admin := g.Admin(actor, tenant)
	t, err := txn.Read(ctx, txn.Of(admin), access.Viewer, func(tx *txn.Tx) (t toolset.Toolset, err error) {
		spec := txn.Of(admin.Toolsets())
		stored, err := spec.Find(tx, name)
		if err != nil {
			return t, err
		}
		return spec.Named(tx, stored) // Its warnings are not needed, and may be costly.
	})
	if err != nil {
		return nil, err
	}
	offered, err := g.offeredEndpoints(ctx, tenant, name)
	if err != nil {
		return nil, err
	}
	bindings := t.Mappings
	t.Mappings = nil
	for _, b := range bindings {
		b.Include = slices.DeleteFunc(slices.Clone(b.Include), func(key string) bool { return !offered[toolset.EndpointRef{Mapping: b.Mapping, Key: key}] })
		if len(b.Include) > 0 {
			t.Mappings = append(t.Mappings, b)
		}
	}
	return g.Costs(ctx, actor, tenant, t)
}

// withKeys returns a draft whose tags, patterns and exclusions are resolved into keys.
func withKeys(ctx context.Context, admin *toolset.Admin, draft toolset.Toolset) (_ toolset.Toolset, err error) {
	draft.Mappings = slices.Clone(draft.Mappings)
	for i, b := range draft.Mappings {
		s := publish.Selection{Include: b.Include, Exclude: b.Exclude}
		if s.ByKeysAlone() {
			continue
		}
		draft.Mappings[i].Include, err = txn.Read(ctx, txn.Of(admin), access.Viewer, func(tx *txn.Tx) (keys []string, err error) {
			m, err := txn.Of(admin.Mappings()).Find(tx, b.Mapping)
			if err == nil {
				keys, _, err = s.Keys(tx, m)
			}
			return keys, err
		})
		if txn.Failed(err) { // Counting reports a mapping that is missing.
			return draft, err
		}
	}
	return draft, nil
}

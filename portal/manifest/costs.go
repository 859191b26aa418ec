package manifest

import (
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
)

// A CostChange is a change in the tokens that a toolset's list of tools costs
// some clients, with its meta-tools, if every policy passes.
type CostChange struct {
	Toolset string `json:"toolset"`
	// Clients are active and assigned the toolset, before or after. They are empty
	// for a toolset that has none.
	Clients []string `json:"clients,omitempty"`
	Before  int      `json:"before"`
	After   int      `json:"after"`
}

// countCosts adds the changes in cost to the result.
func (p report) countCosts(ctx context.Context, sets []toolsetChange) error {
	tokenizer := txn.Of(p.admin).Tokenizer
	p.result.Tokenizer, p.result.Costs = tokenizer.Name(), []CostChange{}
	_, p.result.Estimated = tokenizer.(discovery.Estimate)
	for _, set := range sets {
		changes, err := costChanges(ctx, tokenizer, set)
		if err != nil {
			return err
		}
		p.result.Costs = append(p.result.Costs, changes...)
	}
	return nil
}

// costChanges compares two versions of a toolset's tools, for the clients that
// keep it, that gain it and that lose it.
func costChanges(ctx context.Context, tokenizer discovery.Tokenizer, set toolsetChange) (changes []CostChange, err error) {
	if len(set.gained)+len(set.lost) == 0 && slices.EqualFunc(set.was.tools, set.is.tools, servedTool.listedLike) {
		return nil, nil
	}
	m := tokenCounter{tokenizer: tokenizer, counted: map[string]counted{}}
	before, err := m.list(ctx, set.was.tools)
	if err != nil {
		return nil, err
	}
	after, err := m.list(ctx, set.is.tools)
	if err != nil {
		return nil, err
	}
	add := func(clients []string, before, after int) {
		if before != after && len(clients) > 0 {
			changes = append(changes, CostChange{Toolset: set.name, Clients: clients, Before: before, After: after})
		}
	}
	add(set.kept, before, after)
	add(set.gained, 0, after)
	add(set.lost, before, 0)
	if len(set.was.clients)+len(set.is.clients) == 0 && before != after {
		changes = append(changes, CostChange{Toolset: set.name, Before: before, After: after})
	}
	return changes, nil
}

// listedLike reports whether two versions of a tool are sure to have the same entry.
func (t servedTool) listedLike(other servedTool) bool {
	return t.Name == other.Name && t.Settings == other.Settings && t.outputSchema == other.outputSchema && t.shapedLike(other)
}

// A tokenCounter counts lists, and a tool that they share only once.
type tokenCounter struct {
	tokenizer discovery.Tokenizer
	// counted is by the tool's name.
	counted map[string]counted
}

type counted struct {
	tool   servedTool
	tokens int
}

func (m tokenCounter) list(ctx context.Context, tools []servedTool) (tokens int, err error) {
	var metas metatool.Set
	for _, t := range tools {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if t.Kind != "" {
			continue
		}
		t.Discovery = catalog.ListedMode(t.Discovery, t.endpoint().Listed)
		c, known := m.counted[t.Name]
		if !known || !c.tool.listedLike(t) {
			c = counted{t, m.entry(t)}
			m.counted[t.Name] = c
		}
		tokens, metas = tokens+c.tokens, metas|metatool.For(t.Discovery, t.ResultLimit)
	}
	return tokens + catalog.MetaTokens(m.tokenizer, metas), nil
}

// entry returns zero for a tool that cannot be served, since no list carries it.
func (m tokenCounter) entry(t servedTool) int {
	s, err := t.shape()
	if err != nil {
		return 0
	}
	e := t.endpoint()
	listing := catalog.Listing{
		Name: t.Name, Settings: t.Settings, Hints: t.library.Hints(e, t.rules), Shape: s,
		OutputSchema: t.outputSchema && mcpapp.Of(e.Listed) == nil, Listed: e.Listed,
	}
	tokens, _ := listing.Tokens(m.tokenizer)
	return tokens
}

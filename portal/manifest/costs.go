package manifest

import (
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/toolset"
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
func (r *run) countCosts(ctx context.Context, before, after *tenantState) error {
	tokenizer, now := r.gw.Tokenizer(), r.result.renames()
	r.result.Tokenizer, r.result.Costs = tokenizer.Name(), []CostChange{}
	_, r.result.Estimated = tokenizer.(discovery.Estimate)

	was, is := map[string][]servedTool{}, map[string][]servedTool{}
	for _, t := range before.tools {
		t.clients = convert(t.clients, func(name string) string { return now(toolset.KindClient, name) })
		name := now(toolset.KindToolset, t.toolset)
		was[name] = append(was[name], t)
	}
	for _, t := range after.tools {
		is[t.toolset] = append(is[t.toolset], t)
	}
	for _, name := range keysOf(was, is) {
		changes, err := costChanges(ctx, tokenizer, name, was[name], is[name])
		if err != nil {
			return err
		}
		r.result.Costs = append(r.result.Costs, changes...)
	}
	return nil
}

// costChanges compares two versions of a toolset's tools, for the clients that
// keep it, that gain it and that lose it.
func costChanges(ctx context.Context, tokenizer discovery.Tokenizer, name string, was, is []servedTool) (changes []CostChange, err error) {
	had, have := clientsOf(was), clientsOf(is)
	alike := slices.EqualFunc(was, is, servedTool.listedLike)
	if alike && slices.Equal(had, have) {
		return nil, nil
	}
	m := tokenCounter{tokenizer: tokenizer, counted: map[string]counted{}}
	before, err := m.list(ctx, was)
	if err != nil {
		return nil, err
	}
	after, err := m.list(ctx, is)
	if err != nil {
		return nil, err
	}
	add := func(clients []string, before, after int) {
		if before != after && len(clients) > 0 {
			changes = append(changes, CostChange{Toolset: name, Clients: clients, Before: before, After: after})
		}
	}
	gained := missing(have, had)
	add(missing(have, gained), before, after)
	add(gained, 0, after)
	add(missing(had, have), before, 0)
	if len(had)+len(have) == 0 && before != after {
		changes = append(changes, CostChange{Toolset: name, Before: before, After: after})
	}
	return changes, nil
}

// clientsOf returns, sorted, the clients that a toolset's tools all have.
func clientsOf(tools []servedTool) []string {
	if len(tools) == 0 {
		return nil
	}
	return slices.Sorted(slices.Values(tools[0].clients))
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
	modes := make([]discovery.Mode, len(tools))
	for i, t := range tools {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		c, known := m.counted[t.Name]
		if !known || !c.tool.listedLike(t) {
			c = counted{t, m.entry(t)}
			m.counted[t.Name] = c
		}
		tokens, modes[i] = tokens+c.tokens, t.Discovery
	}
	return tokens + catalog.MetaTokens(m.tokenizer, modes...), nil
}

// entry returns zero for a tool that cannot be served, since no list carries it.
func (m tokenCounter) entry(t servedTool) int {
	s, err := t.shape()
	if err != nil {
		return 0
	}
	listing := catalog.Listing{Name: t.Name, Settings: t.Settings, Hints: t.library.Hints(t.endpoint(), t.rules), Shape: s, OutputSchema: t.outputSchema}
	tokens, _ := listing.Tokens(m.tokenizer)
	return tokens
}

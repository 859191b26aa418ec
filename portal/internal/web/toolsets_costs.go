package web

import (
	"maps"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/toolset"
)

// tokenCosts puts a toolset's costs into words. Every estimate begins with "≈".
type tokenCosts struct {
	*mcpgov.Costs
	// Endpoints may hold more than the toolset includes.
	Endpoints map[toolset.EndpointRef]*discovery.Cost
}

// costsOf returns those of a draft.
func (v *visit) costsOf(tenant string, draft toolset.Toolset) *tokenCosts {
	return v.worded(v.Gateway.Costs(v.ctx(), v.actor, tenant, draft))
}

// worded returns nil for a toolset that cannot be counted, since its page is of
// use without figures. A cause that is not one of the toolset's problems is logged.
func (v *visit) worded(costs *mcpgov.Costs, err error) *tokenCosts {
	if err != nil {
		v.refused(err)
		return nil
	}
	c := &tokenCosts{Costs: costs, Endpoints: make(map[toolset.EndpointRef]*discovery.Cost, len(costs.Tools))}
	for i, tool := range costs.Tools {
		c.Endpoints[tool.EndpointRef] = &costs.Tools[i].Cost
	}
	return c
}

// countTokens counts the draft, and also each endpoint in view that could join it.
func (e *editor) countTokens(v *visit) {
	if len(e.Draft.Mappings) == 0 || e.Tenant == "" {
		return
	}
	if e.Costs = v.costsOf(e.Tenant, e.Draft); e.Costs == nil {
		return
	}
	rest := e.Draft
	rest.Mappings = within(e.MappingWindow, rest.Mappings)
	for i := range rest.Mappings {
		b := &rest.Mappings[i]
		b.Include = nil
		for _, l := range e.mappings[b.Mapping].Published {
			if e.Costs.Endpoints[toolset.EndpointRef{Mapping: b.Mapping, Key: l.Key}] == nil {
				b.Include = append(b.Include, l.Key)
			}
		}
	}
	if others := v.costsOf(e.Tenant, rest); others != nil {
		maps.Copy(e.Costs.Endpoints, others.Endpoints)
	}
}

// Figure returns a number of tokens, as in "12,345" or "≈ 12,345".
func (c *tokenCosts) Figure(tokens int) string {
	figure := grouped(int64(tokens))
	if c.Estimated && tokens > 0 {
		return "≈ " + figure
	}
	return figure
}

// Tokens is Figure with its unit.
func (c *tokenCosts) Tokens(tokens int) string { return c.Figure(tokens) + " tokens" }

// ListedTools counts the toolset's own tools in the list, without the meta-tools.
func (c *tokenCosts) ListedTools() (n int) {
	for _, t := range c.Tools {
		if t.Discovery != discovery.Search {
			n++
		}
	}
	return n
}

// MetaTools counts the rest of the list.
func (c *tokenCosts) MetaTools() int { return c.Listed - c.ListedTools() }

// Method says how the figures were counted.
func (c *tokenCosts) Method() string {
	if c.Estimated {
		return "Token figures are estimates, since this gateway has no tokenizer."
	}
	return "Tokens are counted with " + c.Tokenizer + "."
}

// InEachMode returns a cost as in "Full 120 · Lazy 31".
func (c *tokenCosts) InEachMode(cost *discovery.Cost) string {
	var figures []string
	for _, m := range discovery.Modes() {
		figures = append(figures, toolsetWords{}.Mode(m)+" "+c.Figure(cost.Modes[m]))
	}
	return strings.Join(figures, " · ")
}

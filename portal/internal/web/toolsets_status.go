package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
)

// statuses returns the runtime's decision on the tools of some toolsets. If there is none, as when the tenant
// cannot be loaded, that is logged, and pages say so in place of a count. It must not be called within [visit.reading].
func (v *visit) statuses(tenant string, toolsets ...string) map[string]mcpgov.ToolsetStatus {
	if len(toolsets) == 0 {
		return nil
	}
	statuses, err := v.Gateway.Status(v.ctx(), v.actor, tenant, toolsets...)
	if err != nil {
		v.refused(err)
		return nil
	}
	return statuses
}

// A servedCount sums up a toolset's status.
type servedCount struct {
	// Served and Included count tools.
	Served, Included int
	// items and servedItems count prompts, resources and templates.
	items, servedItems int
	// Off counts the other tools by their state, the gravest first.
	Off []stateCount
}

type stateCount struct {
	State mcpgov.ToolState
	N     int
}

// countServed counts the tools of one mapping, or of all if that is "". It returns nil for a toolset without a status.
func countServed(status mcpgov.ToolsetStatus, mappingName string) *servedCount {
	if status.Tools == nil {
		return nil
	}
	c, tools := &servedCount{}, map[mcpgov.ToolState]int{}
	for _, t := range status.Tools {
		switch {
		case mappingName != "" && t.Mapping != mappingName:
		case t.Kind == "":
			c.Included++
			tools[t.State]++
		case t.State == mcpgov.ToolServed:
			c.servedItems++
			fallthrough
		default:
			c.items++
		}
	}
	c.Served = tools[mcpgov.ToolServed]
	for _, state := range []mcpgov.ToolState{mcpgov.ToolQuarantined, mcpgov.ToolBlocked, mcpgov.ToolGone, mcpgov.ToolInactive} {
		if tools[state] > 0 {
			c.Off = append(c.Off, stateCount{state, tools[state]})
		}
	}
	return c
}

// Tools words how many are served, as in "3 tools" or "1 of 3 tools".
func (c *servedCount) Tools() string {
	return someOfAll(c.Served, c.Included) + count(c.Included, "tool")
}

// WithItems is Tools, followed by any prompts and resources.
func (c *servedCount) WithItems() string {
	if c.items == 0 {
		return c.Tools()
	}
	return c.Tools() + " and " + someOfAll(c.servedItems, c.items) + countOfItems(c.items)
}

func someOfAll(some, all int) string { return either(some < all, fmt.Sprint(some, " of "), "") }

// Why words Off, as in "1 blocked, 1 gone".
func (c *servedCount) Why() string {
	words := make([]string, len(c.Off))
	for i, off := range c.Off {
		words[i] = fmt.Sprint(off.N, " ", off.State)
	}
	return strings.Join(words, ", ")
}

// countRows gives each row of a list its count, with one question for each tenant.
func (v *visit) countRows(list toolsetList) {
	byTenant := map[string][]*toolsetRow{}
	for i, row := range list.Rows {
		byTenant[row.Tenant] = append(byTenant[row.Tenant], &list.Rows[i])
	}
	for _, card := range list.Cards {
		for i := range card.Rows {
			byTenant[card.Tenant] = append(byTenant[card.Tenant], &card.Rows[i])
		}
	}
	for tenant, rows := range byTenant {
		var names []string
		for _, row := range rows {
			if !slices.Contains(names, row.Name) {
				names = append(names, row.Name)
			}
		}
		statuses := v.statuses(tenant, names...)
		for _, row := range rows {
			row.Count = countServed(statuses[row.Name], row.mapping)
		}
	}
}

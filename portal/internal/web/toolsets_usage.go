package web

import (
	"net/url"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset"
)

// toolsetUsage is what a toolset's page says of its tools' calls.
type toolsetUsage struct {
	*mcpgov.ToolsetUsage
	tools map[toolset.EndpointRef]*calledTool
	// Link leads to the toolset's part of the usage page.
	Link string
}

// A calledTool is a tool whose count leads to its records.
type calledTool struct {
	mcpgov.ToolUsage
	Calls tally
}

// toolsetUsage returns nil if the actor may not see it or it cannot be counted, since
// the page is of use without it. A cause that is not the user's is logged.
func (v *visit) toolsetUsage(name string) *toolsetUsage {
	found, err := v.Gateway.ToolsetUsage(v.ctx(), v.actor, v.tenant(), name)
	if err != nil {
		v.refused(err)
		return nil
	}
	u := &toolsetUsage{found, map[toolset.EndpointRef]*calledTool{}, withQuery("usage", url.Values{"tenant": {v.tenant()}, "toolset": {name}})}
	calls := callsIn(v.tenant(), u.Since, u.Until)
	for _, t := range u.Tools {
		u.tools[t.EndpointRef] = &calledTool{t, calls.with("tool", t.ID).tally(t.Calls)}
	}
	return u
}

// Of returns an endpoint's tool, or nil if there is none or no usage.
func (u *toolsetUsage) Of(e toolset.EndpointRef) *calledTool {
	if u == nil {
		return nil
	}
	return u.tools[e]
}

// A toolGroup is some tools without a call.
type toolGroup struct {
	// Costliest are the first of them, and More counts the rest.
	Costliest         []mcpgov.ToolUsage
	More, All, Tokens int
}

// WithoutCalls returns those that are unused, or else those of which it is too early to say.
func (u *toolsetUsage) WithoutCalls(unused bool) (g toolGroup) {
	const named = 12
	for _, t := range u.Tools {
		if t.Calls == 0 && t.Unused == unused {
			g.Costliest, g.All, g.Tokens = append(g.Costliest, t), g.All+1, g.Tokens+t.Tokens
		}
	}
	slices.SortStableFunc(g.Costliest, func(a, b mcpgov.ToolUsage) int { return b.Tokens - a.Tokens })
	g.More = max(g.All-named, 0)
	g.Costliest = g.Costliest[:g.All-g.More]
	return g
}

// leaveOut makes the draft that a toolset's page offers, if the address asks for one. It
// is worked out afresh, so a tool that has been called since the page was shown stays.
func (e *editor) leaveOut(v *visit) error {
	which := v.field("without")
	if which != "unused" && which != "uncalled" {
		return nil
	}
	u, err := v.Gateway.ToolsetUsage(v.ctx(), v.actor, e.Tenant, e.Saved)
	if err != nil {
		return err
	}
	switch {
	case which == "uncalled" && u.Uncalled != nil:
		e.Trim = u.Uncalled
	case u.Unused != nil:
		e.Trim = u.Unused
	default:
		e.Trim = &mcpgov.Trim{Draft: e.Draft}
	}
	e.Draft = e.Trim.Draft
	e.check(v)
	return nil
}

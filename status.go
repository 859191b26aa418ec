package mcpgov

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A ToolsetStatus says, for each endpoint that a toolset includes, whether it is served.
type ToolsetStatus struct {
	// Served counts the tools in the state [ToolServed]. Prompts and resources do not count.
	Served int `json:"served"`
	// Tools are in name order, and include prompts, resources and templates.
	Tools []ToolStatus `json:"tools"`
}

// A ToolStatus says whether a tool is served, and if not, why. It leaves aside what depends on the
// caller, such as passing a policy.
type ToolStatus struct {
	Name string `json:"name"`
	// Kind is empty for a tool.
	Kind mapping.Kind `json:"kind,omitempty"`
	toolset.EndpointRef
	State ToolState `json:"state"`
	// Reason explains a state other than served. Only Security, and an actor who manages
	// the toolset, are told what blocks a tool, since that may name its rules.
	Reason string `json:"reason,omitempty"`
	// Quarantine is set, whatever the state, if one stops the tool or some of its calls.
	Quarantine *ToolQuarantine `json:"quarantine,omitempty"`
}

// A ToolQuarantine describes a quarantine on a tool, as far as anyone who may read its toolset may
// know it.
type ToolQuarantine struct {
	Since time.Time `json:"since"`
	// Partial reports that only some of the tool's calls are refused.
	Partial bool `json:"partial,omitempty"`
	// Reason is shown only to Security, since it may be about the toolset's own publisher.
	Reason string `json:"reason,omitempty"`
}

// A ToolState says whether a tool is served.
type ToolState string

// The states. A tool has the first that applies.
const (
	ToolGone        ToolState = "gone"        // The mapping no longer has the endpoint.
	ToolBlocked     ToolState = "blocked"     // It is denied to everyone until something is mended.
	ToolQuarantined ToolState = "quarantined" // Security has set it offline.
	ToolInactive    ToolState = "inactive"    // The toolset is switched off.
	ToolServed      ToolState = "served"      // A client that is assigned the toolset, and passes the tool's policies, can use it.
)

// Status says which tools of the named toolsets are served, and why the others are not, by the same
// decision that lists and calls use. A toolset that does not exist is left out. Any role may ask.
func (g *Gateway) Status(ctx context.Context, actor access.Actor, tenant string, toolsets ...string) (map[string]ToolsetStatus, error) {
	if err := actor.Require(access.Viewer, tenant); err != nil {
		return nil, err
	}
	snapshot, err := g.catalog.Latest(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	statuses := make(map[string]ToolsetStatus, len(toolsets))
	hosts, oversees := &operation.Hosts{Resolver: g.pipeline.Sender.Resolver}, actor.Has(access.Security, tenant)
	for _, name := range toolsets {
		standings, found := snapshot.Standings(ctx, name, hosts)
		if !found {
			continue
		}
		status, seesRules := ToolsetStatus{Tools: make([]ToolStatus, len(standings))}, oversees || actor.ManagesToolset(tenant, name)
		for i, s := range standings {
			t := ToolStatus{Name: s.Name, Kind: s.Kind, EndpointRef: s.EndpointRef, Quarantine: quarantineOf(s.Covers, oversees)}
			if t.State, t.Reason = stateOf(s, t.Quarantine, seesRules); t.State == ToolServed && t.Kind == "" {
				status.Served++
			}
			status.Tools[i] = t
		}
		slices.SortStableFunc(status.Tools, func(a, b ToolStatus) int { return cmp.Compare(a.Name, b.Name) })
		statuses[name] = status
	}
	return statuses, ctx.Err()
}

func stateOf(s catalog.Standing, q *ToolQuarantine, seesRules bool) (_ ToolState, reason string) {
	switch {
	case s.Gone:
		return ToolGone, "the mapping no longer has the endpoint"
	case s.Held:
		return ToolBlocked, "a republish changed its HTTP method; save the toolset without it, then include it again"
	case s.Denied != nil && seesRules:
		return ToolBlocked, s.Denied.Error()
	case s.Denied != nil:
		return ToolBlocked, "it is denied to everyone; those who manage the toolset can see why"
	case q != nil && !q.Partial:
		return ToolQuarantined, "Security has set it offline"
	case s.Inactive:
		return ToolInactive, "the toolset is switched off"
	}
	return ToolServed, ""
}

// quarantineOf returns the first cover that stops every call, or else the first, or nil.
func quarantineOf(covers []toolrows.Cover, withReason bool) *ToolQuarantine {
	if len(covers) == 0 {
		return nil
	}
	c := covers[max(slices.IndexFunc(covers, func(c toolrows.Cover) bool { return !c.Partial }), 0)]
	q := &ToolQuarantine{Since: c.Record.Value.Since, Partial: c.Partial}
	if withReason {
		q.Reason = c.Record.Value.Reason
	}
	return q
}

// offeredEndpoints returns the endpoints of a toolset that its clients get now.
func (g *Gateway) offeredEndpoints(ctx context.Context, tenant, name string) (map[toolset.EndpointRef]bool, error) {
	snapshot, err := g.catalog.Latest(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return snapshot.Offered(name), nil
}

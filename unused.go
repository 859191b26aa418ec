package mcpgov

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// unusedAfter is how long a tool goes without a call before it counts as unused.
const unusedAfter = 30 * 24 * time.Hour

// ToolsetUsage compares what each of a toolset's tools costs in tokens with how often it was called in
// the last 30 days.
type ToolsetUsage struct {
	// Since and Until are that period, as [usage.Query] rounds it.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Estimated reports that the gateway has no tokenizer, so the tokens are estimates. Incomplete reports
	// that calls may be missing, as in [usage.Report].
	Estimated  bool `json:"estimated"`
	Incomplete bool `json:"incomplete,omitempty"`
	// Tools are in name order. Prompts and resources cost a list of tools nothing, and are left out.
	Tools []ToolUsage `json:"tools"`
	// Unused proposes to drop the tools that are marked [ToolUsage.Unused]. It is nil if there are none.
	Unused *Trim `json:"unused,omitempty"`
	// Uncalled proposes to drop every tool that had no call, even a new one. It is nil if those are the
	// same tools as in Unused.
	Uncalled *Trim `json:"uncalled,omitempty"`
}

// ToolUsage is one tool's part of a [ToolsetUsage].
type ToolUsage struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	toolset.EndpointRef
	// Tokens is what it adds to each request of a model that is given the list: nothing, if it is not listed.
	Tokens int `json:"tokens"`
	// Calls are those of the period, whatever their outcome.
	Calls    int64     `json:"calls"`
	LastUsed time.Time `json:"lastUsed,omitzero"`
	// Unused reports that clients were offered the tool all through the period, that
	// calls were counted all through it, and that the tool had none.
	Unused bool `json:"unused"`
}

// A Trim is a proposal to drop some tools from a toolset. To carry it out, save its Draft.
type Trim struct {
	// Tools names the tools to drop, and Tokens is what dropping them saves in each list.
	Tools  []string `json:"tools"`
	Tokens int      `json:"tokens"`
	// Draft is not saved. It has the toolset's version, so saving it undoes nobody's later change.
	Draft toolset.Toolset `json:"draft"`
}

// ToolsetUsage finds the tools of a toolset that nobody calls, and drafts the toolset without
// them. Security may ask, and a publisher that manages it. It fails where [Gateway.Usage] does.
func (g *Gateway) ToolsetUsage(ctx context.Context, actor access.Actor, tenant, name string) (*ToolsetUsage, error) {
	admin := g.Admin(actor, tenant)
	t, ids, err := readToolIDs(ctx, admin, name)
	if err != nil {
		return nil, err
	}
	costs, err := g.Costs(ctx, actor, tenant, t)
	if err != nil {
		return nil, err
	}
	offered, err := g.offeredEndpoints(ctx, tenant, name)
	if err != nil {
		return nil, err
	}
	start := time.Now().Add(-unusedAfter)
	report, err := g.Usage(ctx, actor, usage.Query{Tenant: tenant, Toolset: name, Since: start})
	if err != nil {
		return nil, err
	}
	items := make(map[string]usage.Item, len(report.Items))
	for _, item := range report.Items {
		items[item.ID] = item
	}
	u := &ToolsetUsage{Since: report.Since, Until: report.Until, Estimated: costs.Estimated, Incomplete: report.Incomplete, Tools: []ToolUsage{}}
	counted := !report.Incomplete && !report.FirstCall.IsZero() && !report.FirstCall.After(start)
	for _, cost := range costs.Tools {
		if id, isTool := ids[cost.EndpointRef]; isTool {
			item := items[id]
			if !offered[cost.EndpointRef] {
				cost.Tokens = 0
			}
			u.Tools = append(u.Tools, ToolUsage{cost.Name, id, cost.EndpointRef, cost.Tokens, item.Calls, item.LastUsed, counted && item.Calls == 0})
		}
	}
	if err := u.spareNewTools(ctx, admin, t, start); err != nil {
		return nil, err
	}
	u.Unused = u.without(t, func(tool ToolUsage) bool { return tool.Unused })
	if slices.ContainsFunc(u.Tools, func(tool ToolUsage) bool { return tool.Calls == 0 && !tool.Unused }) {
		u.Uncalled = u.without(t, func(tool ToolUsage) bool { return tool.Calls == 0 })
	}
	return u, nil
}

// readToolIDs returns a toolset and the UUIDs of its tools, to an actor who may read their records.
func readToolIDs(ctx context.Context, admin *toolset.Admin, name string) (t toolset.Toolset, ids map[toolset.EndpointRef]string, err error) {
	scope, spec := txn.Of(admin), txn.Of(admin.Toolsets())
	role := reviewerRole(scope.Actor)
	err = scope.View(ctx, role, func(tx *txn.Tx) error {
		if err := tx.RequireManages(txn.Toolset, name); err != nil && role != access.Security {
			return err
		}
		stored, err := spec.Find(tx, name)
		if err != nil {
			return err
		}
		if t, err = spec.Named(tx, stored); err != nil {
			return err
		}
		if err := spec.Present(tx, stored, &t); err != nil {
			return err
		}
		mappings := map[string]string{}
		for i, b := range stored.Value.Mappings {
			mappings[b.Mapping] = t.Mappings[i].Mapping
		}
		rows, err := toolrows.Owned(tx, stored.ID)
		ids = make(map[toolset.EndpointRef]string, len(rows))
		for _, row := range rows {
			if row.Value.Selected && row.Value.Kind == "" {
				ids[toolset.EndpointRef{Mapping: mappings[row.Value.Mapping], Key: row.Value.Endpoint}] = row.ID
			}
		}
		return err
	})
	return t, ids, err
}

// spareNewTools takes the mark off each tool that was not on offer at some time since start.
func (u *ToolsetUsage) spareNewTools(ctx context.Context, admin *toolset.Admin, t toolset.Toolset, start time.Time) error {
	const changesPerPage = 20 // Each holds the toolset twice.
	u.keepMarks(offeredBy(t))
	q := toolset.ChangeQuery{Kind: toolset.KindToolset, Name: t.Name, Since: start, Limit: changesPerPage}
	for slices.ContainsFunc(u.Tools, func(tool ToolUsage) bool { return tool.Unused }) {
		changes, next, err := admin.FindChanges(ctx, q)
		if err != nil {
			return err
		}
		for _, c := range changes {
			if c.Before == nil { // The toolset was made then. A tool that was called earlier is no new one.
				u.keepMarks(func(tool ToolUsage) bool { return !tool.LastUsed.IsZero() })
				continue
			}
			var before toolset.Toolset
			_ = json.Unmarshal(c.Before, &before) // What cannot be read offers nothing.
			u.keepMarks(offeredBy(before))
		}
		if q.After = next; next == "" {
			break
		}
	}
	return nil
}

func (u *ToolsetUsage) keepMarks(keep func(ToolUsage) bool) {
	for i, tool := range u.Tools {
		u.Tools[i].Unused = tool.Unused && keep(tool)
	}
}

// offeredBy returns the test of whether a toolset, as it was stored, gave a tool to any client.
func offeredBy(t toolset.Toolset) func(ToolUsage) bool {
	included := map[toolset.EndpointRef]bool{}
	for _, b := range t.Mappings {
		for _, key := range b.Include {
			included[toolset.EndpointRef{Mapping: b.Mapping, Key: key}] = true
		}
	}
	return func(tool ToolUsage) bool {
		return t.Status == toolset.Active && len(t.Clients) > 0 && included[tool.EndpointRef]
	}
}

// without drafts a stored toolset without some tools, or returns nil if that is none. Such a
// toolset includes by key alone. The tools' overrides and rules stay, in case they come back.
func (u *ToolsetUsage) without(t toolset.Toolset, leaveOut func(ToolUsage) bool) *Trim {
	trim, left := &Trim{Draft: t}, map[toolset.EndpointRef]bool{}
	for _, tool := range u.Tools {
		if leaveOut(tool) {
			trim.Tools, trim.Tokens, left[tool.EndpointRef] = append(trim.Tools, tool.Name), trim.Tokens+tool.Tokens, true
		}
	}
	if len(left) == 0 {
		return nil
	}
	trim.Draft.Mappings = slices.Clone(t.Mappings)
	for i, b := range t.Mappings {
		trim.Draft.Mappings[i].Include = slices.DeleteFunc(slices.Clone(b.Include), func(key string) bool {
			return left[toolset.EndpointRef{Mapping: b.Mapping, Key: key}]
		})
	}
	return trim
}

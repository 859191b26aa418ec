package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// An endpoint's own policy and auth profile are stored on its tool's row, and not with the toolset.

// ruleChangesRead is how many of a tenant's latest changes to rules a conflict looks through.
const ruleChangesRead = 100

func ruleName(rule *string) string { return *cmp.Or(rule, new("")) }

func hasRules(o toolset.Override) bool { return ruleName(o.Policy) != "" || ruleName(o.Auth) != "" }

// storedRows returns the rows of the stored toolset. A draft outlives one that was deleted meanwhile.
func (e *editor) storedRows(v *visit) ([]registry.Tool, error) {
	if e.Saved == "" {
		return nil, nil
	}
	rows, err := v.Gateway.Registry(v.actor, e.Tenant).Tools(v.ctx(), registry.Publisher{Kind: registry.ByToolset, Name: e.Saved})
	if errors.Is(err, problem.ErrNotFound) {
		return nil, nil
	}
	return rows, err
}

// recallRules makes the draft say which rules its tools will have, since saving keeps
// those that it leaves out. A deselected tool that has just been ticked or opened gets back
// the rules that it has kept. One that the page already showed without a rule stays
// without, though someone else may have given it one since.
func (e *editor) recallRules(v *visit) error {
	rows, err := e.storedRows(v)
	for _, row := range rows {
		if row.Rules == (registry.Rules{}) {
			continue
		}
		ref := toolset.EndpointRef{Mapping: row.Mapping, Key: row.Endpoint}
		recall := func(rule **string, kept string) {
			if *rule == nil && kept != "" && kept != txn.Deleted {
				*rule = new(either(e.seen[ref], "", kept))
			}
		}
		ticked := func(b toolset.Binding) bool { return b.Mapping == ref.Mapping && slices.Contains(b.Include, ref.Key) }
		if e.open[ref] || slices.ContainsFunc(e.Draft.Mappings, ticked) {
			e.change(ref, func(o *toolset.Override) {
				recall(&o.Policy, row.Rules.Policy)
				recall(&o.Auth, row.Rules.Auth)
			})
		}
	}
	return err
}

// conflict is [visit.conflict] with the changes to the rules of the toolset's tools.
func (e *editor) conflict(v *visit) *conflict {
	c := v.conflict()
	if c == nil {
		return nil
	}
	rows, rowsErr := e.storedRows(v)
	changes, _, err := e.admin(v).FindChanges(v.ctx(), toolset.ChangeQuery{Kind: toolset.KindTool, Limit: ruleChangesRead})
	if cmp.Or(rowsErr, err) != nil {
		return nil // The refusal's own message is left.
	}
	for _, change := range changes {
		isOwn := func(row registry.Tool) bool { return row.Name == change.Name }
		if change.Revision > e.Draft.Version && change.Action == toolset.ActionSetRules && slices.ContainsFunc(rows, isOwn) {
			c.Changes = append(c.Changes, changeRow{Change: change, Tenant: e.Tenant})
		}
	}
	return c
}

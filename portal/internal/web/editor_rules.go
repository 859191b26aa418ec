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

func ruleName(rule *string) string { return *cmp.Or(rule, new("")) }

func hasRules(o toolset.Override) bool { return ruleName(o.Policy) != "" || ruleName(o.Auth) != "" }

// recallRules makes the draft say which rules its tools will have, since saving keeps
// those that it leaves out. A deselected tool that has just been ticked or opened gets back
// the rules that it has kept. One that the page already showed without a rule stays
// without, though someone else may have given it one since.
func (e *editor) recallRules(v *visit) error {
	if e.Saved == "" {
		return nil
	}
	rows, err := v.Gateway.Registry(v.actor, e.Tenant).Tools(v.ctx(), registry.Publisher{Kind: registry.ByToolset, Name: e.Saved})
	if errors.Is(err, problem.ErrNotFound) { // The draft outlives a toolset that was deleted meanwhile.
		return nil
	}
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

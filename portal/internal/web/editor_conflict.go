package web

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// This file has what others do while a draft is open.

// maxRuleChanges is how many changes to its tools' rules a toolset's conflict shows.
const maxRuleChanges = 50

// newerVersion is [visit.conflict] with the changes to the tools' rules, which are not the toolset's in the history.
func (e *editor) newerVersion(v *visit) *conflict {
	c := v.conflict()
	if c == nil {
		return nil
	}
	err := txn.Of(e.admin(v)).View(v.ctx(), access.Publisher, func(tx *txn.Tx) error {
		id, err := tx.ID(txn.Toolset, e.Saved)
		if err != nil {
			return err
		}
		for entry, err := range tx.Search(txn.Reviewers, txn.Filter{Kind: txn.Tool}, "") {
			r := entry.Item
			if err != nil || r.Revision <= e.Draft.Version {
				return err
			}
			if r.Publisher.ID != id || toolset.Action(r.Action) != toolset.ActionSetRules {
				continue
			}
			if len(c.Changes) == maxRuleChanges {
				c.More = true
				break
			}
			change := toolset.Change{Time: r.Time, Actor: r.Actor, Kind: toolset.KindTool, Name: r.Name, Before: r.Before, After: r.After}
			c.Changes = append(c.Changes, changeRow{Change: change, Tenant: e.Tenant})
		}
		return nil
	})
	if err != nil {
		return nil // The refusal's own message is left.
	}
	return c
}

// followRenames gives their new names to the draft's mappings and clients that a check has not found,
// and reports whether there were any. Unlike a target or a policy, they cannot be chosen again without loss.
func (e *editor) followRenames(v *visit, found problem.List) bool {
	follow := func(kind toolset.Kind, name *string, path string, taken []string) bool {
		if !slices.ContainsFunc(found, func(p problem.Problem) bool { return p.Path == path }) {
			return false
		}
		// If the history fails, the problem stays.
		last, _, _ := e.admin(v).FindChanges(v.ctx(), toolset.ChangeQuery{Kind: kind, Name: *name, Limit: 1})
		if len(last) == 0 || last[0].Action == toolset.ActionDelete || slices.Contains(taken, last[0].Name) {
			return false
		}
		e.Renamed = append(e.Renamed, fmt.Sprintf("The %s %s is now called %s.", kind, *name, last[0].Name))
		*name = last[0].Name
		return true
	}
	for i, b := range e.Draft.Mappings {
		if now := &e.Draft.Mappings[i].Mapping; follow(toolset.KindMapping, now, bindingAt(b.Mapping)+".mapping", e.mappingNames()) {
			e.renameControls(bindingAt(b.Mapping), bindingAt(*now))
		}
	}
	assigned := clientNames(e.Draft)
	for i, name := range assigned {
		follow(toolset.KindClient, &e.Draft.Clients[i].Client, assignmentAt(name)+".client", assigned)
	}
	return len(e.Renamed) > 0
}

// renameControls moves the text that is no value, and its problems, from one row to another.
func (e *editor) renameControls(from, to string) {
	for name, u := range maps.Clone(e.unreadable) {
		if rest, ok := strings.CutPrefix(name, from); ok {
			e.forget(name)
			e.unreadable[to+rest], e.typed[to+rest] = u, u.Text
		}
	}
	for i, p := range e.Problems {
		if rest, ok := strings.CutPrefix(p.Path, from); ok {
			e.Problems[i].Path = to + rest
		}
	}
}

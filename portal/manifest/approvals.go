package manifest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// warnOfApprovals warns of each policy whose approval rule is removed or loosened, and of each
// tool of the toolsets whose other policies come to that. It goes by the registry's rows,
// since a tool that nobody is served today keeps its rules for when somebody is.
func (p report) warnOfApprovals(ctx context.Context, toolsetIDs []string) {
	for _, o := range p.changed {
		if o.kind != txn.Policy {
			continue
		}
		was, is := p.before.policiesByID(o.id), p.after.policiesByID(o.id)
		if how := loosened(was, is); how != "" {
			p.warnf(WeakerApproval, "Policy %q: %s.", cmp.Or(is[0].Name, was[0].Name), how)
		}
	}
	// A tool follows the one with its ID, and the one with its name, as when it moves to another mapping.
	earlier := map[string]toolrows.StoredRow{}
	for _, row := range p.before.rowsOf(toolsetIDs) {
		if earlier[row.ID] = row; row.Value.Selected {
			earlier[row.Name] = row
		}
	}
	for _, row := range p.after.rowsOf(toolsetIDs) {
		for _, was := range []toolrows.StoredRow{earlier[row.ID], earlier[row.Name]} {
			to := row.Value.Policies()
			if !row.Value.Selected || was.Value.Policies() == to {
				continue
			}
			if how := loosened(p.before.governing(ctx, was), p.after.policiesByID(to[:]...)); how != "" {
				p.warnf(WeakerApproval, "The tool %q changes its policies, so %s.", row.Name, how)
				break
			}
		}
	}
}

func (s *tenantState) policiesByID(ids ...string) []access.Policy {
	return convert(ids, func(id string) access.Policy { return byID[access.Policy](s, txn.Policy, id).Value })
}

// rowsOf returns the rows of those toolsets that the actor manages.
func (s *tenantState) rowsOf(toolsetIDs []string) (all []toolrows.StoredRow) {
	for _, id := range toolsetIDs {
		if s.tx.Manages(txn.Toolset, s.toolset(id).Name) {
			rows, err := toolrows.Owned(s.tx, id)
			s.ok(err)
			all = append(all, rows...)
		}
	}
	return all
}

// A toolCondition is an [access.Condition] that can tell the tools for which it never holds.
type toolCondition interface {
	FailsFor(context.Context, access.Tool) bool
}

// governing returns the [tenantState.applicable] policies of a tool, which need not be served.
func (s *tenantState) governing(ctx context.Context, row toolrows.StoredRow) []access.Policy {
	ids := row.Value.Policies()
	t := servedTool{policies: s.policiesByID(ids[:]...)}
	if !slices.ContainsFunc(t.policies, func(p access.Policy) bool { return p.ApprovalCondition() != "" }) {
		return t.policies
	}
	m := byID[mapping.Mapping](s, txn.Mapping, row.Value.Mapping)
	if m.ID == "" {
		return t.policies
	}
	t.Name, t.Key, t.Kind = row.Name, row.Value.Endpoint, row.Value.Kind
	if t.library, t.rules = s.library(m), m.Value.Endpoints[t.Key]; t.library == nil || t.endpoint() == nil {
		return t.policies
	}
	return s.applicable(ctx, t, row.Value.PublisherName)
}

// applicable returns a tool's policies without the approval rules that hold for none of its calls,
// as `!tool.readOnly` for one that reads.
func (s *tenantState) applicable(ctx context.Context, t servedTool, publisher string) []access.Policy {
	return convert(t.policies, func(p access.Policy) access.Policy {
		when := p.ApprovalCondition()
		if when == "" || s.tx.Conditions == nil {
			return p
		}
		if _, compiled := s.conditions[when]; !compiled {
			s.conditions[when], _ = s.tx.Conditions.Compile(when) // One that does not compile counts as holding.
		}
		hints := t.library.Hints(t.endpoint(), t.rules)
		if condition, tells := s.conditions[when].(toolCondition); tells && condition.FailsFor(ctx, access.Tool{
			Name: t.Name, Publisher: publisher, Endpoint: t.Key, Kind: string(t.Kind),
			ReadOnly: hints.ReadOnly, Destructive: hints.Destructive, Idempotent: hints.Idempotent,
		}) {
			p.Approval = nil
		}
		return p
	})
}

// noteApprovals says how the approval that a tool's calls need changes.
func (c *Change) noteApprovals(was, is []access.Policy) {
	before, after := convert(approvalsOf(was), describeApproval), convert(approvalsOf(is), describeApproval)
	for _, rule := range missing(after, before) {
		c.notef("calls now need %s", rule)
	}
	for _, rule := range missing(before, after) {
		c.notef("calls no longer need %s", rule)
	}
}

func approvalsOf(policies []access.Policy) (rules []access.Approval) {
	for _, p := range policies {
		if p.Approval != nil {
			rule := *p.Approval
			rule.When = strings.TrimSpace(rule.When)
			rules = append(rules, rule)
		}
	}
	return rules
}

func describeApproval(a access.Approval) string {
	text := "approval"
	if len(a.Groups) > 0 {
		text += fmt.Sprintf(" by one of the groups %q", slices.Sorted(slices.Values(a.Groups)))
	}
	if text += " within " + mapping.Duration(a.Lifetime()).String(); a.When != "" {
		text += " when `" + a.When + "`"
	}
	return text
}

// loosened says how the policies is may ask less approval than was, or returns "".
func loosened(was, is []access.Policy) string {
	var ways []string
	for _, rule := range approvalsOf(was) {
		closest := []string{"calls no longer need " + describeApproval(rule)}
		for i, other := range approvalsOf(is) {
			if gaps := shortfalls(rule, other); i == 0 || len(gaps) < len(closest) {
				closest = gaps
			}
		}
		ways = append(ways, missing(closest, ways)...)
	}
	return strings.Join(ways, "; ")
}

// shortfalls lists the ways in which one rule may ask less than another. Whether one
// condition implies another is not worked out.
func shortfalls(was, is access.Approval) (ways []string) {
	switch {
	case is.When == "" || is.When == was.When:
	case was.When == "":
		ways = append(ways, fmt.Sprintf("calls need approval only when `%s`, and not always", is.When))
	default:
		ways = append(ways, fmt.Sprintf("calls need approval when `%s`, which may be fewer than when `%s`", is.When, was.When))
	}
	switch added := missing(is.Groups, was.Groups); {
	case len(was.Groups) == 0:
	case len(is.Groups) == 0:
		ways = append(ways, fmt.Sprintf("any approver may decide, and not only the groups %q", was.Groups))
	case len(added) > 0:
		ways = append(ways, fmt.Sprintf("the groups %q may now decide", added))
	}
	if is.Lifetime() > was.Lifetime() {
		ways = append(ways, fmt.Sprintf("an approval lasts %s, and not %s", mapping.Duration(is.Lifetime()), mapping.Duration(was.Lifetime())))
	}
	return ways
}

package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func policyCollection() collection[access.Policy] {
	return collection[access.Policy]{
		collectionWords: collectionWords{
			Section: "policies", Title: "Policies", Noun: "policy", Columns: []string{"A caller needs", "A refused call is told", "Approval"},
			Lead:  "Who may call a tool, and with which arguments. A caller must meet every requirement that is set.",
			Empty: "Without a policy, any client that is assigned a toolset may call its tools. Add one to ask for roles, groups, scopes or claims, or to limit arguments.",
		},
		of:    (*toolset.Admin).Policies,
		cells: func(p access.Policy) []string { return []string{policyNeeds(p), p.Message, approvalRule(p.Approval)} },
		settings: func(v *visit, p *access.Policy) ([]setting, error) {
			settings := []setting{
				listSetting("roles", "Roles", &p.Roles).hint("The caller needs any one.").
					opens("Requirements", "With none, the policy admits every client that is assigned the tool. "+listHelp),
				listSetting("groups", "Groups", &p.Groups).hint("The caller needs any one."),
				scopesSetting(&p.Scopes).hint("The caller needs all."),
				claimsSetting(&p.Claims).hint("The caller needs every claim, with any one of its values."),

				v.conditionSetting("when", "Only when", &p.When).
					hint(`A CEL expression over caller, tool and args, as in: args.amount <= 100 || "manager" in caller.roles`).
					opens("Condition", "Optional. One that reads args refuses the call. Any other hides the tool, as the requirements do."),
				proseSetting("message", "Message", &p.Message).example(access.Policy{}.RefusalMessage()).
					hint("What the model is told when its arguments are refused. Say what would be allowed."),
			}
			if v.submitted() && !v.r.Form.Has("type") { // A form without the controls keeps the rule.
				return settings, nil
			}
			return append(settings, v.approvalSettings(&p.Approval)...), nil
		},
	}
}

// conditionSetting refuses what the engine takes for a slip. Saving would find that only once
// the policy is bound to a tool, and not at all if the argument is text.
func (v *visit) conditionSetting(path, label string, field *string) setting {
	s := proseSetting(path, label, field)
	s.set = func(typed string) error {
		*field = typed
		if engine := txn.Of(v.admin()).Conditions; engine != nil && typed != "" {
			compiled, _ := engine.Compile(typed) // Saving says why it does not.
			if c, ok := compiled.(interface{ Slip() error }); ok {
				return c.Slip()
			}
		}
		return nil
	}
	return s
}

// approvalSettings are the controls of a policy's approval rule. The first is named
// "type", as is any that shows and hides others.
func (v *visit) approvalSettings(field **access.Approval) []setting {
	const none, needed = "none", "approval"
	rule, kind := new(access.Approval), none
	if *field != nil {
		*rule, kind = **field, needed
		*field = rule
	}
	choice := textSetting("type", "A call that is allowed", &kind).
		opens("Approval", "Optional. Someone with the role approver sees the call, and decides whether it is sent.")
	choice.Widget, choice.control = "select", choice.Option(none, "Is sent at once").Option(needed, "Waits for a person")
	choice.set = func(typed string) error {
		if *field = rule; typed == none {
			*field = nil
		}
		return nil
	}
	settings := []setting{
		v.conditionSetting("approval.when", "Waits only when", &rule.When).hint("A CEL expression, as in: args.amount > 100. Without one, every call waits."),
		listSetting("approval.groups", "Groups that may decide", &rule.Groups).hint("The approver needs any one. With none, any approver may."),
		durationSetting("approval.expires", "Expires after", &rule.Expires).example(briefly(access.DefaultApprovalExpiry)).
			hint("How long a call has to be approved and then repeated, as in 15m or 2h."),
	}
	for i := range settings {
		settings[i].For = []string{needed}
	}
	return append([]setting{choice}, settings...)
}

// approvalRule puts a rule into words, or returns "" for none.
func approvalRule(a *access.Approval) string {
	if a == nil {
		return ""
	}
	return "Waits up to " + briefly(a.Lifetime()) + " for approval" +
		either(len(a.Groups) > 0, " by "+strings.Join(a.Groups, " or "), "") + either(a.When != "", ", if "+a.When, "")
}

// briefly writes a duration as "1h", and not "1h0m0s".
func briefly(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(mapping.Duration(d).String())
}

// policyTerms returns a line that gives a policy's condition and approval rule, or "" if it has neither.
func policyTerms(p access.Policy) string {
	terms := []string{either(p.When != "", "Only when "+p.When, ""), approvalRule(p.Approval)}
	return strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), " · ")
}

// policyNeeds puts a policy into words.
func policyNeeds(p access.Policy) string {
	var needs []string
	add := func(what, between string, values []string) {
		if len(values) > 0 {
			needs = append(needs, what+" "+strings.Join(values, between))
		}
	}
	add("role", " or ", p.Roles)
	add("group", " or ", p.Groups)
	add("scope", " and ", p.Scopes)
	for _, name := range slices.Sorted(maps.Keys(p.Claims)) {
		add(name+" =", " or ", p.Claims[name])
	}
	if p.When != "" {
		needs = append(needs, "a call where "+p.When)
	}
	return cmp.Or(strings.Join(needs, "; "), "Only to be assigned the tool")
}

// A policyBook reads the policies that a screen's rules name, each once. A failure
// to read one is that of the page.
type policyBook struct {
	visit *visit
	read  map[[2]string]access.Policy
}

func (v *visit) policyBook() policyBook { return policyBook{v, map[[2]string]access.Policy{}} }

// Named returns a policy. One that does not exist has only its name.
func (b policyBook) Named(tenant, name string) access.Policy {
	p, known := b.read[[2]string{tenant, name}]
	if v := b.visit; !known && name != "" && tenant != "" {
		var err error
		if p, err = v.Gateway.Admin(v.actor, tenant).Policies().Get(v.ctx(), name); txn.Failed(err) {
			v.failure = err
		}
		b.read[[2]string{tenant, name}] = p
	}
	p.Name = name
	return p
}

// Condition returns the [policyTerms] of a policy.
func (b policyBook) Condition(tenant, name string) string { return policyTerms(b.Named(tenant, name)) }

package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func policyCollection() collection[access.Policy] {
	return collection[access.Policy]{
		collectionWords: collectionWords{
			Section: "policies", Title: "Policies", Noun: "policy", Columns: []string{"A caller needs", "A refused call is told"},
			Lead:  "Who may call a tool, and with which arguments. A caller must meet every requirement that is set.",
			Empty: "Without a policy, any client that is assigned a toolset may call its tools. Add one to ask for roles, groups, scopes or claims, or to limit arguments.",
		},
		of:    (*toolset.Admin).Policies,
		cells: func(p access.Policy) []string { return []string{policyNeeds(p), p.Message} },
		settings: func(_ *visit, p *access.Policy) ([]setting, error) {
			return []setting{
				listSetting("roles", "Roles", &p.Roles).hint("One on each line. The caller needs any one.").
					opens("Requirements", "With none, the policy admits every client that is assigned the tool."),
				listSetting("groups", "Groups", &p.Groups).hint("One on each line. The caller needs any one."),
				listSetting("scopes", "Scopes", &p.Scopes).hint("One on each line. The caller needs all."),
				claimsSetting(&p.Claims).hint("One value on each line. The caller needs every claim, with any one of its values."),

				proseSetting("when", "Only when", &p.When).
					hint(`A CEL expression over caller, tool and args, as in: args.amount <= 100 || "manager" in caller.roles`).
					opens("Condition", "Optional. One that reads args refuses the call. Any other hides the tool, as the requirements do."),
				proseSetting("message", "Message", &p.Message).example(access.Policy{}.RefusalMessage()).
					hint("What the model is told when its arguments are refused. Say what would be allowed."),
			}, nil
		},
	}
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

// Condition returns a line that gives a policy's condition, or "" if it has none.
func (b policyBook) Condition(tenant, name string) string {
	if when := b.Named(tenant, name).When; when != "" {
		return "Only when " + when
	}
	return ""
}

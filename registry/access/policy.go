package access

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Policy says who may call a tool. A caller must meet every requirement that
// is set, so a policy with none admits any client that is assigned the tool.
type Policy struct {
	Name string `json:"name"`
	// Roles: the caller needs any one of them.
	Roles []string `json:"roles,omitempty"`
	// Groups: the caller needs any one of them.
	Groups []string `json:"groups,omitempty"`
	// Scopes: the caller needs all of them.
	Scopes []string `json:"scopes,omitempty"`
	// Claims: for each one, the caller needs any one of its values.
	Claims map[string]Values `json:"claims,omitempty"`

	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Validate returns a [problem.List] of everything wrong with the policy.
func (p Policy) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(p.Name))
	problems.Add("", Claims{Roles: p.Roles, Scopes: p.Scopes, Groups: p.Groups, Custom: p.Claims}.Validate())
	return problems.Err()
}

// Check returns nil if the claims meet the policy, and otherwise the first
// requirement that they miss. That reason is for operators, not for the caller.
func (p Policy) Check(c Claims) error {
	if len(p.Roles) > 0 && !anyOf(p.Roles, c.Roles) {
		return fmt.Errorf("policy %q needs one of the roles %q", p.Name, p.Roles)
	}
	if len(p.Groups) > 0 && !anyOf(p.Groups, c.Groups) {
		return fmt.Errorf("policy %q needs one of the groups %q", p.Name, p.Groups)
	}
	for _, scope := range p.Scopes {
		if !slices.Contains(c.Scopes, scope) {
			return fmt.Errorf("policy %q needs the scope %q", p.Name, scope)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Claims)) {
		if !anyOf(p.Claims[name], c.Custom[name]) {
			return fmt.Errorf("policy %q needs the claim %q to be one of %q", p.Name, name, p.Claims[name])
		}
	}
	return nil
}

func anyOf(wanted, held []string) bool {
	return slices.ContainsFunc(wanted, func(w string) bool { return slices.Contains(held, w) })
}

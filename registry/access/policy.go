package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/names"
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
	// When is a condition over the caller, the tool and the call's arguments, in
	// the language of an [Engine]. One that reads arguments refuses calls, and
	// any other hides the tool as the requirements above do.
	When string `json:"when,omitempty"`
	// Message is what the caller is told when a condition on arguments refuses a
	// call. See [Policy.RefusalMessage].
	Message string `json:"message,omitempty"`
	// Approval, if set, makes the calls that the policy allows wait for a person.
	Approval *Approval `json:"approval,omitempty"`

	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

const maxMessage = 1000

// Validate returns a [problem.List] of everything wrong with the policy, short
// of its conditions, which are for [Policy.Compile].
func (p Policy) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(p.Name))
	problems.Add("", Claims{Roles: p.Roles, Scopes: p.Scopes, Groups: p.Groups, Custom: p.Claims}.Validate())
	if p.Message != "" && p.When == "" {
		problems.Addf("message", "is shown only when a condition refuses a call; give the policy a condition in \"when\", or remove the message")
	}
	if utf8.RuneCountInString(p.Message) > maxMessage {
		problems.Addf("message", "is longer than %d characters", maxMessage)
	}
	if p.Approval != nil {
		problems.Add("approval", p.Approval.validate())
	}
	return problems.Err()
}

// Check returns nil if the claims meet the policy, and otherwise the first
// requirement that they miss. That reason is for operators, not for the caller.
//
// Claims alone never meet a policy with a condition; see [Policy.Compile].
func (p Policy) Check(c Claims) error {
	if err := p.checkClaims(c); err != nil || p.When == "" {
		return err
	}
	return fmt.Errorf("policy %q has a condition, which only its compiled rule can evaluate", p.Name)
}

// readsClaim reports whether a requirement reads the claim, which is named as in
// [Claims.Omitted].
func (p Policy) readsClaim(claim string) bool {
	switch claim {
	case "roles":
		return len(p.Roles) > 0
	case "groups":
		return len(p.Groups) > 0
	case "scopes":
		return len(p.Scopes) > 0
	}
	return len(p.Claims[strings.TrimPrefix(claim, customPrefix)]) > 0
}

func (p Policy) checkClaims(c Claims) error {
	if err := c.checkKnown(p.readsClaim); err != nil {
		return fmt.Errorf("policy %q cannot be evaluated: %w", p.Name, err)
	}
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

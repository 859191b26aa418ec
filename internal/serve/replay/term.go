package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A term is one test that a tool's calls are put to: a policy's requirements, its condition,
// its approval rule, or the claims that fill fields.
type term struct {
	termKey
	// policy is "" for a term that is not a policy's.
	policy string
	// since is the revision from which the tool has had it.
	since int64
	// claims are those that it reads, besides any that condition does.
	claims []string
	// At most one of these is set. With neither, an approval rule holds, and any other term cannot be told.
	check     func(access.Claims) error
	condition access.Condition
}

// Terms with the same termKey give the same answer on a call.
type termKey struct {
	approval bool
	text     string
	// tool is set for a condition, and client for one that may read the client's name.
	tool   access.Tool
	client string
}

// A partialCondition can tell if the arguments make no difference to it. Its ReadsClaim
// takes "claims" for any custom claim, and "client" and "subject". Those of package celrule are such.
type partialCondition interface {
	access.ClaimReader
	HoldsRegardless(context.Context, access.Call) (bool, error)
}

// A toolIn is a tool in one of the snapshots. The two may share it, and differ in its policies.
type toolIn struct {
	snapshot *catalog.Snapshot
	tool     *catalog.Tool
}

// termsOf returns those of a tool that [catalog.View.DecideWithoutClaims] has passed, or any that it can.
func (p *Replay) termsOf(view *catalog.View, in toolIn) []term {
	terms, known := p.terms[in]
	compiled, err := in.tool.Compiled()
	if known || err != nil {
		return terms
	}
	revisions := in.tool.Revisions()
	for _, stored := range view.Policies(in.tool) {
		if stored == nil {
			continue
		}
		for _, t := range p.policyTerms(stored.Value, in.tool.Facts()) {
			t.policy, t.since = stored.Name, max(stored.Version, revisions.Row)
			terms = append(terms, t)
		}
	}
	for _, claim := range compiled.Shape.Claims() {
		terms = append(terms, term{
			termKey: termKey{text: fmt.Sprint("fills ", *claim)}, since: revisions.Schema, claims: []string{"claims." + claim.Name()},
			check: func(claims access.Claims) error {
				_, err := claim.Append(nil, claims.Custom)
				return err
			},
		})
	}
	p.terms[in] = terms
	return terms
}

func (p *Replay) policyTerms(policy access.Policy, tool access.Tool) (terms []term) {
	var claims []string
	for claim, values := range map[string][]string{"roles": policy.Roles, "groups": policy.Groups, "scopes": policy.Scopes} {
		if len(values) > 0 {
			claims = append(claims, claim)
		}
	}
	for name := range policy.Claims {
		claims = append(claims, "claims."+name)
	}
	if len(claims) > 0 {
		needs := access.Policy{Name: policy.Name, Roles: policy.Roles, Groups: policy.Groups, Scopes: policy.Scopes, Claims: policy.Claims}
		text := fmt.Sprintf("needs %q %q %q %q", needs.Roles, needs.Groups, needs.Scopes, needs.Claims)
		terms = append(terms, term{termKey: termKey{text: text}, claims: claims, check: needs.Check})
	}
	if policy.When != "" {
		terms = append(terms, term{termKey: termKey{text: policy.When, tool: tool}, condition: p.compile(policy.When)})
	}
	if when := policy.ApprovalCondition(); when != "" {
		terms = append(terms, term{termKey: termKey{approval: true, text: when, tool: tool}, condition: p.compile(when)})
	} else if policy.Approval != nil {
		terms = append(terms, term{termKey: termKey{approval: true}})
	}
	return terms
}

// compile returns nil for a condition that cannot be, whose tools the catalog denies.
func (p *Replay) compile(expression string) access.Condition {
	condition, known := p.conditions[expression]
	if !known && p.engine != nil {
		condition, _ = p.engine.Compile(expression)
		p.conditions[expression] = condition
	}
	return condition
}

// withholding returns the term that a toolset puts a URI to, if there is one.
func withholding(t *catalog.Tool) []term {
	if len(t.Withheld()) == 0 {
		return nil
	}
	return []term{{termKey: termKey{text: "withholds " + strings.Join(t.Withheld(), " ")}, since: t.Revisions().Publisher}}
}

// arguments returns the paths of those that the term reads.
func (t *term) arguments() []access.ArgumentPath {
	if t.condition == nil {
		return nil
	}
	return t.condition.Reads()
}

// readsAny reports whether the term may read one of the claims.
func (t *term) readsAny(claims []string) bool {
	return slices.ContainsFunc(claims, func(claim string) bool {
		switch condition := t.condition.(type) {
		case nil:
			return claim == anyClaim && len(t.claims) > 0 || slices.Contains(t.claims, claim)
		case partialCondition:
			if claim == anyClaim {
				return slices.ContainsFunc([]string{"roles", "scopes", "groups", "claims"}, condition.ReadsClaim)
			}
			return condition.ReadsClaim(claim)
		case access.ClaimReader:
			return claim == anyClaim || condition.ReadsClaim(claim)
		}
		return true
	})
}

// readsCaller reports whether the term may read the caller's "client" or "subject".
func (t *term) readsCaller(field string) bool {
	if partial, tells := t.condition.(partialCondition); tells {
		return partial.ReadsClaim(field)
	}
	return t.condition != nil
}

// appliedTo reports whether the tool had the term, as it is now, at the time of a call.
func (t *term) appliedTo(call *pastCall) bool {
	return t.since <= call.Revision && (t.client == "" || t.client == call.Client)
}

var errOpen = errors.New("the term cannot be told from the caller alone")

// holds puts a call without arguments to the term. The error is errOpen, or else refuses the call.
func (t *term) holds(ctx context.Context, call access.Call) (bool, error) {
	switch partial, isPartial := t.condition.(partialCondition); {
	case t.check != nil:
		return true, t.check(call.Caller.Claims)
	case t.condition == nil && t.approval:
		return true, nil
	case t.condition != nil && len(t.arguments()) == 0:
		return t.condition.Holds(ctx, call)
	case isPartial:
		if holds, err := partial.HoldsRegardless(ctx, call); err == nil {
			return holds, nil
		}
	}
	return false, errOpen
}

func hasTerm(terms []term, key termKey) bool {
	return slices.ContainsFunc(terms, func(t term) bool { return t.termKey == key })
}

package catalog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
)

// A denial is a decision of [View.Decide], with its kind.
type denial struct {
	rule Rule
	error
}

func (d *denial) Unwrap() error { return d.error }

// deny returns err as a denial under the rule, unless it is nil or one already.
func deny(rule Rule, err error) error {
	if _, named := errors.AsType[*denial](err); err == nil || named {
		return err
	}
	return &denial{rule, err}
}

// ErrQuarantined is the decision on a tool that the caller could use if Security
// had not set it offline.
var ErrQuarantined = deny(RuleQuarantined, errors.New("the tool is quarantined"))

var (
	errOutOfView  = deny(RuleOtherEndpoint, errors.New("the tool belongs to another toolset than the endpoint serves"))
	errUnassigned = deny(RuleUnassigned, errors.New("the client is not assigned the tool's publisher"))
	errInactive   = deny(RulePublisherInactive, errors.New("the tool's publisher is inactive"))
)

// Decide returns nil if the caller may use the tool, and otherwise the reason,
// which is for operators. Listing, describing and calling all go by it. A
// call must then pass [View.Admit] too.
func (v *View) Decide(t *Tool) error {
	if err := v.reaches(v.snapshot.publishers[t.PublisherID()]); err != nil {
		return err
	}
	return v.allows(t, &lastVerdict{})
}

// Size returns the most tools that [View.Tools] can yield.
func (v *View) Size() (tools int) {
	for _, p := range v.snapshot.ordered {
		if v.reaches(p) == nil {
			tools += len(p.tools)
		}
	}
	return tools
}

// reaches is the part of a decision that holds for all the tools of a publisher.
func (v *View) reaches(p *publisher) error {
	_, assigned := p.clients[v.client.ID]
	switch {
	case !assigned:
		return errUnassigned
	case p.unknown[v.client.ID] != nil:
		return p.unknown[v.client.ID]
	case !p.active:
		return errInactive
	case v.only != "" && v.only != p.name:
		return errOutOfView
	}
	return nil
}

// allows is the rest of a decision. [View.decidesAlike] must know of all that it asks.
func (v *View) allows(t *Tool, last *lastVerdict) error {
	if err := v.meetsPolicies(t, last); err != nil {
		return err
	}
	compiled, err := t.Compiled()
	if err != nil {
		return err
	}
	if t.needsClaims {
		if err := compiled.Shape.CheckClaims(v.Caller.Claims.Custom); err != nil {
			if omitted := v.Caller.Claims.Omitted; len(omitted) > 0 {
				err = fmt.Errorf("%w; the issuer left out of its token: %s", err, strings.Join(omitted, ", "))
			}
			return deny(RuleMissingClaim, err)
		}
	}
	if v.snapshot.offline(t) {
		return ErrQuarantined
	}
	return nil
}

// A lastVerdict remembers what the previous tool's policies said of the caller, since the next
// tool in a list nearly always has the same. The zero value allows a tool with no policies.
type lastVerdict struct {
	policies [2]string
	verdict  error
}

func (v *View) meetsPolicies(t *Tool, last *lastVerdict) (verdict error) {
	if t.policies == last.policies {
		return last.verdict
	}
	general := true
	for _, id := range t.policies {
		if id == "" || verdict != nil {
			continue
		}
		policy := v.snapshot.policies[id]
		switch _, verdict = toolrows.CheckPolicy(policy); {
		case verdict != nil:
		case !policy.Value.HasCondition():
			verdict = policy.Value.Check(v.Caller.Claims)
		default:
			general = false // A condition may read the tool.
			verdict = v.meetsCondition(policy, t)
		}
	}
	if verdict = deny(RulePolicy, verdict); general {
		*last = lastVerdict{t.policies, verdict}
	}
	return verdict
}

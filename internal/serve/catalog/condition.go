package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
)

// conditions are the compiled policies of a snapshot that have a condition.
type conditions struct {
	// rules compile on first use, once for each version of a policy.
	rules map[*txn.Object[access.Policy]]func() (*access.CompiledPolicy, error)
	// fits holds, by toolAndRule, the error of checking a rule against a tool's arguments.
	fits *sync.Map
}

type toolAndRule struct {
	tool *Tool
	rule *access.CompiledPolicy
}

// compileConditions returns the conditions of the snapshot's policies, reusing
// the rules of its present ones.
func (s *Snapshot) compileConditions() conditions {
	next := conditions{rules: map[*txn.Object[access.Policy]]func() (*access.CompiledPolicy, error){}, fits: new(sync.Map)}
	engine := s.tenant.catalog.Conditions
	for _, policy := range s.policies {
		if rule := s.conditions.rules[policy]; rule != nil {
			next.rules[policy] = rule
		} else if policy.Value.HasCondition() {
			next.rules[policy] = sync.OnceValues(func() (*access.CompiledPolicy, error) { return policy.Value.Compile(engine) })
		}
	}
	return next
}

// rule returns a policy that has a condition, compiled and fit for the tool.
func (s *Snapshot) rule(policy *txn.Object[access.Policy], t *Tool) (*access.CompiledPolicy, error) {
	rule, err := s.conditions.rules[policy]()
	if err != nil {
		return nil, fmt.Errorf("the condition of policy %q cannot be evaluated: %w", policy.Name, err)
	}
	compiled, err := t.Compiled()
	if err != nil {
		return nil, err
	}
	verdict, known := s.conditions.fits.Load(toolAndRule{t, rule})
	if !known {
		if lacking := compiled.Shape.Lacks(rule.Reads()); len(lacking) > 0 {
			verdict = fmt.Errorf("policy %q reads %q, which is not an argument of the tool", policy.Name, lacking[0])
		}
		s.conditions.fits.Store(toolAndRule{t, rule}, verdict)
	}
	if err, unfit := verdict.(error); unfit {
		return nil, err
	}
	return rule, nil
}

// meetsCondition is the part in [View.Decide] of a policy that has one.
func (v *View) meetsCondition(policy *txn.Object[access.Policy], t *Tool) error {
	rule, err := v.snapshot.rule(policy, t)
	if err != nil {
		return err
	}
	return rule.Check(context.Background(), v.Caller, t.Facts()) // The engine's cost limit bounds it.
}

// HasCondition reports whether a policy may read the arguments of a call of the tool.
func (v *View) HasCondition(t *Tool) bool {
	for _, id := range t.policies {
		if policy := v.snapshot.policies[id]; policy != nil && policy.Value.HasCondition() {
			return true
		}
	}
	return false
}

// Admit returns nil if the tool's policies allow a call that [View.Decide] has
// passed, given its validated arguments under their exposed names. An
// [*access.ConditionError] carries the message for the caller.
func (v *View) Admit(ctx context.Context, t *Tool, arguments json.RawMessage) error {
	for _, id := range t.policies {
		if id == "" {
			continue
		}
		policy := v.snapshot.policies[id]
		if policy == nil {
			return deny(RulePolicy, toolrows.ErrNoPolicy)
		}
		if policy.Value.When == "" {
			continue
		}
		rule, err := v.snapshot.rule(policy, t)
		if err == nil {
			err = rule.Admit(ctx, access.Call{Caller: v.Caller, Tool: t.Facts(), Arguments: arguments})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Facts returns a tool that compiled as conditions and interceptors see it.
func (t *Tool) Facts() access.Tool {
	row, hints := &t.row.Value, t.compiled.Hints
	return access.Tool{
		Name: t.row.Name, Publisher: row.PublisherName, Endpoint: row.Endpoint, Kind: string(row.Kind),
		ReadOnly: hints.ReadOnly, Destructive: hints.Destructive, Idempotent: hints.Idempotent,
	}
}

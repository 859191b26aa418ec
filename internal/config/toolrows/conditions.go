package toolrows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Policies returns the IDs of the policies that a caller must pass: the one in
// force, and the mapping's required one. Either may be empty.
func (r Row) Policies() [2]string { return [...]string{r.InForce().Policy, r.Required} }

// A BadCondition is why a policy's condition does not suit a tool.
type BadCondition struct {
	// Policy is the policy's name.
	Policy string
	// Err is set if the condition does not compile, and Argument if the tool lacks that.
	// Either denies the tool to everyone.
	Err      error
	Argument access.ArgumentPath
	// Otherwise Mismatch says where the condition Expression takes an argument for another
	// type than it has. The tool is served, and that part fails or always has one answer.
	Mismatch, Expression string
}

// Excused is what a policy had before an edit. That a republish took an argument away,
// or that a condition which stays as it is has a mismatch, blocks no edit.
type Excused struct {
	Arguments   []access.ArgumentPath
	Expressions []string
}

func (e Excused) has(bad BadCondition) bool {
	if bad.Mismatch != "" {
		return slices.Contains(e.Expressions, bad.Expression)
	}
	return bad.Err == nil && slices.ContainsFunc(e.Arguments, func(path access.ArgumentPath) bool { return slices.Equal(path, bad.Argument) })
}

// A ConditionChecker checks that policies' conditions can be evaluated for tools.
// It keeps what it has compiled, so it must not outlive a change to a policy or an API.
type ConditionChecker struct {
	tx    *txn.Tx
	rules map[string]*access.CompiledPolicy
	// conditions are those of the rules, by expression.
	conditions map[string]access.Condition
	libraries  map[string]*publish.Library
	// exposing are the signatures being saved, which replace the stored ones.
	exposing Signatures
}

// NewConditionChecker returns one for the transaction.
func NewConditionChecker(tx *txn.Tx) *ConditionChecker {
	return &ConditionChecker{
		tx: tx, rules: map[string]*access.CompiledPolicy{}, conditions: map[string]access.Condition{}, libraries: map[string]*publish.Library{},
	}
}

// Check returns what keeps a policy's condition from being evaluated for a tool.
// A policy or a tool that is missing or broken is left to whoever reports that.
func (c *ConditionChecker) Check(row Row, policyID string) (bad []BadCondition, err error) {
	if policyID == "" || !row.Selected {
		return nil, nil
	}
	policy, err := find[access.Policy](c.tx, txn.Policy, policyID)
	if err != nil || policy == nil || !policy.Value.HasCondition() {
		return nil, err
	}
	if c.rules[policyID] == nil {
		if c.rules[policyID], err = policy.Value.Compile(c.tx.Conditions); err != nil {
			return []BadCondition{{Policy: policy.Name, Err: err}}, nil //nolint:nilerr // It is the answer.
		}
	}
	reads := c.rules[policyID].Reads()
	if len(reads) == 0 {
		return nil, nil
	}
	s, err := c.shape(row)
	if s == nil {
		return nil, err
	}
	for _, path := range s.Lacks(reads) {
		bad = append(bad, BadCondition{Policy: policy.Name, Argument: path})
	}
	typesAt := s.ArgumentTypes()
	for _, expression := range []string{policy.Value.When, policy.Value.ApprovalCondition()} {
		if expression != "" && c.conditions[expression] == nil {
			c.conditions[expression], _ = c.tx.Conditions.Compile(expression) // The policy has compiled.
		}
		for _, mismatch := range Mismatches(c.conditions[expression], typesAt) {
			bad = append(bad, BadCondition{Policy: policy.Name, Mismatch: mismatch, Expression: expression})
		}
	}
	return bad, nil
}

// shape returns the tool as a model sees it, or nil if it cannot be served.
func (c *ConditionChecker) shape(row Row) (*shape.Shape, error) {
	if row.Publisher.Kind == txn.Exposure {
		return c.functionShape(row)
	}
	m, mappingErr := find[mapping.Mapping](c.tx, txn.Mapping, row.Mapping)
	api, apiErr := API(c.tx, row.Mapping)
	if !txn.Failed(apiErr) {
		apiErr = nil
	}
	profile, profileErr := find[mapping.AuthProfile](c.tx, txn.AuthProfile, row.InForce().Auth)
	if err := cmp.Or(mappingErr, apiErr, profileErr); err != nil || m == nil || api == nil {
		return nil, err
	}
	if c.libraries[row.Mapping] == nil {
		c.libraries[row.Mapping] = publish.NewLibrary(c.tx.Sources, api)
	}
	var s *shape.Shape
	var auth *mapping.AuthProfile
	if profile != nil {
		auth = &profile.Value
	}
	if library := c.libraries[row.Mapping]; library.Endpoint(row.Endpoint) != nil {
		s, _ = library.Shape(library.Endpoint(row.Endpoint), m.Value.Endpoints[row.Endpoint], auth, row.Correlation)
	}
	return s, nil
}

func (c *ConditionChecker) functionShape(row Row) (s *shape.Shape, err error) {
	signature, known := c.exposing[row.Endpoint]
	if !known {
		stored, err := find[Signatures](c.tx, txn.Signatures, row.Publisher.ID)
		if err != nil || stored == nil {
			return nil, err
		}
		signature, known = stored.Value[row.Endpoint]
	}
	if known {
		s, _ = publish.FunctionShape(signature.Definitions, signature.Input, nil)
	}
	return s, nil
}

// API returns the API of the mapping with the ID, with its source. It must not be changed.
func API(tx *txn.Tx, id string) (*mapping.API, error) {
	api, apiErr := txn.Table[mapping.API]{Kind: txn.API}.Get(tx, id)
	source, sourceErr := txn.Table[mapping.Source]{Kind: txn.Source}.Get(tx, id)
	if err := cmp.Or(apiErr, sourceErr); err != nil {
		return nil, err
	}
	api.Value.Source = source.Value
	return &api.Value, nil
}

// find returns nil for an object that does not exist.
func find[T any](tx *txn.Tx, kind txn.Kind, id string) (*txn.Object[T], error) {
	o, err := txn.Table[T]{Kind: kind}.Get(tx, id)
	if errors.Is(err, problem.ErrNotFound) {
		return nil, nil
	}
	return &o, err
}

// CheckBound returns the problems, at path, of a stored policy on the tools that
// it governs and that want accepts.
func CheckBound(tx *txn.Tx, policyID, path string, want func(Row) bool, excused Excused) error {
	ids, err := tx.ToolsGovernedBy(policyID)
	if err != nil {
		return err
	}
	all, err := Rows().GetAll(tx, ids)
	if err != nil {
		return err
	}
	c := conditionProblems{ConditionChecker: NewConditionChecker(tx), excused: excused}
	for _, t := range all {
		if want(t.Value) {
			if err := c.tool(t, policyID, path); err != nil {
				return err
			}
		}
	}
	return c.problems().Err()
}

// conditionProblems gathers each [BadCondition], so that one mistake is one problem however many tools it touches.
type conditionProblems struct {
	*ConditionChecker
	excused Excused
	found   []*finding
}

type finding struct {
	path string
	BadCondition
	tools []string
}

// step checks the policies that come to govern a tool in the step.
func (c *conditionProblems) step(s step) error {
	was, row := s.before.Value.Policies(), s.after.Value
	paths := [...]string{s.paths.DefaultPolicy, s.paths.Include}
	if row.Rules.Policy != "" {
		paths[0] = s.paths.Policy
	}
	for i, id := range row.Policies() {
		if s.before.Value.Selected && slices.Contains(was[:], id) {
			continue
		}
		if err := c.tool(s.after, id, paths[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *conditionProblems) tool(t StoredRow, policyID, path string) error {
	bad, err := c.Check(t.Value, policyID)
	for _, m := range bad {
		if c.excused.has(m) {
			continue
		}
		i := slices.IndexFunc(c.found, func(f *finding) bool {
			return f.path == path && f.Policy == m.Policy && f.Mismatch == m.Mismatch && slices.Equal(f.Argument, m.Argument)
		})
		if i < 0 {
			i, c.found = len(c.found), append(c.found, &finding{path: path, BadCondition: m})
		}
		c.found[i].tools = append(c.found[i].tools, t.Name)
	}
	return err
}

func (c *conditionProblems) problems() (problems problem.List) {
	for _, f := range c.found {
		if f.Err != nil {
			problems.Addf(f.path, "policy %q has a condition that cannot be evaluated: %v", f.Policy, f.Err)
			continue
		}
		which := fmt.Sprintf("the tool %q", f.tools[0])
		if len(f.tools) > 1 {
			which += fmt.Sprintf(" or of %d more", len(f.tools)-1)
		}
		if f.Mismatch != "" {
			problems.Addf(f.path, "the condition of policy %q does not suit the arguments of %s: %s", f.Policy, which, f.Mismatch)
			continue
		}
		problems.Addf(f.path, "policy %q reads %q, which is not an argument of %s; use the argument's exposed name, or bind the policy only to tools that have it",
			f.Policy, f.Argument, which)
	}
	return problems
}

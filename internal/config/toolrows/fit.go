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

// A Misfit is why a policy denies a tool to everyone.
type Misfit struct {
	// Policy is the policy's name.
	Policy string
	// Err is set if the condition does not compile. Otherwise the tool lacks Argument.
	Err      error
	Argument access.ArgumentPath
}

// A Fitter holds policies' conditions against tools. It keeps what it has
// compiled, so it must not outlive a change to a policy or an API.
type Fitter struct {
	tx        *txn.Tx
	rules     map[string]*access.CompiledPolicy
	libraries map[string]*publish.Library
	// exposing are the signatures being saved, which replace the stored ones.
	exposing Signatures
}

// NewFitter returns a Fitter for the transaction.
func NewFitter(tx *txn.Tx) *Fitter {
	return &Fitter{tx: tx, rules: map[string]*access.CompiledPolicy{}, libraries: map[string]*publish.Library{}}
}

// Misfits returns what keeps a policy's condition from being evaluated for a tool.
// A policy or a tool that is missing or broken is left to whoever reports that.
func (f *Fitter) Misfits(row Row, policyID string) (misfits []Misfit, err error) {
	if policyID == "" || !row.Selected {
		return nil, nil
	}
	policy, err := find[access.Policy](f.tx, txn.Policy, policyID)
	if err != nil || policy == nil || policy.Value.When == "" {
		return nil, err
	}
	if f.rules[policyID] == nil {
		if f.rules[policyID], err = policy.Value.Compile(f.tx.Conditions); err != nil {
			return []Misfit{{Policy: policy.Name, Err: err}}, nil //nolint:nilerr // It is the answer.
		}
	}
	reads := f.rules[policyID].Reads()
	if len(reads) == 0 {
		return nil, nil
	}
	s, err := f.shape(row)
	if s == nil {
		return nil, err
	}
	for _, path := range s.Lacks(reads) {
		misfits = append(misfits, Misfit{Policy: policy.Name, Argument: path})
	}
	return misfits, nil
}

// shape returns the tool as a model sees it, or nil if it cannot be served.
func (f *Fitter) shape(row Row) (*shape.Shape, error) {
	if row.Publisher.Kind == txn.Exposure {
		return f.functionShape(row)
	}
	m, mappingErr := find[mapping.Mapping](f.tx, txn.Mapping, row.Mapping)
	api, apiErr := API(f.tx, row.Mapping)
	if !txn.Failed(apiErr) {
		apiErr = nil
	}
	profile, profileErr := find[mapping.AuthProfile](f.tx, txn.AuthProfile, row.InForce().Auth)
	if err := cmp.Or(mappingErr, apiErr, profileErr); err != nil || m == nil || api == nil {
		return nil, err
	}
	if f.libraries[row.Mapping] == nil {
		f.libraries[row.Mapping] = publish.NewLibrary(f.tx.Sources, api)
	}
	var s *shape.Shape
	var auth *mapping.AuthProfile
	if profile != nil {
		auth = &profile.Value
	}
	if library := f.libraries[row.Mapping]; library.Endpoint(row.Endpoint) != nil {
		s, _ = library.Shape(library.Endpoint(row.Endpoint), m.Value.Endpoints[row.Endpoint], auth, row.Correlation)
	}
	return s, nil
}

func (f *Fitter) functionShape(row Row) (s *shape.Shape, err error) {
	signature, known := f.exposing[row.Endpoint]
	if !known {
		stored, err := find[Signatures](f.tx, txn.Signatures, row.Publisher.ID)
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
// it governs and that want accepts. The arguments in excused were read before:
// that a republish took one of those away blocks no edit.
func CheckBound(tx *txn.Tx, policyID, path string, want func(Row) bool, excused []access.ArgumentPath) error {
	all, err := Tools().All(tx)
	if err != nil {
		return err
	}
	c := fitCheck{Fitter: NewFitter(tx), excused: excused}
	for _, t := range all {
		if policies := t.Value.Policies(); slices.Contains(policies[:], policyID) && want(t.Value) {
			if err := c.tool(t, policyID, path); err != nil {
				return err
			}
		}
	}
	return c.problems().Err()
}

// A fitCheck gathers misfits, so that one mistake is one problem however many tools it touches.
type fitCheck struct {
	*Fitter
	excused []access.ArgumentPath
	found   []*finding
}

type finding struct {
	path string
	Misfit
	tools []string
}

// step checks the policies that come to govern a tool in the step.
func (c *fitCheck) step(s step) error {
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

func (c *fitCheck) tool(t Tool, policyID, path string) error {
	misfits, err := c.Misfits(t.Value, policyID)
	for _, m := range misfits {
		same := func(argument access.ArgumentPath) bool { return slices.Equal(argument, m.Argument) }
		if m.Err == nil && slices.ContainsFunc(c.excused, same) {
			continue
		}
		i := slices.IndexFunc(c.found, func(f *finding) bool { return f.path == path && f.Policy == m.Policy && same(f.Argument) })
		if i < 0 {
			i, c.found = len(c.found), append(c.found, &finding{path: path, Misfit: m})
		}
		c.found[i].tools = append(c.found[i].tools, t.Name)
	}
	return err
}

func (c *fitCheck) problems() (problems problem.List) {
	for _, f := range c.found {
		if f.Err != nil {
			problems.Addf(f.path, "policy %q has a condition that cannot be evaluated: %v", f.Policy, f.Err)
			continue
		}
		which := fmt.Sprintf("the tool %q", f.tools[0])
		if len(f.tools) > 1 {
			which += fmt.Sprintf(" or of %d more", len(f.tools)-1)
		}
		problems.Addf(f.path, "policy %q reads %q, which is not an argument of %s; use the argument's exposed name, or bind the policy only to tools that have it",
			f.Policy, f.Argument, which)
	}
	return problems
}

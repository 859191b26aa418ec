package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A tenantState is a tenant as the actor sees it, before or after a run's writes. It
// reads only what it is asked for. It keeps its first error, and from then on its answers are incomplete.
type tenantState struct {
	admin *toolset.Admin
	tx    *txn.Tx
	// libraries are by their API's digest. The states of a run share them.
	libraries map[string]*publish.Library
	// conditions are those of approval rules, by their text.
	conditions map[string]access.Condition
	// damaged has what is unreadable count as absent, in a state that the run mends.
	damaged bool
	// warned holds what [tenantState.warnings] has returned.
	warned map[string][]toolset.Warning
	err    error
}

// ok keeps an error other than that something is not found, and reports whether all is well.
func (s *tenantState) ok(err error) bool {
	if txn.Failed(err) {
		s.err = cmp.Or(s.err, err)
	}
	return err == nil && s.err == nil
}

// fail keeps an error, if it is the first.
func (s *tenantState) fail(err error) {
	if !s.damaged || !errors.Is(err, txn.ErrUnreadable) {
		s.err = cmp.Or(s.err, err)
	}
}

// byID returns a stored object, whose references are IDs. It is zero if there is none.
func byID[T any](s *tenantState, kind txn.Kind, id string) txn.Object[T] {
	if id == "" {
		return txn.Object[T]{}
	}
	o, err := txn.Table[T]{Kind: kind}.Get(s.tx, id)
	s.ok(err)
	return o
}

// byName is [byID] for a name.
func byName[T any](s *tenantState, kind txn.Kind, name string) txn.Object[T] {
	if name == "" {
		return txn.Object[T]{}
	}
	id, err := s.tx.ID(kind, name)
	s.ok(err)
	return byID[T](s, kind, id)
}

func (s *tenantState) toolset(id string) txn.Object[toolset.Toolset] {
	return byID[toolset.Toolset](s, txn.Toolset, id)
}

func (s *tenantState) mapping(name string) txn.Object[mapping.Mapping] {
	return byName[mapping.Mapping](s, txn.Mapping, name)
}

func (s *tenantState) policy(name string) access.Policy {
	return byName[access.Policy](s, txn.Policy, name).Value
}

// policiesOf returns those that callers must pass: a tool's, and its stored mapping's required one.
func (s *tenantState) policiesOf(policy string, m mapping.Mapping) []access.Policy {
	return []access.Policy{s.policy(policy), byID[access.Policy](s, txn.Policy, m.RequiredPolicy).Value}
}

// warnings returns those of a toolset, which need not exist.
func (s *tenantState) warnings(ctx context.Context, id string) []toolset.Warning {
	if _, known := s.warned[id]; !known && s.toolset(id).ID != "" && s.ok(ctx.Err()) {
		var t toolset.Toolset
		s.fail(txn.Of(s.admin.Toolsets()).Warn(s.tx, s.toolset(id), &t))
		s.warned[id] = t.Warnings
	}
	return s.warned[id]
}

// A servedToolset is what a toolset gives its clients.
type servedToolset struct {
	name string
	// clients are the active ones, in order. Without tools there are none.
	clients []string
	// tools are those of every kind.
	tools []servedTool
	// instructions are those that it uses, by mapping.
	instructions map[string]string
}

// A servedTool has all that decides how its callers find it.
type servedTool struct {
	toolset.Tool
	policies []access.Policy
	url      string
	library  *publish.Library
	rules    mapping.Rules
	// hide are the names that its mapping hides.
	hide []string
	// profile is nil if calls carry no credential.
	profile      *mapping.AuthProfile
	correlation  correlation.Policy
	outputSchema bool
}

func (t servedTool) endpoint() *mapping.Endpoint { return t.library.Endpoint(t.Key) }

// shapedLike reports whether two versions of a tool are sure to have the same schemas.
func (t servedTool) shapedLike(other servedTool) bool {
	supplied := func(t servedTool) []string { return t.library.Source(t.endpoint()).Supplied(t.profile, t.correlation) }
	return t.library == other.library && t.Key == other.Key && txn.Same(t.rules, other.rules) && slices.Equal(t.hide, other.hide) &&
		slices.Equal(supplied(t), supplied(other))
}

// shape returns the tool's exposed schemas.
func (t servedTool) shape() (*shape.Shape, error) {
	s, err := t.library.Shape(t.endpoint(), t.rules, t.profile, t.correlation)
	if err != nil {
		return nil, err
	}
	return s.Hiding(t.hide), nil
}

// served knows the tools' rules only of a toolset that the actor manages. It can change another
// through a mapping alone, and there its tools count as having no policy and the default auth profile.
func (s *tenantState) served(ctx context.Context, id string) servedToolset {
	t := s.toolset(id)
	set := servedToolset{name: t.Name, instructions: map[string]string{}}
	if t.Value.Status != toolset.Active {
		return set
	}
	listed, err := s.admin.Tools(ctx, t.Name)
	s.fail(err)
	for _, l := range listed {
		if l.Blocked {
			continue
		}
		m := s.mapping(l.Mapping)
		library := s.library(m)
		if library == nil {
			continue
		}
		binding := bindingOf(t.Value, m.ID)
		if text := binding.InstructionsOf(m.Value); text != "" {
			set.instructions[l.Mapping] = text
		}
		if !s.tx.Manages(txn.Toolset, t.Name) {
			l.Auth = byID[struct{}](s, txn.AuthProfile, binding.Auth).Name
		}
		var auth *mapping.AuthProfile
		if l.Auth != "" {
			auth = new(byName[mapping.AuthProfile](s, txn.AuthProfile, l.Auth).Value)
		}
		tool := servedTool{
			Tool: l, policies: s.policiesOf(l.Policy, m.Value), url: byID[mapping.Target](s, txn.Target, binding.Target).Value.Address(),
			library: library, rules: m.Value.Endpoints[l.Key], hide: m.Value.Hide,
			profile: auth, correlation: t.Value.Correlation, outputSchema: t.Value.OutputSchema,
		}
		tool.policies = s.applicable(ctx, tool, t.Name)
		set.tools = append(set.tools, tool)
	}
	for _, a := range t.Value.Clients {
		if c := byID[clientapp.Client](s, txn.Client, a.Client); isActive(c.Value) && len(set.tools) > 0 {
			set.clients = append(set.clients, c.Name)
		}
	}
	slices.Sort(set.clients)
	return set
}

func isActive(c clientapp.Client) bool { return c.Active != nil && *c.Active }

func (s *tenantState) library(m txn.Object[mapping.Mapping]) *publish.Library {
	if s.libraries[m.Value.Digest] == nil {
		api, err := toolrows.API(s.tx, m.ID)
		if s.fail(err); err == nil {
			s.libraries[m.Value.Digest] = publish.NewLibrary(s.tx.Sources, api)
		}
	}
	return s.libraries[m.Value.Digest]
}

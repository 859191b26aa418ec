package manifest

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A tenantState is a tenant as the actor sees it, before or after a run's writes.
type tenantState struct {
	targets  map[string]mapping.Target
	profiles map[string]mapping.AuthProfile
	policies map[string]access.Policy
	mappings map[string]mapping.Mapping
	clients  map[string]clientapp.Client
	toolsets map[string]toolset.Toolset
	// tools are those served by the toolsets that the actor manages. It can change no others.
	tools []servedTool
	// libraries are by their API's digest.
	libraries map[string]*publish.Library
}

// A servedTool has all that decides how its callers find it.
type servedTool struct {
	toolset.Tool
	toolset  string
	clients  []string
	policies []access.Policy
	target   mapping.Target
	library  *publish.Library
	rules    mapping.Rules
	// profile is nil if calls carry no credential.
	profile      *mapping.AuthProfile
	correlation  correlation.Policy
	outputSchema bool
}

func (t servedTool) endpoint() *mapping.Endpoint { return t.library.Endpoint(t.Key) }

// shapedLike reports whether two versions of a tool are sure to have the same schemas.
func (t servedTool) shapedLike(other servedTool) bool {
	supplied := func(t servedTool) []string { return t.library.Source(t.endpoint()).Supplied(t.profile, t.correlation) }
	return t.library == other.library && t.Key == other.Key && encode(t.rules) == encode(other.rules) && slices.Equal(supplied(t), supplied(other))
}

// shape returns the tool's exposed schemas.
func (t servedTool) shape() (*shape.Shape, error) {
	return t.library.Shape(t.endpoint(), t.rules, t.profile, t.correlation)
}

// readState reads the tenant. It shares the APIs of an earlier state, if there is one.
func (r *run) readState(ctx context.Context, earlier *tenantState) (*tenantState, error) {
	a, s := r.admin, &tenantState{libraries: map[string]*publish.Library{}}
	if earlier != nil {
		s.libraries = earlier.libraries
	}
	err := cmp.Or(
		index(ctx, a.Targets(), &s.targets), index(ctx, a.AuthProfiles(), &s.profiles), index(ctx, a.Policies(), &s.policies),
		index(ctx, a.Mappings(), &s.mappings), index(ctx, a.Clients(), &s.clients), index(ctx, a.Toolsets(), &s.toolsets))
	if err != nil {
		return nil, err
	}
	for name, t := range s.toolsets {
		if t.Status != toolset.Active || !r.actor.ManagesToolset(r.Tenant, name) {
			continue
		}
		if err := s.addTools(ctx, r.admin, t); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// index reads the stored objects, by name.
func index[T any](ctx context.Context, c toolset.Collection[T], into *map[string]T) error {
	stored, _, err := c.List(ctx, store.Page{})
	*into = make(map[string]T, len(stored))
	for _, v := range stored {
		(*into)[txn.Of(c).NameOf(v)] = v
	}
	return err
}

func (s *tenantState) addTools(ctx context.Context, admin *toolset.Admin, t toolset.Toolset) error {
	listed, err := admin.Tools(ctx, t.Name)
	if err != nil {
		return err
	}
	var clients []string
	for _, a := range t.Clients {
		if active := s.clients[a.Client].Active; active != nil && *active {
			clients = append(clients, a.Client)
		}
	}
	slices.Sort(clients)
	for _, l := range listed {
		if l.Blocked {
			continue
		}
		m, target := s.mappings[l.Mapping], s.targets[bindingOf(t, l.Mapping).Target]
		library, err := s.library(ctx, admin, m)
		if err != nil {
			return err
		}
		var auth *mapping.AuthProfile
		if l.Auth != "" {
			auth = new(s.profiles[l.Auth])
		}
		s.tools = append(s.tools, servedTool{
			Tool: l, toolset: t.Name, clients: clients, target: target,
			policies: []access.Policy{s.policies[l.Policy], s.policies[m.RequiredPolicy]},
			library:  library, rules: m.Endpoints[l.Key], profile: auth, correlation: t.Correlation, outputSchema: t.OutputSchema,
		})
	}
	return nil
}

func (s *tenantState) library(ctx context.Context, admin *toolset.Admin, m mapping.Mapping) (*publish.Library, error) {
	if l := s.libraries[m.Digest]; l != nil {
		return l, nil
	}
	api, err := admin.API(ctx, m.Name)
	if err != nil {
		return nil, err
	}
	l := publish.NewLibrary(kinds.New(), api)
	s.libraries[m.Digest] = l
	return l, nil
}

package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type sections struct {
	targets      objects[mapping.Target]
	authProfiles objects[mapping.AuthProfile]
	policies     objects[access.Policy]
	mappings     objects[mapping.Mapping]
	clients      objects[clientapp.Client]
	toolsets     objects[toolset.Toolset]
}

// all lists the sections so that each refers only to earlier ones.
func (s sections) all() []section {
	return []section{s.targets, s.authProfiles, s.policies, s.mappings, s.clients, s.toolsets}
}

func (r *run) sections() sections {
	return sections{
		targets: objects[mapping.Target]{
			kind: toolset.KindTarget, key: "targets", collection: r.admin.Targets(),
			stated:   convert(r.Targets, func(t Target) entry[mapping.Target] { return stated(t.Target, t.RenamedFrom) }),
			identity: func(t *mapping.Target) (*string, *int64) { return &t.Name, &t.Version },
		},
		authProfiles: objects[mapping.AuthProfile]{
			kind: toolset.KindAuthProfile, key: "authProfiles", collection: r.admin.AuthProfiles(),
			stated:   convert(r.AuthProfiles, func(p AuthProfile) entry[mapping.AuthProfile] { return stated(p.AuthProfile, p.RenamedFrom) }),
			identity: func(p *mapping.AuthProfile) (*string, *int64) { return &p.Name, &p.Version },
		},
		policies: objects[access.Policy]{
			kind: toolset.KindPolicy, key: "policies", collection: r.admin.Policies(),
			stated:   convert(r.Policies, func(p Policy) entry[access.Policy] { return stated(p.Policy, p.RenamedFrom) }),
			identity: func(p *access.Policy) (*string, *int64) { return &p.Name, &p.Version },
		},
		mappings: objects[mapping.Mapping]{
			kind: toolset.KindMapping, key: "mappings", collection: r.admin.Mappings(),
			stated:   convert(r.Mappings, func(m Mapping) entry[mapping.Mapping] { return stated(m.Mapping, m.RenamedFrom) }),
			identity: func(m *mapping.Mapping) (*string, *int64) { return &m.Name, &m.Version },
			strip:    func(m *mapping.Mapping) { m.Publication = mapping.Publication{} },
			complete: r.completeMapping,
		},
		clients: objects[clientapp.Client]{
			kind: toolset.KindClient, key: "clients", collection: r.admin.Clients(),
			stated:   convert(r.Clients, func(c Client) entry[clientapp.Client] { return stated(c.Client, c.RenamedFrom) }),
			identity: func(c *clientapp.Client) (*string, *int64) { return &c.Name, &c.Version },
			complete: func(_ context.Context, c *clientapp.Client, stored clientapp.Client) ([]string, error) {
				c.Active = cmp.Or(c.Active, stored.Active)
				return nil, nil
			},
		},
		toolsets: objects[toolset.Toolset]{
			kind: toolset.KindToolset, key: "toolsets", collection: r.admin.Toolsets(),
			stated:   convert(r.Toolsets, func(t Toolset) entry[toolset.Toolset] { return stated(t.Toolset, t.RenamedFrom) }),
			identity: func(t *toolset.Toolset) (*string, *int64) { return &t.Name, &t.Version },
			strip:    func(t *toolset.Toolset) { t.Warnings = nil },
			complete: r.completeToolset,
		},
	}
}

// completeMapping keeps the published API while its description and headers are the
// same, and then takes over the stored rules if the stated ones come to the same.
func (r *run) completeMapping(ctx context.Context, m *mapping.Mapping, stored mapping.Mapping) ([]string, error) {
	if m.API == nil && encode(m.Endpoints) == encode(stored.Endpoints) {
		return nil, nil
	}
	published, err := r.admin.API(ctx, stored.Name)
	if err != nil {
		return nil, err
	}
	if m.API != nil && !sameSource(published.Source, m.API.Source) {
		return []string{"source: republished from a changed description"}, nil
	}
	if m.API != nil && !sameHeaders(published, m.API) {
		return []string{"source: republished, for headers that the description requires"}, nil
	}
	if m.API = nil; publish.Restates(kinds.New(), m.Endpoints, publish.Version{Mapping: stored, Description: published}) {
		m.Endpoints = stored.Endpoints
	}
	return nil, nil
}

// completeToolset takes over the stored status, and each stored list of endpoints
// that selects the same as the stated one.
func (r *run) completeToolset(ctx context.Context, t *toolset.Toolset, stored toolset.Toolset) ([]string, error) {
	t.Status, t.Mappings = cmp.Or(t.Status, stored.Status), slices.Clone(t.Mappings)
	for i, b := range t.Mappings {
		keys := slices.DeleteFunc(slices.Clone(b.Include), func(key string) bool { return key == toolset.AllEndpoints })
		if len(keys) < len(b.Include) {
			m, err := r.admin.Mappings().Get(ctx, b.Mapping)
			if err != nil && !errors.Is(err, problem.ErrNotFound) {
				return nil, err
			}
			keys = append(keys, convert(m.Published, func(l mapping.Listing) string { return l.Key })...)
		}
		slices.Sort(keys)
		if was := bindingOf(stored, b.Mapping).Include; slices.Equal(slices.Compact(keys), was) {
			t.Mappings[i].Include = was
		}
	}
	return nil, nil
}

// bindingOf returns the toolset's binding of a mapping, or the zero Binding.
func bindingOf(t toolset.Toolset, mappingName string) toolset.Binding {
	if i := slices.IndexFunc(t.Mappings, func(b toolset.Binding) bool { return b.Mapping == mappingName }); i >= 0 {
		return t.Mappings[i]
	}
	return toolset.Binding{}
}

func stated[T any](value T, renamedFrom string) entry[T] { return entry[T]{value, renamedFrom} }

func convert[From, To any](items []From, fn func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, fn(item))
	}
	return converted
}

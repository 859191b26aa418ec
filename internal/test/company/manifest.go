package company

import (
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Deleters names a policy and the scope that it asks for.
const Deleters = "deleters"

// Manifest returns everything but keys and quarantines. Its lists are in the order
// of the objects' numbers, and share no memory with those of another call.
func (c Company) Manifest() manifest.Manifest {
	m := manifest.Manifest{Tenant: c.Tenant}
	for n := range c.Mappings() {
		name := Mapping(n)
		m.Targets = append(m.Targets, manifest.Target{Target: mapping.Target{Name: name, URL: c.URL + "/" + name}})
		m.AuthProfiles = append(m.AuthProfiles, manifest.AuthProfile{
			AuthProfile: mapping.AuthProfile{Name: name, Type: mapping.Bearer, Secret: Secret, Targets: []string{name}},
		})
		m.Mappings = append(m.Mappings, manifest.Mapping{
			Mapping: mapping.Mapping{Name: name, Endpoints: rules(n)},
			Source:  &manifest.Source{Type: mapping.OpenAPI, Text: description(n)},
		})
	}
	for n := range c.Toolsets() {
		if n%5 == 0 {
			m.Policies = append(m.Policies, manifest.Policy{Policy: access.Policy{Name: Policy(n), Roles: []string{Policy(n)}}})
		}
		m.Toolsets = append(m.Toolsets, manifest.Toolset{Toolset: newToolset(n)})
	}
	m.Policies = append(m.Policies, manifest.Policy{Policy: access.Policy{Name: Deleters, Scopes: []string{Deleters}}})
	for n := range c.Clients() {
		m.Clients = append(m.Clients, manifest.Client{Client: clientapp.Client{
			Name: Client(n), Title: "Assistant " + Client(n), Metadata: map[string]string{"owner": Toolset(n / 2)},
		}})
		for _, assigned := range c.toolsetsOf(n) {
			t := &m.Toolsets[assigned]
			t.Clients = append(t.Clients, toolset.Assignment{Client: Client(n)})
		}
	}
	return m
}

// endpointOf returns the endpoint of a toolset's nth tool. Toolsets take the
// endpoints in turn, so some span two mappings. One in every 25 starts an endpoint
// early, and so overlaps with the toolset before it.
func endpointOf(toolset, n int) endpoint {
	if toolset%25 == 4 {
		n--
	}
	return endpoint(toolset*ToolsPerToolset + n)
}

// newToolset gives the first tool that deletes a policy of its own.
func newToolset(n int) toolset.Toolset {
	t := toolset.Toolset{Name: Toolset(n), Title: "Tools of " + Toolset(n), Prompt: "Look a record up before you change it."}
	for i := range ToolsPerToolset {
		e := endpointOf(n, i)
		if name := Mapping(e.mapping()); i == 0 || t.Mappings[len(t.Mappings)-1].Mapping != name {
			t.Mappings = append(t.Mappings, toolset.Binding{Mapping: name, Target: name, Auth: name, Policy: Policy(n)})
		}
		b := &t.Mappings[len(t.Mappings)-1]
		b.Include = append(b.Include, e.key())
		if e.verb() == "delete" && i < len(verbs()) {
			b.Overrides = map[string]toolset.Override{e.key(): {Policy: new(Deleters)}}
		}
	}
	return t
}

package manifest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A subject is an object, by the name that a manifest gives it.
type subject struct {
	kind toolset.Kind
	name string
}

// A statement is one entry of a manifest.
type statement struct {
	subject
	renamedFrom string
}

func (o objects[T]) statements() []statement {
	return convert(o.stated, func(e entry[T]) statement { return statement{subject{o.kind, o.name(e.value)}, e.renamedFrom} })
}

func (r *run) statements() (all []statement) {
	for _, s := range r.sections().all() {
		all = append(all, s.statements()...)
	}
	return all
}

// withReferences returns a copy of m in which each reference to an object is what
// current returns for it.
func (m Manifest) withReferences(current func(subject) string) Manifest {
	follow := func(kind toolset.Kind, name *string) { *name = current(subject{kind, *name}) }
	followed := func(kind toolset.Kind, name *string) *string {
		if name == nil {
			return nil
		}
		return new(current(subject{kind, *name}))
	}
	m.AuthProfiles = convert(m.AuthProfiles, func(p AuthProfile) AuthProfile {
		p.Targets = convert(p.Targets, func(name string) string { return current(subject{toolset.KindTarget, name}) })
		return p
	})
	m.Mappings = convert(m.Mappings, func(v Mapping) Mapping {
		follow(toolset.KindPolicy, &v.RequiredPolicy)
		if v.Source != nil {
			v.Source = new(*v.Source)
			follow(toolset.KindTarget, &v.Source.Target)
			follow(toolset.KindAuthProfile, &v.Source.Auth)
		}
		return v
	})
	m.Toolsets = convert(m.Toolsets, func(t Toolset) Toolset {
		t.Clients = slices.Clone(t.Clients)
		for i := range t.Clients {
			follow(toolset.KindClient, &t.Clients[i].Client)
		}
		t.Mappings = convert(t.Mappings, func(b toolset.Binding) toolset.Binding {
			follow(toolset.KindMapping, &b.Mapping)
			follow(toolset.KindTarget, &b.Target)
			follow(toolset.KindAuthProfile, &b.Auth)
			follow(toolset.KindPolicy, &b.Policy)
			b.Overrides = maps.Clone(b.Overrides)
			for key, o := range b.Overrides {
				o.Policy, o.Auth = followed(toolset.KindPolicy, o.Policy), followed(toolset.KindAuthProfile, o.Auth)
				b.Overrides[key] = o
			}
			return b
		})
		return t
	})
	return m
}

// statesClient reports whether the manifests say all that sets a stored client
// apart from a new one. An apply keeps the rest, and so would not show it.
func statesClient(manifests []Manifest, stored clientapp.Client) bool {
	return stored.Active != nil && *stored.Active || slices.ContainsFunc(manifests, func(m Manifest) bool {
		return slices.ContainsFunc(m.Clients, func(c Client) bool { return c.Name == stored.Name && c.Active != nil })
	})
}

// statesToolset is [statesClient] for a toolset's status and its tools' own rules.
func statesToolset(manifests []Manifest, stored toolset.Toolset) bool {
	var stated []toolset.Toolset
	for _, m := range manifests {
		if i := slices.IndexFunc(m.Toolsets, func(t Toolset) bool { return t.Name == stored.Name }); i >= 0 {
			stated = append(stated, m.Toolsets[i].Toolset)
		}
	}
	for _, b := range stored.Mappings {
		for key, kept := range b.Overrides {
			var said toolset.Override
			for _, t := range stated {
				o := bindingOf(t, b.Mapping).Overrides[key]
				said.Policy, said.Auth = cmp.Or(o.Policy, said.Policy), cmp.Or(o.Auth, said.Auth)
			}
			if kept.Policy != nil && said.Policy == nil || kept.Auth != nil && said.Auth == nil {
				return false
			}
		}
	}
	return stored.Status == toolset.Active || slices.ContainsFunc(stated, func(t toolset.Toolset) bool { return t.Status != "" })
}

package manifest

import (
	"cmp"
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

func (r *run) statements() (all []statement) {
	for _, s := range r.sections() {
		all = append(all, s.statements()...)
	}
	return all
}

// statesClient reports whether the manifests say all that sets a stored client
// apart from a new one. An apply keeps the rest, and so would not show it.
func statesClient(manifests []Manifest, stored clientapp.Client) bool {
	return isActive(stored) || slices.ContainsFunc(manifests, func(m Manifest) bool {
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

package modeltest

import (
	"cmp"
	"path"
	"slices"
)

// These are the model's decisions: on names, on who may use what, and on deletion.

const maxToolName = 64

// sameName returns the other tools that hold the tool's name.
func (m *tenant) sameName(t *tool) (all []*tool) {
	for _, r := range m.tools {
		if r != t && r.selected && t.selected && r.name == t.name {
			all = append(all, r)
		}
	}
	return all
}

// listedName returns the name by which a selected tool is listed and called.
func (m *tenant) listedName(t *tool) string {
	if len(t.name) > maxToolName || slices.ContainsFunc(m.sameName(t), func(r *tool) bool { return r.since < t.since }) {
		return t.id
	}
	return t.name
}

func admits(publishers []string, toolset string) bool {
	return len(publishers) == 0 || named(publishers, toolset)
}

func named(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// closed reports whether only an admin can begin to use the profile, which may be nil, in the toolset.
func closed(profile *object[credential], toolset string) bool {
	return profile != nil && !profile.deleted && !named(profile.is.publishers, toolset)
}

func mayCarry(profile *object[credential], toolset string, target *object[place]) bool {
	return profile == nil ||
		!profile.deleted && admits(profile.is.publishers, toolset) && slices.Contains(profile.is.targets, target)
}

func passes(policy *object[demand], roles []string) bool {
	return policy == nil || !policy.deleted && (policy.is.role == "" || slices.Contains(roles, policy.is.role))
}

// blocked reports whether an active tool of a toolset is denied to every caller.
func (t *tool) blocked() bool {
	toolset, r := t.publisher.name, t.inForce()
	return r.policy != nil && r.policy.deleted || !admits(t.mapping.is.publishers, toolset) || !mayCarry(r.profile, toolset, t.target)
}

// entitled returns, by listed name, the tools that a client may use unless they
// are offline: those of one publisher, or of all if only is "".
func (m *tenant) entitled(client *object[standing], roles []string, only string) map[string]*tool {
	tools := map[string]*tool{}
	for _, t := range m.tools {
		p, r := t.publisher, t.inForce()
		if !t.active || !slices.Contains(p.is.clients, client) || only != "" && only != p.name {
			continue
		}
		permitted := t.mapping == nil || passes(t.mapping.is.required, roles) && !t.blocked()
		m.seen.note(ruleGone, r.policy != nil && r.policy.deleted)
		if permitted && passes(r.policy, roles) {
			tools[m.listedName(t)] = t
		}
	}
	return tools
}

// inUse reports whether anything keeps the object from being deleted.
func inUse[T any](m *tenant, o *object[T]) bool {
	var refs []any // pointers to objects of every kind
	for _, p := range where(m.publishers, func(p *object[offer]) bool { return !p.deleted }) {
		refs = append(refs, p.is.policy)
		for _, b := range p.is.bindings {
			refs = append(refs, b.mapping, b.target, b.defaults.policy, b.defaults.profile)
		}
		for _, c := range p.is.clients {
			refs = append(refs, c)
		}
	}
	for _, a := range m.mappings {
		refs = append(refs, a.is.required)
	}
	for _, p := range m.profiles {
		for _, t := range p.is.targets {
			refs = append(refs, t)
		}
	}
	for _, t := range where(m.tools, func(t *tool) bool { return t.active }) {
		refs = append(refs, t.own.policy, t.own.profile)
	}
	return o != nil && slices.Contains(refs, any(o))
}

// introducesBadName reports whether saving the choices as p, which may be nil,
// gives a tool an overlong name, or makes two tools clash that did not before.
func (m *tenant) introducesBadName(p *object[offer], choices []choice) bool {
	holders := map[string][]*tool{}
	for _, t := range where(m.tools, func(t *tool) bool { return t.selected && t.publisher != p }) {
		holders[t.name] = append(holders[t.name], t)
	}
	for _, c := range choices {
		t := cmp.Or(m.tool(p, c.origin), new(tool))
		if c.dropped || t.held {
			continue
		}
		if len(c.name) > maxToolName && (!t.selected || t.name != c.name) {
			return true
		}
		for _, rival := range holders[c.name] {
			if !slices.Contains(m.sameName(t), rival) {
				m.seen.note(clashRefused, true)
				return true
			}
		}
		holders[c.name] = append(holders[c.name], t)
	}
	return false
}

package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// draftOf returns a toolset that changes nothing when it is saved.
func draftOf(p *object[offer]) toolset.Toolset {
	draft := toolset.Toolset{Name: p.name, Clients: assign(refs(p.is.clients))}
	for _, b := range p.is.bindings {
		overrides := map[string]toolset.Override{}
		for key, name := range b.names {
			overrides[key] = toolset.Override{Name: name}
		}
		draft.Mappings = append(draft.Mappings, toolset.Binding{
			Mapping: b.mapping.name, Target: b.target.name, Auth: b.defaults.profile.ref(), Policy: b.defaults.policy.ref(),
			Include: slices.Clone(b.include), Overrides: overrides,
		})
	}
	return draft
}

func assign(clients []string) (all []toolset.Assignment) {
	for _, name := range clients {
		all = append(all, toolset.Assignment{Client: name})
	}
	return all
}

// saveToolset takes a draft whose overrides are all for included endpoints, and
// whose version, if it has one, is stale.
func (m site) saveToolset(from string, draft toolset.Toolset) *operation {
	op, p := &operation{}, m.toolsets[from]
	op.refuse(problem.ErrStale, draft.Version != 0)
	op.refuse(errInvalid, len(draft.Mappings) == 0)
	state := offer{kind: registry.ByToolset, active: draft.Status == toolset.Active || draft.Status == "" && (p == nil || p.is.active)}
	for _, a := range draft.Clients {
		state.clients = append(state.clients, resolve(op, m.clients, a.Client))
	}
	own := map[origin]rules{}
	for _, given := range draft.Mappings {
		b := m.bind(op, p, draft.Name, given)
		if b.mapping == nil || b.target == nil {
			continue
		}
		op.refuse(errInvalid, slices.ContainsFunc(state.bindings, func(other binding) bool { return other.mapping == b.mapping }))
		state.bindings = append(state.bindings, b)
		for _, key := range b.include {
			at, o := origin{b.mapping, key}, given.Overrides[key]
			t := cmp.Or(m.tool(p, at), &tool{choice: choice{target: b.target}})
			r := t.own
			if o.Policy != nil {
				r.policy = resolve(op, m.policies, *o.Policy)
			}
			if o.Auth != nil {
				r.profile = resolve(op, m.profiles, *o.Auth)
			}
			own[at] = r
			after := *t
			if after.own = r; !t.missing || !t.included() {
				after.target, after.defaults = b.target, b.defaults
			}
			same := t.included() && p.name == draft.Name && t.target == after.target && t.inForce().profile == after.inForce().profile
			op.closed = op.closed || !same && closed(after.inForce().profile, draft.Name)
			op.debatable = op.debatable || !mayCarry(r.profile, draft.Name, b.target) || !mayCarry(r.profile, draft.Name, t.target)
		}
	}
	op.refuse(errInvalid, m.introducesBadName(p, state.choices(draft.Name)))

	save(op, m.toolsets, from, draft.Name, state, (*toolset.Admin).Toolsets, draft)
	op.who = managerOf(registry.ByToolset, from, draft.Name)
	op.apply = func() {
		p := m.putPublisher(m.toolsets, from, draft.Name, state)
		m.settle()
		for _, t := range m.toolsOf(p) {
			if r, included := own[t.origin]; included {
				t.own = r
			}
			m.seen.note(clashTolerated, len(m.sameName(t)) > 0)
		}
	}
	return op
}

// bind resolves one binding of a toolset that is to replace p, which may be nil.
func (m site) bind(op *operation, p *object[offer], name string, given toolset.Binding) binding {
	b := binding{
		mapping: resolve(op, m.mappings, given.Mapping), target: resolve(op, m.targets, given.Target),
		defaults: rules{resolve(op, m.policies, given.Policy), resolve(op, m.profiles, given.Auth)},
		names:    map[string]string{},
	}
	if b.mapping == nil {
		return b
	}
	var was binding
	if p != nil {
		if i := slices.IndexFunc(p.is.bindings, func(was binding) bool { return was.mapping == b.mapping }); i >= 0 {
			was = p.is.bindings[i]
		}
	}
	for _, key := range given.Include {
		_, exists := b.mapping.is.endpoints[key]
		if key == toolset.AllEndpoints {
			b.include = slices.AppendSeq(b.include, maps.Keys(b.mapping.is.endpoints))
			continue
		}
		op.refuse(errInvalid, !exists && !slices.Contains(was.include, key))
		b.include = append(b.include, key)
		if name := given.Overrides[key].Name; name != "" {
			b.names[key] = name
		}
	}
	b.include = slices.Compact(slices.Sorted(slices.Values(b.include)))
	kept := was.mapping != nil && p.name == name
	further := !kept || slices.ContainsFunc(b.include, func(key string) bool { return !slices.Contains(was.include, key) })
	op.closed = op.closed || further && !named(b.mapping.is.publishers, name) ||
		b.target != nil && (further || b.target != was.target) && !named([]string{b.target.is.openTo}, name) ||
		(!kept || b.target != was.target || b.defaults.profile != was.defaults.profile) && closed(b.defaults.profile, name)
	if !admits(b.mapping.is.publishers, name) || !mayCarry(b.defaults.profile, name, b.target) {
		op.refuse(errInvalid, was.mapping == nil)
		op.debatable = true
	}
	return b
}

func (m site) putPublisher(s objectSet[offer], from, name string, state offer) *object[offer] {
	p := s.put(from, name, state)
	if !slices.Contains(m.publishers, p) {
		m.seen.note(nameReused, slices.ContainsFunc(m.publishers, func(old *object[offer]) bool {
			return old.deleted && old.name == name && old.is.kind == state.kind
		}))
		m.publishers = append(m.publishers, p)
	}
	return p
}

func (m site) deleteToolset(name string) *operation {
	op := remove(m.tenant, m.toolsets, name, (*toolset.Admin).Toolsets)
	op.who = managerOf(registry.ByToolset, name)
	return op
}

// expose takes the functions as a map from key to tool name.
func (m site) expose(e registry.Exposure, functions map[string]string) *operation {
	op := &operation{
		what: fmt.Sprintf("expose %v as %q to %v, policy %q, active=%t", functions, e.Name, e.Clients, e.Policy, *e.Active),
		who:  managerOf(registry.ByExposure, e.Name),
	}
	state := offer{
		kind: registry.ByExposure, active: *e.Active, functions: map[string]string{},
		clients: resolveAll(op, m.clients, e.Clients), policy: resolve(op, m.policies, e.Policy),
	}
	p := m.exposures[e.Name]
	if p != nil {
		maps.Copy(state.functions, p.is.functions)
	}
	maps.Copy(state.functions, functions)
	op.refuse(errInvalid, m.introducesBadName(p, state.choices(e.Name)))
	op.run = func(ctx context.Context, a access.Actor) error {
		return m.gateway.Expose(ctx, a, m.name, e, m.outside.functions(m.name, e.Name, functions)...)
	}
	op.apply = func() { m.putPublisher(m.exposures, e.Name, e.Name, state) }
	return op
}

func (m site) withdraw(name, key string) *operation {
	op := &operation{what: fmt.Sprintf("withdraw %q from %q", key, name), who: managerOf(registry.ByExposure, name)}
	p := m.exposures[name]
	op.refuse(problem.ErrNotFound, p == nil || p.is.functions[key] == "")
	op.run = func(ctx context.Context, a access.Actor) error {
		return m.gateway.Registry(a, m.name).Withdraw(ctx, name, key)
	}
	op.apply = func() { delete(p.is.functions, key) }
	return op
}

func (m site) deleteExposure(name string) *operation {
	op := &operation{what: fmt.Sprintf("delete exposure %q", name), who: managerOf(registry.ByExposure, name)}
	op.refuse(problem.ErrNotFound, m.exposures[name] == nil)
	op.run = func(ctx context.Context, a access.Actor) error {
		return m.gateway.Registry(a, m.name).DeleteExposure(ctx, name)
	}
	op.apply = func() {
		m.exposures[name].deleted = true
		delete(m.exposures, name)
	}
	return op
}

func (m site) setRules(through registry.Publisher, t *tool, given registry.Rules) *operation {
	op := &operation{
		what: fmt.Sprintf("set %+v on %s through %v", given, m.label(t), through),
		who:  managerOf(through.Kind, through.Name),
	}
	p := m.publisher(through)
	op.refuse(problem.ErrNotFound, t.publisher != p)
	m.seen.note(otherOwnerTool, p != nil && t.publisher != p && slices.Contains(m.tools, t))
	r := rules{resolve(op, m.policies, given.Policy), resolve(op, m.profiles, given.Auth)}
	if !mayCarry(r.profile, through.Name, t.target) {
		op.refuse(errInvalid, t.mapping == nil || t.selected && r.profile != t.own.profile)
		op.debatable = true
	}
	if next := cmp.Or(r.profile, t.defaults.profile); t.included() {
		op.closed = next != t.inForce().profile && closed(next, through.Name)
	} else {
		op.closed = r.profile != t.own.profile && closed(r.profile, through.Name)
	}
	op.run = func(ctx context.Context, a access.Actor) error {
		_, err := m.gateway.Registry(a, m.name).SetRules(ctx, through, t.id, given)
		return err
	}
	op.apply = func() { t.own = r }
	return op
}

// label names a tool in a way that is the same in every run, as its UUID is not.
func (m site) label(t *tool) string {
	if slices.Contains(m.tools, t) || slices.Contains(m.cleared, t) {
		return fmt.Sprintf("%s (%s/%s/%s)", t.name, t.publisher.ref(), t.mapping.ref(), t.key)
	}
	return "the other tenant's " + t.name
}

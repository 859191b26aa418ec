package modeltest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Names are few, and made to collide: toolset a with endpoint b-c, toolset a-b
// with endpoint c, and a function can all be the tool a-b-c.
func toolsetNames() []string  { return []string{"a", "a-b", "d"} }
func exposureNames() []string { return []string{"x", "d"} }
func mappingNames() []string  { return []string{"m", "n", "o"} }
func targetNames() []string   { return []string{"t", "u", "v"} }
func policyNames() []string   { return []string{"p", "q", "r"} }
func profileNames() []string  { return []string{"s", "w"} }
func clientNames() []string   { return []string{"app", "bot", "cli"} }
func endpointKeys() []string  { return []string{"k1", "k2", "k3"} }

// endpointNames ends with one that is overlong in toolset a-b alone.
func endpointNames() []string {
	return []string{"c", "b-c", "", "e", strings.Repeat("n", maxToolName-2)}
}

func places() []place {
	return []place{
		{"one.test", "https://one.test/v1", "*"},
		{"two.test", "https://two.test/v1", "a*"},
		{"one.test", "https://ONE.test:443/v1/", "*-b"},
	}
}

func pick[T any](m site, from ...T) T {
	return from[rapid.IntRange(0, len(from)-1).Draw(m.t, "pick")]
}

// oneIn is true about once in n times, and shrinks to false.
func (m site) oneIn(n int) bool { return rapid.IntRange(0, n).Draw(m.t, "chance") == n-1 }

// mostly picks from the likely, if there are any, and now and then from all.
func mostly[T any](m site, likely, all []T) T {
	if len(likely) == 0 || m.oneIn(10) {
		return pick(m, all...)
	}
	return pick(m, likely...)
}

func some[T any](m site, from []T) []T {
	return where(from, func(T) bool { return !m.oneIn(3) })
}

// rename picks the name under which to save an object.
func (m site) rename(from string, names []string) string {
	if m.oneIn(5) {
		return pick(m, names...)
	}
	return from
}

func (m site) drawPolicy() string {
	if m.oneIn(3) {
		return ""
	}
	return mostly(m, m.policies.names(), policyNames())
}

func (m site) drawProfile() string {
	if !m.oneIn(3) {
		return ""
	}
	return mostly(m, m.profiles.names(), profileNames())
}

func (m site) drawLimit() []string {
	return pick(m, nil, []string{"*"}, []string{"a"}, []string{"*"}, []string{"a-*", "d"})
}

// drawTool picks among the tools that suit, and now and then among all that
// either tenant has had.
func (m site) drawTool(suits func(*tool) bool) *tool {
	t := mostly(m, where(m.tools, suits), slices.Concat(m.tools, m.cleared, m.other.tools, m.other.cleared))
	m.seen.note(otherTenantTool, slices.Contains(m.other.tools, t))
	return t
}

func (m site) drawPublisher() registry.Publisher {
	if m.oneIn(3) {
		return registry.Publisher{Kind: registry.ByExposure, Name: mostly(m, m.exposures.names(), exposureNames())}
	}
	return registry.Publisher{Kind: registry.ByToolset, Name: mostly(m, m.toolsets.names(), toolsetNames())}
}

// drawOperation lists a kind of operation more often to draw it more often.
func (m site) drawOperation() *operation {
	return pick(m,
		m.drawToolsetSave, m.drawOversight, m.drawRepublish, m.drawToolsetSave,
		m.drawDeletion, m.drawRules, m.drawSetting, m.drawToolsetSave,
		m.drawRepublish, m.drawOversight, m.drawExposure, m.drawKeyChange,
		m.drawRead, m.drawRepublish, m.drawToolsetSave, m.drawDecision, m.drawDecision,
	)()
}

func (m site) drawToolsetSave() *operation {
	from := pick(m, toolsetNames()...)
	draft := toolset.Toolset{Name: from, Clients: assign(m.clients.names())}
	if p := m.toolsets[from]; p == nil {
		draft.Mappings = []toolset.Binding{m.drawBinding()}
	} else {
		draft = draftOf(p)
		m.edit(&draft, &draft.Mappings[rapid.IntRange(0, len(draft.Mappings)-1).Draw(m.t, "binding")])
	}
	return m.saveToolset(from, draft)
}

func (m site) drawBinding() toolset.Binding {
	return toolset.Binding{
		Mapping: mostly(m, m.mappings.names(), mappingNames()), Target: mostly(m, m.targets.names(), targetNames()),
		Include: pick(m, []string{toolset.AllEndpoints}, []string{"k1"}, []string{"k2", "k3"}),
	}
}

// edit makes one change to a draft, or to its binding b.
func (m site) edit(draft *toolset.Toolset, b *toolset.Binding) {
	toggle := func() {
		key := pick(m, endpointKeys()...)
		if i := slices.Index(b.Include, key); i >= 0 {
			b.Include = slices.Delete(b.Include, i, i+1)
			delete(b.Overrides, key)
		} else {
			b.Include = append(b.Include, key)
		}
	}
	override := func(change func(*toolset.Override)) {
		if len(b.Include) > 0 {
			key := pick(m, b.Include...)
			o := b.Overrides[key]
			change(&o)
			b.Overrides[key] = o
		}
	}
	pick(m,
		toggle,
		func() { b.Target = mostly(m, m.targets.names(), targetNames()) },
		func() { b.Include = append(b.Include, toolset.AllEndpoints) },
		func() { draft.Name = pick(m, toolsetNames()...) },
		toggle,
		func() { draft.Status = pick(m, toolset.Active, toolset.Inactive) },
		func() { draft.Mappings = append(draft.Mappings, m.drawBinding()) },
		func() { override(func(o *toolset.Override) { o.Name = pick(m, endpointNames()...) }) },
		func() {
			override(func(o *toolset.Override) { o.Policy, o.Auth = new(m.drawPolicy()), new(m.drawProfile()) })
		},
		func() { b.Policy, b.Auth = m.drawPolicy(), m.drawProfile() },
		func() { draft.Clients = assign(some(m, m.clients.names())) },
		func() { draft.Mappings = draft.Mappings[1:] },
		func() { draft.Version, draft.Status = 1, toolset.Inactive }, // A tenant's first write is never a toolset.
		toggle,
	)()
}

func (m site) drawRepublish() *operation {
	from := mostly(m, m.mappings.names(), mappingNames())
	v, endpoints := mapping.Mapping{Name: from}, endpointsNamed("", "", "")
	if was := m.mappings[from]; was != nil {
		v.RequiredPolicy, v.Publishers, endpoints = was.is.required.ref(), was.is.publishers, maps.Clone(was.is.endpoints)
	}
	key := pick(m, endpointKeys()...)
	e, keep := cmp.Or(endpoints[key], endpointsNamed("", "", "")[key]), true
	rename := func() { e.name = pick(m, endpointNames()...) }
	if _, exists := endpoints[key]; exists {
		pick(m,
			rename,
			func() { keep = false },
			func() { e.method = pick(m, "DELETE", "GET") },
			func() { e.resource, e.variable = pick(m, endpointKeys()...), pick(m, "id", "key") },
			rename,
			func() { v.RequiredPolicy, v.Publishers = m.drawPolicy(), m.drawLimit() },
			func() { v.Name = pick(m, mappingNames()...) },
			rename,
		)()
	}
	if endpoints[key] = e; !keep {
		delete(endpoints, key)
	}
	return m.publish(from, v, endpoints)
}

func endpointsNamed(names ...string) map[string]endpoint {
	endpoints := map[string]endpoint{}
	for i, key := range endpointKeys() {
		endpoints[key] = endpoint{name: names[i], method: "GET", resource: key, variable: "id"}
	}
	return endpoints
}

func (m site) drawOversight() *operation {
	orphan := func(t *tool) bool { return t.publisher.deleted }
	parked := func(t *tool) bool { return orphan(t) && m.offline(t) }
	switch {
	case slices.ContainsFunc(m.tools, parked) && m.oneIn(2):
		return m.clearOrphan(m.drawTool(parked))
	case m.oneIn(8):
		return m.clearOrphan(m.drawTool(orphan))
	case len(m.quarantines) > 0 && m.oneIn(4):
		return m.setOnline(mostly(m, pick(m, m.quarantines...).tools, slices.Concat(m.tools, m.other.tools, m.cleared)))
	}
	t := m.drawTool(func(t *tool) bool { return t.active || orphan(t) })
	var peers []*tool
	if m.oneIn(4) {
		peers = append(peers, m.drawTool(func(peer *tool) bool { return peer != t && peer.operation == t.operation }))
	}
	return m.setOffline(t, peers)
}

func (m site) drawRules() *operation {
	through, foreign := m.drawPublisher(), m.oneIn(4)
	t := m.drawTool(func(t *tool) bool { return foreign || t.publisher == m.publisher(through) })
	return m.setRules(through, t, registry.Rules{Policy: m.drawPolicy(), Auth: m.drawProfile()})
}

func (m site) drawDeletion() *operation {
	switch pick(m, "toolset", "policy", "toolset", "exposure", "policy", "client", "mapping", "profile", "target") {
	case "toolset":
		return m.deleteToolset(pick(m, toolsetNames()...))
	case "exposure":
		return m.deleteExposure(pick(m, exposureNames()...))
	case "policy":
		return drawRemoval(m, m.policies, policyNames(), (*toolset.Admin).Policies)
	case "client":
		return drawRemoval(m, m.clients, clientNames(), (*toolset.Admin).Clients)
	case "mapping":
		return drawRemoval(m, m.mappings, mappingNames(), (*toolset.Admin).Mappings)
	case "profile":
		return drawRemoval(m, m.profiles, profileNames(), (*toolset.Admin).AuthProfiles)
	}
	return drawRemoval(m, m.targets, targetNames(), (*toolset.Admin).Targets)
}

// drawRemoval favours what can be deleted, since most things are in use.
func drawRemoval[T, V any](m site, s objectSet[T], names []string, c collection[V]) *operation {
	if unused := where(s.names(), func(name string) bool { return !inUse(m.tenant, s[name]) }); len(unused) > 0 && !m.oneIn(3) {
		names = unused
	}
	return remove(m.tenant, s, pick(m, names...), c)
}

func (m site) drawSetting() *operation {
	switch pick(m, "target", "policy", "client", "profile") {
	case "target":
		from := pick(m, targetNames()...)
		return m.saveTarget(from, m.rename(from, targetNames()), pick(m, places()...))
	case "policy":
		from := pick(m, policyNames()...)
		return m.savePolicy(from, m.rename(from, policyNames()), demand{pick(m, "red", "blue", ""), pick(m, "", anyApprover, "", "legal", "finance")})
	case "client":
		from := pick(m, clientNames()...)
		return m.saveClient(from, m.rename(from, clientNames()), !m.oneIn(3))
	}
	from := pick(m, profileNames()...)
	return m.saveProfile(from, mapping.AuthProfile{
		Name: m.rename(from, profileNames()), Secret: pick(m, "old", "new"),
		Targets: some(m, m.targets.names()), Publishers: m.drawLimit(),
	})
}

func (m site) drawExposure() *operation {
	name, key := pick(m, exposureNames()...), pick(m, "f", "g")
	if m.oneIn(4) {
		return m.withdraw(name, key)
	}
	e := registry.Exposure{Name: name, Active: new(!m.oneIn(5)), Policy: m.drawPolicy()}
	if !m.oneIn(3) {
		e.Clients = some(m, m.clients.names())
	}
	return m.expose(e, map[string]string{key: pick(m, key, "a-b-c", "a-e")})
}

func (m site) drawKeyChange() *operation {
	k := mostly(m, m.keys, slices.Concat(m.other.keys, m.keys))
	client, roles := mostly(m, []string{k.client.name}, clientNames()), some(m, []string{"red", "blue"})
	switch pick(m, "edit", "create", "revoke", "delete") {
	case "edit":
		return m.editKey(client, k, roles, m.oneIn(3))
	case "create":
		return m.createKey(pick(m, clientNames()...), roles)
	case "revoke":
		return m.revokeKey(client, k)
	}
	return m.deleteKey(client, k)
}

func (m site) drawRead() *operation {
	return pick(m, m.readTools(m.drawPublisher()), m.readAudit(), m.readToolset(pick(m, toolsetNames()...)), m.readAllTenants())
}

package toolset_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func docsTeam() access.Actor {
	a := admintest.Actor(access.Publisher, "docs-*")
	a.Mappings = a.Toolsets
	return a
}

func openProfile(t *testing.T, w *admintest.Tenant, name string, patterns ...string) {
	p := admintest.Get(t, w.AuthProfiles(), name)
	p.Publishers = patterns
	admintest.Put(t, w.AuthProfiles(), p)
}

func openTarget(t *testing.T, w *admintest.Tenant, name string, patterns ...string) {
	target := admintest.Get(t, w.Targets(), name)
	target.Publishers = &patterns
	admintest.Put(t, w.Targets(), target)
}

func TestAPublisherBeginsToUseOnlyWhatIsOpenToItsToolset(t *testing.T) {
	w := admintest.New(t)
	sets, set := w.As(docsTeam()).Toolsets(), admintest.Set("docs-main", admintest.Bind("crm", "get", "list"))
	set.Mappings[0].Auth = "service"
	refusedAt := func() []string { return admintest.Paths(t, admintest.RefusedPut(w, sets, set)) }

	assert.Equal(t, []string{"mappings[0].mapping", "mappings[0].target", "mappings[0].auth"}, refusedAt())
	w.Open("crm", "sales", "docs")
	assert.Equal(t, []string{"mappings[0].mapping", "mappings[0].target", "mappings[0].auth"}, refusedAt(), "each is said once")
	w.Open("crm", "sales", "docs-*")
	assert.EqualError(t, admintest.RefusedPut(w, sets, set),
		`mappings[0].auth: auth profile "service" is not open to toolset "docs-main"; an admin can add that name, or a pattern for it, to its publishers`)
	openProfile(t, w, "service", "*-main")
	assert.Empty(t, admintest.Put(t, sets, set).Warnings)
	assert.Equal(t, []string{"docs-main-get", "docs-main-list"}, activeTools(w))
}

func TestATargetsPublishersBindNoAdminAndTurnNothingOff(t *testing.T) {
	w := admintest.New(t)
	w.Save("early", admintest.Bind("crm", "get"))
	openTarget(t, w, "crm", "docs-*")
	assert.Empty(t, w.Save("late", admintest.Bind("crm", "list")).Warnings)
	assert.Empty(t, admintest.Get(t, w.Toolsets(), "early").Warnings)

	openTarget(t, w, "crm", []string{}...)
	assert.Nil(t, admintest.Get(t, w.Targets(), "crm").Publishers, "an earlier version would deny what it does not know")
	invalid := mapping.Target{Name: "crm", URL: "https://crm.example", Publishers: &[]string{"docs-?"}}
	assert.Equal(t, []string{"publishers[0]"}, admintest.Paths(t, admintest.RefusedPut(w, w.Targets(), invalid)))
}

func TestWhatAnAdminPublishedStaysEditableButReachesNoFurther(t *testing.T) {
	type edit func(*toolset.Toolset, *toolset.Binding)
	own := func(key, profile string) edit {
		return func(_ *toolset.Toolset, b *toolset.Binding) {
			b.Overrides = map[string]toolset.Override{key: {Auth: &profile}}
		}
	}
	for name, c := range map[string]struct {
		edit edit
		// refusal is empty if the edit is accepted.
		refusal string
	}{
		"settings":          {func(s *toolset.Toolset, b *toolset.Binding) { s.Prompt, s.Clients, b.Policy = "Hi.", nil, "leads" }, ""},
		"switching it on":   {func(s *toolset.Toolset, _ *toolset.Binding) { s.Status = toolset.Active }, ""},
		"fewer endpoints":   {func(_ *toolset.Toolset, b *toolset.Binding) { b.Include = []string{"get"} }, ""},
		"no credential":     {func(_ *toolset.Toolset, b *toolset.Binding) { b.Auth = "" }, ""},
		"the same as own":   {own("list", "elevated"), ""},
		"withholding more":  {func(_ *toolset.Toolset, b *toolset.Binding) { b.Withhold = append(b.Withhold, "file:///more") }, ""},
		"withholding less":  {func(_ *toolset.Toolset, b *toolset.Binding) { b.Withhold = nil }, `mappings[0].target: target "crm"`},
		"a further one":     {func(_ *toolset.Toolset, b *toolset.Binding) { b.Include = []string{"*"} }, `include: "remove" cannot be added, because target "crm"`},
		"a rename":          {func(s *toolset.Toolset, _ *toolset.Binding) { s.Name = "docs-next" }, `target "crm" is not open to toolset "docs-next"`},
		"another target":    {func(_ *toolset.Toolset, b *toolset.Binding) { b.Target = "staging" }, `mappings[0].target: target "staging"`},
		"another profile":   {func(_ *toolset.Toolset, b *toolset.Binding) { b.Auth = "service" }, `mappings[0].auth: auth profile "service"`},
		"a tool's own":      {own("list", "service"), `overrides.list.auth: auth profile "service"`},
		"one that waits":    {own("remove", "service"), `overrides.remove.auth: auth profile "service"`},
		"back to a default": {own("get", ""), `overrides.get.auth: auth profile "elevated"`},
		"an empty binding": {func(s *toolset.Toolset, _ *toolset.Binding) {
			s.Mappings = append(s.Mappings, admintest.Bind("billing"))
		}, `mappings[1].mapping: mapping "billing"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			set := admintest.Set("docs-main", toolset.Binding{
				Mapping: "crm", Target: "crm", Auth: "elevated", Include: []string{"get", "list"}, Withhold: []string{"file:///private/*"},
				Overrides: map[string]toolset.Override{"get": {Auth: new("service")}},
			})
			set.Status = toolset.Inactive
			set = admintest.Put(t, w.Toolsets(), set)
			c.edit(&set, &set.Mappings[0])
			save := func() error { return admintest.Err(w.As(docsTeam()).Toolsets().Update(t.Context(), "docs-main", set)) }
			if c.refusal == "" {
				require.NoError(t, save())
			} else {
				assert.ErrorContains(t, w.Refused(save), c.refusal)
			}
		})
	}
}

func TestAToolsOwnRulesTakeOnlyAProfileThatIsOpen(t *testing.T) {
	w := admintest.New(t)
	w.Save("docs-main", admintest.Bind("crm", "get"))
	row := w.Row("docs-main-get")
	set := func(rules registry.Rules) error {
		return admintest.Err(registry.NewAdmin(w.Store, docsTeam(), "acme").SetRules(t.Context(), row.Publisher, row.ID, rules))
	}
	assert.Equal(t, []string{"auth"}, admintest.Paths(t, w.Refused(func() error { return set(registry.Rules{Auth: "elevated"}) })))
	w.SetRules(row.Name, registry.Rules{Auth: "elevated"})
	require.NoError(t, set(registry.Rules{Auth: "elevated", Policy: "leads"}))
	openProfile(t, w, "service", "docs-*")
	assert.NoError(t, set(registry.Rules{Auth: "service"}))
}

func TestAPublisherTightensItsMappingAndOnlyAnAdminLoosensIt(t *testing.T) {
	w := admintest.New(t)
	own := w.As(docsTeam()).Mappings()
	m := admintest.Put(t, own, mapping.Mapping{Name: "docs-api", API: admintest.API("get GET /pages"), RequiredPolicy: "agents", Hide: []string{"ssn"}})
	assert.ErrorIs(t, admintest.Err(own.Update(t.Context(), "docs-api", mapping.Mapping{Name: "wiki"})), problem.ErrForbidden)
	assert.ErrorIs(t, admintest.Err(own.Update(t.Context(), "crm", mapping.Mapping{Name: "docs-crm"})), problem.ErrForbidden)

	loose := mapping.Mapping{Name: m.Name, Show: []string{"ssn"}, Relay: []mapping.Relay{"sampling"}}
	assert.Equal(t, []string{"requiredPolicy", "hide", "relay"}, admintest.Paths(t, admintest.RefusedPut(w, own, loose)))
	admintest.Put(t, w.Mappings(), loose)
	m.Version, m.Relay = 0, loose.Relay
	assert.Equal(t, loose.Relay, admintest.Put(t, own, m).Relay)
}

func TestAPublishersMappingTurnsOnlyToolsThatItCouldPublishItself(t *testing.T) {
	const operation, request, shown = "call another operation", "fill or name request fields differently", "show fields that are hidden"
	const hints, arguments = "have other hints, which approvals and records go by,", "take new or changed arguments"
	const carried = "send its arguments, or ask for its result, in another way"
	pages := func() mapping.Mapping {
		return mapping.Mapping{Name: "docs-api", API: admintest.API("get GET /pages/{id}", "spare GET /spare"), Endpoints: map[string]mapping.Rules{"get": {
			Request: map[string]mapping.Field{"q": {FromClaim: "org"}}, Response: map[string]mapping.Field{"ssn": {Hide: true}},
		}}}
	}
	type edit func(*mapping.Mapping, *mapping.REST, mapping.Rules)
	withArgument := func(rule mapping.Field) edit {
		return func(m *mapping.Mapping, rest *mapping.REST, r mapping.Rules) {
			m.API.Endpoints[0].Input = json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"},"id":{"type":"string"},"as":{}},"required":["id"]}`)
			rest.Parameters, r.Request["as"] = append(rest.Parameters, mapping.Parameter{Argument: "as", Name: "X-Act-As", In: mapping.InHeader}), rule
		}
	}
	edits := map[string]struct {
		edit   edit
		effect string
	}{
		"words": {func(m *mapping.Mapping, _ *mapping.REST, _ mapping.Rules) { m.API.Endpoints[0].Description = "New." }, ""},
		"other endpoints": {func(m *mapping.Mapping, _ *mapping.REST, _ mapping.Rules) {
			m.API = admintest.API("get GET /pages/{id}", "spare GET /admin", "more GET /more")
		}, ""},
		"a method, which holds the tool": {func(_ *mapping.Mapping, r *mapping.REST, _ mapping.Rules) { r.Method = "DELETE" }, ""},
		"a path":                         {func(_ *mapping.Mapping, r *mapping.REST, _ mapping.Rules) { r.Path = "/admin/{id}" }, operation},
		"a query":                        {func(_ *mapping.Mapping, r *mapping.REST, _ mapping.Rules) { r.Path += "?do=drop" }, operation},
		"a header": {func(_ *mapping.Mapping, r *mapping.REST, _ mapping.Rules) {
			r.Headers = map[string]string{"X-Do": "drop"}
		}, operation},
		"a claim": {func(_ *mapping.Mapping, _ *mapping.REST, r mapping.Rules) {
			r.Request["q"] = mapping.Field{Fixed: json.RawMessage(`"other"`)}
		}, request},
		"stated hints": {func(m *mapping.Mapping, _ *mapping.REST, r mapping.Rules) {
			r.Hints.ReadOnly = new(true)
			m.Endpoints["get"] = r
		}, hints},
		"described hints": {func(m *mapping.Mapping, _ *mapping.REST, _ mapping.Rules) { m.API.Endpoints[0].Hints.ReadOnly = true }, hints},
		"a name": {func(m *mapping.Mapping, _ *mapping.REST, r mapping.Rules) {
			r.Name = "harmless"
			m.Endpoints["get"] = r
		}, "have another name, which conditions go by,"},
		"a claim's place":                    {func(_ *mapping.Mapping, r *mapping.REST, _ mapping.Rules) { r.Parameters[0].In = mapping.InCookie }, carried},
		"a file, in which nothing is hidden": {func(m *mapping.Mapping, _ *mapping.REST, _ mapping.Rules) { m.API.Endpoints[0].ReturnsFile = true }, carried},
		"an argument's type": {func(m *mapping.Mapping, _ *mapping.REST, _ mapping.Rules) {
			m.API.Endpoints[0].Input = json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"},"id":{}},"required":["id"]}`)
		}, arguments},
		"a new argument":     {withArgument(mapping.Field{}), arguments},
		"one that is hidden": {withArgument(mapping.Field{Hide: true}), ""},
		"a hidden field as provenance": {func(m *mapping.Mapping, _ *mapping.REST, r mapping.Rules) {
			r.Provenance.LastUpdated = "ssn"
			m.Endpoints["get"] = r
		}, shown},
		"a hidden field": {func(_ *mapping.Mapping, _ *mapping.REST, r mapping.Rules) { r.Response["ssn"] = mapping.Field{} }, shown},
	}
	for _, use := range []struct{ toolset, target, auth, why string }{
		{"docs-main", "crm", "", ""},
		{"docs-main", "staging", "", "uses a target or an auth profile that is not open to it"},
		{"docs-main", "crm", "elevated", "uses a target or an auth profile that is not open to it"},
		{"sales", "crm", "", "is not among those that publisher manages"},
	} {
		w := admintest.New(t)
		openTarget(t, w, "crm", "*")
		for name, c := range edits {
			admintest.Put(t, w.Mappings(), pages())
			w.Save(use.toolset, toolset.Binding{Mapping: "docs-api", Target: use.target, Auth: use.auth, Include: []string{"get"}})
			m := pages()
			c.edit(&m, m.API.Endpoints[0].REST, m.Endpoints["get"])
			if own := w.As(docsTeam()).Mappings(); c.effect == "" || use.why == "" {
				require.NoError(t, admintest.Err(own.Put(t.Context(), m)), "%s in %v", name, use)
			} else {
				assert.ErrorContains(t, admintest.RefusedPut(w, own, m), `"get" would `+c.effect+` in toolset "`+use.toolset+`", which `+use.why, name)
			}
			require.NoError(t, w.Toolsets().Delete(t.Context(), use.toolset, 0))
			require.NoError(t, w.Mappings().Delete(t.Context(), m.Name, 0))
		}
	}
}

func TestAnEndpointThatAPublisherDropsReturnsOnlyAsItWas(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Publish("docs-api", "get GET /pages", "spare GET /spare")
	b := toolset.Binding{Mapping: "docs-api", Target: "crm", Auth: "elevated", Include: []string{"get"}}
	w.Save("docs-main", b)
	team := w.As(docsTeam())
	republish := func(a *toolset.Admin, operation string) error {
		return admintest.Err(a.Republish(ctx, "docs-api", admintest.API(operation)))
	}

	require.NoError(t, republish(team, "spare GET /spare"))
	for _, elsewhere := range []string{"get GET /admin", "get GET /pages?do=drop"} {
		assert.ErrorContains(t, w.Refused(func() error { return republish(team, elsewhere) }), "another operation")
	}
	careless := mapping.Mapping{Name: "docs-api", API: admintest.API("get GET /pages"), Endpoints: map[string]mapping.Rules{
		"get": {Hints: mapping.StatedHints{ReadOnly: new(true)}},
	}}
	assert.ErrorContains(t, admintest.RefusedPut(w, team.Mappings(), careless), "other hints")
	require.NoError(t, republish(team, "get GET /pages"))
	assert.Equal(t, []string{"docs-main-get"}, activeTools(w))

	openTarget(t, w, "staging", "docs-*")
	b.Target, b.Auth = "staging", ""
	require.NoError(t, team.Atomically(ctx, func(a *toolset.Admin) error {
		require.NoError(t, republish(a, "get GET /admin"))
		return admintest.Err(a.Toolsets().Put(ctx, admintest.Set("docs-main", b)))
	}), "what counts is where the transaction leaves the tool")
}

package mcpgov_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// later is a member that only a later version knows. A float would round its number.
const later = `"later":{"z":9007199254740993,"a":1}`

// A futureFixture has one object of each kind with "frail" in it, beside the fixture's own.
type futureFixture struct {
	*fixture
	store store.Store
}

var (
	frailTools = []string{"frail-get", "frail-list"}
	everyTool  = []string{"frail-create", "frail-get", "frail-list", "refund", "support-create", "support-get", "support-list"}
)

func newFutureFixture(t *testing.T) futureFixture {
	st := memory.New()
	f := futureFixture{newFixtureWith(t, mcpgov.Options{Store: st}), st}
	put(t, f.admin.Clients(), clientapp.Client{Name: "frail"})
	put(t, f.admin.Policies(), access.Policy{Name: "frail"})
	put(t, f.admin.Targets(), mapping.Target{Name: "frail", URL: f.crm.URL, Label: "Frail"})
	put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "frail", API: crmAPI(t, "title: CRM", "title: frail"), Endpoints: map[string]mapping.Rules{
		"get": {Response: map[string]mapping.Field{"ssn": {Hide: true}}},
	}})
	put(t, f.admin.Toolsets(), toolset.Toolset{
		Name: "frail", Title: "Frail", Discovery: discovery.Full, Correlation: correlation.Policy{Strategy: correlation.Both},
		Mappings: []toolset.Binding{
			{Mapping: "frail", Target: "frail", Auth: "frail", Policy: "frail", Include: []string{"get", "list"}, Overrides: map[string]toolset.Override{"get": {Title: "Get"}}},
			{Mapping: "crm", Target: "crm", Include: []string{"create"}},
		},
		Clients: []toolset.Assignment{{Client: "frail", UseClientPrompt: true}, {Client: "helpdesk", CustomPrompt: prompt.Custom{Mode: prompt.Append}}},
	})
	f.exposeFrail()
	require.ElementsMatch(t, everyTool, f.names())
	return f
}

func (f futureFixture) exposeFrail() {
	f.expose(registry.Exposure{Name: "frail", Clients: []string{"helpdesk"}}, constant("refund", "done"))
}

// plant replaces a text in the documents of a kind that have both it and another.
func (f futureFixture) plant(kind, containing, old, planted string) {
	f.t.Helper()
	rewrite(f.t, f.store, kind, containing, func(data string) string { return strings.Replace(data, old, planted, 1) })
	require.Contains(f.t, f.stored(kind), planted)
}

func (f futureFixture) stored(kind string) (all string) {
	require.NoError(f.t, f.store.View(f.t.Context(), tenant, func(tx store.ReadTx) error {
		docs, err := tx.List(kind, "", store.Page{})
		for _, doc := range docs {
			all += string(doc.Data) + "\n"
		}
		return err
	}))
	return all
}

// editEverything saves each object by each path, and so makes every cascade.
func (f futureFixture) editEverything() {
	t := f.t
	t.Helper()
	exported, err := manifest.Export(t.Context(), f.Gateway, platform, tenant)
	require.NoError(t, err)
	result, err := manifest.Apply(t.Context(), f.Gateway, platform, exported, manifest.Options{})
	require.NoError(t, err)
	assert.Empty(t, result.Changes)

	put(t, f.admin.Policies(), access.Policy{Name: "frail"})
	edit(t, f.admin.Policies(), "frail", func(p *access.Policy) { p.Name = "renamed" })
	edit(t, f.admin.Targets(), "frail", func(v *mapping.Target) { v.URL += "/moved" })
	edit(t, f.admin.AuthProfiles(), "frail", func(p *mapping.AuthProfile) { p.Secret = "rotated" })
	edit(t, f.admin.Mappings(), "frail", func(m *mapping.Mapping) { m.Publishers = []string{"frail"} })
	_, err = f.admin.Republish(t.Context(), "frail", crmAPI(t, "title: CRM", "title: frail again", "Look up one", "Find one"))
	require.NoError(t, err)
	edit(t, f.admin.Toolsets(), "frail", func(s *toolset.Toolset) {
		slices.Reverse(s.Mappings)
		slices.Reverse(s.Clients)
		s.Mappings[1].Overrides["list"] = toolset.Override{Policy: new("renamed")}
	})
	f.exposeFrail()
	f.expose(registry.Exposure{Name: "frail", Label: "Edited", Clients: []string{"helpdesk"}})
}

func TestUnknownContentDeniesWhatItGovernsSaysWhyAndOutlivesEveryEdit(t *testing.T) {
	all := []string{"frail-create", "frail-get", "frail-list"}
	for name, c := range map[string]struct {
		kind, containing string
		// before is the text that the member goes before, or else old is replaced by planted.
		before, old, planted string
		path                 string
		denied               []string
	}{
		"policy":                 {kind: "policy", old: `"value":{`, planted: `"value":{"requireApproval":true,`, path: "requireApproval", denied: frailTools},
		"envelope":               {kind: "policy", before: `"version"`, path: "later", denied: frailTools},
		"another letter case":    {kind: "policy", old: `"value":{`, planted: `"value":{"When":"false",`, path: "When", denied: frailTools},
		"another type":           {kind: "policy", old: `"value":{`, planted: `"value":{"roles":[{"any":1}],`, path: "roles", denied: frailTools},
		"target":                 {kind: "target", before: `"label"`, path: "later", denied: frailTools},
		"unreadable duration":    {kind: "target", old: `"label"`, planted: `"timeout":"forever","label"`, path: "timeout", denied: frailTools},
		"auth profile":           {kind: "auth-profile", old: `"secret"`, planted: `"tls":{` + later + `},"secret"`, path: "tls.later", denied: frailTools},
		"mapping":                {kind: "mapping", before: `"digest"`, path: "later", denied: frailTools},
		"field rule":             {kind: "mapping", before: `"hide"`, path: "endpoints.get.response.ssn.later", denied: []string{"frail-get"}},
		"rules with no other":    {kind: "mapping", old: `"endpoints":{`, planted: `"endpoints":{"list":{` + later + `},`, path: "endpoints.list.later", denied: []string{"frail-list"}},
		"API":                    {kind: "api", before: `"title"`, path: "later", denied: frailTools},
		"endpoint":               {kind: "api", before: `"key":"list"`, path: "].later", denied: []string{"frail-list"}},
		"toolset":                {kind: "toolset", before: `"title":"Frail"`, path: "later", denied: all},
		"discovery mode":         {kind: "toolset", old: `"discovery":"full"`, planted: `"discovery":"sealed"`, path: "discovery", denied: all},
		"correlation strategy":   {kind: "toolset", old: `"strategy":"both"`, planted: `"strategy":"signed"`, path: "correlation.strategy", denied: all},
		"binding":                {kind: "toolset", before: `"include":["create"]`, path: "].later", denied: []string{"frail-create"}},
		"override":               {kind: "toolset", before: `"title":"Get"`, path: "].overrides.get.later", denied: []string{"frail-get"}},
		"override with no other": {kind: "toolset", old: `"overrides":{`, planted: `"overrides":{"list":{` + later + `},`, path: "].overrides.list.later", denied: []string{"frail-list"}},
		"prompt mode":            {kind: "toolset", old: `"mode":"append"`, planted: `"mode":"vetted"`, path: "].customPrompt.mode", denied: all},
		"another's assignment":   {kind: "toolset", before: `"useClientPrompt"`},
		"row":                    {kind: "tool", containing: "frail-list", before: `"endpoint"`, path: "later", denied: []string{"frail-list"}},
		"row's rules":            {kind: "tool", containing: "frail-list", old: `"endpoint"`, planted: `"rules":{` + later + `},"endpoint"`, path: "rules.later", denied: []string{"frail-list"}},
		"exposure":               {kind: "exposure", before: `"clients"`, path: "later", denied: []string{"refund"}},
		"another client":         {kind: "client", before: `"active"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFutureFixture(t)
			if c.before != "" {
				c.old, c.planted = c.before, later+","+c.before
			}
			if c.containing == "" {
				c.containing = "frail"
			}
			f.plant(c.kind, c.containing, c.old, c.planted)
			kept := later
			if !strings.Contains(c.planted, later) {
				kept = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(c.planted, `"value":{`), `"label"`), ",")
			}
			denies := func() {
				t.Helper()
				served := slices.DeleteFunc(slices.Clone(everyTool), func(name string) bool { return slices.Contains(c.denied, name) })
				assert.ElementsMatch(t, served, f.names())
				view, err := f.ViewAs(t.Context(), platform, helpdesk, "")
				require.NoError(t, err)
				assert.Len(t, view.Withheld, len(c.denied))
				for _, withheld := range view.Withheld {
					f.cannotFind(withheld.Name)
					assert.Contains(t, withheld.Reason, "does not know")
					assert.Contains(t, withheld.Reason, c.path+")")
				}
				assert.Equal(t, 1, strings.Count(f.stored(c.kind), kept), f.stored(c.kind))
			}
			denies()
			assert.Contains(t, f.log.String(), "denies what it governs")
			f.editEverything()
			denies()

			f.quarantine(f.toolID("frail-list"))
			edit(t, f.admin.Toolsets(), "frail", func(s *toolset.Toolset) { s.Status = toolset.Inactive })
			assert.Contains(t, f.stored(c.kind), kept)
			require.NoError(t, f.admin.Toolsets().Delete(t.Context(), "frail", 0))
			require.NoError(t, f.Registry(platform, tenant).DeleteExposure(t.Context(), "frail"))
			require.NoError(t, f.admin.Mappings().Delete(t.Context(), "frail", 0))
			require.NoError(t, f.admin.Policies().Delete(t.Context(), "renamed", 0))
		})
	}
}

func TestAKeyOrAClientWithUnknownContentLetsNobodyInAndCanBeWithdrawn(t *testing.T) {
	for kind, before := range map[string]string{"key": `"createdAt"`, "client": `"active"`} {
		t.Run(kind, func(t *testing.T) {
			f := newFutureFixture(t)
			f.plant(kind, before, before, later+","+before)
			assert.Equal(t, http.StatusUnauthorized, f.ask("tools/list").status)
			view, err := f.ViewAs(t.Context(), platform, access.Caller{Tenant: tenant, KeyID: f.key.ID}, "")
			require.NoError(t, err)
			assert.Contains(t, view.Refusal.Reason, "later)")
			keys, _, err := f.admin.Keys("helpdesk").List(t.Context(), store.Page{})
			require.NoError(t, err)
			client, err := f.admin.Clients().Get(t.Context(), "helpdesk")
			require.NoError(t, err)
			assert.Contains(t, keys[0].Unknown+client.Unknown, "later")

			planted := strings.Count(f.stored(kind), later)
			keys[0].Name = "edited"
			_, err = f.admin.Keys("helpdesk").Update(t.Context(), keys[0])
			require.NoError(t, err)
			f.revoke()
			put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk", Active: new(false)})
			assert.Equal(t, planted, strings.Count(f.stored(kind), later))
			assert.Contains(t, f.stored("key"), "revokedAt")
			require.NoError(t, f.admin.Keys("helpdesk").Delete(t.Context(), f.key.ID, 0))
		})
	}
}

func TestAnEditThatLeavesNoPlaceForUnknownContentIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		old, planted, path string
		change             func(*toolset.Toolset)
	}{
		"a value is replaced":      {`"discovery":"full"`, `"discovery":"sealed"`, "discovery", func(s *toolset.Toolset) { s.Discovery = discovery.Lazy }},
		"a status is taken for on": {`"status":"active"`, `"status":"suspended"`, "status", func(s *toolset.Toolset) { s.Title = "Edited" }},
		"an item is removed":       {`"useClientPrompt"`, later + `,"useClientPrompt"`, "clients[0].later", func(s *toolset.Toolset) { s.Clients = s.Clients[1:] }},
		"an entry is removed":      {`"title":"Get"`, later + `,"title":"Get"`, "mappings[0].overrides.get.later", func(s *toolset.Toolset) { s.Mappings[0].Overrides = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFutureFixture(t)
			f.plant("toolset", "frail", c.old, c.planted)
			before := f.stored("toolset")
			s, err := f.admin.Toolsets().Get(t.Context(), "frail")
			require.NoError(t, err)
			assert.Equal(t, c.path, s.Unknown)
			c.change(&s)
			_, err = f.admin.Toolsets().Put(t.Context(), s)
			require.ErrorAs(t, err, new(problem.List))
			assert.ErrorContains(t, err, `would erase content of toolset "frail" that this version of mcpgov does not know (`+c.path+")")
			assert.Equal(t, before, f.stored("toolset"))

			edit(t, f.admin.Toolsets(), "frail", func(s *toolset.Toolset) { s.Status = toolset.Inactive })
			assert.Contains(t, f.stored("toolset"), `"status":"inactive"`)
		})
	}
}

func TestAnAuthProfileOfAnUnknownTypeSendsNothingAndKeepsItsType(t *testing.T) {
	f := newFutureFixture(t)
	f.plant("auth-profile", "frail", `"bearer"`, `"authorizationCode"`)
	f.cannotFind("frail-list")
	_, err := f.admin.AuthProfiles().Put(t.Context(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
	assert.ErrorContains(t, err, "would erase")

	f.plant("target", "frail", `"label"`, later+`,"label"`)
	_, err = f.Discover(t.Context(), platform, tenant, "frail", "")
	assert.ErrorContains(t, err, "does not know")
	assert.Empty(t, f.crm.received())
}

func TestAParameterInAnUnknownPlaceDeniesItsToolAndIsNotRepublishedAway(t *testing.T) {
	f := newFutureFixture(t)
	f.plant("api", "frail", `"in":"cookie"`, `"in":"trailer"`)
	f.cannotFind("frail-list")
	assert.Contains(t, f.names(), "frail-get")
	_, err := f.admin.Republish(t.Context(), "frail", crmAPI(t))
	assert.ErrorContains(t, err, "would erase")
}

func TestUnknownRulesOfAnEndpointThatIsGoneDenyTheWholeMapping(t *testing.T) {
	f := newFutureFixture(t)
	f.plant("mapping", "frail", `"endpoints":{`, `"endpoints":{"gone":{`+later+`},`)
	f.cannotFind("frail-get")
	f.cannotFind("frail-list")
	f.succeeds("support-list", `{}`)
}

func TestUnknownContentInTheLayoutOfASOAPMessageDeniesItsTool(t *testing.T) {
	st := memory.New()
	f := futureFixture{newFixtureWith(t, mcpgov.Options{Store: st}), st}
	billing, err := soapFixture(t, nil).admin.API(t.Context(), "billing")
	require.NoError(t, err)
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "billing", API: billing})
	put(t, f.admin.Toolsets(), billingToolset("billing"))
	require.Contains(t, f.names(), "billing-find")
	rewrite(t, st, "api", `"layout":{`, func(data string) string { return strings.ReplaceAll(data, `"layout":{`, `"layout":{`+later+`,`) })
	assert.Equal(t, supportTools, f.names())
	assert.Contains(t, f.log.String(), "later")
}

func TestACopyOfAnObjectWithUnknownContentIsRefusedElsewhere(t *testing.T) {
	f := newFutureFixture(t)
	f.plant("policy", "frail", `"value":{`, `"value":{"requireApproval":true,`)
	exported, err := manifest.Export(t.Context(), f.Gateway, platform, tenant)
	require.NoError(t, err)
	text, err := manifest.Marshal(exported)
	require.NoError(t, err)
	parsed, err := manifest.Parse(text)
	require.NoError(t, err)
	_, err = manifest.Apply(t.Context(), newReplica(t, mcpgov.Options{}).Gateway, platform, parsed[0], manifest.Options{})
	assert.ErrorContains(t, err, "policies[0].unknown")
	assert.ErrorContains(t, err, "this is a copy of a policy with content that this version of mcpgov does not know (requireApproval)")
}

func TestAToolsetWarnsOfUnknownContentAndNamesARuleOnlyToItsManagers(t *testing.T) {
	f := newFutureFixture(t)
	f.plant("policy", "frail", `"value":{`, `"value":{"requireApproval":true,`)
	viewer := access.Actor{Name: "viewer", Tenant: tenant, Roles: []access.Role{access.Viewer}}
	for actor, want := range map[*access.Actor]string{&platform: `policy "frail" holds content`, &viewer: "one of their rules holds content"} {
		s, err := f.Admin(*actor, tenant).Toolsets().Get(t.Context(), "frail")
		require.NoError(t, err)
		assert.Equal(t, toolset.Blocked, s.Warnings[0].Kind)
		assert.Contains(t, s.Warnings[0].Message, want)
		assert.Len(t, s.Warnings[0].Endpoints, 2)
	}
}

func TestAQuarantineWithUnknownContentHoldsAndKeepsIt(t *testing.T) {
	f := newFutureFixture(t)
	f.quarantine(f.toolID("frail-list"))
	f.plant("quarantine", "", `"reason"`, later+`,"reason"`)
	edit(t, f.admin.Targets(), "frail", func(v *mapping.Target) { v.URL += "/moved" })
	assert.Contains(t, f.stored("quarantine"), "/moved")
	assert.Contains(t, f.stored("quarantine"), later)
	assert.Contains(t, f.fails("frail-list", `{}`).text, "offline")
	f.succeeds("support-list", `{}`)

	f.plant("quarantine", "", `"tools":[`, `"tools":[{"pattern":"*"},`)
	assert.Equal(t, http.StatusServiceUnavailable, f.call("support-list", `{}`).status, "it could cover anything")
	f.revoke()
}

func TestAQuarantineWithUnknownContentReleasesNoTool(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("local", "localhost", "POST /users/{id}/wipe")
	require.NoError(t, f.Oversight(security, tenant).SetOnline(t.Context(), f.toolID("local-x")))
	f.succeeds("local-x", `{"id":"7"}`)
	futureFixture{f.fixture, f.store}.plant("quarantine", "", `"released":[{`, `"released":[{"until":"2020-01-01",`)
	f.stopped("local-x", `{"id":"7"}`)
	assert.Equal(t, "released[0].until", f.overseen("main-x").Quarantine.Unknown)
}

func TestADocumentOfAnUnknownKindIsLeftAlone(t *testing.T) {
	f := newFutureFixture(t)
	_, err := f.store.Update(t.Context(), tenant, func(tx store.Tx) error {
		return tx.Put(store.Key{Kind: "index", ID: "clients"}, json.RawMessage(`{`+later+`}`))
	})
	require.NoError(t, err)
	f.editEverything()
	assert.ElementsMatch(t, everyTool, f.names())
	assert.Equal(t, `{`+later+"}\n", f.stored("index"))
}

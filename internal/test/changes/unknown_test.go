package changes_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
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
	*fixture.Fixture
	store store.Store
}

var (
	frailTools = []string{"frail-get", "frail-list"}
	everyTool  = []string{"frail-create", "frail-get", "frail-list", "refund", "support-create", "support-get", "support-list"}
)

func newFutureFixture(t *testing.T) futureFixture {
	st := memory.New()
	f := futureFixture{fixture.NewWith(t, mcpgov.Options{Store: st}), st}
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "frail"})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "frail"})
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "frail", URL: f.CRM.URL, Label: "Frail"})
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "frail", API: fixture.CRMAPI(t, "title: CRM", "title: frail"), Endpoints: map[string]mapping.Rules{
		"get": {Response: map[string]mapping.Field{"ssn": {Hide: true}}},
	}})
	fixture.Put(t, f.Config.Toolsets(), toolset.Toolset{
		Name: "frail", Title: "Frail", Discovery: discovery.Full, Correlation: correlation.Policy{Strategy: correlation.Both},
		Mappings: []toolset.Binding{
			{Mapping: "frail", Target: "frail", Auth: "frail", Policy: "frail", Include: []string{"get", "list"}, Overrides: map[string]toolset.Override{"get": {Title: "Get"}}},
			{Mapping: "crm", Target: "crm", Include: []string{"create"}},
		},
		Clients: []toolset.Assignment{{Client: "frail", UseClientPrompt: true}, {Client: "helpdesk", CustomPrompt: prompt.Custom{Mode: prompt.Append}}},
	})
	f.exposeRefund()
	require.ElementsMatch(t, everyTool, f.Names())
	return f
}

func (f futureFixture) exposeRefund() {
	f.ExposeFunctions(registry.Exposure{Name: "frail", Clients: []string{"helpdesk"}}, fixture.Constant("refund", "done"))
}

// replaceStored replaces a text in the documents of a kind that have both it and another.
func (f futureFixture) replaceStored(kind, containing, old, replacement string) {
	f.T.Helper()
	fixture.Rewrite(f.T, f.store, kind, containing, func(data string) string { return strings.Replace(data, old, replacement, 1) })
	require.Contains(f.T, f.stored(kind), replacement)
}

func (f futureFixture) stored(kind string) (all string) {
	require.NoError(f.T, f.store.View(f.T.Context(), fixture.Tenant, func(tx store.ReadTx) error {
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
	t := f.T
	t.Helper()
	exported, err := manifest.Export(t.Context(), f.Gateway, fixture.Platform, fixture.Tenant)
	require.NoError(t, err)
	result, err := manifest.Apply(t.Context(), f.Gateway, fixture.Platform, exported, manifest.Options{})
	require.NoError(t, err)
	assert.Empty(t, result.Changes)

	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "frail"})
	fixture.Edit(t, f.Config.Policies(), "frail", func(p *access.Policy) { p.Name = "renamed" })
	fixture.Edit(t, f.Config.Targets(), "frail", func(v *mapping.Target) { v.URL += "/moved" })
	fixture.Edit(t, f.Config.AuthProfiles(), "frail", func(p *mapping.AuthProfile) { p.Secret = "rotated" })
	fixture.Edit(t, f.Config.Mappings(), "frail", func(m *mapping.Mapping) { m.Publishers = []string{"frail"} })
	_, err = f.Config.Republish(t.Context(), "frail", fixture.CRMAPI(t, "title: CRM", "title: frail again", "Look up one", "Find one"))
	require.NoError(t, err)
	fixture.Edit(t, f.Config.Toolsets(), "frail", func(s *toolset.Toolset) {
		slices.Reverse(s.Mappings)
		slices.Reverse(s.Clients)
		s.Mappings[1].Overrides["list"] = toolset.Override{Policy: new("renamed")}
	})
	f.exposeRefund()
	f.ExposeFunctions(registry.Exposure{Name: "frail", Label: "Edited", Clients: []string{"helpdesk"}})
}

func TestUnknownContentDeniesWhatItGovernsSaysWhyAndOutlivesEveryEdit(t *testing.T) {
	t.Parallel()
	all := []string{"frail-create", "frail-get", "frail-list"}
	for name, c := range map[string]struct {
		kind, containing string
		// before is the text that the member goes before, or else old is replaced by replacement.
		before, old, replacement string
		path                     string
		denied                   []string
	}{
		"policy":                 {kind: "policy", old: `"value":{`, replacement: `"value":{"requireApproval":true,`, path: "requireApproval", denied: frailTools},
		"envelope":               {kind: "policy", before: `"version"`, path: "later", denied: frailTools},
		"another letter case":    {kind: "policy", old: `"value":{`, replacement: `"value":{"When":"false",`, path: "When", denied: frailTools},
		"another type":           {kind: "policy", old: `"value":{`, replacement: `"value":{"roles":[{"any":1}],`, path: "roles", denied: frailTools},
		"target":                 {kind: "target", before: `"label"`, path: "later", denied: frailTools},
		"unreadable duration":    {kind: "target", old: `"label"`, replacement: `"timeout":"forever","label"`, path: "timeout", denied: frailTools},
		"auth profile":           {kind: "auth-profile", old: `"secret"`, replacement: `"tls":{` + later + `},"secret"`, path: "tls.later", denied: frailTools},
		"mapping":                {kind: "mapping", before: `"digest"`, path: "later", denied: frailTools},
		"field rule":             {kind: "mapping", before: `"hide"`, path: "endpoints.get.response.ssn.later", denied: []string{"frail-get"}},
		"rules with no other":    {kind: "mapping", old: `"endpoints":{`, replacement: `"endpoints":{"list":{` + later + `},`, path: "endpoints.list.later", denied: []string{"frail-list"}},
		"API":                    {kind: "api", before: `"title"`, path: "later", denied: frailTools},
		"endpoint":               {kind: "api", before: `"key":"list"`, path: "].later", denied: []string{"frail-list"}},
		"toolset":                {kind: "toolset", before: `"title":"Frail"`, path: "later", denied: all},
		"discovery mode":         {kind: "toolset", old: `"discovery":"full"`, replacement: `"discovery":"sealed"`, path: "discovery", denied: all},
		"correlation strategy":   {kind: "toolset", old: `"strategy":"both"`, replacement: `"strategy":"signed"`, path: "correlation.strategy", denied: all},
		"binding":                {kind: "toolset", before: `"include":["create"]`, path: "].later", denied: []string{"frail-create"}},
		"override":               {kind: "toolset", before: `"title":"Get"`, path: "].overrides.get.later", denied: []string{"frail-get"}},
		"override with no other": {kind: "toolset", old: `"overrides":{`, replacement: `"overrides":{"list":{` + later + `},`, path: "].overrides.list.later", denied: []string{"frail-list"}},
		"prompt mode":            {kind: "toolset", old: `"mode":"append"`, replacement: `"mode":"vetted"`, path: "].customPrompt.mode", denied: all},
		"another's assignment":   {kind: "toolset", before: `"useClientPrompt"`},
		"row":                    {kind: "tool", containing: "frail-list", before: `"endpoint"`, path: "later", denied: []string{"frail-list"}},
		"row's rules":            {kind: "tool", containing: "frail-list", old: `"endpoint"`, replacement: `"rules":{` + later + `},"endpoint"`, path: "rules.later", denied: []string{"frail-list"}},
		"exposure":               {kind: "exposure", before: `"clients"`, path: "later", denied: []string{"refund"}},
		"another client":         {kind: "client", before: `"active"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFutureFixture(t)
			if c.before != "" {
				c.old, c.replacement = c.before, later+","+c.before
			}
			if c.containing == "" {
				c.containing = "frail"
			}
			f.replaceStored(c.kind, c.containing, c.old, c.replacement)
			kept := later
			if !strings.Contains(c.replacement, later) {
				kept = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(c.replacement, `"value":{`), `"label"`), ",")
			}
			denies := func() {
				t.Helper()
				served := slices.DeleteFunc(slices.Clone(everyTool), func(name string) bool { return slices.Contains(c.denied, name) })
				assert.ElementsMatch(t, served, f.Names())
				view, err := f.ViewAs(t.Context(), fixture.Platform, fixture.Helpdesk, "")
				require.NoError(t, err)
				assert.Len(t, view.Withheld, len(c.denied))
				for _, withheld := range view.Withheld {
					f.CannotFind(withheld.Name)
					assert.Contains(t, withheld.Reason, "does not know")
					assert.Contains(t, withheld.Reason, c.path+")")
				}
				assert.Equal(t, 1, strings.Count(f.stored(c.kind), kept), f.stored(c.kind))
			}
			denies()
			assert.Contains(t, f.Log.String(), "denies what it governs")
			f.editEverything()
			denies()

			f.Quarantine(f.ToolID("frail-list"))
			fixture.Edit(t, f.Config.Toolsets(), "frail", func(s *toolset.Toolset) { s.Status = toolset.Inactive })
			assert.Contains(t, f.stored(c.kind), kept)
			require.NoError(t, f.Config.Toolsets().Delete(t.Context(), "frail", 0))
			require.NoError(t, f.Registry(fixture.Platform, fixture.Tenant).DeleteExposure(t.Context(), "frail"))
			require.NoError(t, f.Config.Mappings().Delete(t.Context(), "frail", 0))
			require.NoError(t, f.Config.Policies().Delete(t.Context(), "renamed", 0))
		})
	}
}

func TestAKeyOrAClientWithUnknownContentLetsNobodyInAndCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	for kind, before := range map[string]string{"key": `"createdAt"`, "client": `"active"`} {
		t.Run(kind, func(t *testing.T) {
			f := newFutureFixture(t)
			f.replaceStored(kind, before, before, later+","+before)
			assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)
			view, err := f.ViewAs(t.Context(), fixture.Platform, access.Caller{Tenant: fixture.Tenant, KeyID: f.Key.ID}, "")
			require.NoError(t, err)
			assert.Contains(t, view.Refusal.Reason, "later)")
			keys, _, err := f.Config.Keys("helpdesk").List(t.Context(), store.Page{})
			require.NoError(t, err)
			client, err := f.Config.Clients().Get(t.Context(), "helpdesk")
			require.NoError(t, err)
			assert.Contains(t, keys[0].Unknown+client.Unknown, "later")

			replacement := strings.Count(f.stored(kind), later)
			keys[0].Name = "edited"
			_, err = f.Config.Keys("helpdesk").Update(t.Context(), keys[0])
			require.NoError(t, err)
			f.Revoke()
			fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk", Active: new(false)})
			assert.Equal(t, replacement, strings.Count(f.stored(kind), later))
			assert.Contains(t, f.stored("key"), "revokedAt")
			require.NoError(t, f.Config.Keys("helpdesk").Delete(t.Context(), f.Key.ID, 0))
		})
	}
}

func TestAnEditThatLeavesNoPlaceForUnknownContentIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		old, replacement, path string
		change                 func(*toolset.Toolset)
	}{
		"a value is replaced":      {`"discovery":"full"`, `"discovery":"sealed"`, "discovery", func(s *toolset.Toolset) { s.Discovery = discovery.Lazy }},
		"a status is taken for on": {`"status":"active"`, `"status":"suspended"`, "status", func(s *toolset.Toolset) { s.Title = "Edited" }},
		"an item is removed":       {`"useClientPrompt"`, later + `,"useClientPrompt"`, "clients[0].later", func(s *toolset.Toolset) { s.Clients = s.Clients[1:] }},
		"an entry is removed":      {`"title":"Get"`, later + `,"title":"Get"`, "mappings[0].overrides.get.later", func(s *toolset.Toolset) { s.Mappings[0].Overrides = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFutureFixture(t)
			f.replaceStored("toolset", "frail", c.old, c.replacement)
			before := f.stored("toolset")
			s, err := f.Config.Toolsets().Get(t.Context(), "frail")
			require.NoError(t, err)
			assert.Equal(t, c.path, s.Unknown)
			c.change(&s)
			_, err = f.Config.Toolsets().Put(t.Context(), s)
			require.ErrorAs(t, err, new(problem.List))
			assert.ErrorContains(t, err, `would erase content of toolset "frail" that this version of mcpgov does not know (`+c.path+")")
			assert.Equal(t, before, f.stored("toolset"))

			fixture.Edit(t, f.Config.Toolsets(), "frail", func(s *toolset.Toolset) { s.Status = toolset.Inactive })
			assert.Contains(t, f.stored("toolset"), `"status":"inactive"`)
		})
	}
}

func TestAnAuthProfileOfAnUnknownTypeSendsNothingAndKeepsItsType(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.replaceStored("auth-profile", "frail", `"bearer"`, `"kerberos"`)
	f.CannotFind("frail-list")
	_, err := f.Config.AuthProfiles().Put(t.Context(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
	assert.ErrorContains(t, err, "would erase")

	f.replaceStored("target", "frail", `"label"`, later+`,"label"`)
	_, err = f.Discover(t.Context(), fixture.Platform, fixture.Tenant, "frail", "")
	assert.ErrorContains(t, err, "does not know")
	assert.Empty(t, f.CRM.Received())
}

func TestAParameterInAnUnknownPlaceDeniesItsToolAndIsNotRepublishedAway(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.replaceStored("api", "frail", `"in":"cookie"`, `"in":"trailer"`)
	f.CannotFind("frail-list")
	assert.Contains(t, f.Names(), "frail-get")
	_, err := f.Config.Republish(t.Context(), "frail", fixture.CRMAPI(t))
	assert.ErrorContains(t, err, "would erase")
}

func TestUnknownRulesOfAnEndpointThatIsGoneDenyTheWholeMapping(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.replaceStored("mapping", "frail", `"endpoints":{`, `"endpoints":{"gone":{`+later+`},`)
	f.CannotFind("frail-get")
	f.CannotFind("frail-list")
	f.Succeeds("support-list", `{}`)
}

func TestUnknownContentInTheLayoutOfASOAPMessageDeniesItsTool(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := futureFixture{fixture.NewWith(t, mcpgov.Options{Store: st}), st}
	billing, err := fixture.NewSOAP(t, nil).Config.API(t.Context(), "billing")
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "billing", API: billing})
	fixture.Put(t, f.Config.Toolsets(), fixture.BillingToolset("billing"))
	require.Contains(t, f.Names(), "billing-find")
	fixture.Rewrite(t, st, "api", `"layout":{`, func(data string) string { return strings.ReplaceAll(data, `"layout":{`, `"layout":{`+later+`,`) })
	assert.Equal(t, fixture.SupportTools, f.Names())
	assert.Contains(t, f.Log.String(), "later")
}

func TestACopyOfAnObjectWithUnknownContentIsRefusedElsewhere(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.replaceStored("policy", "frail", `"value":{`, `"value":{"requireApproval":true,`)
	exported, err := manifest.Export(t.Context(), f.Gateway, fixture.Platform, fixture.Tenant)
	require.NoError(t, err)
	text, err := manifest.Marshal(exported)
	require.NoError(t, err)
	parsed, err := manifest.Parse(text)
	require.NoError(t, err)
	_, err = manifest.Apply(t.Context(), fixture.NewReplica(t, mcpgov.Options{}).Gateway, fixture.Platform, parsed[0], manifest.Options{})
	assert.ErrorContains(t, err, "policies[0].unknown")
	assert.ErrorContains(t, err, "this is a copy of a policy with content that this version of mcpgov does not know (requireApproval)")
}

func TestAToolsetWarnsOfUnknownContentAndNamesARuleOnlyToItsManagers(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.replaceStored("policy", "frail", `"value":{`, `"value":{"requireApproval":true,`)
	viewer := access.Actor{Name: "viewer", Tenant: fixture.Tenant, Roles: []access.Role{access.Viewer}}
	for actor, want := range map[*access.Actor]string{&fixture.Platform: `policy "frail" holds content`, &viewer: "one of their rules holds content"} {
		s, err := f.Admin(*actor, fixture.Tenant).Toolsets().Get(t.Context(), "frail")
		require.NoError(t, err)
		assert.Equal(t, toolset.Blocked, s.Warnings[0].Kind)
		assert.Contains(t, s.Warnings[0].Message, want)
		assert.Len(t, s.Warnings[0].Endpoints, 2)
	}
}

func TestAQuarantineWithUnknownContentHoldsAndKeepsIt(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	f.Quarantine(f.ToolID("frail-list"))
	f.replaceStored("quarantine", "", `"reason"`, later+`,"reason"`)
	fixture.Edit(t, f.Config.Targets(), "frail", func(v *mapping.Target) { v.URL += "/moved" })
	assert.Contains(t, f.stored("quarantine"), "/moved")
	assert.Contains(t, f.stored("quarantine"), later)
	assert.Contains(t, f.Fails("frail-list", `{}`).Text, "offline")
	f.Succeeds("support-list", `{}`)

	f.replaceStored("quarantine", "", `"tools":[`, `"tools":[{"pattern":"*"},`)
	assert.Equal(t, http.StatusServiceUnavailable, f.CallTool("support-list", `{}`).Status, "it could cover anything")
	f.Revoke()
}

func TestAQuarantineWithUnknownContentReleasesNoTool(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("local", "localhost", "POST /users/{id}/wipe")
	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), f.ToolID("local-x")))
	f.Succeeds("local-x", `{"id":"7"}`)
	futureFixture{f.Fixture, f.Store}.replaceStored("quarantine", "", `"released":[{`, `"released":[{"until":"2020-01-01",`)
	f.Stopped("local-x", `{"id":"7"}`)
	assert.Equal(t, "released[0].until", f.Overseen("main-x").Quarantine.Unknown)
}

func TestADocumentOfAnUnknownKindIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFutureFixture(t)
	_, err := f.store.Update(t.Context(), fixture.Tenant, func(tx store.Tx) error {
		return tx.Put(store.Key{Kind: "index", ID: "clients"}, json.RawMessage(`{`+later+`}`))
	})
	require.NoError(t, err)
	f.editEverything()
	assert.ElementsMatch(t, everyTool, f.Names())
	assert.Equal(t, `{`+later+"}\n", f.stored("index"))
}

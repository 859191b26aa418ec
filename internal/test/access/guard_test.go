package access_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAKeyMustMatchTheWholeOfItsHash(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	secondHalf := regexp.MustCompile(`("hash":"\w{32})\w{32}`)
	fixture.Rewrite(t, st, "key", f.Key.ID, func(doc string) string {
		return secondHalf.ReplaceAllString(doc, "${1}"+strings.Repeat("0", 32))
	})
	_, err := f.Authenticate(t.Context(), fixture.Tenant, f.Secret)
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}

func TestNarrowingAMappingOrAProfileStopsTheToolsThatAlreadyUseIt(t *testing.T) {
	t.Parallel()
	for name, narrow := range map[string]func(*fixture.Fixture){
		"a mapping's publishers": func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.Publishers = []string{"sales"} })
		},
		"a profile's publishers": func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.AuthProfiles(), "service", func(p *mapping.AuthProfile) { p.Publishers = []string{"sales"} })
		},
		"a profile's targets": func(f *fixture.Fixture) {
			fixture.Put(f.T, f.Config.Targets(), mapping.Target{Name: "next", URL: f.CRM.URL + "/v3"})
			fixture.Edit(f.T, f.Config.AuthProfiles(), "service", func(p *mapping.AuthProfile) { p.Targets = []string{"next"} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "service", Type: mapping.Bearer, Secret: "token", Targets: []string{"crm"}})
			f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "service" })
			require.Equal(t, fixture.SupportTools, f.Names())

			narrow(f)
			assert.Empty(t, f.Names())
			f.CannotFind("support-list")
		})
	}
}

func TestAPathValueReachesNoneOfSeveralQuarantinedOperationsInACallOrADryRun(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	literals := []string{"export", "purge"}
	for _, name := range literals {
		fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: name, API: fixture.CRMAPI(t, "  /customers:", "  /customers/"+name+":")})
		fixture.Put(t, f.Config.Toolsets(), toolset.Toolset{Name: name, Mappings: []toolset.Binding{{Mapping: name, Target: "crm", Include: []string{"list"}}}})
		f.Quarantine(f.ToolID(name + "-list"))
	}
	for _, name := range literals {
		arguments := `{"cust_no":"` + name + `"}`
		f.Fails("support-get", arguments)
		assert.Contains(t, f.LastRecord().Reason, "another endpoint")

		run := f.DryRunAs(fixture.Helpdesk, "support-get", arguments)
		assert.Equal(t, f.LastRecord().Outcome, run.Outcome)
		assert.Nil(t, run.Request)
	}
	assert.Empty(t, f.CRM.Received())
}

func TestAQuarantinedToolBringsNoMetaTools(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	for _, name := range fixture.SupportTools {
		f.Quarantine(f.ToolID(name))
	}
	assert.Empty(t, f.Names())
	f.CallTool("search_tools", `{"query":"customer"}`)
	assert.Equal(t, payloadlog.OutcomeUnknownTool, f.LastRecord().Outcome)
}

func TestAQuarantineNamesASOAPOrMCPOperationApartFromItsAddress(t *testing.T) {
	t.Parallel()
	quarantined := func(f *fixture.Fixture, tool string) []string {
		f.Quarantine(f.ToolID(tool))
		all, err := f.Oversight(fixture.Security, fixture.Tenant).Quarantines(f.T.Context())
		require.NoError(f.T, err)
		require.Len(f.T, all, 1)
		return all[0].Operations
	}
	t.Run("SOAP", func(t *testing.T) {
		f := fixture.NewSOAP(t, nil)
		want := "SOAP " + f.CRM.Listener.Addr().String() + "/v2 {urn:billing}FindInvoices"
		assert.Equal(t, []string{want}, quarantined(f, "billing-find"))
	})
	t.Run("MCP", func(t *testing.T) {
		w := fixture.NewWiki(t)
		want := "MCP " + w.HTTP.Listener.Addr().String() + "/ find"
		assert.Equal(t, []string{want}, quarantined(w.Fixture, "wiki-find"))
	})
}

func TestOnlyAToolsetsManagersAreToldWhichPolicyBlocksItsTool(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	f.SetRules("create", creditRenamed())
	warning := func(actor access.Actor) string {
		set, err := f.Admin(actor, fixture.Tenant).Toolsets().Get(t.Context(), "support")
		require.NoError(t, err)
		require.Len(t, set.Warnings, 1)
		require.Equal(t, toolset.Blocked, set.Warnings[0].Kind)
		return set.Warnings[0].Message
	}
	assert.Contains(t, warning(fixture.PublisherOf("support")), smallCredit.Name)
	assert.NotContains(t, warning(fixture.PublisherOf("sales")), smallCredit.Name)
}

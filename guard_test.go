package mcpgov_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAKeyMustMatchTheWholeOfItsHash(t *testing.T) {
	st := memory.New()
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	secondHalf := regexp.MustCompile(`("hash":"\w{32})\w{32}`)
	rewrite(t, st, "key", f.key.ID, func(doc string) string {
		return secondHalf.ReplaceAllString(doc, "${1}"+strings.Repeat("0", 32))
	})
	_, err := f.Authenticate(t.Context(), tenant, f.secret)
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}

func TestNarrowingAMappingOrAProfileStopsTheToolsThatAlreadyUseIt(t *testing.T) {
	for name, narrow := range map[string]func(*fixture){
		"a mapping's publishers": func(f *fixture) {
			edit(f.t, f.admin.Mappings(), "crm", func(m *mapping.Mapping) { m.Publishers = []string{"sales"} })
		},
		"a profile's publishers": func(f *fixture) {
			edit(f.t, f.admin.AuthProfiles(), "service", func(p *mapping.AuthProfile) { p.Publishers = []string{"sales"} })
		},
		"a profile's targets": func(f *fixture) {
			put(f.t, f.admin.Targets(), mapping.Target{Name: "next", URL: f.crm.URL + "/v3"})
			edit(f.t, f.admin.AuthProfiles(), "service", func(p *mapping.AuthProfile) { p.Targets = []string{"next"} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: "service", Type: mapping.Bearer, Secret: "token", Targets: []string{"crm"}})
			f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "service" })
			require.Equal(t, supportTools, f.names())

			narrow(f)
			assert.Empty(t, f.names())
			f.cannotFind("support-list")
		})
	}
}

func TestAPathValueReachesNoneOfSeveralQuarantinedOperationsInACallOrADryRun(t *testing.T) {
	f := newFixture(t)
	literals := []string{"export", "purge"}
	for _, name := range literals {
		put(t, f.admin.Mappings(), mapping.Mapping{Name: name, API: crmAPI(t, "  /customers:", "  /customers/"+name+":")})
		put(t, f.admin.Toolsets(), toolset.Toolset{Name: name, Mappings: []toolset.Binding{{Mapping: name, Target: "crm", Include: []string{"list"}}}})
		f.quarantine(f.toolID(name + "-list"))
	}
	for _, name := range literals {
		arguments := `{"cust_no":"` + name + `"}`
		f.fails("support-get", arguments)
		assert.Contains(t, f.lastRecord().Reason, "another endpoint")

		run := f.dryRun(helpdesk, "support-get", arguments)
		assert.Equal(t, f.lastRecord().Outcome, run.Outcome)
		assert.Nil(t, run.Request)
	}
	assert.Empty(t, f.crm.received())
}

func TestAQuarantinedToolBringsNoMetaTools(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	for _, name := range supportTools {
		f.quarantine(f.toolID(name))
	}
	assert.Empty(t, f.names())
	f.call("search_tools", `{"query":"customer"}`)
	assert.Equal(t, payloadlog.OutcomeUnknownTool, f.lastRecord().Outcome)
}

func TestAQuarantineNamesASOAPOrMCPOperationApartFromItsAddress(t *testing.T) {
	quarantined := func(f *fixture, tool string) []string {
		f.quarantine(f.toolID(tool))
		all, err := f.Oversight(security, tenant).Quarantines(f.t.Context())
		require.NoError(f.t, err)
		require.Len(f.t, all, 1)
		return all[0].Operations
	}
	t.Run("SOAP", func(t *testing.T) {
		f := soapFixture(t, nil)
		want := "SOAP " + f.crm.Listener.Addr().String() + "/v2 {urn:billing}FindInvoices"
		assert.Equal(t, []string{want}, quarantined(f, "billing-find"))
	})
	t.Run("MCP", func(t *testing.T) {
		w := newWikiFixture(t)
		want := "MCP " + w.http.Listener.Addr().String() + "/ find"
		assert.Equal(t, []string{want}, quarantined(w.fixture, "wiki-find"))
	})
}

func TestOnlyAToolsetsManagersAreToldWhichPolicyBlocksItsTool(t *testing.T) {
	f := newConditionFixture(t, mcpgov.Options{})
	f.setRules("create", creditRenamed())
	warning := func(actor access.Actor) string {
		set, err := f.Admin(actor, tenant).Toolsets().Get(t.Context(), "support")
		require.NoError(t, err)
		require.Len(t, set.Warnings, 1)
		require.Equal(t, toolset.Blocked, set.Warnings[0].Kind)
		return set.Warnings[0].Message
	}
	assert.Contains(t, warning(publisherOf("support")), smallCredit.Name)
	assert.NotContains(t, warning(publisherOf("sales")), smallCredit.Name)
}

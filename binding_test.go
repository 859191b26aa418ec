package mcpgov_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEachMappingOfAToolsetHasItsOwnTargetCredentialAndPolicy(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) { return "secret-of-" + name, nil }})
	erp := newBackend(t)
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "erp", API: crmAPI(t), Endpoints: map[string]mapping.Rules{"list": {Name: "stock"}}})
	put(t, f.admin.Targets(), mapping.Target{Name: "erp", URL: erp.URL})
	var bindings []toolset.Binding
	for _, name := range []string{"crm", "erp"} {
		put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: name, Type: mapping.Bearer, Secret: name, Targets: []string{name}})
		put(t, f.admin.Policies(), access.Policy{Name: name, Roles: []string{name}})
		bindings = append(bindings, toolset.Binding{Mapping: name, Target: name, Auth: name, Policy: name, Include: []string{"list"}})
	}
	f.editToolset(func(s *toolset.Toolset) { s.Mappings = bindings })

	for _, want := range []struct {
		name, tool string
		backend    *backend
	}{{"crm", "support-list", f.crm}, {"erp", "support-stock", erp}} {
		c := f.holding(access.Claims{Roles: []string{want.name}})
		assert.Equal(t, []string{want.tool}, c.names())
		assert.Equal(t, want.name, c.succeeds(want.tool, `{}`).Provenance["source"])
		require.Len(t, want.backend.received(), 1)
		assert.Equal(t, "Bearer secret-of-"+want.name, want.backend.last().header.Get("Authorization"))
	}
}

func TestAnEndpointInTwoToolsetsIsListedOnceForEachPolicyThatPasses(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"sales", "support"} {
		put(t, f.admin.Policies(), access.Policy{Name: name, Roles: []string{name}})
		set := crmToolset(name, "list")
		set.Mappings[0].Policy = name
		put(t, f.admin.Toolsets(), set)
	}
	assert.Equal(t, []string{"sales-list"}, f.holding(access.Claims{Roles: []string{"sales"}}).names())
	assert.Equal(t, []string{"sales-list", "support-list"}, f.holding(access.Claims{Roles: []string{"sales", "support"}}).names())
}

func TestAToolsetsCorrelationPolicyHoldsForSOAPAndMCPAndForNoOtherToolset(t *testing.T) {
	both := correlation.Policy{Strategy: correlation.Both, Header: "X-Trace", SecondaryHeader: "X-Origin"}
	check := func(f *fixture, name, arguments string, sent func() http.Header) {
		c := f.with("X-Correlation-Id", "c-1")
		under := func(p correlation.Policy) (id string, headers []string) {
			edit(t, f.admin.Toolsets(), name, func(s *toolset.Toolset) { s.Correlation = p })
			id = c.succeeds(name+"-find", arguments).Provenance["executionId"]
			return id, []string{sent().Get("X-Trace"), sent().Get("X-Origin"), sent().Get("X-Correlation-Id")}
		}
		id, headers := under(both)
		assert.Equal(t, []string{id, "c-1", ""}, headers, name)
		_, headers = under(correlation.Policy{Strategy: correlation.None})
		assert.Equal(t, []string{"", "", ""}, headers, name)

		f.crm.reply(http.StatusOK, `{}`)
		id = c.succeeds("support-list", `{}`).Provenance["executionId"]
		assert.Equal(t, id, f.crm.last().header.Get("X-Correlation-Id"))
	}

	f := soapFixture(t, nil)
	check(f, "billing", `{"customer":7}`, func() http.Header { return f.crm.last().header })
	w := newWikiFixture(t)
	check(w.fixture, "wiki", `{}`, func() http.Header { return w.called()[len(w.called())-1].Header })
}

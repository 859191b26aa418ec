package sources_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEachMappingOfAToolsetHasItsOwnTargetCredentialAndPolicy(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) { return "secret-of-" + name, nil }})
	erp := fixture.NewBackend(t)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "erp", API: fixture.CRMAPI(t), Endpoints: map[string]mapping.Rules{"list": {Name: "stock"}}})
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "erp", URL: erp.URL})
	var bindings []toolset.Binding
	for _, name := range []string{"crm", "erp"} {
		fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: name, Type: mapping.Bearer, Secret: name, Targets: []string{name}})
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: name, Roles: []string{name}})
		bindings = append(bindings, toolset.Binding{Mapping: name, Target: name, Auth: name, Policy: name, Include: []string{"list"}})
	}
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings = bindings })

	for _, want := range []struct {
		name, tool string
		backend    *fixture.Backend
	}{{"crm", "support-list", f.CRM}, {"erp", "support-stock", erp}} {
		c := f.Holding(access.Claims{Roles: []string{want.name}})
		assert.Equal(t, []string{want.tool}, c.Names())
		assert.Equal(t, want.name, c.Succeeds(want.tool, `{}`).Provenance["source"])
		require.Len(t, want.backend.Received(), 1)
		assert.Equal(t, "Bearer secret-of-"+want.name, want.backend.Last().Header.Get("Authorization"))
	}
}

func TestAnEndpointInTwoToolsetsIsListedOnceForEachPolicyThatPasses(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, name := range []string{"sales", "support"} {
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: name, Roles: []string{name}})
		set := fixture.CRMToolset(name, "list")
		set.Mappings[0].Policy = name
		fixture.Put(t, f.Config.Toolsets(), set)
	}
	assert.Equal(t, []string{"sales-list"}, f.Holding(access.Claims{Roles: []string{"sales"}}).Names())
	assert.Equal(t, []string{"sales-list", "support-list"}, f.Holding(access.Claims{Roles: []string{"sales", "support"}}).Names())
}

func TestAToolsetsCorrelationPolicyHoldsForSOAPAndMCPAndForNoOtherToolset(t *testing.T) {
	t.Parallel()
	both := correlation.Policy{Strategy: correlation.Both, Header: "X-Trace", SecondaryHeader: "X-Origin"}
	check := func(f *fixture.Fixture, name, arguments string, sent func() http.Header) {
		c := f.With("X-Correlation-Id", "c-1")
		under := func(p correlation.Policy) (id string, headers []string) {
			fixture.Edit(t, f.Config.Toolsets(), name, func(s *toolset.Toolset) { s.Correlation = p })
			id = c.Succeeds(name+"-find", arguments).Provenance["executionId"]
			return id, []string{sent().Get("X-Trace"), sent().Get("X-Origin"), sent().Get("X-Correlation-Id")}
		}
		id, headers := under(both)
		assert.Equal(t, []string{id, "c-1", ""}, headers, name)
		_, headers = under(correlation.Policy{Strategy: correlation.None})
		assert.Equal(t, []string{"", "", ""}, headers, name)

		f.CRM.Reply(http.StatusOK, `{}`)
		id = c.Succeeds("support-list", `{}`).Provenance["executionId"]
		assert.Equal(t, id, f.CRM.Last().Header.Get("X-Correlation-Id"))
	}

	f := fixture.NewSOAP(t, nil)
	check(f, "billing", `{"customer":7}`, func() http.Header { return f.CRM.Last().Header })
	w := fixture.NewWiki(t)
	check(w.Fixture, "wiki", `{}`, func() http.Header { return w.Called()[len(w.Called())-1].Header })
}

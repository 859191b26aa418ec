package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// requestsUntilShared is the number of the first request for a list that is answered from what another has left.
const requestsUntilShared = 3

func TestCallersWhoShareListsEachGetTheirOwnTools(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "sales", Roles: []string{"sales"}})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "audit", When: `tool.endpoint != "get" || "audit" in caller.roles`})
	for _, name := range []string{"sales", "audit"} {
		set := fixture.CRMToolset(name, "create", "get")
		set.Mappings[0].Policy = name
		fixture.Put(t, f.Config.Toolsets(), set)
	}
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
	seller := f.Holding(access.Claims{Roles: []string{"sales"}})
	callers := []struct {
		fixture.Client
		want []string
	}{
		{f.Client, []string{"audit-create", "support-create", "support-get"}},
		{seller, []string{"audit-create", "sales-create", "sales-get", "support-create", "support-get"}},
		{seller.Only("sales"), []string{"sales-create", "sales-get"}},
		{seller.Only("support"), []string{"support-create", "support-get"}},
		{f.Only("sales"), nil},
		{f.Holding(access.Claims{Roles: []string{"audit"}}), []string{"audit-create", "audit-get", "support-create", "support-get"}},
		{f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"7"}}}), append([]string{"audit-create"}, fixture.SupportTools...)},
	}
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		first := map[int]string{}
		for round := range requestsUntilShared {
			for i, c := range callers {
				if round == 0 {
					first[i] = c.Speaking(version).Ask("tools/list").Body
				}
				assert.Equal(t, first[i], c.Speaking(version).Ask("tools/list").Body)
				assert.ElementsMatch(t, c.want, c.Speaking(version).Names(), "caller %d", i)
			}
		}
	}
}

func TestAChangeShowsInTheNextListThoughTheLastWasShared(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, step := range []struct {
		change func()
		gone   string
	}{
		{func() { f.Override("get", toolset.Override{Description: "Changed."}) }, "Look up one customer."},
		{func() { f.SetRules("get", fixture.CustomerRules()) }, "cust_no"},
		{func() { f.Quarantine(f.ToolID("support-list")) }, "support-list"},
		{func() { f.Quarantine(f.ToolID("support-create")) }, "support-create"},
		{f.Revoke, "support-get"},
	} {
		for range requestsUntilShared {
			assert.Contains(t, f.Ask("tools/list").Body, step.gone)
		}
		step.change()
		for range requestsUntilShared {
			assert.NotContains(t, f.Ask("tools/list").Body, step.gone)
		}
	}
}

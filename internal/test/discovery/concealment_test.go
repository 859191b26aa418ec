package discovery_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEveryMetaToolAnswersForAForbiddenToolAsItDidBeforeThatExisted(t *testing.T) {
	t.Parallel()
	idsAndTimes := regexp.MustCompile(`[0-9a-f-]{36}|\d{4}-\d\d-\d\dT[\d:]+Z`)
	answers := func(c fixture.Client) (bodies []string) {
		for _, call := range [][2]string{
			{"search_tools", `{"query":"sales"}`},
			{"search_tools", `{"query":"sales-list"}`},
			{"search_tools", `{"query":"list","limit":1}`},
			{"search_tools", `{}`},
			{"search_tools", `{"query":"zebra"}`},
			{"search_tools", `{"group":"erp"}`},
			{"search_tools", `{"group":"erp","query":"list"}`},
			{"describe_tools", `{"names":["sales-list"]}`},
			{"call_tool", `{"name":"sales-list"}`},
			{"call_tool", `{"name":"sales-list","arguments":{"after":"no number"}}`},
		} {
			bodies = append(bodies, idsAndTimes.ReplaceAllString(c.CallTool(call[0], call[1]).Body, ""))
		}
		return bodies
	}
	editSales := func(change func(*toolset.Toolset)) func(*fixture.Fixture) {
		return func(f *fixture.Fixture) { fixture.Edit(f.T, f.Config.Toolsets(), "sales", change) }
	}
	for name, forbid := range map[string]func(*fixture.Fixture){
		"a policy":   editSales(func(s *toolset.Toolset) { s.Mappings[0].Policy = "leads" }),
		"unassigned": editSales(func(s *toolset.Toolset) { s.Clients = nil }),
		"inactive":   editSales(func(s *toolset.Toolset) { s.Status = toolset.Inactive }),
		"deselected": editSales(func(s *toolset.Toolset) { s.Mappings[0].Include = nil }),
		"a required policy, and offline too": func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Mappings(), "erp", func(m *mapping.Mapping) { m.RequiredPolicy = "leads" })
			f.Quarantine(f.ToolID("sales-list"))
		},
		"a missing claim": func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Mappings(), "erp", func(m *mapping.Mapping) {
				m.Endpoints = map[string]mapping.Rules{"list": {Request: map[string]mapping.Field{"org": {FromClaim: "org"}}}}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.NewSearch(t, mcpgov.Options{})
			fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
			fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "erp", API: fixture.CRMAPI(t)})
			absent := answers(f.Client)

			sales := fixture.CRMToolset("sales", "list")
			sales.Mappings[0].Mapping = "erp"
			fixture.Put(t, f.Config.Toolsets(), sales)
			for i, permitted := range answers(f.Client) {
				require.NotEqual(t, absent[i], permitted, "each question would show the tool")
			}

			forbid(f)
			assert.Equal(t, absent, answers(f.Client))
			assert.Len(t, f.CRM.Received(), 1, "only the permitted call was sent")
		})
	}
}

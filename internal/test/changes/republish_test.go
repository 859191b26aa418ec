package changes_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	ssnLine  = "ssn: {type: string}"
	customer = `{"full_nm":"Ada","ssn":"hush-1","tax_id":"hush-2"}`
)

// republish puts a changed description with no rules at all, and includes all its endpoints.
func republish(f *fixture.Fixture, oldnew ...string) mapping.Mapping {
	f.T.Helper()
	m, err := f.Config.Mappings().Put(f.T.Context(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(f.T, oldnew...)})
	require.NoError(f.T, err)
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{toolset.AllEndpoints} })
	return m
}

func warned(m mapping.Mapping, kind mapping.WarningKind) (messages string) {
	for _, w := range m.Warnings {
		if w.Kind == kind {
			messages += w.Message
		}
	}
	return messages
}

func TestAFieldThatARepublishAddsIsWithheldUntilItHasARule(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.Hiding("ssn"))
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	adding := []string{ssnLine, ssnLine + "\n                  tax_id: {type: string, example: hush-3}"}
	for range 2 {
		assert.Contains(t, warned(republish(f, adding...), mapping.FieldsWithheld), "response.tax_id")
		f.CRM.Reply(http.StatusConflict, `{"error":"hush-2 is taken","current":`+customer+`}`)
		assert.Regexp(t, `\[hidden\] is taken`, f.CallTool("support-get", `{"cust_no":"7"}`).Body)
		assert.NotContains(t, f.CallTool("support-get", `{"cust_no":"7"}`).Body, "hush")
		f.CRM.Reply(http.StatusOK, customer)
		assert.JSONEq(t, `{"full_nm":"Ada"}`, f.Results("support-get", `{"cust_no":"7"}`))
		assert.Contains(t, f.Ask("tools/list").Body, "updated_at")
		assert.NotRegexp(t, "tax_id|hush", f.Ask("tools/list").Body)
	}
	set, err := f.Config.Toolsets().Get(t.Context(), "support")
	require.NoError(t, err)
	require.Len(t, set.Warnings, 1)
	assert.Equal(t, toolset.Withheld, set.Warnings[0].Kind)

	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"tax_id": {Hide: false}}})
	assert.JSONEq(t, `{"full_nm":"Ada","tax_id":"hush-2"}`, f.Results("support-get", `{"cust_no":"7"}`))
	assert.Empty(t, warned(republish(f, adding...), mapping.FieldsWithheld))
}

func TestAnEndpointThatHidesNothingShowsWhatARepublishAdds(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"full_nm": {As: "name"}}})
	m, err := f.Config.Republish(t.Context(), "crm", fixture.CRMAPI(t, "ssn:", "tax_id:"))
	require.NoError(t, err)
	assert.Empty(t, m.Warnings)
	f.CRM.Reply(http.StatusOK, `{"tax_id":"1"}`)
	assert.JSONEq(t, `{"tax_id":"1"}`, f.Results("support-get", `{"cust_no":"7"}`))
}

func TestAHiddenFieldStaysHiddenThroughEveryRepublishAndBack(t *testing.T) {
	t.Parallel()
	const both = ssnLine + "\n                  tax_id: {type: string}"
	rename, drop := []string{"operationId: get\n", "operationId: fetch\n"}, []string{"    get:\n      operationId: get\n", "    put:\n      operationId: store\n"}
	for name, test := range map[string]struct {
		versions        [][]string
		tool, arguments string
	}{
		"the field is renamed":                 {[][]string{{"ssn:", "tax_id:"}}, "support-get", `{"cust_no":"7"}`},
		"the path moves":                       {[][]string{{"/customers/{", "/v3/customers/{", ssnLine, both}}, "support-get", `{"cust_no":"7"}`},
		"the operation is renamed":             {[][]string{append(rename, ssnLine, both)}, "support-fetch", `{"cust_no":"7"}`},
		"so is its path variable":              {[][]string{append(rename, "cust_no", "id", ssnLine, both)}, "support-fetch", `{"id":"7"}`},
		"it is dropped, and returns with more": {[][]string{drop, drop, {ssnLine, both}}, "support-get", `{"cust_no":"7"}`},
		"it returns under another key":         {[][]string{drop, append(rename, "cust_no", "id", ssnLine, both)}, "support-fetch", `{"id":"7"}`},
		"it swaps keys with another": {
			[][]string{{"operationId: get\n", "operationId: list\n", "operationId: list\n", "operationId: get\n", ssnLine, both}}, "support-list", `{"cust_no":"7"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.SetRules("get", fixture.Hiding("ssn"))
			f.CRM.Reply(http.StatusOK, customer)
			for _, version := range test.versions {
				republish(f, version...)
			}
			assert.JSONEq(t, `{"full_nm":"Ada"}`, f.Results(test.tool, test.arguments))
			republish(f)
			assert.JSONEq(t, `{"full_nm":"Ada"}`, f.Results("support-get", `{"cust_no":"7"}`), "with the old file")
		})
	}
}

func TestANewEndpointWithholdsWhatOneThatHasGoneHid(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.Hiding("ssn"))
	m := republish(f, "operationId: get\n", "operationId: fetch\n", "/customers/{", "/clients/{")
	assert.Contains(t, warned(m, mapping.FieldsWithheld), `"fetch" withholds response.ssn,`)
	f.CRM.Reply(http.StatusOK, `{"full_nm":"Ada","ssn":"hush"}`)
	assert.JSONEq(t, `{"full_nm":"Ada"}`, f.Results("support-fetch", `{"cust_no":"7"}`))
}

func TestANewEndpointWithholdsWhatOneThatHasGoneWithheldOrDidNotKeep(t *testing.T) {
	t.Parallel()
	const both = ssnLine + "\n                  tax_id: {type: string}"
	moved := []string{"operationId: get\n", "operationId: fetch\n", "/customers/{", "/clients/{", ssnLine, both}
	dropped := []string{"    get:\n      operationId: get\n", "    put:\n      operationId: store\n", "ssn:", "nick:"}
	keep := mapping.Rules{Keep: []string{"full_nm"}}
	for name, test := range map[string]struct {
		rules    mapping.Rules
		versions [][]string
	}{
		"withheld":                   {fixture.Hiding("ssn"), [][]string{moved}},
		"not kept":                   {keep, [][]string{moved}},
		"not kept, and gone earlier": {keep, [][]string{dropped, moved}},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.SetRules("get", test.rules)
			republish(f, ssnLine, both)
			for _, version := range test.versions {
				republish(f, version...)
			}
			f.CRM.Reply(http.StatusOK, customer)
			assert.JSONEq(t, `{"full_nm":"Ada"}`, f.Results("support-fetch", `{"cust_no":"7"}`))
		})
	}
}

func TestANewEndpointFillsWhatOneThatHasGoneFilled(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}, "fmt": {Fixed: json.RawMessage(`"json"`)}}})
	republish(f, "operationId: list", "operationId: search", "  /customers:", "  /people:")
	f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"acme"}}}).Succeeds("support-search", `{}`)
	assert.Equal(t, "/v2/people?org=acme&fmt=json", f.CRM.Last().URI)
	f.Succeeds("support-create", `{"full_nm":"A"}`)
}

func TestAKeepListOutlastsItsFieldsAndEndsOnlyWhenEmptied(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Keep: []string{"full_nm", "orders"}})
	assert.Contains(t, warned(republish(f, "full_nm:", "name:", "ord_no: {", "card: {}, ord_no: {"), mapping.RulesUnstated), "keep")
	f.CRM.Reply(http.StatusOK, `{"full_nm":"Ada","name":"Ada","ssn":"1","orders":[{"ord_no":1,"card":"2"}]}`)
	assert.JSONEq(t, `{"full_nm":"Ada","orders":[{"ord_no":1}]}`, f.Results("support-get", `{"cust_no":"7"}`))

	f.SetRules("get", mapping.Rules{Keep: []string{}})
	assert.JSONEq(t, `{"full_nm":"Ada","name":"Ada","ssn":"1","orders":[{"ord_no":1}]}`, f.Results("support-get", `{"cust_no":"7"}`))
}

func TestAClaimFollowsItsPathVariable(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Request: map[string]mapping.Field{"cust_no": {FromClaim: "customer"}}})
	republish(f, "cust_no", "id")
	c := f.Holding(access.Claims{Custom: map[string]access.Values{"customer": {"7"}}})
	c.Fails("support-get", `{"id":"8"}`)
	c.Succeeds("support-get", `{}`)
	assert.Equal(t, "/v2/customers/7", f.CRM.Last().URI)
}

func TestARepublishGivesTheModelNoWayRoundARequestRule(t *testing.T) {
	t.Parallel()
	const org = "{name: org, in: query"
	claim, fixed := mapping.Field{FromClaim: "org"}, mapping.Field{Fixed: json.RawMessage(`"acme"`)}
	for name, test := range map[string]struct {
		rule mapping.Field
		to   string
		// sent is the query of a call without arguments, if there can be one.
		sent string
	}{
		"an argument is added":          {claim, "{name: org_id, in: query}\n        - " + org, "?org=acme"},
		"a required one is added":       {claim, "{name: org_id, in: query, required: true}\n        - " + org, "denied"},
		"a claim's field is renamed":    {claim, "{name: org_id, in: query", "denied"},
		"a fixed field is renamed":      {fixed, "{name: org_id, in: query", "denied"},
		"a hidden field is renamed":     {mapping.Field{Hide: true}, "{name: org_id, in: query", ""},
		"a claim's field is dropped":    {claim, "", "denied"},
		"a fixed field is just dropped": {fixed, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": test.rule}})
			c := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"acme"}}})
			change := []string{org, test.to}
			if test.to == "" {
				change = []string{"        - " + org + ", schema: {type: string}}\n", ""}
			}
			m := republish(f, change...)
			if test.sent == "denied" {
				assert.NotEmpty(t, warned(m, mapping.EndpointBlocked))
				c.CannotFind("support-list")
			} else {
				c.Fails("support-list", `{"org_id":"other"}`)
				c.Fails("support-list", `{"org":"other"}`)
				c.Succeeds("support-list", `{}`)
				assert.Equal(t, "/v2/customers"+test.sent, f.CRM.Last().URI)
			}

			f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {Hide: false}}})
			republish(f)
			f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": claim}})
			c.Succeeds("support-list", `{}`)
			assert.Equal(t, "/v2/customers?org=acme", f.CRM.Last().URI)
		})
	}
}

func TestANewRequiredArgumentIsAskedForIfTheRequestHidesNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.Hiding("ssn"))
	republish(f, "        - {name: cust_no", "        - {name: region, in: query, required: true}\n        - {name: full, in: query}\n        - {name: cust_no")
	f.Fails("support-get", `{"cust_no":"7","region":"eu","full":"yes"}`)
	f.Succeeds("support-get", `{"cust_no":"7","region":"eu"}`)
}

func TestAResultIsNotCalledCompleteOnceTheSignOfAFurtherPageHasGone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Provenance: mapping.Provenance{More: "next_page"}})
	_, err := f.Config.Republish(t.Context(), "crm", fixture.CRMAPI(t, "next_page:", "cursor:"))
	require.NoError(t, err)
	f.CRM.Reply(http.StatusOK, `{"cursor":"2"}`)
	assert.Equal(t, "unknown", f.Succeeds("support-get", `{"cust_no":"7"}`).Provenance["completeness"])
}

func TestAFieldThatAnUpstreamAddsIsWithheld(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.RuleFind(fixture.Hiding("author"))
	tool := w.MCP.GetTool("find")
	tool.Tool.RawOutputSchema = json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"},"editor":{"type":"string"}}}`)
	w.MCP.AddTool(tool.Tool, tool.Handler)
	_, err := w.Config.Republish(t.Context(), "wiki", w.DiscoverTools())
	require.NoError(t, err)

	w.Answer(mcp.NewToolResultStructured(json.RawMessage(`{"id":1,"author":"hush","editor":"hush"}`), "By hush"))
	assert.JSONEq(t, `{"id":1}`, w.Results("wiki-find", `{}`))
	assert.NotContains(t, w.CallTool("wiki-find", `{}`).Body, "hush")
}

package mcpgov_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var metaTools = []string{"search_tools", "describe_tools", "call_tool"}

func newSearchFixture(t *testing.T, opts mcpgov.Options) *fixture {
	f := newFixtureWith(t, opts)
	f.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
	return f
}

// finds returns the names that a search gives.
func (c client) finds(query string) (names []string) {
	c.t.Helper()
	var results []description
	require.NoError(c.t, json.Unmarshal(c.succeeds("search_tools", `{"query":`+encoded(c.t, query)+`}`).Results, &results))
	for _, r := range results {
		names = append(names, r.Name)
	}
	return names
}

type rankerFunc func(tools []*discovery.Document) ([]string, error)

func (f rankerFunc) Rank(_ context.Context, q discovery.Query) ([]string, error) {
	return f(q.Tools)
}

func TestASearchToolIsFoundDescribedAndCalledButNotListed(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	assert.Equal(t, metaTools, f.names())

	found := f.succeeds("search_tools", `{"query":"show the details of a customer","limit":1}`)
	assert.JSONEq(t, `[{"name":"support-get","description":"Get a customer Look up one customer."}]`, string(found.Results))
	assert.Equal(t, "search_tools", f.lastRecord().Tool)

	described := f.succeeds("describe_tools", `{"names":["support-get"]}`).Results
	assert.Contains(t, string(described), `"required":["cust_no"]`)
	assert.Contains(t, string(described), `"readOnlyHint":true`)
	assert.NotContains(t, string(described), "_schema")

	f.succeeds("call_tool", `{"name":"support-get","arguments":{"cust_no":"7"}}`)
	assert.Equal(t, "/v2/customers/7", f.crm.last().uri)
	f.succeeds("support-get", `{"cust_no":"8"}`)
	assert.Equal(t, "/v2/customers/8", f.crm.last().uri, "a direct call works too")
}

func TestSearchSaysWhetherThereAreMoreResults(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	assert.Equal(t, "partial", f.succeeds("search_tools", `{"query":"support","limit":2}`).Provenance["completeness"])
	assert.Equal(t, "complete", f.succeeds("search_tools", `{"query":"support","limit":3}`).Provenance["completeness"])
	assert.JSONEq(t, `[]`, string(f.succeeds("search_tools", `{"query":"zebra ?!"}`).Results))
}

func TestADescriptionInASearchResultIsBounded(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	long := strings.Repeat("é", 300) + " zebra"
	f.override("get", toolset.Override{Description: long})
	var results []description
	require.NoError(t, json.Unmarshal(f.succeeds("search_tools", `{"query":"zebra"}`).Results, &results))
	require.Len(t, results, 1)
	assert.Equal(t, 200, utf8.RuneCountInString(results[0].Description))
	assert.Equal(t, long, f.describe("support-get")[0].Description)
}

func TestMetaToolsRefuseBadArgumentsByName(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	for _, c := range []struct{ tool, arguments, path string }{
		{"search_tools", `{}`, "query"},
		{"search_tools", `{"query":""}`, "query"},
		{"search_tools", `{"query":"` + strings.Repeat("a", 501) + `"}`, "query"},
		{"search_tools", `{"query":"a","limit":0}`, "limit"},
		{"search_tools", `{"query":"a","limit":51}`, "limit"},
		{"search_tools", `{"query":"a","limit":2.0}`, "limit"},
		{"call_tool", `{"arguments":{}}`, "name"},
		{"call_tool", `{"name":"support-list","name":"support-create"}`, "name"},
		{"call_tool", `{"name":"support-list","Name":"support-create"}`, "Name"},
		{"call_tool", `{"name":"support-list","arguments":"{}"}`, "arguments"},
		{"call_tool", `{"name":"support-list","arguments":{},"argument\u0073":{"org":"x"}}`, "arguments"},
		{"call_tool", `{"name":"support-list","org":"x"}`, "org"},
	} {
		assert.Equal(t, []string{c.path}, f.fails(c.tool, c.arguments).paths(), c.arguments)
		assert.Equal(t, c.tool, f.lastRecord().Tool)
	}
	assert.Empty(t, f.crm.received())
}

func TestModesMixPerEndpoint(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: discovery.Lazy}, "list": {Discovery: discovery.Search}}
	})
	assert.Equal(t, append([]string{"support-create", "support-get"}, metaTools...), f.names())
	assert.ElementsMatch(t, supportTools, f.finds("support"), "listed tools are found too")

	f.succeeds("call_tool", `{"name":"support-create","arguments":{"full_nm":"A"}}`)
	assert.Equal(t, []string{"_schema"}, f.fails("call_tool", `{"name":"support-get","arguments":{"cust_no":"7"}}`).paths())
	f.succeeds("call_tool", `{"name":"support-get","arguments":{"cust_no":"7","_schema":"`+f.describe("support-get")[0].digest()+`"}}`)
}

func TestSearchAndCallToolExistOnlyForACallerWithASearchTool(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.editToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: discovery.Lazy}, "list": {Discovery: discovery.Search, Policy: new("leads")}}
	})
	f.cannotFind("search_tools")
	f.cannotFind("call_tool")
	assert.Subset(t, f.holding(access.Claims{Roles: []string{"lead"}}).names(), metaTools)
}

func TestAnExposureCanBeSearched(t *testing.T) {
	f := newFixture(t)
	e := billing()
	e.Discovery = discovery.Search
	f.expose(e, constant("refund", "money"), constant("invoice", "paper"))
	c := f.only("billing")
	assert.Equal(t, metaTools, c.names())
	assert.Equal(t, []string{"refund"}, c.finds("money back"))
	assert.JSONEq(t, `"money"`, string(c.succeeds("call_tool", `{"name":"refund"}`).Results))
	assert.JSONEq(t, `"money"`, string(c.succeeds("call_tool", `{"name":"refund","arguments":null}`).Results))
}

func TestARankerIsGivenOnlyWhatTheCallerMayUseNow(t *testing.T) {
	given := make(chan []*discovery.Document, 1)
	f := newSearchFixture(t, mcpgov.Options{Ranker: rankerFunc(func(tools []*discovery.Document) (names []string, _ error) {
		given <- tools
		for _, d := range slices.Backward(tools) {
			names = append(names, d.Name)
		}
		return names, nil
	})})
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	put(t, f.admin.Toolsets(), crmToolset("sales", "get"))
	f.override("create", toolset.Override{Policy: new("leads")})

	assert.Equal(t, []string{"support-list", "support-get", "sales-get"}, f.finds("x"))
	before := receive(t, given)
	f.quarantine(f.toolID("support-list"))
	assert.Equal(t, []string{"support-get"}, f.only("support").finds("x"))
	assert.Same(t, before[1], receive(t, given)[0], "a tool is indexed once")
}

func TestAToolsHiddenAndSourceNamesCannotBeSearched(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	for _, query := range []string{"zip", "credit", "tier"} {
		require.Equal(t, []string{"support-create"}, f.finds(query))
	}
	f.setRules("create", mapping.Rules{Request: map[string]mapping.Field{
		"addr.zip_cd": {As: "postcode"}, "credit": {Hide: true}, "tier": {Fixed: json.RawMessage(`"gold"`)},
	}})
	assert.Empty(t, f.finds("zip credit tier"))
	assert.Equal(t, []string{"support-create"}, f.finds("postcode"))
}

func TestToolsThatTheCallerCannotUseDoNotSwayItsRanking(t *testing.T) {
	f := newFixture(t)
	mine, others := billing(), registry.Exposure{Name: "others", Clients: []string{"helpdesk"}, Policy: "leads"}
	mine.Discovery = discovery.Search
	f.expose(mine, constant("apple", "this"), constant("berry", "this"))
	before := f.finds("apple berry")
	require.Equal(t, []string{"apple", "berry"}, before)

	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.expose(others, constant("apple-pie", "this"), constant("apple-tart", "this"))
	assert.Equal(t, before, f.finds("apple berry"))
	assert.Equal(t, "berry", f.holding(access.Claims{Roles: []string{"lead"}}).finds("apple berry")[0], "for who sees them, apples are common")
}

func TestAFaultyRankerFailsTheSearchAndShowsNothing(t *testing.T) {
	const private = "sales-get"
	for reason, rank := range map[string]rankerFunc{
		"the ranker failed": func([]*discovery.Document) ([]string, error) { return []string{"support-get"}, errors.New(private) },
		"panic":             func([]*discovery.Document) ([]string, error) { panic(private) },
		"was not given":     func([]*discovery.Document) ([]string, error) { return []string{"support-get", private}, nil },
		"twice":             func([]*discovery.Document) ([]string, error) { return []string{"support-get", "support-get"}, nil },
	} {
		f := newSearchFixture(t, mcpgov.Options{Ranker: rank})
		put(t, f.admin.Toolsets(), crmToolset("sales", "get"))
		a := f.only("support").call("search_tools", `{"query":"get"}`)
		assert.True(t, a.Result.IsError, reason)
		assert.NotRegexp(t, `sales-get|support-get`, a.body)
		assert.Contains(t, f.lastRecord().Reason, reason)
	}
}

func TestCallToolIsOneCallOfTheToolThatItReaches(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	f.capturePayloads()
	f.crm.reply(http.StatusOK, `[9007199254740993]`)
	s := f.succeeds("call_tool", `{"arguments":{"after":9007199254740993},"name":"support-list"}`)
	assert.Equal(t, `[9007199254740993]`, string(s.Results))
	assert.Equal(t, "/v2/customers?after=9007199254740993", f.crm.last().uri)
	records := f.records()
	require.Len(t, records, 1)
	r := records[0]
	assert.Equal(t, []string{"support-list", f.toolID("support-list"), `{"after":9007199254740993}`, s.Provenance["executionId"]},
		[]string{r.Tool, r.ToolID, r.Request.Text, r.ExecutionID})

	for _, arguments := range []string{`{"after":1,"after":2}`, `{"after":"1"}`} {
		told := f.fails("call_tool", `{"name":"support-list","arguments":`+arguments+`}`)
		assert.Equal(t, "support-list", f.lastRecord().Tool)
		assert.Equal(t, f.fails("support-list", arguments).Faults, told.Faults)
	}
	assert.Len(t, f.crm.received(), 1)
}

func TestCallToolAnswersForAForbiddenToolOrAMetaToolAsForNone(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	put(t, f.admin.Toolsets(), crmToolset("sales", "get"))
	f.editToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	f.override("create", toolset.Override{Discovery: discovery.Full, Policy: new("leads")})
	f.quarantine(f.toolID("support-list"))
	relay := func(name string) string {
		result, err := f.Call(t.Context(), helpdesk, mcpgov.Request{
			Toolset: "support", Tool: "call_tool", Arguments: json.RawMessage(`{"name":"` + name + `","arguments":{"name":"support-get"}}`),
		})
		require.NoError(t, err)
		return strings.ReplaceAll(encoded(t, result), result.ExecutionID, "")
	}

	want := relay("nothing")
	assert.Contains(t, want, "no such tool")
	for _, name := range append([]string{"sales-get", "support-create"}, metaTools...) {
		assert.Equal(t, want, relay(name), name)
	}
	relay("support-create")
	assert.Equal(t, payloadlog.OutcomeDenied, f.lastRecord().Outcome, "the record tells them apart")
	assert.Contains(t, relay("support-list"), "offline")
	assert.Empty(t, f.crm.received())
}

func TestAConditionRefusesACallThroughCallToolWithItsMessage(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{Conditions: celrule.New()})
	put(t, f.admin.Policies(), access.Policy{Name: "recent", When: "args.after > 9007199254740992", Message: "Only recent customers."})
	f.override("list", toolset.Override{Policy: new("recent")})
	assert.Contains(t, f.finds("list"), "support-list")

	assert.Equal(t, "Only recent customers.", f.fails("call_tool", `{"name":"support-list","arguments":{"after":9007199254740992}}`).Message)
	r := f.lastRecord()
	assert.Equal(t, []string{"support-list", string(payloadlog.OutcomeDenied)}, []string{r.Tool, string(r.Outcome)})
	assert.Empty(t, f.crm.received())
	f.succeeds("call_tool", `{"name":"support-list","arguments":{"after":9007199254740993}}`)
}

func TestNoToolCanTakeTheNameOfAMetaTool(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	for _, name := range metaTools {
		require.ErrorContains(t, f.Expose(t.Context(), platform, tenant, billing(), constant(name, "mine")), "built-in")
	}
	f.override("list", toolset.Override{Name: "call_tool"})
	f.succeeds("call_tool", `{"name":"support-call_tool"}`)
}

func TestSearchWorksInsideAHostsServerAndNeverReachesItsTools(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	c := attach(t, f.Gateway)
	assert.ElementsMatch(t, append([]string{"ping"}, metaTools...), c.names())
	assert.Equal(t, []string{"support-get"}, c.finds("ping a customer"))
	c.succeeds("call_tool", `{"name":"support-list","arguments":{"after":9007199254740993}}`)
	assert.Equal(t, "/v2/customers?after=9007199254740993", f.crm.last().uri)
	assert.Contains(t, c.fails("call_tool", `{"name":"ping"}`).text, "no such tool")
	c.with("X-App", "unknown").cannotFind("search_tools")
}

func TestAHostsOwnToolKeepsTheNameOfAMetaTool(t *testing.T) {
	f := newSearchFixture(t, mcpgov.Options{})
	host := server.NewMCPServer("host", "1")
	host.AddTool(mcp.NewTool("search_tools"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("the host's"), nil
	})
	f.Attach(host, func(context.Context) access.Caller { return helpdesk })
	s := httptest.NewServer(server.NewStreamableHTTPServer(host, server.WithStateLess(true)))
	t.Cleanup(s.Close)
	c := client{t: t, url: s.URL, version: legacy}

	assert.ElementsMatch(t, metaTools, c.names())
	assert.Equal(t, "the host's", c.call("search_tools", `{}`).Result.Content[0].Text)
	c.succeeds("call_tool", `{"name":"support-list"}`)
}

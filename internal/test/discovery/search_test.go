package discovery_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

var metaTools = []string{"search_tools", "describe_tools", "call_tool"}

// finds returns the names that a search gives.
func finds(c fixture.Client, query string) (names []string) {
	c.T.Helper()
	var results []description
	require.NoError(c.T, json.Unmarshal(c.Succeeds("search_tools", `{"query":`+fixture.Encoded(c.T, query)+`}`).Results, &results))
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
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	assert.Equal(t, metaTools, f.Names())

	found := f.Succeeds("search_tools", `{"query":"show the details of a customer","limit":1}`)
	assert.JSONEq(t, `[{"name":"support-get","description":"Get a customer Look up one customer."}]`, string(found.Results))
	assert.Equal(t, "search_tools", f.LastRecord().Tool)

	described := f.Succeeds("describe_tools", `{"names":["support-get"]}`).Results
	assert.Contains(t, string(described), `"required":["cust_no"]`)
	assert.Contains(t, string(described), `"readOnlyHint":true`)
	assert.NotContains(t, string(described), "_schema")

	f.Succeeds("call_tool", `{"name":"support-get","arguments":{"cust_no":"7"}}`)
	assert.Equal(t, "/v2/customers/7", f.CRM.Last().URI)
	f.Succeeds("support-get", `{"cust_no":"8"}`)
	assert.Equal(t, "/v2/customers/8", f.CRM.Last().URI, "a direct call works too")
}

func TestSearchSaysWhetherThereAreMoreResults(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	assert.Equal(t, "partial", f.Succeeds("search_tools", `{"query":"support","limit":2}`).Provenance["completeness"])
	assert.Equal(t, "complete", f.Succeeds("search_tools", `{"query":"support","limit":3}`).Provenance["completeness"])
	assert.JSONEq(t, `[]`, string(f.Succeeds("search_tools", `{"query":"zebra ?!"}`).Results))
}

func TestADescriptionInASearchResultIsBounded(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	long := strings.Repeat("é", 300) + " zebra"
	f.Override("get", toolset.Override{Description: long})
	var results []description
	require.NoError(t, json.Unmarshal(f.Succeeds("search_tools", `{"query":"zebra"}`).Results, &results))
	require.Len(t, results, 1)
	assert.Equal(t, 200, utf8.RuneCountInString(results[0].Description))
	assert.Equal(t, long, describe(f.Client, "support-get")[0].Description)
}

func TestMetaToolsRefuseBadArgumentsByName(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	for _, c := range []struct{ tool, arguments, path string }{
		{"search_tools", `{"group":"nothing"}`, "group"},
		{"search_tools", `{"offset":-1}`, "offset"},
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
		assert.Equal(t, []string{c.path}, f.Fails(c.tool, c.arguments).Paths(), c.arguments)
		assert.Equal(t, c.tool, f.LastRecord().Tool)
	}
	assert.Empty(t, f.CRM.Received())
}

func TestModesMixPerEndpoint(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: discovery.Lazy}, "list": {Discovery: discovery.Search}}
	})
	assert.Equal(t, append([]string{"support-create", "support-get"}, metaTools...), f.Names())
	assert.ElementsMatch(t, fixture.SupportTools, finds(f.Client, "support"), "listed tools are found too")

	f.Succeeds("call_tool", `{"name":"support-create","arguments":{"full_nm":"A"}}`)
	assert.Equal(t, []string{"_schema"}, f.Fails("call_tool", `{"name":"support-get","arguments":{"cust_no":"7"}}`).Paths())
	f.Succeeds("call_tool", `{"name":"support-get","arguments":{"cust_no":"7","_schema":"`+describe(f.Client, "support-get")[0].digest()+`"}}`)
}

func TestSearchAndCallToolExistOnlyForACallerWithASearchTool(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.EditToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: discovery.Lazy}, "list": {Discovery: discovery.Search, Policy: new("leads")}}
	})
	f.CannotFind("search_tools")
	f.CannotFind("call_tool")
	assert.Subset(t, f.Holding(access.Claims{Roles: []string{"lead"}}).Names(), metaTools)
}

func TestAnExposureCanBeSearched(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	e := fixture.Billing()
	e.Discovery = discovery.Search
	f.ExposeFunctions(e, fixture.Constant("refund", "money"), fixture.Constant("invoice", "paper"))
	c := f.Only("billing")
	assert.Equal(t, metaTools, c.Names())
	assert.Equal(t, []string{"refund"}, finds(c, "money back"))
	assert.JSONEq(t, `"money"`, string(c.Succeeds("call_tool", `{"name":"refund"}`).Results))
	assert.JSONEq(t, `"money"`, string(c.Succeeds("call_tool", `{"name":"refund","arguments":null}`).Results))
}

func TestARankerIsGivenOnlyWhatTheCallerMayUseNow(t *testing.T) {
	t.Parallel()
	given := make(chan []*discovery.Document, 1)
	f := fixture.NewSearch(t, mcpgov.Options{Ranker: rankerFunc(func(tools []*discovery.Document) (names []string, _ error) {
		given <- tools
		for _, d := range slices.Backward(tools) {
			names = append(names, d.Name)
		}
		return names, nil
	})})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
	f.Override("create", toolset.Override{Policy: new("leads")})

	assert.Equal(t, []string{"support-list", "support-get", "sales-get"}, finds(f.Client, "x"))
	before := fixture.Receive(t, given)
	f.Quarantine(f.ToolID("support-list"))
	assert.Equal(t, []string{"support-get"}, finds(f.Only("support"), "x"))
	assert.Same(t, before[1], fixture.Receive(t, given)[0], "a tool is indexed once")
}

func TestAToolsHiddenAndSourceNamesCannotBeSearched(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	for _, query := range []string{"zip", "credit", "tier"} {
		require.Equal(t, []string{"support-create"}, finds(f.Client, query))
	}
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{
		"addr.zip_cd": {As: "postcode"}, "credit": {Hide: true}, "tier": {Fixed: json.RawMessage(`"gold"`)},
	}})
	assert.Empty(t, finds(f.Client, "zip credit tier"))
	assert.Equal(t, []string{"support-create"}, finds(f.Client, "postcode"))
}

func TestAResultsFieldsCanBeSearchedUnlessRulesConcealThem(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	api, err := openapi.Import([]byte(`{"openapi":"3.0.0","info":{"title":"t","version":"1"},"paths":{"/legacy":{"get":{"operationId":"one",
		"parameters":[{"name":"mode","in":"query","description":"How thorough.","schema":{"type":"string","enum":["quick"]}}],
		"responses":{"200":{"description":"","content":{"application/json":{"schema":{"type":"array","items":{"properties":{
			"salary":{"description":"Gross wage."},"zipcd":{},"owner":{"properties":{"diagnosis":{"enum":["asthma"]}}}}}}}}}}}}}}`))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "hr", API: api})
	set := fixture.CRMToolset("hr", "one")
	set.Mappings[0].Mapping, set.Discovery = "hr", discovery.Search
	fixture.Put(t, f.Config.Toolsets(), set)
	const concealed = "thorough quick salary wage zipcd diagnosis asthma"
	for word := range strings.FieldsSeq(concealed) {
		require.Equal(t, []string{"hr-one"}, finds(f.Only("hr"), word), word)
	}

	fixture.Edit(t, f.Config.Mappings(), "hr", func(m *mapping.Mapping) {
		m.Hide = []string{"diagnosis"}
		m.Endpoints = map[string]mapping.Rules{"one": {
			Request:  map[string]mapping.Field{"mode": {Hide: true}},
			Response: map[string]mapping.Field{"[].salary": {Hide: true}, "[].zipcd": {As: "postcode"}},
		}}
	})
	assert.Empty(t, finds(f.Only("hr"), concealed+" legacy"))
	assert.Equal(t, []string{"hr-one"}, finds(f.Only("hr"), "postcode"))
}

func TestToolsThatTheCallerCannotUseDoNotSwayItsRanking(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	mine, others := fixture.Billing(), registry.Exposure{Name: "others", Clients: []string{"helpdesk"}, Policy: "leads"}
	mine.Discovery = discovery.Search
	f.ExposeFunctions(mine, fixture.Constant("apple", "this"), fixture.Constant("berry", "this"))
	before := finds(f.Client, "apple berry")
	require.Equal(t, []string{"apple", "berry"}, before)

	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.ExposeFunctions(others, fixture.Constant("apple-pie", "this"), fixture.Constant("apple-tart", "this"))
	assert.Equal(t, before, finds(f.Client, "apple berry"))
	assert.Equal(t, "berry", finds(f.Holding(access.Claims{Roles: []string{"lead"}}), "apple berry")[0], "for who sees them, apples are common")
}

func TestAFaultyRankerFailsTheSearchAndShowsNothing(t *testing.T) {
	t.Parallel()
	const private = "sales-get"
	for reason, rank := range map[string]rankerFunc{
		"the ranker failed": func([]*discovery.Document) ([]string, error) { return []string{"support-get"}, errors.New(private) },
		"panic":             func([]*discovery.Document) ([]string, error) { panic(private) },
		"was not given":     func([]*discovery.Document) ([]string, error) { return []string{"support-get", private}, nil },
		"twice":             func([]*discovery.Document) ([]string, error) { return []string{"support-get", "support-get"}, nil },
	} {
		f := fixture.NewSearch(t, mcpgov.Options{Ranker: rank})
		fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
		a := f.Only("support").CallTool("search_tools", `{"query":"get"}`)
		assert.True(t, a.Result.IsError, reason)
		assert.NotRegexp(t, `sales-get|support-get`, a.Body)
		assert.Contains(t, f.LastRecord().Reason, reason)
	}
}

func TestCallToolIsOneCallOfTheToolThatItReaches(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	f.CapturePayloads()
	f.CRM.Reply(http.StatusOK, `[9007199254740993]`)
	s := f.Succeeds("call_tool", `{"arguments":{"after":9007199254740993},"name":"support-list"}`)
	assert.Equal(t, `[9007199254740993]`, string(s.Results))
	assert.Equal(t, "/v2/customers?after=9007199254740993", f.CRM.Last().URI)
	records := f.Records()
	require.Len(t, records, 1)
	r := records[0]
	assert.Equal(t, []string{"support-list", f.ToolID("support-list"), `{"after":9007199254740993}`, s.Provenance["executionId"]},
		[]string{r.Tool, r.ToolID, r.Request.Text, r.ExecutionID})

	for _, arguments := range []string{`{"after":1,"after":2}`, `{"after":"1"}`} {
		told := f.Fails("call_tool", `{"name":"support-list","arguments":`+arguments+`}`)
		assert.Equal(t, "support-list", f.LastRecord().Tool)
		assert.Equal(t, f.Fails("support-list", arguments).Faults, told.Faults)
	}
	assert.Len(t, f.CRM.Received(), 1)
}

func TestCallToolAnswersForAForbiddenToolOrAMetaToolAsForNone(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	f.Override("create", toolset.Override{Discovery: discovery.Full, Policy: new("leads")})
	f.Quarantine(f.ToolID("support-list"))
	relay := func(name string) string {
		result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{
			Toolset: "support", Tool: "call_tool", Arguments: json.RawMessage(`{"name":"` + name + `","arguments":{"name":"support-get"}}`),
		})
		require.NoError(t, err)
		return strings.ReplaceAll(fixture.Encoded(t, result), result.ExecutionID, "")
	}

	want := relay("nothing")
	assert.Contains(t, want, "no such tool")
	for _, name := range append([]string{"sales-get", "support-create"}, metaTools...) {
		assert.Equal(t, want, relay(name), name)
	}
	relay("support-create")
	assert.Equal(t, payloadlog.OutcomeDenied, f.LastRecord().Outcome, "the record tells them apart")
	assert.Contains(t, relay("support-list"), "offline")
	assert.Empty(t, f.CRM.Received())
}

func TestAConditionRefusesACallThroughCallToolWithItsMessage(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{Conditions: celrule.New()})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "recent", When: "args.after > 9007199254740992", Message: "Only recent customers."})
	f.Override("list", toolset.Override{Policy: new("recent")})
	assert.Contains(t, finds(f.Client, "list"), "support-list")

	assert.Equal(t, "Only recent customers.", f.Fails("call_tool", `{"name":"support-list","arguments":{"after":9007199254740992}}`).Message)
	r := f.LastRecord()
	assert.Equal(t, []string{"support-list", string(payloadlog.OutcomeDenied)}, []string{r.Tool, string(r.Outcome)})
	assert.Empty(t, f.CRM.Received())
	f.Succeeds("call_tool", `{"name":"support-list","arguments":{"after":9007199254740993}}`)
}

func TestNoToolCanTakeTheNameOfAMetaTool(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	for _, name := range metaTools {
		require.ErrorContains(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, fixture.Billing(), fixture.Constant(name, "mine")), "built-in")
	}
	f.Override("list", toolset.Override{Name: "call_tool"})
	f.Succeeds("call_tool", `{"name":"support-call_tool"}`)
}

func TestSearchWorksInsideAHostsServerAndNeverReachesItsTools(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	c := fixture.Attach(t, f.Gateway)
	assert.ElementsMatch(t, append([]string{"ping"}, metaTools...), c.Names())
	assert.Equal(t, []string{"support-get"}, finds(c, "ping a customer"))
	c.Succeeds("call_tool", `{"name":"support-list","arguments":{"after":9007199254740993}}`)
	assert.Equal(t, "/v2/customers?after=9007199254740993", f.CRM.Last().URI)
	assert.Contains(t, c.Fails("call_tool", `{"name":"ping"}`).Text, "no such tool")
	c.With("X-App", "unknown").CannotFind("search_tools")
}

func TestAHostsOwnToolKeepsTheNameOfAMetaTool(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	host := server.NewMCPServer("host", "1")
	host.AddTool(mcp.NewTool("search_tools"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("the host's"), nil
	})
	f.Attach(host, func(context.Context) access.Caller { return fixture.Helpdesk })
	s := httptest.NewServer(server.NewStreamableHTTPServer(host, server.WithStateLess(true)))
	t.Cleanup(s.Close)
	c := fixture.Client{T: t, URL: s.URL, Version: fixture.Legacy}

	assert.ElementsMatch(t, metaTools, c.Names())
	assert.Equal(t, "the host's", c.CallTool("search_tools", `{}`).Result.Content[0].Text)
	c.Succeeds("call_tool", `{"name":"support-list"}`)
}

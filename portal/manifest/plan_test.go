package manifest_test

import (
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAPlanShowsWhatEachClientsToolsBecome(t *testing.T) {
	const (
		refund   = "~ tool support-refund for helpdesk"
		customer = "~ tool support-get_customer for helpdesk"
		breaks   = "  BREAKING\n    "
		harmless = "\n    "
	)
	for _, c := range []struct{ old, new, want string }{
		{"[getCustomerById, refund]", "[getCustomerById]", "- tool support-refund for helpdesk  BREAKING"},
		{"- client: helpdesk", "- client: billing\n      - client: helpdesk", "+ tool support-get_customer for billing\n+ tool support-refund for billing"},
		{"active: true", "active: false", "- tool support-get_customer for helpdesk  BREAKING\n- tool support-refund for helpdesk  BREAKING"},
		{"targets: [crm]", "targets: [crm], publishers: [other]", "- tool support-get_customer for helpdesk  BREAKING\n- tool support-refund for helpdesk  BREAKING"},
		{"name: get_customer", "name: customer", "~ tool support-customer (was support-get_customer) for helpdesk  BREAKING"},
		{"as: customerId", "as: id", customer + breaks + `argument "customerId" is removed` + harmless + `argument "id" is new and required`},
		{"required: [amount]", "required: [amount, reason]", refund + breaks + `argument "reason" is now required`},
		{"maximum: 500", "maximum: 50", refund + breaks + `argument "amount" is narrowed (maximum)`},
		{"maximum: 500", "maximum: 5000", refund + harmless + "the schema of its arguments changes"},
		{"amount: {type: number", "amount: {type: integer", refund + breaks + `argument "amount" is narrowed (type)`},
		{"[late, broken]", "[late]", refund + breaks + `argument "reason" is narrowed (enum)`},
		{"[late, broken]", "[late, broken, lost]", refund + harmless + "the schema of its arguments changes"},
		{"fmt: {fixed: json}", "", customer + harmless + `argument "fmt" is new`},
		{"fmt: {fixed: json}", "fmt: {fixed: xml}", customer + harmless + "its field rules change"},
		{"fromClaim: org", "fromClaim: unit", customer + breaks + `callers now need the claim "unit"`},
		{"ssn: {hide: true}", "email: {hide: true}", customer + breaks + `result field "email" is removed` + harmless + `result field "ssn" is new`},
		{"[crm.read]", "[crm.read, pii]", customer + breaks + `callers now need the scope "pii"`},
		{"[agent, lead]", "[agent]", customer + breaks + `callers now need one of the roles ["agent"]`},
		{"[eu]", "[eu, us]", customer + harmless + `callers no longer need the claim "region" to be one of ["eu"]`},
		{"discovery: lazy", "discovery: full", customer + harmless + `discovery: "lazy" → "full"`},
		{"maximum: 500", "maximum: 500, description: In cents.", refund + harmless + `argument "amount" description: (none) → "In cents."`},
		{"discovery: full", "discovery: search", refund + harmless + `discovery: "full" → "search"` + harmless + "it is no longer listed, but found with search_tools"},
		{"title: CRM", "title: Customers", ""},
	} {
		result := newTenant(t, acme(t)).apply(acme(t, c.old, c.new), manifest.Options{})
		assert.Equal(t, c.want, changes(result, true), c.new)
	}
}

func TestAPlanShowsAToolLeavingSearchMode(t *testing.T) {
	result := newTenant(t, acme(t, "discovery: lazy", "discovery: search")).apply(acme(t), manifest.Options{})
	assert.Contains(t, changes(result, true), "it is now listed, and no longer found with search_tools")
}

func TestAPlanNamesChangedFieldsButShowsNoFixedValue(t *testing.T) {
	result := newTenant(t, acme(t)).apply(acme(t, "30s", "5s", "fixed: json", "fixed: hunter2", ", refund]", "]"), manifest.Options{})
	assert.Equal(t, `~ target crm
    timeout: "30s" → "5s"
~ mapping crm
    endpoints.getCustomerById.request.fmt.fixed: changed
~ toolset support
    mappings[crm].include: -refund
    mappings[crm].overrides.refund.policy: "leads" → (none)`, changes(result, false))
	assert.NotContains(t, result.String(), "hunter2")
}

func TestAPlanWarns(t *testing.T) {
	w := newTenant(t, acme(t))
	assert.Equal(t, []string{`Toolset "support": endpoint "refund" of mapping "crm" has the policy "leads" in place of "support", ` +
		`so callers do not need the scope "crm.read", nor the claim "region" to be one of ["eu"].`}, warnings(w.apply(acme(t), manifest.Options{}), manifest.WeakerPolicy))
	assert.Empty(t, w.apply(acme(t, "roles: [lead]", "roles: [lead], scopes: [crm.read], claims: {region: eu}"), manifest.Options{}).Warnings)

	m := acme(t, "      operationId: refund", "      operationId: refund\n      parameters: [$ref: '#/nowhere']")
	delete(m.Mappings[0].Endpoints, "refund")
	m.Toolsets = nil
	result := w.apply(m, manifest.Options{})
	assert.Len(t, warnings(result, manifest.Skipped), 1)
	assert.Len(t, warnings(result, toolset.MissingEndpoint), 1, "of a toolset that the manifest does not state")
	assert.Equal(t, "- tool support-refund for helpdesk  BREAKING", changes(result, true))
}

func TestAnMCPServersToolsStayPinnedUntilTheirDriftIsAccepted(t *testing.T) {
	wiki := server.NewMCPServer("wiki", "1")
	describe := func(text string) { wiki.AddTool(mcp.NewTool("search", mcp.WithDescription(text)), nil) }
	describe("Searches.")
	upstream := httptest.NewServer(server.NewStreamableHTTPServer(wiki))
	defer upstream.Close()
	m := parse(t, `
tenant: acme
targets: [{name: wiki, url: "`+upstream.URL+`"}]
mappings: [{name: wiki, source: {type: mcp, target: wiki}}]
toolsets: [{name: docs, mappings: [{mapping: wiki, target: wiki, include: ["*"]}]}]`)
	w := newTenant(t)
	assert.Equal(t, "+ tool docs-search", changes(w.apply(m, manifest.Options{}), true))

	accept := func() {
		result := w.apply(m, manifest.Options{})
		assert.Empty(t, result.Changes)
		drift := warnings(result, manifest.UpstreamDrift)
		require.Len(t, drift, 1)
		assert.Contains(t, drift[0], `"search" changed description`)
		m.Mappings[0].Source.Accept = regexp.MustCompile(`accept: (\w+)`).FindStringSubmatch(drift[0])[1]
	}
	describe("Searches mail.")
	accept()
	describe("Searches all.") // What was accepted is no longer what the server says.
	accept()
	assert.Equal(t, "~ tool docs-search\n    description: \"Searches.\" → \"Searches all.\"", changes(w.apply(m, manifest.Options{}), true))

	upstream.Close()
	result, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), m, manifest.Options{})
	require.NoError(t, err)
	assert.Len(t, warnings(result, manifest.UpstreamUnreachable), 1)
}

func TestOperationsFlaggedForOneReasonShareAWarning(t *testing.T) {
	var paths strings.Builder
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		paths.WriteString("/" + name + ": {get: {operationId: " + name + ", responses: {200: {description: Events, content: {text/event-stream: {}}}}}}, ")
	}
	description := "{openapi: 3.0.3, info: {title: Feeds, version: v1}, paths: {" + paths.String() + "}}"
	result := newTenant(t).apply(parse(t, "tenant: acme\nmappings: [{name: feeds, source: {type: openapi, text: '"+description+"'}}]"), manifest.Options{})
	flagged := warnings(result, manifest.Flagged)
	require.Len(t, flagged, 1)
	assert.Contains(t, flagged[0], `Mapping "feeds" has "a", "b", "c" and 2 more, which may not work as a tool: `)
}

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
		renew    = "~ tool staff-renew for kiosk"
		member   = "~ tool staff-get_member for kiosk"
		breaks   = "  BREAKING\n    "
		harmless = "\n    "
		loosens  = "  LOOSENS\n    "
		gained   = loosens + "loosens: these clients gain it"
	)
	for _, c := range []struct{ old, new, want string }{
		{"[readPatron, renew]", "[readPatron]", "- tool staff-renew for kiosk  BREAKING"},
		{"- client: kiosk", "- client: bookmobile\n      - client: kiosk", "+ tool staff-get_member for bookmobile" + gained + "\n+ tool staff-renew for bookmobile" + gained},
		{"active: true", "active: false", "- tool staff-get_member for kiosk  BREAKING\n- tool staff-renew for kiosk  BREAKING"},
		{"targets: [loans]", "targets: [loans], publishers: [other]", "- tool staff-get_member for kiosk  BREAKING\n- tool staff-renew for kiosk  BREAKING"},
		{"name: get_member", "name: member", "~ tool staff-member (was staff-get_member) for kiosk  BREAKING"},
		{"as: cardNumber", "as: id", member + breaks + `argument "cardNumber" is removed` + harmless + `argument "id" is new and required`},
		{"required: [days]", "required: [days, reason]", renew + breaks + `argument "reason" is now required`},
		{"maximum: 60", "maximum: 6", renew + breaks + `argument "days" is narrowed (maximum)`},
		{"maximum: 60", "maximum: 600", renew + harmless + "the schema of its arguments changes"},
		{"days: {type: number", "days: {type: integer", renew + breaks + `argument "days" is narrowed (type)`},
		{"days: {type: number", "days: {nullable: true, type: number", renew + harmless + "the schema of its arguments changes"},
		{"days: {type: number", "days: {nullable: true, type: integer", renew + breaks + `argument "days" is narrowed (type)`},
		{"[ill, away]", "[ill]", renew + breaks + `argument "reason" is narrowed (enum)`},
		{"[ill, away]", "[ill, away, lost]", renew + harmless + "the schema of its arguments changes"},
		{"lang: {fixed: en}", "lang: {hide: false}", member + loosens + `argument "lang" is new` + harmless + "loosens: it no longer hides request.lang"},
		{"lang: {fixed: en}", "lang: {fixed: cy}", member + loosens + "its field rules change" + harmless + "loosens: request.lang is sent with another value"},
		{"fromClaim: branch", "fromClaim: unit", member + "  BREAKING" + loosens + `callers now need the claim "unit"` + harmless + "loosens: request.branch is sent with another value"},
		{"pin: {hide: true}", "pin: {hide: false}\n          email: {hide: true}", member + "  BREAKING" + loosens + `result field "email" is removed` + harmless +
			`result field "pin" is new` + harmless + "loosens: it no longer hides response.pin"},
		{"[loans.view]", "[loans.view, pii]", member + breaks + `callers now need the scope "pii"`},
		{"[volunteer, librarian]", "[volunteer]", member + breaks + `callers now need one of the roles ["volunteer"]`},
		{"[north]", "[north, south]", member + loosens + `loosens: callers no longer need the claim "district" to be one of ["north"]`},
		{"discovery: lazy", "discovery: full", member + harmless + `discovery: "lazy" → "full"`},
		{"maximum: 60", "maximum: 60, description: Calendar days.", renew + harmless + `argument "days" description: (none) → "Calendar days."`},
		{"discovery: full", "discovery: search", renew + harmless + `discovery: "full" → "search"` + harmless + "it is no longer listed, but found with search_tools"},
		{"title: Loans", "title: Lending", ""},
	} {
		result := newTenant(t, riverside(t)).apply(riverside(t, c.old, c.new), manifest.Options{})
		assert.Equal(t, c.want, changes(result, true), c.new)
	}
}

func TestAPlanShowsAToolLeavingSearchMode(t *testing.T) {
	result := newTenant(t, riverside(t, "discovery: lazy", "discovery: search")).apply(riverside(t), manifest.Options{})
	assert.Contains(t, changes(result, true), "it is now listed, and no longer found with search_tools")
}

func TestAPlanNamesChangedFieldsButShowsNoFixedValue(t *testing.T) {
	result := newTenant(t, riverside(t)).apply(riverside(t, "12s", "5s", "fixed: en", "fixed: hunter2", ", renew]", "]"), manifest.Options{})
	assert.Equal(t, `~ target loans
    timeout: "12s" → "5s"
~ mapping loans  LOOSENS
    endpoints.readPatron.request.lang.fixed: changed
    loosens: endpoint "readPatron": request.lang is sent with another value
~ toolset staff
    mappings[loans].include: -renew
    mappings[loans].overrides.renew.policy: "librarians" → (none)`, changes(result, false))
	assert.NotContains(t, result.String(), "hunter2")
}

func TestAPlanWarns(t *testing.T) {
	w := newTenant(t, riverside(t))
	assert.Equal(t, []string{`Toolset "staff": endpoint "renew" of mapping "loans" has the policy "librarians" in place of "staff", ` +
		`so callers do not need the scope "loans.view", nor the claim "district" to be one of ["north"].`}, warnings(w.apply(riverside(t), manifest.Options{}), manifest.WeakerPolicy))
	assert.Empty(t, w.apply(riverside(t, "roles: [librarian]", "roles: [librarian], scopes: [loans.view], claims: {district: north}"), manifest.Options{}).Warnings)

	m := riverside(t, "      operationId: renew", "      operationId: renew\n      parameters: [$ref: '#/nowhere']")
	delete(m.Mappings[0].Endpoints, "renew")
	m.Toolsets = nil
	result := w.apply(m, manifest.Options{})
	assert.Len(t, warnings(result, manifest.Skipped), 1)
	assert.Len(t, warnings(result, toolset.MissingEndpoint), 1, "of a toolset that the manifest does not state")
	assert.Equal(t, `- tool staff-renew for kiosk  BREAKING
    its endpoint is skipped: the reference "#/nowhere" cannot be followed: nothing is there`, changes(result, true))
}

func TestAnMCPServersToolsStayPinnedUntilTheirDriftIsAccepted(t *testing.T) {
	wiki := server.NewMCPServer("wiki", "1")
	describe := func(text string) { wiki.AddTool(mcp.NewTool("search", mcp.WithDescription(text)), nil) }
	describe("Searches.")
	upstream := httptest.NewServer(server.NewStreamableHTTPServer(wiki))
	defer upstream.Close()
	m := parse(t, `
tenant: riverside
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
	result := newTenant(t).apply(parse(t, "tenant: riverside\nmappings: [{name: feeds, source: {type: openapi, text: '"+description+"'}}]"), manifest.Options{})
	flagged := warnings(result, manifest.Flagged)
	require.Len(t, flagged, 1)
	assert.Contains(t, flagged[0], `Mapping "feeds" has "a", "b", "c" and 2 more, which may not work as a tool: `)
}

package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const republishCRM = "mappings/acme/crm/republish"

func (f *fixture) storedMapping(name string) mapping.Mapping {
	return must(f.admin("acme").Mappings().Get(f.t.Context(), name))
}

func (f *fixture) setRules(rules map[string]mapping.Rules) mapping.Mapping {
	m := f.storedMapping("crm")
	m.Endpoints = rules
	return must(f.admin("acme").Mappings().Put(f.t.Context(), m))
}

// mapWiki starts an MCP server, and publishes it as the mapping "wiki". The
// function changes what it says of a tool.
func (f *fixture) mapWiki() (describe func(tool, text string)) {
	s := server.NewMCPServer("wiki", "1")
	describe = func(tool, text string) {
		s.AddTool(mcp.NewTool(tool, mcp.WithDescription(text)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("found"), nil
		})
	}
	describe("search", "Searches the wiki.")
	wiki := httptest.NewServer(server.NewStreamableHTTPServer(s))
	f.t.Cleanup(wiki.Close)
	must(f.admin("acme").Targets().Put(f.t.Context(), mapping.Target{Name: "wiki", URL: wiki.URL}))
	form := f.get(admin, "mappings/new").filledIn("name", "wiki", "type", "discover", "target", "wiki")
	f.post(operator, "mappings/new?tenant=acme", form).want(http.StatusSeeOther)
	return describe
}

func TestOnlyAdminsRepublishCheckDriftAndChangeRules(t *testing.T) {
	const drift = "mappings/acme/wiki/drift"
	for name, send := range map[string]func(*fixture, who) reply{
		"open republish": func(f *fixture, w who) reply { return f.get(w, republishCRM) },
		"republish":      func(f *fixture, w who) reply { return f.changeAs(w, republishCRM, "text", crmDescription+"# new") },
		"open drift":     func(f *fixture, w who) reply { f.mapWiki(); return f.get(w, drift) },
		"check drift":    func(f *fixture, w who) reply { f.mapWiki(); return f.changeAs(w, drift, "target", "wiki") },
		"change rules":   func(f *fixture, w who) reply { return f.changeAs(w, getCustomerRules, "name", "lookup") },
	} {
		t.Run(name, func(t *testing.T) { tryEveryone(t, send, admin) })
	}
	t.Run("read rules", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, getCustomerRules) }, everyRole...)
	})
}

func TestAnImportReportsWhatWasSkippedAndFlagged(t *testing.T) {
	f := newFixture(t)
	description := crmDescription + `  /broken:
    get: {operationId: broken, parameters: [{$ref: "#/nowhere"}], responses: {"200": {description: ok}}}
  /events:
    get: {operationId: events, responses: {"200": {description: ok, content: {text/event-stream: {}}}}}
`
	form := f.get(admin, "mappings/new").filledIn("name", "erp", "requiredPolicy", "agents", "publishers", "sales")
	to := f.upload(operator, "mappings/new?tenant=acme", form, map[string]string{"erp.yaml": "\ufeff" + strings.ReplaceAll(description, "\n", "\r\n")}).want(http.StatusSeeOther).location
	m := f.storedMapping("erp")
	require.Len(t, m.Skipped, 1)
	require.Len(t, m.Flagged, 1)
	f.get(viewer, to).want(http.StatusOK, `"banner warn" role="status">Published, but some`, "4 endpoints", "1 operation skipped", m.Skipped[0].Reason, m.Flagged[0].Reason)
	assert.Equal(t, "agents", m.RequiredPolicy)
	assert.Equal(t, []string{"sales"}, m.Publishers)
}

func TestARefusedUploadIsKeptWithItsFolders(t *testing.T) {
	f := newFixture(t)
	form := f.get(admin, "mappings/new").filledIn("name", "pets")
	refused := f.upload(admin, "mappings/new", form, map[string]string{
		"pets/api.yaml": `{openapi: 3.0.3, info: {title: Pets, version: "1"}, paths: {/pets: {$ref: paths/pets.yaml}}, components: {schemas: {Name: {type: string}}}}`,
		"pets/paths/pets.yaml": `{get: {operationId: listPets, responses: {"200": {description: ok}},
  parameters: [{name: pet_nm, in: query, schema: {$ref: "../api.yaml#/components/schemas/Name"}}]}}`,
	}).want(http.StatusUnprocessableEntity, "choose the file that refers to the others", "2 files")
	f.upload(admin, "mappings/new", refused.filledIn("main", "pets/api.yaml", "text", "more"), nil).want(http.StatusUnprocessableEntity, "both files and pasted text")
	f.upload(admin, "mappings/new", refused.filledIn("main", "pets/api.yaml"), nil).want(http.StatusSeeOther)
	f.get(admin, "mappings/acme/pets/endpoint?key=listPets").want(http.StatusOK, "action:request.pet_nm")
}

func TestAnImportOfNothingSaysWhatIsMissing(t *testing.T) {
	f := newFixture(t)
	f.change("mappings/new", "name", "erp", "text", " \r\n").want(http.StatusUnprocessableEntity, "choose a file, or paste")
	f.change("mappings/new", "name", "erp", "type", "discover").want(http.StatusUnprocessableEntity, "choose the target")
}

func TestSettingsAndRepublishingKeepTheRules(t *testing.T) {
	f := newFixture(t)
	before := f.setRules(map[string]mapping.Rules{"getCustomer": {Response: map[string]mapping.Field{"ssn": {Hide: true}}}})
	f.change("mappings/acme/crm", "requiredPolicy", "agents", "publishers", "support").want(http.StatusSeeOther)
	stale := f.get(admin, republishCRM).filledIn("text", crmDescription)

	to := f.change(republishCRM, "text", strings.Replace(crmDescription, "listCustomers", "findCustomers", 1)).want(http.StatusSeeOther).location
	warnings := must(f.admin("acme").Toolsets().Get(t.Context(), "support")).Warnings
	require.Len(t, warnings, 1)
	f.get(admin, to).want(http.StatusOK, "findCustomers", "1 field rule", "has 1 warning", warnings[0].Message)
	after := f.storedMapping("crm")
	assert.Equal(t, before.Endpoints, after.Endpoints)
	assert.Equal(t, "agents", after.RequiredPolicy)
	assert.Equal(t, []string{"support"}, after.Publishers)

	f.post(admin, republishCRM, stale).want(http.StatusPreconditionFailed)
}

func TestRulesThatNoLongerFitAreRepairedInTheSamePublish(t *testing.T) {
	f := newFixture(t)
	f.setRules(map[string]mapping.Rules{
		"getCustomer":   {Request: map[string]mapping.Field{"cust_no": {As: "id"}}, Response: map[string]mapping.Field{"ssn": {Hide: true}}},
		"refund":        {Request: map[string]mapping.Field{"amount": {Fixed: json.RawMessage(`10`)}}},
		"listCustomers": {Name: "customers"},
	})
	next := strings.NewReplacer("name: fmt", "name: id, required: true", "amount: {type: number", "amount: {type: string", "operationId: refund", "operationId: repay").Replace(crmDescription)
	const id, ssn, amount = "endpoints.getCustomer.request.cust_no", "endpoints.getCustomer.response.ssn", "endpoints.repay.request.amount"
	refused := f.propose(republishCRM, "text", next).want(http.StatusUnprocessableEntity, "<code>getCustomer</code> no longer fit", "<code>repay</code> no longer fit").
		lacks("endpoints.listCustomers", `{"request"`)
	assert.Equal(t, []string{"fixed", "10"}, []string{refused.filledIn().Get("action:" + amount), refused.filledIn().Get("value:" + amount)})

	again := f.submit(admin, republishCRM, refused.filledIn("value:"+amount, "", "action:"+id, "", "field:"+ssn, "name")).want(http.StatusUnprocessableEntity, "give the fixed value")
	lost := f.submit(admin, republishCRM, again.filledIn("value:"+amount, `"10"`, "text", "{")).want(http.StatusUnprocessableEntity)
	assert.Equal(t, "name", lost.filledIn().Get("field:"+ssn), "a description that cannot be read costs no repair")

	shown := f.submit(admin, republishCRM, again.filledIn("value:"+amount, `"10"`)).want(http.StatusOK, "no longer hides response.ssn")
	f.confirm(republishCRM, shown).want(http.StatusSeeOther)
	assert.Equal(t, map[string]mapping.Rules{
		"getCustomer":   {Response: map[string]mapping.Field{"name": {Hide: true}}},
		"repay":         {Request: map[string]mapping.Field{"amount": {Fixed: json.RawMessage(`"10"`)}}},
		"listCustomers": {Name: "customers"},
	}, f.storedMapping("crm").Endpoints)
}

func TestAcceptingDriftPublishesWhatWasReviewed(t *testing.T) {
	f := newFixture(t)
	describe := f.mapWiki()
	const drift = "mappings/acme/wiki/drift"
	f.get(admin, "mappings/acme/wiki").want(http.StatusOK, drift)
	f.change(drift, "target", "wiki").want(http.StatusOK, "No drift")
	f.change(drift, "target", "crm").want(http.StatusUnprocessableEntity).lacks("No drift")
	f.get(admin, "mappings/acme/crm/drift").want(http.StatusUnprocessableEntity, "Only a mapping of an MCP server")

	describe("search", markup)
	describe("write", "Writes a page.")
	review := f.change(drift, "target", "wiki").want(http.StatusOK, "2 differences", "<pre>Writes a page.</pre>", "Searches the wiki.", markup)
	describe("search", "Changed after the review.")
	f.post(admin, "mappings/acme/wiki/republish", review.filledIn()).want(http.StatusSeeOther)
	assert.Equal(t, markup, must(f.admin("acme").API(t.Context(), "wiki")).Endpoints[0].Description)
}

func TestThePlanOfALargeRepublishIsShortAndKeepsItsUpload(t *testing.T) {
	description := func(operations int, argument string) string {
		var text strings.Builder
		text.WriteString("openapi: 3.0.3\ninfo: {title: Shop, version: '1'}\n" + strings.Repeat("# A line of the licence.\n", 20_000) + "paths:\n")
		for i := range operations {
			fmt.Fprintf(&text, "  /%d: {get: {operationId: op%[1]d, parameters: [{name: %s%[1]d, in: query}], responses: {'200': {description: ok}}}}\n", i, argument)
		}
		return text.String()
	}
	f := newFixture(t)
	must(f.admin("acme").Republish(t.Context(), "crm", must(openapi.Import([]byte(description(466, "old"))))))
	f.changeSupport(func(ts *toolset.Toolset) { ts.Mappings[0].Include = []string{toolset.AllEndpoints} })

	files := map[string]string{"shop/api.yaml": description(400, "new"), "shop/unused.yaml": "{}"}
	shown := f.upload(admin, republishCRM, f.get(admin, republishCRM).filledIn("main", "shop/api.yaml"), files).
		want(http.StatusOK, "This takes away 66 tools and may break calls of 400 tools", "<strong>66 tools</strong>", "396 more kinds of change")
	assert.Less(t, len(shown.body), 200_000)

	to := f.confirm(republishCRM, shown).want(http.StatusSeeOther).location
	f.get(admin, to).want(http.StatusOK, "400 endpoints", `"banner warn" role="status">Published, and that has taken tools away`)
}

func TestAPublisherSeesWhatItsRepublishTakesFromOthersAndNoneOfTheirRules(t *testing.T) {
	f := newFixture(t)
	const republish = "mappings/acme/docs-api/republish"
	must(f.admin("acme").Mappings().Put(t.Context(), mapping.Mapping{Name: "docs-api", API: must(openapi.Import([]byte(crmDescription)))}))
	must(f.admin("acme").Policies().Put(t.Context(), access.Policy{Name: "unmentionable", Roles: []string{"unmentionable"}}))
	f.changeSupport(func(ts *toolset.Toolset) {
		ts.Mappings = []toolset.Binding{{
			Mapping: "docs-api", Target: "crm", Include: []string{"listCustomers", "refund"},
			Overrides: map[string]toolset.Override{"refund": {Policy: new("unmentionable")}},
		}}
	})
	withoutRefunds, _, _ := strings.Cut(crmDescription, "  /refunds:")
	shown := f.submit(team, republish, f.get(team, republish).filledIn("text", withoutRefunds))
	shown.want(http.StatusOK, "This takes away 1 tool", "support-refund", "It affects 1 client").lacks("unmentionable")
}

func TestASettingThatNoLongerFitsIsRepairedAtItsControl(t *testing.T) {
	f := newFixture(t)
	f.setRules(map[string]mapping.Rules{"refund": {Name: "pay", ContentType: "application/json"}})
	const contentType = "endpoints.refund.contentType"
	next := strings.Replace(crmDescription, "application/json:\n            schema: {type: object, properties: {amount", "application/x-www-form-urlencoded:\n            schema: {type: object, properties: {amount", 1)
	refused := f.propose(republishCRM, "text", next).want(http.StatusUnprocessableEntity, `name="`+contentType).lacks(`name="endpoints.refund.name"`)
	f.post(admin, republishCRM, refused.filledIn(contentType, "")).want(http.StatusSeeOther)
	assert.Equal(t, map[string]mapping.Rules{"refund": {Name: "pay"}}, f.storedMapping("crm").Endpoints)
}

package web_test

import (
	"context"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const shopDescription = `openapi: 3.0.3
info: {title: Shop API, version: "1"}
servers: [{url: "https://shop.example/v1"}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Shop-Key}}}
paths:
  /orders/{id}:
    get: {operationId: getOrder, parameters: [{name: id, in: path, required: true, schema: {type: integer}}]}
    delete: {operationId: cancelOrder, parameters: [{name: id, in: path, required: true, schema: {type: integer}}]}
  /orders:
    get: {operationId: listOrders}
  /broken:
    get: {$ref: "other.yaml#/gone"}
`

func onlyStoredSecrets(o *mcpgov.Options) {
	o.Secrets = func(context.Context, string, string) (string, error) { return "", mcpgov.ErrSecretNotSet }
}

// step opens a step of the guide, and submits its last form as the page has it, with changes.
func (f *fixture) step(path string, changes url.Values) reply {
	f.t.Helper()
	return f.get(operator, path).want(http.StatusOK).submitStep(f, changes)
}

var (
	postedForm   = regexp.MustCompile(`(?s)<form [^>]*method="post"[^>]*action="(start[^"]*)".*?</form>`)
	filledInput  = regexp.MustCompile(`<input type="(?:text|hidden)" (?:name="(\w+)" value="([^"]*)"|value="([^"]*)"[^>]* name="(\w+)")`)
	chosenOption = regexp.MustCompile(`(?s)<select [^>]*name="(\w+)".*?<option value="([^"]*)" selected`)
	tickedBox    = regexp.MustCompile(`name="(include)" value="([^"]*)" checked`)
)

func (r reply) submitStep(f *fixture, changes url.Values) reply {
	r.t.Helper()
	found, values := postedForm.FindStringSubmatch(r.body), url.Values{}
	require.NotNil(r.t, found, r.content())
	for _, m := range filledInput.FindAllStringSubmatch(found[0], -1) {
		values.Set(m[1]+m[4], html.UnescapeString(m[2]+m[3]))
	}
	for _, m := range append(chosenOption.FindAllStringSubmatch(found[0], -1), tickedBox.FindAllStringSubmatch(found[0], -1)...) {
		values.Add(m[1], html.UnescapeString(m[2]))
	}
	maps.Copy(values, changes)
	return f.submit(operator, html.UnescapeString(found[1]), values)
}

// confirmed submits a step's form again, with the confirmation of the plan that it shows.
func (r reply) confirmed(f *fixture) reply {
	r.t.Helper()
	confirmation := regexp.MustCompile(`name="do" value="([^"]+)"`).FindStringSubmatch(r.want(http.StatusOK).body)
	require.NotNil(r.t, confirmation, r.content())
	return r.submitStep(f, url.Values{"do": {confirmation[1]}})
}

func shownIn(r reply, id string) string {
	r.t.Helper()
	found := regexp.MustCompile(`(?s)<pre id="` + id + `"[^>]*>(.*?)</pre>`).FindStringSubmatch(r.body)
	require.NotNil(r.t, found, r.content())
	return html.UnescapeString(found[1])
}

func TestTheGuideLeadsToAFirstCallAndSaysWhatToMend(t *testing.T) {
	t.Parallel()
	var deletions atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path[:3] != "/v1":
			http.NotFound(w, r)
		case r.Header.Get("X-Shop-Key") != "open-sesame":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodDelete:
			deletions.Add(1)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `["<script>alert(1)</script>"]`)
		}
	}))
	t.Cleanup(shop.Close)
	f := newFixture(t, onlyStoredSecrets)
	const guide, test = "start/initech/shop/", "start/initech/shop/test?client=assistant"
	assert.Equal(t, "start?tenant=initech", f.get(operator, "?tenant=initech").location)
	assert.Equal(t, "overview", f.get(admin, "").location)

	files := map[string]string{"openapi.yaml": shopDescription}
	f.upload(operator, "start", url.Values{"tenant": {"Ini Tech"}}, files).want(http.StatusUnprocessableEntity, "lower-case letters", "Use what you uploaded")
	require.Equal(t, guide+"target", f.upload(operator, "start", url.Values{"tenant": {"initech"}}, files).location)
	f.get(operator, "start?tenant=initech").want(http.StatusOK, `href="`+guide+`target"`)
	assert.Equal(t, guide+"target", f.get(operator, guide+"key").location, "a step waits for those before it")

	f.get(operator, guide+"target").want(http.StatusOK, `value="https://shop.example/v1"`, "1 operation skipped", "other.yaml")
	require.Equal(t, guide+"credential", f.step(guide+"target", url.Values{"url": {shop.URL}}).location)
	f.get(operator, guide+"credential").want(http.StatusOK, `value="apiKey" selected`, `value="X-Shop-Key"`)
	require.Equal(t, guide+"tools", f.step(guide+"credential", url.Values{"type": {""}}).location)
	require.Equal(t, guide+"client", f.step(guide+"tools", nil).location)
	require.Equal(t, guide+"key?client=assistant", f.step(guide+"client", nil).location)
	made := must(f.admin("initech").Toolsets().Get(t.Context(), "shop"))
	assert.Equal(t, []string{"getOrder", "listOrders"}, made.Mappings[0].Include, "only what reads is ticked at first")
	assert.Equal(t, toolset.SuggestedResultLimit, made.ResultLimit)
	f.get(operator, "start?tenant=initech").lacks("Go on with")

	keyPage := f.step(guide+"key?client=assistant", nil).want(http.StatusOK, "has not been told the gateway's address")
	secret := shownIn(keyPage, "secret")
	assert.Equal(t, "assistant", must(f.gateway.Authenticate(t.Context(), "initech", secret)).Client)
	assert.Contains(t, shownIn(keyPage, "config-cursor"), "Bearer "+secret)
	f.get(operator, guide+"key?client=assistant").want(http.StatusOK, "Bearer YOUR_API_KEY").lacks(secret)

	f.get(operator, test).want(http.StatusOK, `value="shop-listOrders" selected`)
	f.step(test, nil).want(http.StatusOK, "HTTP 404", "base path", guide+"target?client=assistant&mend=shop-listOrders")
	require.Equal(t, test+"&tool=shop-listOrders", f.step(guide+"target?client=assistant&mend=shop-listOrders", url.Values{"url": {shop.URL + "/v1"}}).confirmed(f).location)
	f.step(test, nil).want(http.StatusOK, "The API wants a credential")
	f.step(guide+"credential?client=assistant&mend=shop-listOrders", url.Values{"value": {"wrong-guess"}}).lacks("wrong-guess").confirmed(f).want(http.StatusSeeOther)
	f.step(test, nil).want(http.StatusOK, "The API refused the credential")
	require.Equal(t, test+"&tool=shop-listOrders", f.step(guide+"credential?client=assistant&mend=shop-listOrders", url.Values{"value": {"open-sesame"}}).location)
	f.step(test, nil).want(http.StatusOK, "It works", "alert(1)")
	f.step(test+"&tool=shop-getOrder", url.Values{"arguments": {`{"id": "seven"`}}).want(http.StatusOK, "do not fit", `{"id": "seven"`)
	records, _, err := f.gateway.Audit(t.Context(), operator.actor(), payloadlog.Query{Tenant: "initech", Outcome: payloadlog.OutcomeOK})
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Equal(t, "portal:operator", records[0].Subject)

	f.step(guide+"tools", url.Values{"include": {"getOrder", "listOrders", "cancelOrder"}}).confirmed(f).want(http.StatusSeeOther)
	write := test + "&tool=shop-cancelOrder"
	f.step(write, url.Values{"arguments": {`{"id": 7}`}}).want(http.StatusUnprocessableEntity, "may change data")
	assert.Zero(t, deletions.Load())
	page, confirmed := f.get(operator, write), url.Values{"arguments": {`{"id": 7}`}, "confirm": {"on"}}
	page.submitStep(f, confirmed).want(http.StatusOK, "It works")
	page.submitStep(f, confirmed).want(http.StatusOK, "It works")
	assert.EqualValues(t, 1, deletions.Load(), "submitting twice is submitting once")
}

func TestTheGuideAsksAnMCPServerOnlyWhenTold(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, key, err := f.admin("globex").Keys("helpdesk").Create(t.Context(), clientapp.Key{})
	require.NoError(t, err)
	var asked atomic.Int32
	handler := f.gateway.Handler(mcpgov.HandlerOptions{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("Authorization") == "Bearer value-of-the-secret" {
			r.Header.Set("Authorization", "Bearer "+key)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	const guide = "start/acme/other/"
	f.post(admin, "start", url.Values{"type": {"discover"}}).want(http.StatusUnprocessableEntity, "a name is required")
	require.Equal(t, guide+"target", f.post(admin, "start", url.Values{"type": {"discover"}, "name": {"other"}}).location)
	f.get(operator, guide+"target").want(http.StatusOK, `name="command"`)
	newFixture(t, func(o *mcpgov.Options) { o.Commands = nil }).get(operator, guide+"target").want(http.StatusOK).lacks(`name="command"`)
	f.step(guide+"target", url.Values{"url": {server.URL + "/globex"}}).want(http.StatusSeeOther)
	f.get(operator, guide+"tools").want(http.StatusOK, "Ask the server")
	assert.Zero(t, asked.Load())
	f.step(guide+"tools", nil).want(http.StatusUnprocessableEntity, "401", `href="`+guide+`credential"`)
	f.step(guide+"credential", url.Values{"type": {"bearer"}}).want(http.StatusSeeOther)
	require.Equal(t, guide+"tools", f.step(guide+"tools", nil).location)
	f.step(guide+"tools", nil).want(http.StatusSeeOther)
	f.step(guide+"client", url.Values{"name": {"new"}, "existing": {"helpdesk"}}).want(http.StatusUnprocessableEntity, "not both")
	f.step(guide+"client", url.Values{"name": {"helpdesk"}}).want(http.StatusUnprocessableEntity, "choose it as an existing one")
	f.step(guide+"client", url.Values{"existing": {"helpdesk"}}).confirmed(f).want(http.StatusSeeOther)
	f.step(guide+"test", nil).want(http.StatusOK, "It works", "078-05-1120", `"provenance": {`).lacks(`"type": "text"`)
}

func TestTheGuideChangesNothingThatItDidNotShow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, onlyStoredSecrets)
	a, ctx := f.admin("acme"), t.Context()
	begin := func(name, text string) reply {
		return f.post(admin, "start", url.Values{"name": {name}, "text": {text}})
	}
	begin("crm", shopDescription).want(http.StatusUnprocessableEntity, `a mapping "crm" already`, "Shop API")
	begin("support", shopDescription).want(http.StatusUnprocessableEntity, `a toolset "support" already`)
	begin("crm-service", shopDescription).want(http.StatusUnprocessableEntity, `an auth profile "crm-service" already`)
	begin("a-name-that-is-too-long", shopDescription).want(http.StatusUnprocessableEntity, "at most 15")
	begin("", "openapi: 3.0.3\npaths: {/a: {get: {$ref: b.yaml}}}").want(http.StatusUnprocessableEntity, "no operation", "b.yaml")
	f.get(admin, "start/acme/support/tools").want(http.StatusConflict)
	begin("", shopDescription).want(http.StatusSeeOther)

	const guide = "start/acme/shop/"
	stale := f.get(operator, guide+"target")
	must(a.Targets().Put(ctx, mapping.Target{Name: "shop", URL: "https://theirs.example"}))
	refused := stale.submitStep(f, url.Values{"url": {"https://mine.example"}}).want(http.StatusConflict, "https://mine.example")
	assert.Equal(t, "https://theirs.example", must(a.Targets().Get(ctx, "shop")).URL)
	refused.want(http.StatusConflict, `name="version" value="`+strconv.FormatInt(must(a.Targets().Get(ctx, "shop")).Version, 10)+`"`)

	before := must(a.Secrets().Set(ctx, "crm-token", "theirs"))
	f.step(guide+"credential", url.Values{"secret": {"crm-token"}, "value": {"my-own-value"}}).want(http.StatusUnprocessableEntity, "has a value already").lacks("my-own-value")
	assert.Equal(t, before, must(a.Secrets().Get(ctx, "crm-token")))
	f.step(guide+"credential", url.Values{"secret": {"sk_Live_A1"}}).want(http.StatusUnprocessableEntity, "not its value").lacks("sk_Live_A1")
	f.step(guide+"credential", nil).want(http.StatusSeeOther)
	f.get(operator, guide+"tools").want(http.StatusOK, `The secret "shop-secret" is not set`)
	f.step(guide+"credential", url.Values{"type": {""}}).confirmed(f).want(http.StatusSeeOther)
	_, err := a.AuthProfiles().Get(ctx, "shop")
	require.ErrorIs(t, err, problem.ErrNotFound)

	f.step(guide+"tools", url.Values{"include": nil}).want(http.StatusUnprocessableEntity, "at least one")
	f.step(guide+"tools", nil).want(http.StatusSeeOther)
	f.step(guide+"client", url.Values{"existing": {"helpdesk"}}).confirmed(f).want(http.StatusSeeOther)
	f.post(admin, guide+"key?client=gone", nil).want(http.StatusConflict, "no longer assigned")
	keys, _, err := a.Keys("helpdesk").Find(ctx, toolset.Query{})
	require.NoError(t, err)
	assert.Empty(t, keys)
}

func TestOnlyANewKeysPageHasItInTheConfigurations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := f.post(admin, "clients/acme/helpdesk/keys/new", url.Values{"name": {"laptop"}}).want(http.StatusOK, "/mcp/acme<")
	secret := shownIn(page, "secret")
	for _, client := range []string{"claude-code", "cursor", "vs-code", "stdio", "curl"} {
		assert.Contains(t, shownIn(page, "config-"+client), "Bearer "+secret)
	}
	f.get(admin, "clients/acme/helpdesk").want(http.StatusOK, "/mcp/acme<", "Bearer YOUR_API_KEY").lacks(secret)
	f.get(admin, "toolsets/acme/support").want(http.StatusOK, "/mcp/acme/support<", "Bearer YOUR_API_KEY").lacks(secret)
}

func TestATestCallReachesAToolThatIsFoundBySearch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(f.admin("acme").Toolsets().Put(t.Context(), toolset.Toolset{
		Name: "crm", Discovery: discovery.Search, Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{"getCustomer"}}},
	}))
	f.get(operator, "start/acme/crm/test").want(http.StatusOK, `"cust_no": ""`).submitStep(f, url.Values{"arguments": {`{"cust_no": "7"}`}}).want(http.StatusOK, "It works")
}

func TestOnlyAnAdminOfTheTenantIsGuided(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.post(admin, "start", url.Values{"text": {shopDescription}}).want(http.StatusSeeOther)
	for _, w := range []who{viewer, publisher, security, approver, outsider} {
		f.get(w, "start?tenant=acme").want(http.StatusForbidden)
		f.post(w, "start", url.Values{"tenant": {"acme"}, "name": {"mine"}, "text": {shopDescription}}).want(http.StatusForbidden)
		for _, step := range []string{"description", "target", "credential", "tools", "client", "key", "test"} {
			f.get(w, "start/acme/shop/"+step).want(http.StatusForbidden)
			f.post(w, "start/acme/shop/"+step, nil).want(http.StatusForbidden)
		}
	}
}

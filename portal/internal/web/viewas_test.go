package web_test

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	viewAs = "view-as?tenant=acme"
	dryRun = "view-as/dry-run?tenant=acme"
)

// section narrows a page to the <section> with an ID.
func (r reply) section(id string) reply {
	r.t.Helper()
	_, rest, found := strings.Cut(r.want(r.status, `id="`+id+`"`).body, `id="`+id+`"`)
	if found {
		r.body, _, _ = strings.Cut(rest, "</section>")
	}
	return r
}

// explain posts a form of View as, and follows the answer.
func (f *fixture) explain(w who, action string, form url.Values) reply {
	f.t.Helper()
	answer := f.post(w, action, form)
	if answer.status != http.StatusSeeOther {
		return answer
	}
	return f.get(w, answer.location)
}

// limitRefunds adds refund to support, for agents and up to 100.
func (f *fixture) limitRefunds(message string) {
	must(f.admin("acme").Policies().Put(f.t.Context(), access.Policy{Name: "small", Roles: []string{"agent"}, When: "args.amount <= 100", Message: message}))
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings[0].Include = append(t.Mappings[0].Include, "refund")
		t.Mappings[0].Overrides = map[string]toolset.Override{"refund": {Policy: new("small")}}
	})
}

func (f *fixture) tryRefund(roles, arguments string) reply {
	f.t.Helper()
	return f.explain(publisher, dryRun, url.Values{"client": {"helpdesk"}, "roles": {roles}, "tool": {"support-refund"}, "arguments": {arguments}}).
		want(http.StatusOK).section("dry-run")
}

func TestViewAsIsForPublishersAndSecurityAndADryRunForPublishers(t *testing.T) {
	form := url.Values{"client": {"helpdesk"}, "tool": {"support-listCustomers"}}
	t.Run("blank", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, viewAs) }, publisher, admin, security)
	})
	t.Run("linked", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, viewAs+"&client=helpdesk") }, publisher, admin, security)
	})
	t.Run("posted", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply { return f.explain(w, viewAs, form) }, publisher, admin, security)
	})
	t.Run("dry run", func(t *testing.T) {
		tryEveryone(t, func(f *fixture, w who) reply { return f.explain(w, dryRun, form) }, publisher, admin)
	})
}

func TestViewAsIsOfferedOnlyToThoseWhoMayUseIt(t *testing.T) {
	f := newFixture(t)
	for path, link := range map[string]string{
		"clients/acme/helpdesk": viewAs + "&client=helpdesk",
		"toolsets/acme/support": viewAs + "&toolset=support&client=helpdesk",
	} {
		f.get(viewer, path).want(http.StatusOK).lacks("view-as")
		f.get(publisher, path).want(http.StatusOK, link)
		f.get(publisher, link).want(http.StatusOK, "Gets 2 tools", "Dry run of support-getCustomer")
		f.get(security, link).want(http.StatusOK, "Gets 2 tools").lacks("Dry run")
	}
	f.get(operator, "view-as").want(http.StatusOK, "Choose a tenant", "view-as?tenant=globex")
}

func TestViewAsFollowsTheClaimsAndNamesTheRuleThatStopsATool(t *testing.T) {
	f := newFixture(t)
	f.limitRefunds("")
	f.changeSupport(func(t *toolset.Toolset) {
		t.Prompt = markup
		t.Mappings[0].Overrides["getCustomer"] = toolset.Override{Discovery: discovery.Search, Description: markup}
	})
	page := f.get(admin, viewAs+"&client=helpdesk").want(http.StatusOK)
	page.section("prompt").want(http.StatusOK, markup)
	page.section("offered").want(http.StatusOK, "search_tools", "support-listCustomers", "support-getCustomer", "By search", markup).lacks("support-refund")
	page.section("withheld").want(http.StatusOK, "support-refund", ">Policy<", `"small"`, `"agent"`)

	page = f.explain(admin, viewAs, page.filledIn("roles", "agent\r\n"+markup, "subject", markup, "entry-name", markup, "entry-value", "eu")).want(http.StatusOK)
	page.section("offered").want(http.StatusOK, "support-refund")
	page.section("withheld").lacks("support-refund")
	assert.Equal(t, "agent\r\n"+markup, page.filledIn().Get("roles"))
}

func TestViewAsShowsAPublisherOnlyItsOwnTools(t *testing.T) {
	f := newFixture(t)
	must(f.admin("acme").Toolsets().Put(t.Context(), toolset.Toolset{
		Name: "billing", Prompt: "Mind the money.", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{"refund"}}},
	}))
	f.get(admin, viewAs+"&client=helpdesk").want(http.StatusOK, "billing-refund", "Mind the money.")
	f.get(admin, viewAs+"&client=helpdesk&toolset=support").section("withheld").want(http.StatusOK, "billing-refund", "Another endpoint")
	f.get(publisher, viewAs+"&client=helpdesk").want(http.StatusOK, "support-getCustomer").lacks("billing", "Mind the money.")
	f.explain(publisher, dryRun, url.Values{"client": {"helpdesk"}, "tool": {"billing-refund"}}).want(http.StatusNotFound).lacks("/refunds")
}

func TestARefusedViewKeepsWhatWasTyped(t *testing.T) {
	f := newFixture(t)
	f.get(admin, viewAs+"&client="+url.QueryEscape(markup)).want(http.StatusNotFound, markup)
	page := f.explain(admin, dryRun, url.Values{
		"client": {"helpdesk"}, "entry-name": {"region"}, "entry-value": {""}, "tool": {"support-getCustomer"}, "arguments": {`{"cust_no": "7"}`},
	}).want(http.StatusUnprocessableEntity, "has no value")
	assert.Equal(t, "region", page.filledIn().Get("entry-name"))
	assert.JSONEq(t, `{"cust_no": "7"}`, page.filledIn().Get("arguments"))
}

func TestChoosingAToolShowsItsSchemaAndDropsAnothersArguments(t *testing.T) {
	f := newFixture(t)
	choose := func(tool string) reply {
		return f.explain(admin, viewAs, url.Values{"client": {"helpdesk"}, "tool": {"support-getCustomer"}, "arguments": {markup}, "try": {tool}}).section("dry-run")
	}
	choose("support-getCustomer").want(http.StatusOK, markup, `"cust_no": {`)
	choose("support-listCustomers").lacks(markup, "cust_no")
}

func TestADryRunShowsValidationDecisionAndRequestAndSendsNothing(t *testing.T) {
	f := newFixture(t)
	var sent atomic.Int32
	f.backend.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { sent.Add(1) })
	f.limitRefunds(markup)

	f.tryRefund("agent", `{"amount": 100}`).
		want(http.StatusOK, ">Valid<", ">Allowed<", "POST "+f.backend.URL+"/refunds", "[REDACTED]", `{"amount":100}`).lacks("value-of-the-secret")
	f.tryRefund("agent", `{"amount": 101}`).want(http.StatusOK, ">Valid<", ">Refused<", ">Condition<", markup).lacks("/refunds")
	f.tryRefund("agent", `{"amount": "lots"}`).want(http.StatusOK, ">Invalid<", "<code>amount</code>").lacks("/refunds")
	f.tryRefund("agent", markup).want(http.StatusOK, ">Invalid<", "JSON", markup)
	f.tryRefund("", `{"amount": 1}`).want(http.StatusOK, "Not reached", ">Refused<", ">Policy<")
	assert.Zero(t, sent.Load())
}

func TestADryRunOfAFunctionShowsItsArgumentsAndDoesNotRunIt(t *testing.T) {
	f := newFixture(t)
	type note struct {
		Text string `json:"text"`
	}
	require.NoError(t, f.gateway.Expose(t.Context(), admin.actor(), "acme", registry.Exposure{Name: "notes", Clients: []string{"helpdesk"}},
		registry.Func("add_note", "Adds a note.", func(_ context.Context, n note) (note, error) {
			t.Error("the function ran")
			return n, nil
		})))
	f.get(admin, viewAs+"&client=helpdesk").want(http.StatusOK, "Dry run of add_note")
	f.explain(admin, dryRun, url.Values{"client": {"helpdesk"}, "tool": {"add_note"}, "arguments": {`{"text":"<script>"}`}}).
		want(http.StatusOK, ">Allowed<", "What the function would be given", `"text": "`)
}

func TestViewAsAKeyGivesWhatThatKeyGets(t *testing.T) {
	f := newFixture(t)
	f.limitRefunds("")
	agent := access.Claims{Roles: []string{"agent"}}
	id := func(key clientapp.Key) string {
		page, _ := f.issueKey(key)
		return path.Base(page)
	}
	expired, working, plain := id(clientapp.Key{Claims: agent, ExpiresAt: time.Unix(1, 0)}), id(clientapp.Key{Name: markup, Claims: agent}), id(clientapp.Key{})

	page := f.get(admin, viewAs+"&client=helpdesk").want(http.StatusOK, "Gets 3 tools", "role: agent", markup)
	assert.Equal(t, working, page.filledIn().Get("key"), "the first key that works")
	typed := f.explain(admin, viewAs, page.filledIn("key", "")).want(http.StatusOK, "Gets 2 tools")
	f.explain(admin, viewAs, typed.filledIn("roles", "lead, agent")).want(http.StatusOK, "Gets 3 tools")
	f.explain(admin, viewAs, typed.filledIn("key", plain, "roles", "agent")).want(http.StatusOK, "Gets 2 tools")
	f.explain(admin, viewAs, page.filledIn("key", expired)).want(http.StatusOK, "Gets 0 tools", "The key is expired")
	run := func(key string) reply {
		return f.explain(admin, dryRun, url.Values{"client": {"helpdesk"}, "key": {key}, "tool": {"support-refund"}, "arguments": {`{"amount": 1}`}}).section("verdict")
	}
	run(working).want(http.StatusOK, ">Allowed<")
	run(expired).want(http.StatusOK, ">Refused<", "Invalid key")

	link := viewAs + "&client=helpdesk&key=" + working
	f.get(admin, helpdeskPage).want(http.StatusOK, link)
	for _, w := range []who{publisher, security} {
		f.get(w, link).want(http.StatusForbidden).lacks("Gets", "role: agent")
		f.get(w, viewAs+"&client=helpdesk").want(http.StatusOK, "Only an admin can view as a key").lacks(working, markup)
	}
	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "other"}))
	f.explain(admin, viewAs, page.filledIn("client", "other")).want(http.StatusOK, "has no API key")

	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "helpdesk", Active: new(false)}))
	f.get(admin, link).want(http.StatusOK, "Gets 0 tools", "Inactive client")
	must(f.admin("acme").Keys("helpdesk").Revoke(t.Context(), working))
	f.get(admin, link).want(http.StatusOK, "Gets 0 tools", "The key is revoked")
	require.NoError(t, f.admin("acme").Keys("helpdesk").Delete(t.Context(), working, 0))
	f.get(admin, link).want(http.StatusNotFound).lacks("Gets")
}

func TestADryRunHasAnAddressThatHoldsNoArgumentAndShowsNobodyElseAny(t *testing.T) {
	f := newFixture(t)
	address := f.post(admin, dryRun, url.Values{
		"client": {"helpdesk"}, "roles": {"night-shift"}, "tool": {"support-getCustomer"}, "arguments": {`{"cust_no": "078-05"}`},
	}).want(http.StatusSeeOther).location
	assert.NotRegexp(t, `078-05|night-shift`, address)
	for range 2 {
		f.get(admin, address).want(http.StatusOK, "/customers/078-05", "night-shift")
	}
	f.get(publisher, address).want(http.StatusOK, "Gets 2 tools", "This view is without them").lacks("078-05", "night-shift")
}

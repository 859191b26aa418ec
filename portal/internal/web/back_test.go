package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

// click is the operator's get by a link on another page. With a form it is post.
func (f *fixture) click(from, path string, form url.Values) reply {
	f.t.Helper()
	r := f.request(operator, http.MethodGet, path, nil)
	if form != nil {
		r = f.request(operator, http.MethodPost, path, strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	r.Header.Set("Referer", f.server.URL+"/admin/"+from)
	return f.do(r)
}

func (r reply) crumb() string { return r.matches(`class="crumb" href="([^"]+)`)[0] }

// chooser returns the query that choosing a tenant keeps.
func (r reply) chooser() string {
	_, form, _ := strings.Cut(r.body, `<form class="tenant"`)
	form, _, _ = strings.Cut(form, "</form>")
	kept, within := url.Values{}, reply{body: form}
	for i, name := range within.matches(`type="hidden" name="([^"]+)`) {
		kept.Add(name, within.matches(`type="hidden" name="[^"]+" value="([^"]*)`)[i])
	}
	return kept.Encode()
}

func TestARowsCrumbLeadsBackToItsListAsItWasLeft(t *testing.T) {
	f := newFixture(t)
	record := "audit/acme/" + f.recordCall("acme", "support-getCustomer", `{}`)
	for list, row := range map[string]string{
		"audit?after=1%2Facme%2F&outcome=invalid&outcome=ok": record,
		"changes?kind=policy&tenant=acme":                    "changes/acme/restore?revision=1",
		"oversight?state=online":                             f.lookupPage(),
		"toolsets?search=sup&view=mappings":                  "toolsets/acme/support",
		"mappings":                                           "mappings/acme/crm",
		"clients/acme/helpdesk?search=prod":                  "clients/acme/helpdesk/keys/new",
		"targets?search=" + url.QueryEscape(markup):          "targets/acme/crm",
	} {
		assert.Equal(t, list, f.click(list, row, nil).crumb())
		assert.Equal(t, list, f.click(row, row, nil).crumb(), "after another page")
	}
	assert.Equal(t, "audit?tool=x", f.click("audit?tool=x&done=saved", record, nil).crumb(), "the latest list counts, without its notice")
	assert.Equal(t, "changes?tenant=globex", f.get(operator, "changes/globex/restore?revision=1").crumb(), "another tenant's list is no way back")
}

func TestASaveLeadsBackToItsListAsItWasLeft(t *testing.T) {
	f := newFixture(t)
	const list, row = "policies?after=acme%2Fa&search=age", "policies/acme/agents"
	form := f.click(list, row, nil).want(http.StatusOK, `href="`+list+`"`).filledIn()
	assert.Equal(t, list+"&done=saved", f.click(row, row, form).want(http.StatusSeeOther).location)
}

func TestChoosingATenantKeepsTheFiltersAndStartsAtTheFirstPage(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, "client=helpdesk&outcome=ok&outcome=failed", f.get(operator, "audit?outcome=ok&outcome=failed&client=helpdesk&after=1/acme/").chooser())
	assert.Equal(t, "search=get&state=online", f.click("oversight?tenant=acme&search=get&state=online&rowless-from=25", f.lookupPage(), nil).chooser())
	for _, list := range []string{"toolsets?tenant=acme&uses=client/helpdesk", "connections?tenant=acme&profile=crm-service"} {
		assert.Empty(t, f.get(operator, list).want(http.StatusOK).chooser(), "another tenant may have no such object")
	}
	assert.Empty(t, f.get(operator, "changes/acme/restore?revision=1&kind=policy&name=agents").chooser(), "a plan's query is no filter")
}

func TestABadTenantNameIsRefusedWhereItIsTyped(t *testing.T) {
	f := newFixture(t)
	for _, section := range []string{"targets", "auth-profiles", "policies", "secrets", "clients", "mappings"} {
		f.get(operator, section+"/new?tenant=Acme+Corp").want(http.StatusUnprocessableEntity, `id="new-tenant"`, `value="Acme Corp"`, "lower-case letters and digits")
		f.get(operator, section+"/new?tenant=acme-corp").want(http.StatusOK).lacks(`id="new-tenant"`)
	}
	f.get(operator, "targets/new?tenant=*").want(http.StatusUnprocessableEntity, "not a valid name")
	f.get(admin, "targets/new?tenant=Acme+Corp").want(http.StatusForbidden)

	numbered("t", 30, func(tenant string) { must(f.admin(tenant).Policies().Put(t.Context(), access.Policy{Name: "any"})) })
	f.get(operator, "clients?tenant=Acme+Corp").want(http.StatusUnprocessableEntity, `value="Acme Corp" aria-invalid`, `id="tenant-problem">"Acme Corp" is not`, `href="targets"`)
}

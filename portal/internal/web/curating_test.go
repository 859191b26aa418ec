package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// tagCRM republishes crm with a tag for the customers' endpoints, and "money" for refunds.
func (f *fixture) tagCRM(customers string) {
	tags := "\n      tags: ['" + customers + "']"
	text := strings.NewReplacer("listCustomers", "listCustomers"+tags, "getCustomer", "getCustomer"+tags, "Id: refund", "Id: refund\n      tags: [money]").Replace(crmDescription)
	must(f.admin("acme").Republish(f.t.Context(), "crm", must(openapi.Import([]byte(text)))))
}

func TestTheEditorChoosesByTagWithoutAScript(t *testing.T) {
	f := newFixture(t)
	f.tagCRM(markup + " desk")
	p := f.edit(publisher, supportEditor)
	p.want(http.StatusOK, "money <small>0 of 1</small>", "desk <small>2 of 2</small>")
	p.do("include-tag crm money").do("include-tag crm money").want(http.StatusOK, "3 of 3 endpoints")
	p.do("exclude-tag crm " + markup + " desk").do("save").want(http.StatusSeeOther)
	assert.Equal(t, []string{"refund"}, f.support().Mappings[0].Include)
}

func TestATagThatHasGoneTicksNothingAndSaysSo(t *testing.T) {
	f := newFixture(t)
	f.tagCRM("desk")
	p := f.edit(publisher, supportEditor)
	f.tagCRM("counter")
	p.do("exclude-tag crm desk").want(http.StatusOK, `no longer has the tag "desk"`, "2 of 3 endpoints", "counter")
}

func TestAnAdminHidesAndShowsNamesOnAMappingsPage(t *testing.T) {
	const page = "mappings/acme/crm"
	f := newFixture(t)
	stale := f.get(admin, page).filledIn()
	f.change(page, "hide", "ssn, ord_no\r\n namr \r\n").want(http.StatusSeeOther)
	assert.Equal(t, []string{"namr", "ord_no", "ssn"}, f.storedMapping("crm").Hide)
	f.get(viewer, page).want(http.StatusOK, `did you mean "name"?`)

	f.post(admin, page, stale).want(http.StatusPreconditionFailed)
	f.change(republishCRM, "text", crmDescription+"# Edited.\n").want(http.StatusSeeOther)
	f.change(getCustomerRules).want(http.StatusSeeOther)
	assert.Len(t, f.storedMapping("crm").Hide, 3)

	f.change(page, "hide", "ssn").want(http.StatusSeeOther)
	assert.Equal(t, []string{"ssn"}, f.storedMapping("crm").Hide)
	f.change(page, "hide", "").want(http.StatusSeeOther)
	assert.Empty(t, f.storedMapping("crm").Hide)
}

func TestAnAdminGivesRulesToFieldsThatAreNotDescribed(t *testing.T) {
	const page = "mappings/acme/crm/endpoint?key=listCustomers"
	f := newFixture(t)
	first := f.change(page, "add", " rows[].ssn ").want(http.StatusOK)
	second := f.post(admin, page, first.filledIn("add", "next", "opening", "")).want(http.StatusOK, "action:response.rows[].ssn")
	assert.Empty(t, f.storedMapping("crm").Endpoints)

	f.post(admin, page, second.filledIn("action:response.rows[].ssn", "hide", "provenance.more", "next")).want(http.StatusSeeOther)
	f.get(viewer, page).want(http.StatusOK, "next, rows[].ssn, which could not be checked")
	before := f.storedMapping("crm")
	f.change(page).want(http.StatusSeeOther)
	assert.Equal(t, before, f.storedMapping("crm"))
}

package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAWithheldFieldWaitsOnTheEndpointPageForItsRule(t *testing.T) {
	for action, want := range map[string]map[string]mapping.Field{"hide": {"tax_id": {Hide: true}}, "": nil} {
		f := newFixture(t)
		f.change(getCustomerRules, "action:response.ssn", "hide").want(http.StatusSeeOther)
		to := f.change(republishCRM, "text", strings.Replace(crmDescription, "ssn:", "tax_id:", 1)).want(http.StatusSeeOther).location
		f.get(viewer, to).want(http.StatusOK, "withholds response.tax_id", "Withholds new fields")
		f.get(admin, getCustomerRules).want(http.StatusOK, "Withheld", "Not in the description")

		before := f.storedMapping("crm")
		f.change(getCustomerRules).want(http.StatusSeeOther)
		assert.Equal(t, before, f.storedMapping("crm"), "saving it untouched decides nothing")

		f.change(getCustomerRules, "action:response.tax_id", action, "action:response.ssn", "").want(http.StatusSeeOther)
		assert.Equal(t, want, f.storedMapping("crm").Endpoints["getCustomer"].Response)
		assert.Empty(t, f.storedMapping("crm").Warnings)
	}
}

func TestAnEndpointSavedUntouchedKeepsHideFalse(t *testing.T) {
	f := newFixture(t)
	before := f.setRules(map[string]mapping.Rules{"getCustomer": {Response: map[string]mapping.Field{"ssn": {Hide: false}}}})
	f.change(getCustomerRules).want(http.StatusSeeOther)
	assert.Equal(t, before, f.storedMapping("crm"))
}

func TestAnAdminDeletesTheRulesOfAnEndpointThatHasGone(t *testing.T) {
	f := newFixture(t)
	f.setRules(map[string]mapping.Rules{"getCustomer": {Name: "lookup", Response: map[string]mapping.Field{"ssn": {Hide: true}}, Keep: []string{"name"}}})
	stale := f.get(admin, "mappings/acme/crm").filledIn()
	next := strings.NewReplacer("getCustomer", "getClient", "/customers/", "/clients/").Replace(crmDescription)
	to := f.change(republishCRM, "text", next).want(http.StatusSeeOther).location
	form := f.get(admin, to).want(http.StatusOK, "Rules without an endpoint").filledIn()
	stale.Set("key", "getCustomer")
	form.Set("key", "getCustomer")

	const forget = "mappings/acme/crm/forget"
	f.post(viewer, forget, form).want(http.StatusForbidden)
	f.post(admin, forget, stale).want(http.StatusPreconditionFailed)
	f.post(admin, forget, form).want(http.StatusSeeOther)
	assert.Equal(t, map[string]mapping.Rules{
		"getClient": {Response: map[string]mapping.Field{"ssn": {Hide: true, Withheld: true}, "orders": {Hide: true, Withheld: true}}},
	}, f.storedMapping("crm").Endpoints, "only what its successor withholds is left")
}

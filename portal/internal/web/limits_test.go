package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func perMinute(calls int) clientapp.RateLimit {
	return clientapp.RateLimit{Calls: calls, Per: mapping.Duration(time.Minute)}
}

func TestATargetsCapAndAClientsRateLimitAreSetKeptAndCleared(t *testing.T) {
	f := newFixture(t)
	a := f.admin("acme")
	f.change("targets/acme/crm", "maxConcurrent", "8").want(http.StatusSeeOther)
	assert.Equal(t, 8, must(a.Targets().Get(t.Context(), "crm")).MaxConcurrent)

	f.change(helpdeskPage+"/edit", "rateLimit.calls", "60", "rateLimit.per", "1m").want(http.StatusSeeOther)
	f.change(helpdeskPage+"/edit", "title", "Helpdesk").want(http.StatusSeeOther)
	assert.Equal(t, perMinute(60), must(a.Clients().Get(t.Context(), "helpdesk")).RateLimit)
	f.get(viewer, helpdeskPage).want(http.StatusOK, perMinute(60).String())

	f.change(helpdeskPage+"/edit", "rateLimit.per", "31d").want(http.StatusSeeOther)
	f.get(viewer, helpdeskPage).want(http.StatusOK, "60 calls per 31d")
	f.get(admin, helpdeskPage+"/edit").want(http.StatusOK, `value="31d"`)

	f.change(helpdeskPage+"/edit", "rateLimit.calls", "", "rateLimit.per", "").want(http.StatusSeeOther)
	assert.Zero(t, must(a.Clients().Get(t.Context(), "helpdesk")).RateLimit)
}

func TestTheEditorSetsTheRateLimitsOfAToolsetAndAnEndpoint(t *testing.T) {
	const own = "mappings[crm].overrides.getCustomer.rateLimit"
	f := newFixture(t)
	p := f.edit(publisher, supportEditor).do("open crm getCustomer").set("rateLimit.calls", "60").set("rateLimit.per", "1m").set(own+".calls", "few")
	p.do("save").want(http.StatusUnprocessableEntity, `"few" is not a whole number`, "Toolset default ("+perMinute(60).String())
	assert.Equal(t, "few", p.values.Get(own+".calls"))

	p.do("reset crm getCustomer").lacks("not a whole number")
	assert.Empty(t, p.values.Get(own+".calls"))

	p.set(own+".calls", "5").set(own+".per", "1m").do("close crm getCustomer").want(http.StatusOK, "Customised")
	p.do("save").want(http.StatusSeeOther)
	got := must(f.admin("acme").Toolsets().Get(t.Context(), "support"))
	assert.Equal(t, perMinute(60), got.RateLimit)
	assert.Equal(t, perMinute(5), got.Mappings[0].Overrides["getCustomer"].RateLimit)
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, perMinute(60).String(), "At most "+perMinute(5).String())
}

func TestTheEditorSetsTheResultLimitOfAToolsetAndLiftsItForAnEndpoint(t *testing.T) {
	const own = "mappings[crm].overrides.getCustomer.resultLimit"
	f := newFixture(t)
	p := f.edit(publisher, supportEditor).do("open crm getCustomer")
	assert.Empty(t, p.values.Get("resultLimit"), "a stored toolset is given none")
	p.set("resultLimit", "50").do("save").want(http.StatusUnprocessableEntity, "50 is not a number of tokens from 200")

	p.set("resultLimit", "5000").set(own, "0").do("close crm getCustomer").do("save").want(http.StatusSeeOther)
	got := must(f.admin("acme").Toolsets().Get(t.Context(), "support"))
	assert.Equal(t, 5000, got.ResultLimit)
	assert.Equal(t, new(0), got.Mappings[0].Overrides["getCustomer"].ResultLimit)
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "5000 tokens", "Results: No limit")

	p = f.edit(publisher, supportEditor).do("open crm getCustomer")
	p.want(http.StatusOK, "Toolset default (5000 tokens)")
	p.set(own, "").do("save").want(http.StatusSeeOther)
	assert.Nil(t, must(f.admin("acme").Toolsets().Get(t.Context(), "support")).Mappings[0].Overrides["getCustomer"].ResultLimit)
}

func TestTheAuditLogCanBeFilteredToThrottledCalls(t *testing.T) {
	newFixture(t).get(security, "audit").want(http.StatusOK, `name="outcome" value="throttled">`)
}

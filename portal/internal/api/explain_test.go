package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// restrict puts a policy on support-getCustomer.
func (f *fixture) restrict(policy string) {
	f.t.Helper()
	f.do("PUT policies/guard", policy).want(http.StatusOK)
	f.do("PUT toolsets/support", `{"prompt": "Be kind.", "clients": [{"client": "helpdesk"}], "mappings": [
		{"mapping": "crm", "target": "crm", "auth": "crm", "include": ["*"], "overrides": {"getCustomer": {"policy": "guard"}}}]}`).want(http.StatusOK)
}

func TestViewAsGivesTheToolsOfAClientWithClaims(t *testing.T) {
	f := newFixture(t)
	f.restrict(`{"roles": ["agent"], "claims": {"region": "eu"}}`)
	got := f.as(publisher, "POST view-as", `{"client": "helpdesk", "roles": ["agent"], "claims": {"region": "eu"}}`).want(http.StatusOK)
	assert.Equal(t, []any{"support-getCustomer", "support-listCustomers"}, got.at("tools.*.name"))
	assert.Equal(t, []any{"ping"}, got.at("withheld.*.name"))
	assert.Contains(t, got.at("prompt"), "Be kind.")

	got = f.as(publisher, "POST view-as", `{"client": "helpdesk", "roles": ["agent"]}`).want(http.StatusOK)
	assert.Equal(t, []any{"ping", "support-getCustomer"}, got.at("withheld.*.name"))
	assert.Equal(t, []any{"unassigned", "policy"}, got.at("withheld.*.rule"))
	assert.Contains(t, got.at("withheld.1.reason"), "region")

	got = f.as(publisher, "POST view-as", `{"client": "helpdesk", "roles": ["agent"], "omitted": ["claims.region"]}`).want(http.StatusOK)
	assert.Contains(t, got.at("withheld.1.reason"), "left out")
	f.as(publisher, "POST view-as", `{"client": "helpdesk", "omitted": ["region"]}`).want(http.StatusUnprocessableEntity)

	assert.NotContains(t, f.as(colleague, "POST view-as", `{"client": "helpdesk"}`).want(http.StatusOK).body, "support-")
}

func TestViewAsTakesAKeyAndAnEndpoint(t *testing.T) {
	f := newFixture(t)
	f.do("PATCH clients/helpdesk/keys/$KEY", `{"roles": ["agent"]}`).want(http.StatusOK)
	got := f.as(admin, "POST view-as", `{"keyId": "$KEY"}`).want(http.StatusOK)
	assert.Equal(t, "helpdesk", got.at("client"))
	assert.Equal(t, []any{"agent"}, got.at("claims.roles"))
	assert.Len(t, got.at("tools"), 2)
	assert.Empty(t, f.as(admin, "POST view-as", `{"keyId": "$KEY", "toolset": "local"}`).want(http.StatusOK).at("tools"))

	f.as(publisher, "POST view-as", `{"keyId": "$KEY"}`).want(http.StatusForbidden)
	f.as(outsider, "POST /tenants/globex/view-as", `{"keyId": "$KEY"}`).want(http.StatusNotFound)
}

func TestADryRunGivesTheFaultsTheDecisionOrTheRequest(t *testing.T) {
	f := newFixture(t)
	f.restrict(`{"when": "args.id != caller.subject", "message": "Not your own record."}`)
	run := func(arguments string) reply {
		return f.as(publisher, "POST dry-run", `{"client": "helpdesk", "subject": "ana", "tool": "support-getCustomer", "arguments": `+arguments+`}`).want(http.StatusOK)
	}
	got := run(`{}`)
	assert.Equal(t, "invalid", got.at("outcome"))
	assert.Equal(t, []any{"id"}, got.at("faults.*.path"))

	got = run(`{"id": "ana"}`)
	assert.Equal(t, "condition", got.at("refusal.rule"))
	assert.Contains(t, got.at("message"), "Not your own record.")
	assert.Nil(t, got.at("request"))

	got = run(`{"id": "zoë & co"}`)
	assert.Equal(t, "ok", got.at("outcome"))
	assert.Regexp(t, `/crm/customers/zo%C3%AB%20(&|%26)%20co$`, got.at("request.url"))
	assert.Contains(t, got.at("request.header.Authorization.0"), "[REDACTED]")
	assert.NotContains(t, got.body, "value-of-the-secret")
	assert.Empty(t, f.get("audit").at("items"))
}

func TestAnExplanationOfNobodyOrNothingNamesTheCause(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		line, body string
		status     int
		cause      string
	}{
		{"POST view-as", `{}`, http.StatusUnprocessableEntity, "client"},
		{"POST view-as", `{"client": "helpdesk", "role": ["agent"]}`, http.StatusUnprocessableEntity, "roles"},
		{"POST view-as", `{"client": "helpdesk", "roles": [""]}`, http.StatusUnprocessableEntity, "roles"},
		{"POST view-as", `{"client": "stranger"}`, http.StatusNotFound, "stranger"},
		{"POST view-as", `{"client": "helpdesk", "toolset": "sales"}`, http.StatusNotFound, "sales"},
		{"POST dry-run", `{"client": "helpdesk"}`, http.StatusUnprocessableEntity, "tool"},
		{"POST dry-run", `{"client": "helpdesk", "tool": "support-nothing"}`, http.StatusNotFound, "support-nothing"},
		{"POST dry-run", `{"keyId": "$KEY", "roles": ["lead"], "tool": "ping"}`, http.StatusUnprocessableEntity, "keyId"},
	} {
		got := f.do(c.line, c.body)
		assert.Equal(t, c.status, got.status, "%s %s", c.line, c.body)
		assert.Contains(t, got.body, c.cause)
	}
}

func TestADraftCostsWhatItWillOnceSaved(t *testing.T) {
	f := newFixture(t)
	history, stored := f.get("changes").body, f.get("toolsets/support/costs")
	assert.Equal(t, true, stored.at("estimated"))
	assert.Equal(t, []any{"support-getCustomer", "support-listCustomers"}, stored.at("tools.*.name"))
	assert.Positive(t, stored.at("tools.0.tokens"))

	const draft = `{"discovery": "search", "mappings": [{"mapping": "crm", "target": "crm", "auth": "crm", "include": ["*"]}]}`
	counted := f.do("POST toolsets/support/costs", draft).want(http.StatusOK)
	assert.Equal(t, stored.at("total.modes.search"), counted.at("total.tokens"))
	assert.Equal(t, history, f.get("changes").body)

	f.do("PUT toolsets/support", draft).want(http.StatusOK)
	assert.Equal(t, counted.body, f.get("toolsets/support/costs").body)

	f.do("GET toolsets/nothing/costs", "").want(http.StatusNotFound)
	assert.Equal(t, []any{"mappings[0].mapping"}, f.do("POST toolsets/fresh/costs", `{"mappings": [{"mapping": "nothing"}]}`).at("errors.*.path"))
}

func TestAPolicysConditionCanBeReadAndPutBack(t *testing.T) {
	f := newFixture(t)
	const policy = `{"when": "args.id < \"5\" && true", "message": "Only <5>."}`
	f.restrict(policy)
	read := f.get("policies/guard")
	assert.Equal(t, `args.id < "5" && true`, read.at("when"))
	assert.Equal(t, "Only <5>.", read.at("message"))
	assert.Equal(t, read.body, f.do("PUT policies/guard", read.body).body)
	assert.Equal(t, []any{"when"}, f.do("PUT policies/guard", `{"when": "args.id <"}`).want(http.StatusUnprocessableEntity).at("errors.*.path"))
}

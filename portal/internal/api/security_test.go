package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
)

func TestAKeysSecretIsShownOnceAndWorksUntilRevoked(t *testing.T) {
	f := newFixture(t)
	f.do("PUT toolsets/support/tools/$TOOL/rules", `{"policy": "agents"}`).want(http.StatusOK)
	created := f.do("POST clients/helpdesk/keys", `{"name": "agent", "roles": ["agent"], "claims": {"org": 7}}`).want(http.StatusCreated)
	id, secret := created.at("id").(string), created.at("secret").(string)
	assert.Equal(t, []any{"7"}, created.at("claims.org"))
	assert.NotContains(t, f.get("clients/helpdesk/keys").body+f.get("changes").body, secret)
	assert.False(t, must(f.call(secret)).IsError())
	_, err := f.call(f.secret)
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool, "the first key lacks the role")

	assert.NotNil(t, f.do("POST clients/helpdesk/keys/"+id+"/revoke", "").at("revokedAt"))
	_, err = f.call(secret)
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}

func TestAPatchReplacesOnlyTheFieldsThatItHas(t *testing.T) {
	f := newFixture(t)
	const whole = `{"name": "n", "description": "d", "expiresAt": "2099-01-01T00:00:00Z",
		"roles": ["r"], "scopes": ["s"], "groups": ["g"], "claims": {"org": ["o"]}}`
	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(whole), &fields))
	for cleared := range fields {
		f.do("PATCH clients/helpdesk/keys/$KEY", whole).want(http.StatusOK)
		got := f.do("PATCH clients/helpdesk/keys/$KEY", `{"`+cleared+`": null}`).want(http.StatusOK)
		for field, want := range fields {
			if field == cleared {
				want = nil
			}
			assert.Equal(t, want, got.at(field), "%s, after clearing %s", field, cleared)
		}
	}
}

func TestAKeyCanBeExpired(t *testing.T) {
	f := newFixture(t)
	f.do("PATCH clients/helpdesk/keys/$KEY", `{"expiresAt": "2001-01-01T00:00:00+02:00"}`).want(http.StatusOK)
	_, err := f.call(f.secret)
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
}

func TestAQuarantineCoversThePeersThatItIncludesUntilLifted(t *testing.T) {
	f := newFixture(t)
	f.do("PUT toolsets/sales", `{"mappings": [{"mapping": "crm", "target": "crm", "include": ["listCustomers"]}]}`).want(http.StatusOK)
	peers := f.get("oversight/tools/$TOOL/peers")
	require.Equal(t, []any{"sales-listCustomers"}, peers.at("items.*.name"))

	assert.Equal(t, "reason", f.do("PUT oversight/tools/$TOOL/quarantine", `{}`).at("errors.0.path"))
	f.do("PUT oversight/tools/$TOOL/quarantine", `{"reason": "It leaks.", "include": ["`+peers.at("items.0.id").(string)+`"]}`).want(http.StatusNoContent)
	assert.Equal(t, []any{true, true}, f.get("oversight/tools?search=listCustomers").at("items.*.quarantined"))
	assert.Equal(t, []any{"It leaks."}, f.get("oversight/quarantines").at("items.*.reason"))
	assert.True(t, must(f.call(f.secret)).IsError())

	covering := f.get("oversight/tools/$TOOL/quarantines")
	named := fmt.Sprint("oversight/tools/$TOOL/quarantine?quarantine=", covering.at("items.0.id"))
	version := fmt.Sprintf(`"%v"`, covering.at("items.0.version"))
	f.do("PUT "+named, `{"reason": "It leaks a lot."}`, "If-Match", version).want(http.StatusNoContent)
	f.do("PUT "+named, `{"reason": "It leaks a little."}`, "If-Match", version).want(http.StatusPreconditionFailed)
	f.do("DELETE oversight/tools/$TOOL/quarantine", "", "If-Match", version).want(http.StatusPreconditionFailed)
	f.do("DELETE oversight/tools/$TOOL/quarantine", "").want(http.StatusNoContent)
	must(f.call(f.secret))
	assert.Equal(t, []any{"ok", "quarantined"}, f.get("audit").at("items.*.outcome"))
}

func TestOrphansAreListedByStateAndClearedTogether(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, []any{"lost"}, f.get("/oversight/tools?state=orphan").at("items.*.name"))
	assert.Equal(t, "state", f.do("GET oversight/tools?state=orphans", "").want(http.StatusUnprocessableEntity).at("errors.0.path"))
	f.do("POST oversight/orphans/clear", `{"tools": ["$ORPHAN", "$TOOL"]}`).want(http.StatusConflict)
	assert.JSONEq(t, `{"cleared": 1}`, f.do("POST oversight/orphans/clear", `{"tools": ["$ORPHAN"]}`).body)
	assert.Empty(t, f.get("oversight/tools?state=orphan").at("items"))
}

func TestOnlyAnActorOfOtherTenantsLearnsOfAnOperationInThem(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, []any{"globex"}, f.get("oversight/tools/$FUNCTION/elsewhere").at("items.*.tenant"))
	assert.Empty(t, f.as(security, "GET oversight/tools/$FUNCTION/elsewhere", "").want(http.StatusOK).at("items"))
}

func TestTheAuditLogIsFilteredByEachParameter(t *testing.T) {
	f := newFixture(t)
	must(f.call(f.secret))
	record := f.get("audit")
	assert.Contains(t, record.at("items.0.response.text"), "Ana")
	for query, matches := range map[string]int{
		"executionId=" + record.at("items.0.executionId").(string): 1,

		"executionId=other": 0, "correlationId=other": 0,
		"tool=support-listCustomers": 1, "tool=$TOOL": 1, "tool=other": 0,
		"client=helpdesk": 1, "client=spare": 0,
		"outcome=ok": 1, "outcome=denied": 0,
		"since=2001-01-01T00:00:00+02:00": 1, "since=2999-01-01T00:00:00Z": 0,
		"until=2999-01-01T00:00:00Z": 1, "until=2001-01-01T00:00:00Z": 0,
	} {
		assert.Len(t, f.get("audit?"+query).at("items"), matches, query)
	}
	assert.Empty(t, f.as(colleague, "GET audit", "").at("items"))
}

func TestTheHistorySaysWhoChangedWhat(t *testing.T) {
	f := newFixture(t)
	f.as(admin, "DELETE policies/spare", "").want(http.StatusNoContent)
	got := f.get("changes")
	var latest []string
	for _, field := range []string{"actor", "action", "kind", "name"} {
		latest = append(latest, got.at("items.0."+field).(string))
	}
	assert.Equal(t, "admin delete policy spare", strings.Join(latest, " "))
}

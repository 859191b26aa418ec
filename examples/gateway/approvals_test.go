package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight/approval"
)

// startHolding starts a server on which the tool of [project] waits for someone of finance.
func startHolding(t *testing.T, args ...string) *command {
	t.Helper()
	t.Setenv("MCPGOV_SECRET_ACME__CRM", "value-of-the-secret")
	return start(t, withTokens(), append(args, "-db", "memory", "-config", project(t, newAPI(t, func() {})), "-config", manifestFile(t, `tenant: acme
authProfiles: [{name: crm, type: bearer, secret: crm, targets: [crm]}]
policies: [{name: payments, approval: {groups: [finance]}}]
toolsets:
  - name: support
    mappings: [{mapping: crm, target: crm, auth: crm, policy: payments, include: [ping]}]
    clients: [{client: helpdesk}]
`))...)
}

func TestARuleWithGroupsIsDecidedOnlyByAnApproverInOneWhoIsNotTheCaller(t *testing.T) {
	idp := newIssuer(t)
	server := startHolding(t, "-oidc-issuer", idp.URL, "-oidc-audience", "tools", "-oidc-tenants", "acme", "-oidc-subject-claim", "email",
		"-oidc-admin-audience", "portal", "-oidc-admin", "leads=approver@acme", "-oidc-admin", "platform=admin")
	person := func(email string, groups ...string) string {
		return idp.sign(claims{"aud": "portal", "email": email, "groups": groups})
	}
	ana, ben := idp.sign(claims{"aud": "tools", "azp": "helpdesk", "email": "ana@example.com"}), person("ben@example.com", "leads", "finance")
	assert.NotContains(t, server.ping(ana).body, "pong")
	waiting := items[approval.Request](server, ben, "/approvals")
	require.Len(t, waiting, 1)
	approve := "/tenants/acme/approvals/" + waiting[0].ID + "/approve"

	for name, token := range map[string]string{
		"the token, which has no group": approverToken,
		"an approver of another group":  person("cy@example.com", "leads", "legal"),
		"an admin of that group":        person("di@example.com", "platform", "finance"),
		"the caller":                    person("Ana@example.com", "leads", "finance"),
	} {
		assert.Equal(t, http.StatusForbidden, server.api(token, "POST", approve, "").status, name)
	}
	assert.Equal(t, http.StatusOK, server.api(ben, "POST", approve, "").status)
	assert.Contains(t, server.ping(ana).body, "pong")
}

func TestARequestIsListedAndDecidedFromTheCommandLine(t *testing.T) {
	server := startHolding(t, "-approver-groups", "finance")
	key := server.newKey()
	ask := func() (id string) {
		assert.NotContains(t, server.ping(key).body, "pong")
		rows := strings.Split(strings.TrimSpace(server.run("", "approvals", "list", "acme").stdout.String()), "\n")
		require.Len(t, rows, 2)
		assert.Regexp(t, `helpdesk +test +support-ping +\{\}$`, rows[1])
		return strings.Fields(rows[1])[0]
	}
	first := ask()
	assert.Contains(t, server.run("", "approvals", "approve", "acme", first).stdout.String(), "is approved")
	assert.Contains(t, server.ping(key).body, "pong")

	second := ask()
	assert.Contains(t, server.run("", "approvals", "list", "acme").stderr.String(), "already approved and sent")
	assert.Equal(t, 1, server.run("", "approvals", "deny", "acme", second).code, "a denial needs a reason")
	assert.Contains(t, server.run("", "approvals", "deny", "-reason", "Once is enough.", "acme", second).stdout.String(), "is denied")
	assert.Contains(t, server.ping(key).body, "Once is enough.")
	require.Zero(t, server.stop())
	assert.Regexp(t, `INFO msg="a call waits for approval" .*/admin/approvals/acme/`+first, server.stderr.String())
}

func TestARequestThatNobodyCanDecideIsWarnedOf(t *testing.T) {
	server := startHolding(t)
	server.ping(server.newKey())
	assert.Contains(t, server.run("", "approvals", "list", "acme").stderr.String(), "-approver-groups")
	require.Zero(t, server.stop())
	assert.Regexp(t, `WARN .*-approver-groups.*finance`, server.stderr.String())
}

func TestACellCannotSteerATerminalAndKeepsJSONReadable(t *testing.T) {
	assert.Equal(t, `{"to":"é\x1b[2K\u202e\n\t"}`, cell("{\"to\":\"é\x1b[2K\u202e\n\t\"}"))
}

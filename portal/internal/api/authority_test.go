package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/portal/internal/api"
)

// An attempt is a request that succeeds for the operator and those allowed.
type attempt struct {
	line, body string
	allowed    []who
}

// refusal returns the status for one who is not allowed.
func (a attempt) refusal(w who) int {
	switch {
	case w == nobody:
		return http.StatusUnauthorized
	case w == colleague && a.line == "POST dry-run": // Another publisher's tool seems not to exist.
		return http.StatusNotFound
	}
	return http.StatusForbidden
}

// fixture returns one in which the attempt can succeed.
func (a attempt) fixture(t *testing.T) *fixture {
	f := newFixture(t)
	if strings.Contains(a.line, "$REQUEST") {
		f.ids = strings.NewReplacer("$REQUEST", f.holdCall())
	}
	if strings.Contains(a.line, "$CONNECTION") {
		f.ids = strings.NewReplacer("$CONNECTION", f.connect("ana"))
	}
	return f
}

// attempts has one for each route.
func attempts() []attempt {
	var (
		admins     = []who{admin}
		approvers  = []who{approver}
		overseers  = []who{security}
		managers   = []who{publisher, admin}
		publishers = []who{publisher, colleague, admin}
		readers    = []who{viewer, publisher, colleague, admin, security}
		actors     = append(slices.Clone(readers), outsider)
		anyone     = append(slices.Clone(actors), approver, nobody)
	)
	const support = `{"mappings": [{"mapping": "crm", "target": "crm", "include": ["getCustomer"]}]}`
	const manifest = `{"tenant": "acme", "policies": [{"name": "leads", "roles": ["lead"]}]}`
	all := []attempt{
		{"GET /openapi.json", "", anyone},
		{"GET /manifest.schema.json", "", anyone},
		{"GET /tenants", "", actors},
		{"POST plan", manifest, readers},
		{"POST apply", manifest, admins},
		{"GET export", "", readers},

		{"GET by-mapping", "", readers},
		{"GET targets/crm/toolsets", "", readers},
		{"GET auth-profiles/crm/toolsets", "", readers},
		{"GET policies/agents/toolsets", "", readers},
		{"GET mappings/crm/toolsets", "", readers},
		{"GET clients/helpdesk/toolsets", "", readers},
		{"GET mappings/crm/endpoints", "", readers},
		{"GET mappings/crm/tags", "", readers},
		{"GET mappings/crm/definitions", "", readers},
		{"GET mappings/crm/source", "", readers},
		{"PUT mappings/wiki/source", crmSource(), admins},
		{"POST mappings/wiki/drift", `{"target": "wiki"}`, admins},

		{"GET toolsets", "", readers},
		{"GET toolsets/support", "", readers},
		{"PUT toolsets/support", support, managers},
		{"DELETE toolsets/support", "", managers},
		{"POST toolsets/support/check", support, managers},
		{"GET toolsets/support/status", "", readers},
		{"GET toolsets/support/costs", "", readers},
		{"POST toolsets/support/costs", support, readers},
		{"GET toolsets/support/usage", "", append(slices.Clone(managers), security)},
		{"GET toolsets/support/settings", "", readers},
		{"POST toolsets/support/reset", `{"mapping": "crm", "endpoint": "getCustomer"}`, managers},
		{"GET toolsets/support/tools", "", managers},
		{"PUT toolsets/support/tools/$TOOL/rules", `{"policy": "agents", "auth": "crm"}`, managers},

		{"GET exposures", "", readers},
		{"DELETE exposures/local", "", managers},
		{"DELETE exposures/local/functions/ping", "", managers},
		{"GET exposures/local/tools", "", managers},
		{"PUT exposures/local/tools/$FUNCTION/rules", `{"policy": "agents"}`, managers},

		{"GET clients/helpdesk/keys", "", admins},
		{"POST clients/helpdesk/keys", `{"name": "second"}`, admins},
		{"GET clients/helpdesk/keys/$KEY", "", admins},
		{"PATCH clients/helpdesk/keys/$KEY", `{"roles": ["agent"]}`, admins},
		{"DELETE clients/helpdesk/keys/$KEY", "", admins},
		{"POST clients/helpdesk/keys/$KEY/revoke", "", admins},

		{"GET secrets", "", admins},
		{"GET secrets/spare", "", admins},
		{"PUT secrets/fresh", `{"value": "value-of-the-secret"}`, admins},
		{"DELETE secrets/spare", "", admins},
		{"POST reencrypt", "", admins},

		{"GET connections", "", admins},
		{"DELETE connections/$CONNECTION", "", admins},

		{"POST view-as", `{"client": "helpdesk", "roles": ["agent"]}`, append(publishers, security)},
		{"POST dry-run", `{"client": "helpdesk", "tool": "support-getCustomer", "arguments": {"id": "7"}}`, managers},

		{"GET /oversight/tools", "", []who{security, outsider}},
		{"GET oversight/tools", "", overseers},
		{"DELETE oversight/tools/$ORPHAN", "", overseers},
		{"POST oversight/orphans/clear", `{"tools": ["$ORPHAN"]}`, overseers},
		{"GET oversight/tools/$TOOL/peers", "", overseers},
		{"GET oversight/tools/$FUNCTION/elsewhere", "", overseers},
		{"GET oversight/tools/$TOOL/quarantines", "", overseers},
		{"PUT oversight/tools/$TOOL/quarantine", `{"reason": "It leaks."}`, overseers},
		{"DELETE oversight/tools/$TOOL/quarantine", "", overseers},
		{"GET oversight/quarantines", "", overseers},

		{"GET /approvals", "", []who{approver, outsider}},
		{"GET approvals", "", approvers},
		{"GET approvals/$REQUEST", "", approvers},
		{"POST approvals/$REQUEST/approve", `{}`, approvers},
		{"POST approvals/$REQUEST/deny", `{"reason": "Too much."}`, approvers},

		{"GET audit", "", append(publishers, security)},
		{"GET usage", "", append(publishers, security)},
		{"GET audit/export", "", append(publishers, security)},
		{"GET /audit-key", "", actors},
		{"GET changes", "", readers},
		{"GET revision", "", readers},
		{"POST rollback", `{"revision": 1, "kind": "toolset", "name": "support"}`, managers},
	}
	for kind, body := range map[string]string{
		"targets":       `{"url": "https://crm.example", "timeout": "5s"}`,
		"auth-profiles": `{"type": "bearer", "secret": "other", "targets": ["crm"]}`,
		"policies":      `{"roles": ["lead"]}`,
		"mappings":      `{"source": ` + crmSource() + `}`,
		"clients":       `{"prompt": "Answer briefly."}`,
	} {
		all = append(all,
			attempt{"GET " + kind, "", readers}, attempt{"GET " + kind + "/spare", "", readers},
			attempt{"PUT " + kind + "/fresh", body, admins}, attempt{"DELETE " + kind + "/spare", "", admins})
	}
	return all
}

func TestNoRouteIsLeftOutOfTheMatrix(t *testing.T) {
	f := newFixture(t)
	var tried []string
	for _, a := range attempts() {
		r := f.request(operator, a.line, a.body)
		tried = append(tried, described().pattern(r))
		described().holdBody(t, r)
	}
	assert.ElementsMatch(t, api.Patterns(), tried)
}

func TestEachRouteServesOnlyThoseAllowed(t *testing.T) {
	for _, a := range attempts() {
		t.Run(a.line, func(t *testing.T) {
			f := a.fixture(t)
			allowed, history := append(slices.Clone(a.allowed), operator), f.get("changes").body
			for _, w := range []who{viewer, publisher, colleague, admin, security, approver, outsider, nobody} {
				if slices.Contains(allowed, w) {
					continue
				}
				got := f.as(w, a.line, a.body)
				assert.Equal(t, a.refusal(w), got.status, "as %q: %s", w, got.body)
			}
			assert.Equal(t, history, f.get("changes").body, "a refused request changed something")

			for _, w := range allowed {
				if !strings.HasPrefix(a.line, "GET ") {
					f = a.fixture(t)
				}
				got := f.as(w, a.line, a.body)
				assert.Less(t, got.status, http.StatusMultipleChoices, "as %q: %s", w, got.body)
				assert.NotContains(t, got.body, f.secret)
			}
		})
	}
}

func TestListsAcrossTenantsSpanOnlyTheActorsScope(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, []any{"acme", "globex"}, f.get("/tenants").at("items"))
	assert.Equal(t, []any{"globex"}, f.as(outsider, "GET /tenants", "").at("items"))
	assert.Subset(t, f.get("/oversight/tools").at("items.*.tenant"), []any{"acme", "globex"})
	assert.Equal(t, []any{"globex"}, f.as(outsider, "GET /oversight/tools", "").at("items.*.tenant"))
	assert.NotContains(t, f.get("oversight/tools").at("items.*.tenant"), "globex")
	assert.NotContains(t, f.as(outsider, "GET /tenants/*/oversight/tools", "").body, "acme")
}

func TestAnIDIsNotFoundThroughAnotherOwner(t *testing.T) {
	f := newFixture(t)
	f.as(outsider, "PUT /tenants/globex/oversight/tools/$TOOL/quarantine", `{"reason": "Mine."}`).want(http.StatusNotFound)
	f.as(outsider, "PUT /tenants/globex/exposures/local/tools/$FUNCTION/rules", `{}`).want(http.StatusNotFound)
	f.do("PUT exposures/local/tools/$TOOL/rules", `{}`).want(http.StatusNotFound)
	f.do("DELETE clients/spare/keys/$KEY", "").want(http.StatusNotFound)
}

func TestABodyIsNotReadForAnActorWhoMayNotSendIt(t *testing.T) {
	f := newFixture(t)
	f.as(viewer, "PUT mappings/crm", `{"nonsense"`).want(http.StatusForbidden)
	for _, a := range attempts() {
		w := approver
		if slices.Contains(a.allowed, approver) {
			w = viewer
		}
		if a.body != "" {
			assert.Equal(t, http.StatusForbidden, f.as(w, a.line, `{"nonsense"`).status, a.line)
		}
	}
}

func TestAnotherSitesPageCanChangeNothing(t *testing.T) {
	f := newFixture(t)
	history := f.get("changes").body
	for _, a := range attempts() {
		if !strings.HasPrefix(a.line, "GET ") {
			f.do(a.line, a.body, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
			f.do(a.line, a.body, "Origin", "https://other.example").want(http.StatusForbidden)
		}
	}
	assert.Equal(t, history, f.get("changes").body)
	f.do("DELETE targets/spare", "", "Origin", f.server.URL).want(http.StatusNoContent)
}

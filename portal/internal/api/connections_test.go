package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/accounttest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func helpdeskUser(name string) access.Caller {
	return access.Caller{Tenant: "acme", Client: "helpdesk", Subject: name}
}

// connect has a user connect an account, and returns the connection's ID.
func (f *fixture) connect(name string) string {
	accounttest.Publish(f.t, f.gateway, "acme")
	return accounttest.Connect(f.t, f.gateway, helpdeskUser(name)).ID
}

func TestAnAdminSeesWhoIsConnectedAndDisconnectsThem(t *testing.T) {
	f := newFixture(t)
	ana := f.connect("ana")
	accounttest.Connect(t, f.gateway, helpdeskUser("ben"))

	listed := f.get("connections?profile=git-user")
	assert.ElementsMatch(t, []any{"ana", "ben"}, listed.at("items.*.subject"))
	assert.NotContains(t, listed.body, accounttest.TokenPrefix)
	assert.Empty(t, f.get("connections?profile=crm").at("items"))
	first := f.get("connections?limit=1")
	second := f.get("connections?limit=1&after=" + first.at("next").(string))
	assert.ElementsMatch(t, []any{"ana", "ben"}, []any{first.at("items.0.subject"), second.at("items.0.subject")})
	f.do("GET connections?after=nonsense", "").want(http.StatusUnprocessableEntity)

	f.as(outsider, "DELETE /tenants/globex/connections/"+ana, "").want(http.StatusNotFound)
	f.do("DELETE connections/"+ana, "").want(http.StatusNoContent)
	f.do("DELETE connections/"+ana, "").want(http.StatusNotFound)
	assert.Contains(t, accounttest.Me(t, f.gateway, helpdeskUser("ana")), "/link/")
	assert.Equal(t, "someone", accounttest.Me(t, f.gateway, helpdeskUser("ben")))
	assert.Equal(t, "git-user/ana", f.get("changes").at("items.0.name"))
}

package mcpgov_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestEveryBadCredentialGetsTheSame401(t *testing.T) {
	f := newFixture(t)
	ctx, keys := t.Context(), f.admin.Keys("helpdesk")
	_, expired := f.newKey(clientapp.Key{ExpiresAt: time.Now().Add(-time.Hour)})
	key, revoked := f.newKey(clientapp.Key{})
	_, err := keys.Revoke(ctx, key.ID)
	require.NoError(t, err)
	key, deleted := f.newKey(clientapp.Key{})
	require.NoError(t, keys.Delete(ctx, key.ID, 0))
	keyOf := func(admin *toolset.Admin, c clientapp.Client) string {
		put(t, admin.Clients(), c)
		_, secret, err := admin.Keys(c.Name).Create(ctx, clientapp.Key{})
		require.NoError(t, err)
		return secret
	}
	at := func(tenant string) client {
		c := f.client
		c.url = f.base + tenant
		return c
	}

	want := f.with("Authorization", "").call("support-list", `{}`)
	require.Equal(t, http.StatusUnauthorized, want.status)
	require.Contains(t, want.header.Get("WWW-Authenticate"), "Bearer")
	want.header.Del("Date")
	for name, c := range map[string]client{
		"wrong":            f.connect("mcpgov_" + strings.Repeat("0", 64)),
		"truncated":        f.connect(f.secret[:len(f.secret)-1]),
		"the key's ID":     f.connect(f.key.ID),
		"another scheme":   f.with("Authorization", "Basic "+f.secret),
		"expired":          f.connect(expired),
		"revoked":          f.connect(revoked),
		"deleted":          f.connect(deleted),
		"inactive client":  f.connect(keyOf(f.admin, clientapp.Client{Name: "retired", Active: new(false)})),
		"another tenant's": f.connect(keyOf(f.Admin(platform, "globex"), clientapp.Client{Name: "helpdesk"})),
		"unknown tenant":   at("nobody"),
		"illegal tenant":   at("Not_A_Tenant"),
	} {
		got := c.call("support-list", `{}`)
		got.header.Del("Date")
		assert.Equal(t, want, got, name)
	}
	assert.Empty(t, f.crm.received())
	assert.Empty(t, f.records())
}

func TestAKeyGoesInEitherHeader(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, supportTools, f.with("Authorization", "bearer  "+f.secret).names())
	assert.Equal(t, supportTools, f.with("Authorization", "").with("X-API-Key", f.secret).names())
	assert.Equal(t, supportTools, f.with("Authorization", "Bearer of-a-proxy").with("X-API-Key", f.secret).names())
}

func TestAKeptCallerFollowsItsKey(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "leads" })
	caller, err := f.Authenticate(t.Context(), tenant, f.secret)
	require.NoError(t, err)
	assert.Equal(t, access.Caller{Tenant: tenant, Client: "helpdesk", KeyID: f.key.ID}, caller)
	call := func() error {
		_, err := f.Call(t.Context(), caller, mcpgov.Request{Tool: "support-list"})
		return err
	}

	caller.Claims.Roles = []string{"lead"}
	require.ErrorIs(t, call(), mcpgov.ErrUnknownTool, "the claims are the key's")
	f.key.Roles = []string{"lead"}
	_, err = f.admin.Keys("helpdesk").Update(t.Context(), f.key)
	require.NoError(t, err)
	require.NoError(t, call())
	f.revoke()
	require.ErrorIs(t, call(), mcpgov.ErrUnauthenticated)
}

func TestAClientsKeysStopWhileItIsInactiveAndSurviveARename(t *testing.T) {
	f := newFixture(t)
	edit(t, f.admin.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
	assert.Equal(t, http.StatusUnauthorized, f.ask("tools/list").status)
	_, err := f.List(t.Context(), helpdesk, "")
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)

	edit(t, f.admin.Clients(), "helpdesk", func(c *clientapp.Client) { c.Name, c.Active = "frontdesk", new(true) })
	f.succeeds("support-list", `{}`)
	assert.Equal(t, "frontdesk", f.lastRecord().Client)

	put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk"})
	tools, err := f.List(t.Context(), helpdesk, "")
	require.NoError(t, err)
	assert.Empty(t, tools, "a reused name inherits no assignment")
}

func TestAHostSuppliesTheCallerItself(t *testing.T) {
	f := newFixture(t)
	put(t, f.Admin(platform, "globex").Clients(), clientapp.Client{Name: "helpdesk"})
	f.serve(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, _ string) (access.Caller, error) {
		switch token := mcpgov.APIKey(r); token {
		case "of-acme":
			return access.Caller{Tenant: tenant, Client: "helpdesk", Subject: "user-7"}, nil
		case "of-globex":
			return access.Caller{Tenant: "globex", Client: "helpdesk"}, nil
		case "opaque-unchecked":
			return helpdesk, fmt.Errorf("cannot look up %s: the directory is down", token)
		}
		return helpdesk, fmt.Errorf("no session: %w", mcpgov.ErrUnauthenticated)
	}})

	f.connect("of-acme").succeeds("support-list", `{}`)
	assert.Equal(t, "user-7", f.lastRecord().Subject)
	assert.Empty(t, f.lastRecord().KeyID)
	assert.Equal(t, http.StatusUnauthorized, f.connect("of-globex").ask("tools/list").status)
	assert.Equal(t, http.StatusUnauthorized, f.connect(f.secret).ask("tools/list").status, "keys are replaced")

	a := f.connect("opaque-unchecked").ask("tools/list")
	assert.Equal(t, http.StatusServiceUnavailable, a.status)
	assert.NotContains(t, a.body, "directory")
	assert.Contains(t, f.log.String(), "the directory is down")
	assert.NotContains(t, f.log.String(), "opaque-unchecked")
}

func TestOtherOriginsAndHostsMustBeAllowed(t *testing.T) {
	f := newFixture(t)
	statuses := func() []int {
		c := f.connect(f.secret)
		proxied := c.request("tools/list")
		proxied.Host = "mcp.example"
		return []int{c.with("Origin", "https://app.example").ask("tools/list").status, c.do(proxied).status}
	}
	assert.Equal(t, []int{http.StatusForbidden, http.StatusForbidden}, statuses())
	f.serve(mcpgov.HandlerOptions{AllowedOrigins: []string{"https://app.example"}, AllowedHosts: []string{"mcp.example"}})
	assert.Equal(t, []int{http.StatusOK, http.StatusOK}, statuses())
}

package access_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestEveryBadCredentialGetsTheSame401(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	ctx, keys := t.Context(), f.Config.Keys("helpdesk")
	_, expired := f.NewKey(clientapp.Key{ExpiresAt: time.Now().Add(-time.Hour)})
	key, revoked := f.NewKey(clientapp.Key{})
	_, err := keys.Revoke(ctx, key.ID)
	require.NoError(t, err)
	key, deleted := f.NewKey(clientapp.Key{})
	require.NoError(t, keys.Delete(ctx, key.ID, 0))
	keyOf := func(admin *toolset.Admin, c clientapp.Client) string {
		fixture.Put(t, admin.Clients(), c)
		_, secret, err := admin.Keys(c.Name).Create(ctx, clientapp.Key{})
		require.NoError(t, err)
		return secret
	}
	at := func(tenant string) fixture.Client {
		c := f.Client
		c.URL = f.Base + tenant
		return c
	}

	want := f.With("Authorization", "").CallTool("support-list", `{}`)
	require.Equal(t, http.StatusUnauthorized, want.Status)
	require.Contains(t, want.Header.Get("WWW-Authenticate"), "Bearer")
	want.Header.Del("Date")
	for name, c := range map[string]fixture.Client{
		"wrong":            f.Connect("mcpgov_" + strings.Repeat("0", 64)),
		"truncated":        f.Connect(f.Secret[:len(f.Secret)-1]),
		"the key's ID":     f.Connect(f.Key.ID),
		"another scheme":   f.With("Authorization", "Basic "+f.Secret),
		"expired":          f.Connect(expired),
		"revoked":          f.Connect(revoked),
		"deleted":          f.Connect(deleted),
		"inactive client":  f.Connect(keyOf(f.Config, clientapp.Client{Name: "retired", Active: new(false)})),
		"another tenant's": f.Connect(keyOf(f.Admin(fixture.Platform, "globex"), clientapp.Client{Name: "helpdesk"})),
		"unknown tenant":   at("nobody"),
		"illegal tenant":   at("Not_A_Tenant"),
	} {
		got := c.CallTool("support-list", `{}`)
		got.Header.Del("Date")
		assert.Equal(t, want, got, name)
	}
	assert.Empty(t, f.CRM.Received())
	assert.Empty(t, f.Records())
}

func TestAKeyGoesInEitherHeader(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	assert.Equal(t, fixture.SupportTools, f.With("Authorization", "bearer  "+f.Secret).Names())
	assert.Equal(t, fixture.SupportTools, f.With("Authorization", "").With("X-API-Key", f.Secret).Names())
	assert.Equal(t, fixture.SupportTools, f.With("Authorization", "Bearer of-a-proxy").With("X-API-Key", f.Secret).Names())
}

func TestAKeptCallerFollowsItsKey(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = "leads" })
	caller, err := f.Authenticate(t.Context(), fixture.Tenant, f.Secret)
	require.NoError(t, err)
	assert.Equal(t, access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", KeyID: f.Key.ID}, caller)
	call := func() error {
		_, err := f.Call(t.Context(), caller, mcpgov.Request{Tool: "support-list"})
		return err
	}

	caller.Claims.Roles = []string{"lead"}
	require.ErrorIs(t, call(), mcpgov.ErrUnknownTool, "the claims are the key's")
	f.Key.Roles = []string{"lead"}
	_, err = f.Config.Keys("helpdesk").Update(t.Context(), f.Key)
	require.NoError(t, err)
	require.NoError(t, call())
	f.Revoke()
	require.ErrorIs(t, call(), mcpgov.ErrUnauthenticated)
}

func TestAClientsKeysStopWhileItIsInactiveAndSurviveARename(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Edit(t, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
	assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)
	_, err := f.List(t.Context(), fixture.Helpdesk, "")
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)

	fixture.Edit(t, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Name, c.Active = "frontdesk", new(true) })
	f.Succeeds("support-list", `{}`)
	assert.Equal(t, "frontdesk", f.LastRecord().Client)

	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk"})
	tools, err := f.List(t.Context(), fixture.Helpdesk, "")
	require.NoError(t, err)
	assert.Empty(t, tools, "a reused name inherits no assignment")
}

func TestAHostSuppliesTheCallerItself(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Admin(fixture.Platform, "globex").Clients(), clientapp.Client{Name: "helpdesk"})
	f.Serve(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, _ string) (access.Caller, error) {
		switch token := mcpgov.APIKey(r); token {
		case "of-acme":
			return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "user-7"}, nil
		case "of-globex":
			return access.Caller{Tenant: "globex", Client: "helpdesk"}, nil
		case "opaque-unchecked":
			return fixture.Helpdesk, fmt.Errorf("cannot look up %s: the directory is down", token)
		}
		return fixture.Helpdesk, fmt.Errorf("no session: %w", mcpgov.ErrUnauthenticated)
	}})

	f.Connect("of-acme").Succeeds("support-list", `{}`)
	assert.Equal(t, "user-7", f.LastRecord().Subject)
	assert.Empty(t, f.LastRecord().KeyID)
	assert.Equal(t, http.StatusUnauthorized, f.Connect("of-globex").Ask("tools/list").Status)
	assert.Equal(t, http.StatusUnauthorized, f.Connect(f.Secret).Ask("tools/list").Status, "keys are replaced")

	a := f.Connect("opaque-unchecked").Ask("tools/list")
	assert.Equal(t, http.StatusServiceUnavailable, a.Status)
	assert.NotContains(t, a.Body, "directory")
	assert.Contains(t, f.Log.String(), "the directory is down")
	assert.NotContains(t, f.Log.String(), "opaque-unchecked")
}

func TestOtherOriginsAndHostsMustBeAllowed(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	statuses := func() []int {
		c := f.Connect(f.Secret)
		proxied := c.Request("tools/list")
		proxied.Host = "mcp.example"
		return []int{c.With("Origin", "https://app.example").Ask("tools/list").Status, c.Do(proxied).Status}
	}
	assert.Equal(t, []int{http.StatusForbidden, http.StatusForbidden}, statuses())
	f.Serve(mcpgov.HandlerOptions{AllowedOrigins: []string{"https://app.example"}, AllowedHosts: []string{"mcp.example"}})
	assert.Equal(t, []int{http.StatusOK, http.StatusOK}, statuses())
}

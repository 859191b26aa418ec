package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

func TestAKeyIsCreatedExpiredExtendedRevokedAndDeleted(t *testing.T) {
	s := newSite(t)
	b := s.browse(as(access.Admin))
	b.open("clients")
	b.follow(labelled("New client application"))
	b.fill("[name=name]", "helpdesk")
	b.fill("[name=prompt]", "Be brief.")
	b.screenshot("client-form")
	b.follow(labelled("Save"))

	b.follow(labelled("New key"))
	b.fill("[name=name]", "production")
	b.fill("[name=roles]", "agent")
	b.fill("[name=entry-name]", "region\teu\ttier\tgold") // Typing in a row adds the next.
	b.screenshot("key-form")
	b.follow(labelled("Create key"))
	secret := b.text("#secret")
	assert.NotContains(t, b.path(), secret)
	b.screenshot("key-secret")
	works := func() bool {
		_, err := s.Authenticate(t.Context(), rig.Tenant, secret)
		if err != nil {
			require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
		}
		return err == nil
	}
	assert.True(t, works())

	run(b, "reload", chromedp.Reload())
	assert.NotContains(t, b.text("main"), secret)
	keys, _, err := s.AsAdmin().Keys("helpdesk").List(t.Context(), store.Page{})
	require.NoError(t, err)
	require.Len(t, keys, 1, "a reload makes no second key")
	assert.Equal(t, access.Claims{Roles: []string{"agent"}, Custom: map[string]access.Values{"region": {"eu"}, "tier": {"gold"}}}, keys[0].Claims)

	b.open("clients/acme/helpdesk")
	b.screenshot("client")
	b.follow(labelled("Expire now"))
	assert.False(t, works())
	b.follow(labelled("production"))
	b.choose("[name=expiresAt]", "2999-01-31T17:00")
	b.follow(labelled("Save"))
	b.see("2999-01-31 17:00:00 UTC")
	assert.True(t, works())

	b.follow(labelled("Revoke"))
	b.see("Revoked")
	assert.False(t, works())
	b.follow(`//*[@id="keys"]` + labelled("Delete"))
	b.see("No keys yet")
}

package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestAPlanWarnsOfAChangeThatEndsUsersConnections(t *testing.T) {
	const (
		stored = `tenant: riverside
targets: [{name: git, url: "https://git.example/v1", label: Git}]
authProfiles: [{name: own, type: authorizationCode, issuer: "https://id.example", clientId: gateway, scopes: [read, write], targets: [git]}]`
		warning = `Auth profile "own": users' connections to the target "git" end`
		final   = ", and undoing the change does not bring them back."
	)
	for edit, want := range map[[2]string][]string{
		{"write", "admin"}:               {warning + final},
		{"git.example", "other.example"}: {warning + final},
		{"/v1", "/v2"}:                   {warning + " if it is an MCP server" + final},
		{", write", ""}:                  nil,
		{"label: Git", "label: Code"}:    nil,
	} {
		edited := parse(t, strings.Replace(stored, edit[0], edit[1], 1))
		assert.Equal(t, want, warnings(newTenant(t, parse(t, stored)).apply(edited, manifest.Options{}), manifest.Disconnects), edit)
	}
	pruned := newTenant(t, parse(t, stored)).apply(parse(t, "tenant: riverside\nclients: [{name: kiosk}]"), manifest.Options{Prune: true})
	assert.Equal(t, []string{warning + final}, warnings(pruned, manifest.Disconnects))
}

func TestAPlanGivesTheRedirectURIOrSaysWhatTheGatewayLacks(t *testing.T) {
	m := parse(t, `tenant: riverside
targets: [{name: git, url: "https://git.example/v1"}]
authProfiles: [{name: own, type: authorizationCode, issuer: "https://id.example", clientId: gateway, targets: [git]}]`)
	cipher, err := masterkey.New("a-master-key-0f3a9c71d2b84e65-7c1e04b9")
	require.NoError(t, err)
	plan := func(opts mcpgov.Options) string {
		opts.Store = memory.New()
		gw, err := mcpgov.New(opts)
		require.NoError(t, err)
		defer func() { assert.NoError(t, gw.Close(t.Context())) }()
		result, err := manifest.Plan(t.Context(), gw, actor(access.Admin), m, manifest.Options{})
		require.NoError(t, err)
		return result.String()
	}
	assert.Contains(t, plan(mcpgov.Options{}), "Options.Cipher")
	assert.Contains(t, plan(mcpgov.Options{Cipher: cipher}), "Options.ConnectURL")
	ready := plan(mcpgov.Options{Cipher: cipher, ConnectURL: "https://tools.example/connect"})
	assert.Contains(t, ready, "+ auth-profile own\n    register this redirect URI with its provider: https://tools.example/connect/callback/riverside/own\n")
	assert.NotContains(t, ready, "warning")
}

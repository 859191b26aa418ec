package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// run runs a command that finds the server by the environment, with the given standard input.
func (c *command) run(input string, args ...string) *command {
	c.t.Helper()
	env := withTokens()
	env[urlVariable], env[standardInput] = c.url, input
	return execute(c.t, env, args...)
}

func TestAKeyAndASecretTakeOneCommandEach(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	server := start(t, withTokens(), "-db", "memory", "-publish", file, "-target", url, "-secret", "shop-key", "-tenant", "acme")
	created := server.run("", "key", "create", "-name", "till", "-roles", "clerk, team lead", "-expires", "2d",
		"-claim", "site=north", "-claim", "site=ou=south", "acme", "shop")
	require.Zero(t, created.code, created.stderr.String())
	key := strings.TrimSuffix(created.stdout.String(), "\n")
	stored := items[clientapp.Key](server, adminToken, "/tenants/acme/clients/shop/keys?search=till")
	require.Len(t, stored, 1)
	assert.Equal(t, []string{"clerk", "team lead"}, stored[0].Roles)
	assert.EqualValues(t, []string{"north", "ou=south"}, stored[0].Custom["site"])
	assert.WithinDuration(t, stored[0].CreatedAt.Add(48*time.Hour), stored[0].ExpiresAt, time.Hour)

	assert.Contains(t, roundTrip(server.toolCall("acme", key, "shop-list", "{}")).body, "credential is not available")
	assert.Contains(t, server.run("", "audit", "list", "acme").stdout.String(), "MCPGOV_SECRET_ACME__SHOP_KEY is not set", "the list gives the reason")
	set := func(value, tenant string) string {
		return server.run(value, "secret", "set", tenant, "shop-key").stdout.String()
	}
	assert.Contains(t, set("first", "acme"), "Stored the new secret shop-key of tenant acme.")
	assert.Contains(t, set("open-sesame\n", "acme"), "Replaced the secret")
	assert.Contains(t, set("astray", "acne"), "created the tenant acne")

	for want, failed := range map[string]*command{
		"value: is required":          server.run("", "secret", "set", "acme", "shop-key"),
		"not UTF-8":                   server.run("caf\xe9", "secret", "set", "acme", "shop-key"),
		"its value on standard input": server.run("", "secret", "set", "acme", "shop-key", "hunter2"),
		"write NAME=VALUE":            server.run("", "key", "create", "-claim", "site", "acme", "shop"),
		"would never work":            server.run("", "key", "create", "-expires", "0", "acme", "shop"),
		`"shpo"`:                      server.run("", "key", "create", "acme", "shpo"),
	} {
		assert.NotZero(t, failed.code, want)
		assert.Contains(t, failed.stderr.String(), want)
		assert.NotContains(t, failed.stderr.String(), "hunter2")
		assert.Empty(t, failed.stdout.String())
	}
	assert.Contains(t, roundTrip(server.toolCall("acme", key, "shop-list", "{}")).body, `"known":true`)
}

func TestAMistypedTenantIsAnErrorAndNotAnEmptyAnswer(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, "tenant: acme\nclients: [{name: till}]"))
	for _, command := range []string{"audit export", "audit list", "audit list -json", "changes -kind policy", "usage -json"} {
		assert.Zero(t, server.run("", strings.Fields(command+" acme")...).code, command)
		mistyped := server.run("", strings.Fields(command+" acne")...)
		assert.Equal(t, 1, mistyped.code, command)
		assert.Contains(t, mistyped.stderr.String(), `there is no tenant "acne"`)
		assert.Empty(t, mistyped.stdout.String())
	}
}

func TestAnErrorCannotSteerATerminal(t *testing.T) {
	failed := execute(t, withTokens(), "plan", "-url", "http://127.0.0.1:1", manifestFile(t, "tenant: acme\n\"a\\e[2J\": 1"))
	assert.Contains(t, failed.stderr.String(), `a\x1b[2J: line 2`)
	assert.NotContains(t, failed.stderr.String(), "\x1b")
}

func TestAMistakeShowsTheUsageOfItsOwnCommand(t *testing.T) {
	assert.Equal(t, "gateway: export takes one tenant\n\nUsage:\n  gateway export TENANT\n", execute(t, nil, "export").stderr.String())
	group := execute(t, nil, "approvals", "acme")
	assert.Equal(t, 2, group.code)
	assert.Equal(t, 3, strings.Count(group.stderr.String(), "  gateway "))
	assert.Contains(t, execute(t, nil, "aprovals").stderr.String(), usage)
}

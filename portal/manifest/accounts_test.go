package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/portal/manifest"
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

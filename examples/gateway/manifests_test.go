package main

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARestartDoesNotUndoATightenedPolicyButApplyDoes(t *testing.T) {
	const policy = "/tenants/acme/policies/refunds"
	db, file := filepath.Join(t.TempDir(), "mcpgov.db"), manifestFile(t, "tenant: acme\npolicies: [{name: refunds, roles: [agent]}]\n")
	server := start(t, withTokens(), "-db", db, "-config", file)
	restart := func() string {
		require.Equal(t, 0, server.stop())
		server = start(t, withTokens(), "-db", db, "-config", file)
		return server.api(adminToken, "GET", policy, "").body
	}
	require.Equal(t, http.StatusOK, server.api(adminToken, "PUT", policy, `{"name": "refunds", "roles": ["lead"]}`).status)
	for range 3 {
		assert.Contains(t, restart(), "lead")
		assert.Regexp(t, `level=WARN .*policy \\"refunds\\" is left alone.* tenant=acme`, server.stderr.String())
	}

	require.Equal(t, 0, execute(t, withTokens(), "apply", "-url", server.url, file).code)
	assert.Contains(t, restart(), "agent")
	assert.NotContains(t, server.stderr.String(), "left alone")
	write(t, file, "tenant: acme\npolicies: [{name: refunds, roles: [auditor]}]\n")
	assert.Contains(t, restart(), "auditor")
}

func TestAConfigChangesTheDemoAndARestartUndoesNobodysChange(t *testing.T) {
	const targets = "/tenants/demo-retail/targets/"
	file := manifestFile(t, "tenant: demo-retail\ntargets: [{name: crm, url: \"https://crm.example/ours\"}]\n")
	args := []string{"-demo", "-db", filepath.Join(t.TempDir(), "demo.db"), "-config", file}
	first := start(t, withTokens(), args...)
	assert.Contains(t, first.api(adminToken, "GET", targets+"crm", "").body, "crm.example")
	require.Equal(t, http.StatusOK, first.api(adminToken, "PUT", targets+"billing", `{"name": "billing", "url": "https://billing.example"}`).status)
	require.Equal(t, 0, first.stop())

	again := start(t, withTokens(), args...)
	assert.Contains(t, again.api(adminToken, "GET", targets+"crm", "").body, "crm.example")
	assert.Contains(t, again.api(adminToken, "GET", targets+"billing", "").body, "billing.example")
	assert.NotContains(t, again.stderr.String(), "left alone")
}

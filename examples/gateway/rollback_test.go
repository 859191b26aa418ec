package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChangesNamesARevisionThatRollbackPlansAndThenRestores(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, "tenant: acme\nclients: [{name: old}]\n"))
	applied := succeed(t, "apply", "-url", server.url, "-prune", manifestFile(t, "tenant: acme\nclients: [{name: new}]\n"))
	listed := succeed(t, "changes", "-url", server.url, "-actor", "config", "-since", "1d", "acme")
	require.Regexp(t, `^REVISION .*\n\d+ .* config +Created client "old"\n$`, listed)
	revision := regexp.MustCompile(`\d+`).FindString(listed)
	assert.Contains(t, applied, "To undo this, roll back to revision "+revision+".")

	assert.Contains(t, succeed(t, "rollback", "-url", server.url, "-plan", "acme", revision), "+ client old  LOOSENS")
	asViewer := execute(t, variables{"MCPGOV_VIEWER_TOKEN": viewerToken}, "rollback", "-url", server.url, "-plan", "acme", revision)
	assert.Contains(t, asViewer.stdout.String(), "+ client old")
	stale := execute(t, withTokens(), "rollback", "-url", server.url, "-from", revision, "acme", revision)
	assert.Equal(t, 1, stale.code)
	assert.Contains(t, stale.stderr.String(), "has changed since the plan")
	assert.Equal(t, 2, execute(t, withTokens(), "rollback", "-url", server.url, "acme", "yesterday").code)
	assert.Equal(t, []named{{"new"}}, items[named](server, viewerToken, "/tenants/acme/clients"))

	succeed(t, "rollback", "-url", server.url, "-kind", "client", "-name", "old", "acme", revision)
	assert.Equal(t, []named{{"new"}, {"old"}}, items[named](server, viewerToken, "/tenants/acme/clients"))
	assert.Contains(t, succeed(t, "rollback", "-url", server.url, "acme", revision), "Restored. To undo this")
	assert.Equal(t, []named{{"old"}}, items[named](server, viewerToken, "/tenants/acme/clients"))
}

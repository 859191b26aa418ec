package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// printed is the output of -json.
type printed struct {
	manifest.Result
	Tenants []tenantResult
	Error   string
	Errors  problem.List
}

func TestAPipelinePlansAFolderAsAViewerAndStopsOnWhatItIsToldTo(t *testing.T) {
	t.Chdir(filepath.Dir(filepath.Dir(project(t, "${CRM}"))))
	const crm = "CRM=https://crm.invalid/a=b"
	server := start(t, withTokens(), "-db", "memory", "-config", ".", "-var", crm)
	assert.Contains(t, server.api(viewerToken, "GET", "/tenants/acme/targets/crm", "").body, "https://crm.invalid/a=b")
	plan := func(args ...string) *command {
		return execute(t, variables{"MCPGOV_VIEWER_TOKEN": viewerToken}, append([]string{"plan", "-url", server.url, "-var", crm, "tenants/"}, args...)...)
	}
	codes := func() []int {
		return []int{plan().code, plan("-fail-on", "changes").code, plan("-fail-on", "breaking").code}
	}
	assert.Equal(t, []int{0, 0, 0}, codes())

	write(t, "tenants/more.yaml", "tenant: acme\nclients: [{name: other}]\n")
	assert.Equal(t, []int{0, 3, 0}, codes())
	assert.Equal(t, "+ client other\nChanges: 1, of which breaking: 0.",
		strings.Join(strings.Split(succeed(t, "apply", "-url", server.url, "-var", crm, "-prune", "tenants"), "\n")[1:3], "\n"))

	write(t, "tenants/more.yaml", "tenant: acme\nmappings: [{name: wiki, source: {type: mcp, target: crm}}]\n")
	assert.Equal(t, []int{0, 3, 3}, codes())
	assert.Contains(t, plan("-fail-on", "breaking").stderr.String(), "the plan is incomplete")

	write(t, "tenants/more.yaml", "tenant: acme\n")
	failed := plan("-prune", "-json", "-fail-on", "breaking")
	assert.Equal(t, 3, failed.code)
	out := decode[printed](t, failed.stdout.String())
	require.Len(t, out.Changes, 1)
	assert.True(t, out.Changes[0].Breaking)
	assert.Equal(t, manifest.NotPermitted, out.Warnings[0].Kind)
	assert.Empty(t, out.Error)
}

func TestJSONSaysWhatWasAppliedAndWhereTheRestFailed(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory")
	t.Chdir(t.TempDir())
	write(t, "m/a.yaml", "tenant: acme\nclients: [{name: a}]\n---\ntenant: globex\nclients: [{name: b}]\n")
	write(t, "m/b.yaml", "tenant: initech\ntargets: [{name: a, url: 'https://a.invalid'}]\n")
	write(t, "m/c.yaml", "# A comment.\ntenant: initech\n\ntargets: [{name: b, url: '${URL}'}]\n")
	write(t, "m/notes.json", "{}")
	apply := func(code int, args ...string) (printed, *command) {
		c := execute(t, withTokens(), append(append([]string{"apply", "-url", server.url}, args...), "-json", "m")...)
		require.Equal(t, code, c.code, c.stderr.String())
		return decode[printed](t, c.stdout.String()), c
	}

	out, _ := apply(2, "-var", "URL")
	assert.Contains(t, out.Error, "write NAME=VALUE")
	out, _ = apply(1, "-var", "OTHER=")
	assert.Nil(t, out.Changes)
	assert.Equal(t, problem.List{{Path: "targets[0].url", Message: "line 4 of m/c.yaml: the variable URL is not set"}}, out.Errors)

	out, c := apply(1, "-var", "URL=b")
	assert.Contains(t, c.stderr.String(), "skipping m/notes.json")
	assert.Len(t, out.Changes, 2)
	require.Len(t, out.Tenants, 2)
	assert.Equal(t, "globex", out.Tenants[1].Tenant)
	assert.Len(t, out.Tenants[0].Changes, 1)
	assert.Contains(t, out.Errors.Error(), "targets[0].url: line 4 of m/c.yaml: must be an absolute")
	assert.Empty(t, items[named](server, viewerToken, "/tenants/initech/targets"))
}

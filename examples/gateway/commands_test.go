package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// succeed runs a command, and returns what it printed.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	c := execute(t, withTokens(), args...)
	require.Equal(t, 0, c.code, c.stderr.String())
	return c.stdout.String()
}

func TestPlanShowsWhatApplyThenDoes(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory")
	t.Chdir(filepath.Dir(project(t, newAPI(t, func() {}))))

	assert.Contains(t, succeed(t, "plan", "-url", server.url, "acme.yaml"), "support-ping")
	assert.Empty(t, items[named](server, viewerToken, "/tenants/acme/toolsets"))
	assert.Contains(t, succeed(t, "apply", "../tenants/acme.yaml", "--url="+server.url+"/"), "support-ping")
	assert.Contains(t, roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`)).body, "pong")
	assert.Contains(t, succeed(t, "plan", "-url", server.url+"/admin/", "./acme.yaml"), "No changes")
}

func TestAnExportAppliesWithNoChangesAndRebuildsATenantElsewhere(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})))
	exported := manifestFile(t, succeed(t, "export", "acme", "-url", server.url))
	assert.Contains(t, succeed(t, "apply", "-url", server.url, "-prune", exported), "No changes")

	elsewhere := start(t, withTokens(), "-db", "memory", "-config", exported)
	assert.Contains(t, roundTrip(elsewhere.toolCall("acme", elsewhere.newKey(), "support-ping", `{}`)).body, "pong")
}

func TestAProjectIsTheSameFromAnyFolderAndThroughALink(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory")
	checkout := func() string {
		file := project(t, "https://crm.invalid")
		root := filepath.Dir(filepath.Dir(file))
		write(t, filepath.Join(root, "apis", "crm.yaml"), "openapi: 3.0.3\npaths: {/ping: {$ref: ../shared/ping.yaml}}\n")
		write(t, filepath.Join(root, "shared", "ping.yaml"), `get: {operationId: ping, responses: {"200": {description: OK}}}`)
		return file
	}
	assert.Contains(t, succeed(t, "apply", "-url", server.url, checkout()), "support-ping")

	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(filepath.Dir(checkout()), link))
	t.Chdir(link)
	for _, file := range []string{"acme.yaml", "../tenants/acme.yaml", filepath.Join(link, "acme.yaml")} {
		assert.Contains(t, succeed(t, "plan", "-url", server.url, file), "No changes", file)
	}
}

func TestOnlyPruneDeletesWhatAManifestLeavesOut(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, "tenant: acme\nclients: [{name: old}]\n"))
	file := manifestFile(t, "tenant: acme\nclients: [{name: new}]\n---\ntenant: globex\nclients: [{name: other}]\n")
	succeed(t, "apply", "-url", server.url, file)
	assert.Contains(t, succeed(t, "plan", "-url", server.url, file, "-prune"), "old")
	assert.Equal(t, []named{{"new"}, {"old"}}, items[named](server, viewerToken, "/tenants/acme/clients"))

	succeed(t, "apply", "-url", server.url, file, "-prune")
	assert.Equal(t, []named{{"new"}}, items[named](server, viewerToken, "/tenants/acme/clients"))
	assert.Equal(t, []named{{"other"}}, items[named](server, viewerToken, "/tenants/globex/clients"))
}

func TestAFailedCommandSaysWhyAndChangesNothing(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory")
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	redirects := httptest.NewServer(http.RedirectHandler(server.url, http.StatusFound))
	defer redirects.Close()
	notAGateway := newAPI(t, func() {})
	good := manifestFile(t, "tenant: acme\nclients: [{name: helpdesk}]\n")
	invalid := manifestFile(t, "# A comment.\n\n\ntenant: acme\ntargets: [{name: a, url: crm}, {name: b, url: erp}]\n")
	twice := manifestFile(t, "tenant: acme\nclients: [{name: a}]\n---\ntenant: acme\nclients: [{name: b}]\n")

	for name, c := range map[string]struct {
		token string
		args  []string
		code  int
		says  string
	}{
		"no token":         {"", []string{"apply", "-url", server.url, good}, 1, "set MCPGOV_ADMIN_TOKEN"},
		"wrong token":      {"hunter2", []string{"apply", "-url", server.url, good}, 1, "does not accept the token"},
		"viewer's token":   {viewerToken, []string{"apply", "-url", server.url, good}, 1, "role"},
		"invalid objects":  {adminToken, []string{"apply", "-url", server.url, invalid}, 1, "\n  targets[1].url: line 5: must be an absolute"},
		"pruning twice":    {adminToken, []string{"apply", "-prune", "-url", server.url, twice}, 1, "tenant"},
		"empty file":       {adminToken, []string{"apply", "-url", server.url, manifestFile(t, "")}, 1, "manifest.yaml"},
		"no answer":        {adminToken, []string{"plan", "-url", hangsUp.URL, good}, 1, "did not answer"},
		"redirect":         {adminToken, []string{"plan", "-url", redirects.URL, good}, 1, "302 Found"},
		"wrong path":       {adminToken, []string{"plan", "-url", server.url + "/v2", good}, 1, "check -url"},
		"another server":   {adminToken, []string{"apply", "-url", notAGateway, good}, 1, "check -url"},
		"export from one":  {adminToken, []string{"export", "-url", notAGateway, "acme"}, 1, "check -url"},
		"unknown tenant":   {adminToken, []string{"export", "-url", server.url, "acne"}, 1, "nothing to export"},
		"missing file":     {adminToken, []string{"plan", "-url", server.url, good + ".bak"}, 1, "open " + good + ".bak"},
		"no URL":           {adminToken, []string{"plan", good}, 2, "-url needs"},
		"no scheme":        {adminToken, []string{"plan", "-url", "gateway.invalid:8080", good}, 2, "-url needs"},
		"password in URL":  {adminToken, []string{"plan", "-url", "http://me:hunter2@gateway.invalid", good}, 2, "no user name or password"},
		"no manifest":      {adminToken, []string{"apply", "-url", server.url}, 2, "apply takes manifests"},
		"no tenant's name": {adminToken, []string{"export", "-url", server.url}, 2, "export takes one tenant"},
	} {
		t.Run(name, func(t *testing.T) {
			failed := execute(t, variables{"MCPGOV_ADMIN_TOKEN": c.token}, c.args...)
			assert.Equal(t, c.code, failed.code)
			assert.Contains(t, failed.stderr.String(), c.says)
			assert.NotContains(t, failed.stderr.String(), "hunter2")
			assert.Empty(t, failed.stdout.String())
		})
	}
	assert.Empty(t, items[named](server, viewerToken, "/tenants/acme/clients"))
}

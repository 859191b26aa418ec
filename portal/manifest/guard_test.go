package manifest_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func wikiAt(url string) string {
	return `
tenant: riverside
targets: [{name: wiki, url: "` + url + `", publishers: [docs]}]
mappings: [{name: wiki, publishers: [docs], source: {type: mcp, target: wiki}}]`
}

func TestOnlyAnAdminsPlanMakesTheGatewayAskAnMCPServer(t *testing.T) {
	var asked atomic.Bool
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Store(true)
		w.WriteHeader(http.StatusNotFound)
	}))
	defer upstream.Close()
	m := parse(t, wikiAt(upstream.URL))
	w := newTenant(t)

	for _, role := range []access.Role{access.Viewer, access.Publisher, access.Security} {
		require.Len(t, warnings(w.plan(actor(role, access.All), m, manifest.Options{}), manifest.Incomplete), 1, role)
		_, err := manifest.Apply(t.Context(), w.gw, actor(role, access.All), m, manifest.Options{})
		require.ErrorIs(t, err, problem.ErrForbidden, role)
		require.False(t, asked.Load(), role)
	}
	_, err := manifest.Plan(t.Context(), w.gw, actor(access.Admin), m, manifest.Options{})
	require.Error(t, err)
	assert.True(t, asked.Load())
}

func TestAPublisherAppliesAManifestWhoseMCPServerAnAdminHasPinned(t *testing.T) {
	wiki := server.NewMCPServer("wiki", "1")
	wiki.AddTool(mcp.NewTool("search"), nil)
	upstream := httptest.NewServer(server.NewStreamableHTTPServer(wiki))
	defer upstream.Close()
	pinned := wikiAt(upstream.URL)
	w := newTenant(t, parse(t, pinned))

	m := parse(t, pinned+`
toolsets: [{name: docs, mappings: [{mapping: wiki, target: wiki, include: ["*"]}]}]`)
	result, err := manifest.Apply(t.Context(), w.gw, actor(access.Publisher, "docs"), m, manifest.Options{})
	require.NoError(t, err)
	assert.Equal(t, "+ tool docs-search", changes(result, true))
}

package portal_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestAClientsPageHasConfigurationsForTheHostsAddress(t *testing.T) {
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close(context.Background())) })
	ada := access.Actor{Name: "ada", Tenant: "acme", Roles: []access.Role{access.Admin}}
	opts := portal.Options{Gateway: gateway, Actor: func(*http.Request) (access.Actor, error) { return ada, nil }}
	for _, opts.MCPURL = range []string{"/mcp", "tools.example/mcp", "https://me:pw@tools.example/mcp", "https://tools.example/mcp?a=b", "https://tools.example/mcp/{tenant}"} {
		_, err := portal.New(opts)
		require.ErrorContains(t, err, "MCPURL", opts.MCPURL)
	}

	// The page of an empty gateway is the guide.
	opts.MCPURL = "http://tools.example/it's&$(mine)/"
	handler, err := portal.New(opts)
	require.NoError(t, err)
	get := func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return answer
	}
	assert.Equal(t, "./start?tenant=acme", get("/").Header().Get("Location"))

	_, err = gateway.Admin(ada, "acme").Clients().Put(t.Context(), clientapp.Client{Name: "helpdesk"})
	require.NoError(t, err)
	shown := map[string]string{}
	for _, m := range regexp.MustCompile(`(?s)<pre id="config-([a-z-]+)">(.*?)</pre>`).FindAllStringSubmatch(get("/clients/acme/helpdesk").Body.String(), -1) {
		shown[m[1]] = html.UnescapeString(m[2])
	}
	const address, word = `"http://tools.example/it's&$(mine)/acme"`, `'http://tools.example/it'\''s&$(mine)/acme'`
	const headers = `"headers": {"Authorization": "Bearer YOUR_API_KEY"}`
	assert.Equal(t, "claude mcp add --transport http acme "+word+" \\\n  --header 'Authorization: Bearer YOUR_API_KEY'", shown["claude-code"])
	assert.Contains(t, shown["curl"], "curl "+word+" ")
	assert.JSONEq(t, `{"mcpServers": {"acme": {"url": `+address+`, `+headers+`}}}`, shown["cursor"])
	assert.JSONEq(t, `{"servers": {"acme": {"type": "http", "url": `+address+`, `+headers+`}}}`, shown["vs-code"])
	assert.JSONEq(t, `{"mcpServers": {"acme": {"command": "npx", "env": {"AUTH_HEADER": "Bearer YOUR_API_KEY"},
		"args": ["-y", "mcp-remote", `+address+`, "--transport", "http-only", "--header", "Authorization:${AUTH_HEADER}", "--allow-http"]}}}`, shown["stdio"])
}

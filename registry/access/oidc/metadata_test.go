package oidc_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

const (
	origin    = "https://gateway.example"
	wellKnown = "/.well-known/oauth-protected-resource"
)

func (f *fixture) metadata(method, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.Metadata().ServeHTTP(w, httptest.NewRequest(method, wellKnown+path, nil))
	return w
}

func TestEachEndpointHasMetadataUnderItsPublicURL(t *testing.T) {
	f := newFixture(t, oidc.Options{Resource: origin + "/ai/mcp/", Scopes: []string{"read", "write"}})
	for _, path := range []string{"/mcp/acme", "/mcp/acme/", "/mcp/unknown/Some_tools"} {
		assert.Equal(t, `Bearer resource_metadata="`+origin+wellKnown+"/ai"+path+`", scope="read write"`, f.Challenge(request(path+"?q", "")))
		w := f.metadata(http.MethodGet, "/ai"+path)
		assert.Equal(t, "application/json", w.Header().Get("Content-Type"))
		assert.JSONEq(t, `{"resource":"`+origin+"/ai"+path+`","authorization_servers":["`+f.URL+`"],
			"bearer_methods_supported":["header"],"scopes_supported":["read","write"]}`, w.Body.String())
	}
	for _, path := range []string{"", "/ai/mcp", "/ai/mcpx/acme", "/mcp/acme", "/ai/mcp/a/b/c", "/ai/mcp/a%22b"} {
		assert.Equal(t, http.StatusNotFound, f.metadata(http.MethodGet, path).Code, path)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, f.metadata(http.MethodPost, "/ai/mcp/acme").Code)
	preflight := f.metadata(http.MethodOptions, "/ai/mcp/acme")
	assert.Equal(t, http.StatusNoContent, preflight.Code)
	assert.Equal(t, "*", preflight.Header().Get("Access-Control-Allow-Origin"))
}

func TestAChallengeSaysOnlyWhatIsKnown(t *testing.T) {
	f := newFixture(t, oidc.Options{Resource: origin})
	assert.Equal(t, `Bearer error="invalid_token", resource_metadata="`+origin+wellKnown+`/acme"`, f.Challenge(request("/mcp/acme", "stale")))
	assert.Equal(t, `Bearer realm="mcp"`, f.Challenge(request("/mcp/a%22,b", "")))

	f = newFixture(t, oidc.Options{})
	assert.Equal(t, `Bearer realm="mcp"`, f.Challenge(request("/mcp/acme", "")))
	assert.Equal(t, http.StatusNotFound, f.metadata(http.MethodGet, "/acme").Code)
}

func TestATokenForAnEndpointsURLIsGoodThereAlone(t *testing.T) {
	f := newFixture(t, oidc.Options{Resource: origin + "/mcp"})
	token := f.Token(claims{"aud": origin + "/mcp/acme/support"})
	_, err := f.Caller(request("/mcp/acme/support", token), "acme")
	assert.NoError(t, err)
	f.refuses(token, "audience")
	f.refuses(f.Token(claims{"aud": "https://elsewhere.example/mcp/acme"}), "audience")
}

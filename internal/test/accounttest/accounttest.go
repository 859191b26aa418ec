// Package accounttest gives the tests of pages and routes some accounts to connect.
package accounttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// TokenPrefix begins every token. The rest is the code that it was given for.
const TokenPrefix = "token-of-"

// BadCode is the one code that the provider refuses.
const BadCode = "bad"

// Manifest starts a provider, and returns a manifest that gives the client "helpdesk" the
// tool git-me there, by the auth profile "git-user". The tool's result has the token's
// code as "login". The provider has no page: a test sends its own answer to the callback.
func Manifest(t *testing.T, tenant string) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if code := r.PostFormValue("code"); code != BadCode {
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer"}`, TokenPrefix+code)
			return
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
	})
	mux.HandleFunc("GET /me", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"login": %q}`, strings.TrimPrefix(mcpgov.APIKey(r), TokenPrefix))
	})
	provider := httptest.NewServer(mux)
	t.Cleanup(provider.Close)
	return fmt.Sprintf(`tenant: %s
targets: [{name: git, label: Acme Git, url: "%s"}]
authProfiles:
  - {name: git-user, type: authorizationCode, authUrl: "%[2]s/authorize", tokenUrl: "%[2]s/token", clientId: gateway, scopes: [repo], targets: [git]}
mappings:
  - name: git
    source:
      type: openapi
      text: '{"openapi": "3.0.3", "info": {"title": "Git", "version": "1"}, "paths": {"/me": {"get": {"operationId": "me", "responses": {"200": {"description": "OK"}}}}}}'
clients: [{name: helpdesk}]
toolsets:
  - {name: git, mappings: [{mapping: git, target: git, auth: git-user, include: [me]}], clients: [{client: helpdesk}]}
`, tenant, provider.URL)
}

// Publish applies [Manifest].
func Publish(t *testing.T, g *mcpgov.Gateway, tenant string) {
	t.Helper()
	manifests, err := manifest.Parse([]byte(Manifest(t, tenant)))
	require.NoError(t, err)
	admin := access.Actor{Name: "setup", Tenant: tenant, Roles: []access.Role{access.Admin}}
	_, err = manifest.Apply(t.Context(), g, admin, manifests[0], manifest.Options{})
	require.NoError(t, err)
}

// Me calls git-me, and returns the caller's login or else their link.
func Me(t *testing.T, g *mcpgov.Gateway, caller access.Caller) string {
	t.Helper()
	result, err := g.Call(t.Context(), caller, mcpgov.Request{Tool: "git-me"})
	require.NoError(t, err)
	var answer struct {
		Results struct{ Login string }
		Error   struct{ ConnectURL string }
	}
	require.NoError(t, json.Unmarshal(result.Structured, &answer))
	said := cmp.Or(answer.Results.Login, answer.Error.ConnectURL)
	require.NotEmpty(t, said, result.Text)
	return said
}

// Answer returns the query with which a provider would send a browser back from a URL.
func Answer(t *testing.T, authorizationURL, name, value string) url.Values {
	t.Helper()
	u, err := url.Parse(authorizationURL)
	require.NoError(t, err)
	return url.Values{"state": {u.Query().Get("state")}, name: {value}}
}

// Connect connects a caller's account without any page. Their login is "someone".
func Connect(t *testing.T, g *mcpgov.Gateway, caller access.Caller) account.Connection {
	t.Helper()
	authorization, err := g.Accounts().Begin(t.Context(), path.Base(Me(t, g, caller)), caller)
	require.NoError(t, err)
	connection, err := g.Accounts().Finish(t.Context(), caller.Tenant, "git-user", Answer(t, authorization.URL, "code", "someone"), authorization.Binding)
	require.NoError(t, err)
	return connection
}

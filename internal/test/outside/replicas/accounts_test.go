package replicas

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

func TestThreeGatewaysUseEachRotatingRefreshTokenOnce(t *testing.T) {
	t.Setenv("MCPGOV_MASTER_KEY", "7c1f0e4ab9d24836a5e0c3b71d9f62e8840b5a17")
	t.Setenv("MCPGOV_SECRET_ACME__IDP_CLIENT", "the-secret-of-the-gateway")
	t.Run("SQLite", func(t *testing.T) { rotateTokens(t, filepath.Join(t.TempDir(), "mcpgov.db")) })
	t.Run("PostgreSQL", func(t *testing.T) { rotateTokens(t, pgtest.URL(t)) })
}

func rotateTokens(t *testing.T, db string) {
	// Each step of connecting reaches another replica.
	var replicas [3]tenant
	var turn atomic.Int64
	balancer := rig.Serve(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		to, _ := url.Parse(replicas[turn.Add(1)%3].url) // It has been called at.
		r.SetURL(to)
	}})
	for i := range replicas {
		replicas[i] = tenant{startGateway(t, db, "-public-url", balancer.URL), "acme"}
	}
	idp := startProvider(t, balancer.URL+"/connect/callback/acme/own")
	require.NoError(t, replicas[0].admin(http.MethodPost, "apply", object{
		"tenant":  "acme",
		"targets": []object{{"name": "desk", "url": idp.url}},
		"authProfiles": []object{{
			"name": "own", "type": "authorizationCode", "issuer": idp.url, "clientId": "gateway", "secret": "idp-client",
			"scopes": []string{"openid"}, "targets": []string{"desk"},
		}},
		"mappings": []object{{"name": "desk", "source": object{"type": "openapi", "text": `{"openapi": "3.0.3", "info": {"title": "Provider", "version": "1"},
			"paths": {"/me": {"get": {"operationId": "me", "responses": {"200": {"description": "The user."}}}}}}`}}},
		"clients": []object{{"name": "desk"}},
		"toolsets": []object{{
			"name": "desk", "clients": []object{{"client": "desk"}},
			"mappings": []object{{"mapping": "desk", "target": "desk", "auth": "own", "include": []string{"*"}}},
		}},
	}, nil))

	users := map[string]key{}
	for _, name := range []string{"ana", "ben"} {
		k, err := replicas[0].createKey("desk")
		require.NoError(t, err)
		users[name] = k
		idp.connect(replicas[1].me(t, k).Error.ConnectURL, k, name)
	}
	// rush has every user make four calls at once on each replica.
	rush := func() {
		var callers sync.WaitGroup
		for name, k := range users {
			for i := range 4 * len(replicas) {
				callers.Go(func() {
					answer := replicas[i%3].me(t, k)
					assert.Equal(t, name, answer.Results.Sub, answer.Error.Message)
				})
			}
		}
		callers.Wait()
	}
	rush()
	assert.Equal(t, refreshes{}, idp.command(object{}))

	rounds := count(5, 100)
	for range rounds {
		idp.command(object{"endAccessTokens": true})
		rush()
	}
	assert.Equal(t, refreshes{Refreshed: rounds * len(users)}, idp.command(object{}))

	idp.command(object{"endAccessTokens": true, "revokeGrants": true})
	for _, n := range replicas {
		assert.NotEmpty(t, n.me(t, users["ana"]).Error.ConnectURL, "a revoked grant gives the link again")
	}
	assert.Equal(t, 1, idp.command(object{}).Refused, "a refused token is not tried again")
	idp.connect(replicas[2].me(t, users["ana"]).Error.ConnectURL, users["ana"], "ana")
	assert.Equal(t, "ana", replicas[0].me(t, users["ana"]).Results.Sub)
}

// A whoAmI is the result of the tool that asks the provider whose token it was sent.
type whoAmI struct {
	Results struct{ Sub string }
	Error   struct{ Message, ConnectURL string }
}

func (n tenant) me(t *testing.T, k key) whoAmI {
	var result struct{ StructuredContent whoAmI }
	assert.NoError(t, n.mcp(k, "tools/call", object{"name": "desk-me", "arguments": object{}}, &result))
	return result.StructuredContent
}

// A provider is npm's oidc-provider, as testdata/provider.js sets it up.
type provider struct {
	t      *testing.T
	script *rig.Script
	url    string
}

type refreshes struct{ Refreshed, Refused int }

func startProvider(t *testing.T, redirectURI string) *provider {
	p := &provider{t: t, script: rig.StartScript(t, "testdata/provider.js", redirectURI)}
	require.NoError(t, p.script.Receive(&p.url))
	return p
}

func (p *provider) command(c object) (counts refreshes) {
	require.NoError(p.t, p.script.Send(c))
	require.NoError(p.t, p.script.Receive(&counts))
	return counts
}

// connect follows a link as a browser would whose user has the key, and that name at the provider.
func (p *provider) connect(link string, k key, name string) {
	t := p.t
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	at, err := url.Parse(p.url)
	require.NoError(t, err)
	jar.SetCookies(at, []*http.Cookie{{Name: "user", Value: name}})
	browser := &http.Client{Jar: jar, Timeout: rig.Patience}
	submit := func(form url.Values) string {
		resp, err := browser.PostForm(link, form)
		require.NoError(t, err)
		defer resp.Body.Close()
		page, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return string(page)
	}
	require.Contains(t, submit(url.Values{"key": {k.Secret}}), "Connect your desk account")
	require.Contains(t, submit(nil), "Your account is connected")
}

package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func (c *command) signIn(token, next string, header ...string) answer {
	c.t.Helper()
	form := url.Values{"token": {token}, "next": {next}}
	return c.send("POST", signInPath, form.Encode(), append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (c *command) statusWith(session string) int {
	c.t.Helper()
	return c.send("GET", "/admin/api/v1/oversight/tools", "", "Cookie", sessionCookie+"="+session).status
}

func TestABrowserSignsInReturnsToItsPageAndSignsOut(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory")
	assert.Equal(t, "/admin/", server.send("GET", "/", "").header.Get("Location"))
	const wanted = "/admin/oversight?tenant=acme"
	form := server.send("GET", server.send("GET", wanted, "").header.Get("Location"), "")
	require.Equal(t, http.StatusOK, form.status)
	assert.Contains(t, form.body, `name="next" value="`+wanted+`"`)
	assert.Contains(t, form.header.Get("Content-Security-Policy"), "default-src 'none'")
	assets := regexp.MustCompile(`(?:href|src)="([^"]+)"`).FindAllStringSubmatch(form.body, -1)
	require.NotEmpty(t, assets)
	for _, asset := range assets {
		assert.Equal(t, http.StatusOK, server.send("GET", asset[1], "").status, asset[1])
	}

	in := server.signIn(" "+securityToken+"\n", wanted)
	assert.Equal(t, wanted, in.header.Get("Location"))
	require.Len(t, in.cookies, 1)
	cookie := in.cookies[0]
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.False(t, cookie.Secure)
	assert.NotContains(t, cookie.Value, securityToken)
	assert.Contains(t, server.send("GET", wanted, "", "Cookie", cookie.Name+"="+cookie.Value).body, `action="`+signOutPath+`"`)

	out := server.send("POST", signOutPath, "")
	assert.Equal(t, signInPath+"?signed-out", out.header.Get("Location"))
	require.Len(t, out.cookies, 1)
	assert.Equal(t, []string{cookie.Name, cookie.Path, ""}, []string{out.cookies[0].Name, out.cookies[0].Path, out.cookies[0].Value})
	assert.Negative(t, out.cookies[0].MaxAge)
}

func TestASessionHoldsOnEveryReplicaUntilItIsSignedOutOrItsTokenChanges(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "shared.db")
	server, replica := start(t, withTokens(), "-db", db), start(t, withTokens(), "-db", db)
	session, other := server.signIn(securityToken, "").cookies[0].Value, server.signIn(securityToken, "").cookies[0].Value
	assert.Equal(t, http.StatusOK, replica.statusWith(session))
	assert.Equal(t, http.StatusForbidden, server.statusWith(server.signIn(viewerToken, "").cookies[0].Value))
	for name, refused := range map[string]string{"altered": "9" + session, "the token": securityToken, "empty": ""} {
		assert.Equal(t, http.StatusUnauthorized, server.statusWith(refused), name)
	}
	assert.Equal(t, http.StatusUnauthorized, server.api(session, "GET", "/tenants", "").status, "a session is no token")

	rotated := withTokens()
	rotated["MCPGOV_SECURITY_TOKEN"] = "another-token-of-security"
	assert.Equal(t, http.StatusUnauthorized, start(t, rotated, "-db", db).statusWith(session))

	for range 2 {
		assert.Equal(t, http.StatusSeeOther, replica.send("POST", signOutPath, "", "Cookie", sessionCookie+"="+session).status)
	}
	assert.Equal(t, []int{401, 401, 200}, []int{server.statusWith(session), replica.statusWith(session), server.statusWith(other)})

	next := server.signIn(securityToken, "", "Cookie", sessionCookie+"="+other).cookies[0].Value
	assert.Equal(t, []int{401, 200}, []int{replica.statusWith(other), replica.statusWith(next)}, "signing in ends the browser's earlier session")
}

// failingState is a state that can be read, and not deleted from.
type failingState struct{ store.State }

func (failingState) Delete(context.Context, string, string, store.Version) error {
	return errors.New("the database is down")
}

func TestTheStoreLearnsNothingOfASessionAndAFailedSignOutSaysSo(t *testing.T) {
	t.Parallel()
	state, mux := memory.New(), http.NewServeMux()
	routeSignIn(mux, administrators{tokens: tokens{{role: access.Admin, secret: adminToken}}, sessions: sessions{failingState{state}}}, slog.New(slog.DiscardHandler))
	post := func(path string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "POST", path, strings.NewReader("token="+adminToken))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for _, cookie := range cookies {
			r.AddCookie(cookie)
		}
		mux.ServeHTTP(w, r)
		return w
	}
	cookie, err := http.ParseSetCookie(post(signInPath).Header().Get("Set-Cookie"))
	require.NoError(t, err)
	stored, err := state.Scan(t.Context(), sessionsTenant, "", store.Page{})
	require.NoError(t, err)
	require.Len(t, stored, 1)
	assert.WithinDuration(t, time.Now().Add(sessionLifetime), stored[0].Expires, time.Hour)
	for _, secret := range []string{cookie.Value, adminToken} {
		assert.NotContains(t, stored[0].Key+string(stored[0].Value), secret)
	}

	out := post(signOutPath, cookie)
	assert.Equal(t, http.StatusServiceUnavailable, out.Code)
	assert.Contains(t, out.Body.String(), "You are still signed in")
	assert.Empty(t, out.Header().Get("Set-Cookie"))
}

func TestTheCookieIsSecureBehindTLS(t *testing.T) {
	t.Parallel()
	in := start(t, withTokens(), "-db", "memory").signIn(adminToken, "", "Host", "gateway.example", "Origin", "https://gateway.example")
	require.Len(t, in.cookies, 1)
	assert.True(t, in.cookies[0].Secure)
}

func TestARefusedSignInSetsNoCookie(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory")
	wrong := server.signIn("mistyped", `/admin/audit?q="><b>`)
	assert.Equal(t, http.StatusUnauthorized, wrong.status)
	assert.Contains(t, wrong.body, `role="alert"`)
	assert.Contains(t, wrong.body, `value="/admin/audit?q=&#34;&gt;&lt;b&gt;"`)
	assert.NotContains(t, wrong.body, "mistyped")

	for name, c := range map[string]struct {
		answer
		want int
	}{
		"no token":              {server.signIn("", ""), http.StatusUnauthorized},
		"too large":             {server.signIn(adminToken, strings.Repeat("x", maxSignInForm)), http.StatusUnauthorized},
		"from another site":     {server.signIn(adminToken, "", "Sec-Fetch-Site", "cross-site"), http.StatusForbidden},
		"out from another site": {server.send("POST", signOutPath, "", "Origin", "https://other.example"), http.StatusForbidden},
	} {
		assert.Equal(t, c.want, c.status, name)
		assert.Empty(t, c.cookies, name)
	}
}

func TestSigningInLeadsOnlyToThePortal(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory")
	for _, next := range []string{
		"", "https://other.example/admin/x", "//other.example/admin/x", `/\other.example`, "javascript:void(0)", "/mcp/acme", "/administer",
		"/admin/../healthz", "/admin/%2e%2e/healthz", `/admin/#/../../\other.example`, "/admin/x\r\nA: b",
	} {
		assert.Equal(t, portalPath, server.signIn(adminToken, next).header.Get("Location"), next)
	}
}

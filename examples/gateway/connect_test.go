package main

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/accounttest"
)

// me calls git-me, and returns the caller's login or else their link.
func (c *command) me(credential string) string {
	c.t.Helper()
	content := decode[struct {
		Result struct {
			StructuredContent struct {
				Results struct{ Login string }
				Error   struct{ ConnectURL string }
			}
		}
	}](c.t, roundTrip(c.toolCall("acme", credential, "git-me", `{}`)).body).Result.StructuredContent
	return content.Results.Login + content.Error.ConnectURL
}

func TestUsersConnectAccountsWithTheKeyOrTheJWTThatTheyCallWith(t *testing.T) {
	t.Parallel()
	const public = "https://tools.example"
	idp := newIssuer(t)
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, accounttest.Manifest(t, "acme")),
		"-public-url", public, "-oidc-issuer", idp.URL, "-oidc-audience", "tools")
	good := claims{"aud": "tools", "tenant": "acme", "client_id": "helpdesk"}
	post := func(link string, form url.Values, cookies ...*http.Cookie) answer {
		request := server.request("POST", link, form.Encode(), "Content-Type", "application/x-www-form-urlencoded")
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		return roundTrip(request)
	}

	for login, credential := range map[string]string{
		"ana":   server.newKey(),
		"ben":   idp.sign(good, claims{"sub": "ben"}),
		"carla": idp.sign(good, claims{"sub": "carla", "aud": public + "/mcp/acme"}),
	} {
		link, ok := strings.CutPrefix(server.me(credential), public)
		require.True(t, ok, link)
		assert.Equal(t, http.StatusUnauthorized, post(link, url.Values{"key": {adminToken}}).status)
		assert.Equal(t, http.StatusForbidden, post(link, url.Values{"key": {idp.sign(good, claims{"sub": "mallory"})}}).status)

		leaving := post(link, nil, post(link, url.Values{"key": {credential}}).cookies...)
		require.Len(t, leaving.cookies, 1, leaving.body)
		provider := leaving.header.Get("Location")
		assert.Contains(t, provider, "redirect_uri="+url.QueryEscape(public+"/connect/callback/acme/git-user"))
		server.send("GET", "/connect/callback/acme/git-user?"+accounttest.Answer(t, provider, "code", login).Encode(), "",
			"Cookie", leaving.cookies[0].Name+"="+leaving.cookies[0].Value)
		assert.Equal(t, login, server.me(credential))
		assert.NotContains(t, server.stderr.String(), link)
		assert.NotContains(t, server.stderr.String(), credential)
	}
}

package browser_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const giteaDescription = `openapi: 3.0.3
info: {title: Gitea, version: "1"}
paths:
  /user:
    get: {operationId: me, responses: {"200": {description: The authenticated user}}}
`

func TestTwoUsersConnectToGiteaAndEachCallsAsThemselves(t *testing.T) {
	gitea := rig.StartGitea(t)
	s := newSite(t)
	_, err := s.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "git", Label: "Gitea", URL: gitea.URL + "/api/v1"})
	require.NoError(t, err)

	// An admin registers the gateway with Gitea, by what the profile's form says.
	b := s.browse(as(access.Admin))
	b.open("auth-profiles/new")
	b.choose("#f-type", string(mapping.AuthorizationCode))
	clientID, secret := gitea.AddApplication(t, "Tools", strings.Replace(b.value("#f-redirectUri"), "NAME", "git-user", 1))
	t.Setenv("MCPGOV_SECRET_ACME__GIT_CLIENT", secret)
	for name, value := range map[string]string{
		"name": "git-user", "clientId": clientID, "secret": "git-client", "scopes": "read:user",
		"authUrl": gitea.URL + "/login/oauth/authorize", "tokenUrl": gitea.URL + "/login/oauth/access_token",
	} {
		b.paste("#f-"+name, value)
	}
	b.click(labelled("git"))
	b.follow(labelled("Create auth profile"))
	b.see("Saved.")
	s.publishGitea()

	carla, dev := s.addUser(gitea, "carla"), s.addUser(gitea, "dev")
	b.goTo(carla.me().Error.ConnectURL)
	b.screenshot("connect-proof")
	b.presentKey(dev.key)
	b.see("This is for someone else")
	b.presentKey(carla.key)
	b.see("carla's laptop")
	b.screenshot("connect-consent")
	b.signInToGitea(carla)
	b.follow(labelled("Authorize Application"))
	b.see("Your account is connected")
	b.screenshot("connect-accounts")
	assert.Equal(t, "carla", carla.me().Results.Login)

	// The second user has a phone, and declines at first.
	b.forgetCookies()
	run(b, "be a phone", chromedp.EmulateViewport(360, 740))
	link := dev.me().Error.ConnectURL
	b.goTo(link)
	b.presentKey(dev.key)
	assert.True(t, eval[bool](b, "document.documentElement.scrollWidth <= innerWidth"), "the page fits")
	b.screenshot("connect-consent-phone")
	b.signInToGitea(dev)
	b.follow(labelled("Cancel"))
	b.see("Access was not granted")
	b.screenshot("connect-denied")
	b.follow(labelled("Try again"))
	b.follow(labelled("Continue to Gitea"))
	b.follow(labelled("Authorize Application"))
	b.see("Your account is connected")
	assert.Equal(t, "dev", dev.me().Results.Login)
	assert.Equal(t, "carla", carla.me().Results.Login)

	run(b, "be a desktop", chromedp.EmulateViewport(1360, 900))
	own := eval[string](b, "location.origin + location.pathname")
	b.goTo(link)
	b.see("This link no longer works")
	b.signIn(as(access.Admin))
	b.open("auth-profiles/acme/git-user")
	b.screenshot("auth-profile-own-account")
	b.follow(labelled("Who is connected"))
	b.see("dev's laptop")
	b.screenshot("connections")
	b.follow(`//tr[contains(., "carla")]//button`)
	b.see("The account is disconnected")
	assert.NotEmpty(t, carla.me().Error.ConnectURL)
	assert.Equal(t, "dev", dev.me().Results.Login)

	b.goTo(own)
	b.follow(labelled("Disconnect"))
	b.see("You have none")
	assert.NotEmpty(t, dev.me().Error.ConnectURL)
}

// publishGitea gives [rig.Client] the tool git-me, with the auth profile git-user.
func (s *site) publishGitea() {
	api, err := openapi.Import([]byte(giteaDescription))
	require.NoError(s.t, err)
	_, err = s.AsAdmin().Mappings().Put(s.t.Context(), mapping.Mapping{Name: "git", API: api})
	require.NoError(s.t, err)
	s.PublishToolset(s.t, toolset.Toolset{
		Name: "git", Mappings: []toolset.Binding{{Mapping: "git", Target: "git", Auth: "git-user", Include: []string{"me"}}},
	})
}

// A giteaUser has an account at Gitea, and a key of their own to the gateway.
type giteaUser struct {
	site                *site
	name, password, key string
}

func (s *site) addUser(gitea *rig.Gitea, name string) giteaUser {
	_, key, err := s.AsAdmin().Keys(rig.Client).Create(s.t.Context(), clientapp.Key{Name: name + "'s laptop"})
	require.NoError(s.t, err)
	return giteaUser{s, name, gitea.AddUser(s.t, name), key}
}

// me calls the tool that asks Gitea who is calling.
func (u giteaUser) me() (answer struct {
	Results struct{ Login string }
	Error   struct{ ConnectURL string }
},
) {
	t := u.site.t
	t.Helper()
	caller, err := u.site.Authenticate(t.Context(), rig.Tenant, u.key)
	require.NoError(t, err)
	result, err := u.site.Call(t.Context(), caller, mcpgov.Request{Tool: "git-me"})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(result.Structured, &answer))
	return answer
}

// goTo loads a page that is not the Portal's.
func (b *tab) goTo(url string) { b.t.Helper(); run(b, "open "+url, chromedp.Navigate(url)) }

// paste fills a control at once.
func (b *tab) paste(selector, text string) { b.t.Helper(); b.choose(selector, text) }

func (b *tab) forgetCookies() {
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	require.NoError(b.t, err)
}

func (b *tab) presentKey(key string) {
	b.t.Helper()
	b.paste("#key", key)
	b.follow(labelled("Continue"))
}

func (b *tab) signInToGitea(u giteaUser) {
	b.t.Helper()
	b.follow(labelled("Continue to Gitea"))
	b.paste("#user_name", u.name)
	b.paste("#password", u.password)
	b.follow(labelled("Sign In") + "[self::button]")
}

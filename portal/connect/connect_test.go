package connect_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/accounttest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/connect"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
)

const askedForProof = "Show that it is you"

func TestTheHolderOfAKeyIsToldWhatIsConnectedAndConnectsIt(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana := s.withKey("acme", "Ana's <script>laptop")
	link, b := ana.me(), s.browser()
	b.get(link).want(http.StatusOK, "Your API key").lacks("laptop", ana.KeyID, "helpdesk", "Acme Git")
	b.present(link, " "+ana.key[:9]+"\n"+ana.key[9:]).
		want(http.StatusOK, "Connect your Acme Git account", "Ana's <script>laptop", "helpdesk", "repo", "shares the key").lacks(ana.key)

	provider := b.begin(link)
	b.comeBack(provider, "code", "ana").want(http.StatusOK, "Your account is connected", "Disconnect")
	assert.Equal(t, "ana", ana.me())

	b.comeBack(provider, "code", "ben").want(http.StatusGone)
	b.get(link).want(http.StatusGone, "no longer works")
	b.post(link, nil).want(http.StatusGone)
	assert.Equal(t, "ana", ana.me())
	assert.NotContains(t, s.log.String(), ana.key)
}

func TestALinkIsWorthlessToAnyoneButItsHolder(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana, ben, outsider := s.withKey("acme", "Ana's laptop"), s.withKey("acme", "Ben's laptop"), s.withKey("globex", "Ana's laptop")
	link := ana.me()
	refused := func(p page, status int) {
		t.Helper()
		p.want(status, askedForProof).lacks("Ana's laptop", ana.KeyID)
		assert.Empty(t, p.Header().Values("Set-Cookie"))
	}
	refused(s.browser().post(link, nil), http.StatusOK)
	for key, status := range map[string]int{ben.key: http.StatusForbidden, outsider.key: http.StatusUnauthorized, ana.key + "x": http.StatusUnauthorized} {
		refused(s.browser().present(link, key), status)
		refused(s.browser("Authorization", "Bearer "+key).post(link, nil), status)
		refused(s.browser("X-API-Key", key).get(link), status)
	}
	refused(s.browser().post(link+"?key="+ana.key, nil), http.StatusOK)

	bens, outsiders := s.browser(), s.browser()
	bens.present(ben.me(), ben.key).want(http.StatusOK, "Ben's laptop")
	refused(bens.post(link, nil), http.StatusForbidden)
	outsiders.present(outsider.me(), outsider.key).want(http.StatusOK, "globex")
	refused(outsiders.post(link, nil), http.StatusOK)
}

func TestAKeyCanBePresentedInAHeader(t *testing.T) {
	s := newSite(t, connect.Options{})
	for header, scheme := range map[string]string{"Authorization": "Bearer ", "X-API-Key": ""} {
		ana := s.withKey("acme", "Ana's laptop")
		b := s.browser(header, scheme+ana.key)
		b.get(ana.me()).want(http.StatusOK, "Ana's laptop")
		b.header.Del(header)
		b.comeBack(b.begin(ana.me()), "code", "ana").want(http.StatusOK)
		assert.Equal(t, "ana", ana.me())
	}
}

func TestTheProvidersAnswerCountsOnlyInTheBrowserThatBegan(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana, ben := s.withKey("acme", "Ana's"), s.withKey("acme", "Ben's")
	anas, bens := s.browser("X-API-Key", ana.key), s.browser("X-API-Key", ben.key)
	passedOn := anas.begin(ana.me())
	bens.begin(ben.me())

	s.browser().comeBack(passedOn, "code", "ben").want(http.StatusForbidden, "another browser")
	bens.comeBack(passedOn, "code", "ben").want(http.StatusForbidden, "another browser").lacks("Try again")
	assert.Contains(t, ana.me(), "/link/")
	assert.Contains(t, ben.me(), "/link/")
}

func TestOneBrowserCanConnectTwoAccountsAtOnce(t *testing.T) {
	s := newSite(t, connect.Options{})
	home, work, b := s.withKey("acme", "home"), s.withKey("globex", "work"), s.browser()
	b.present(home.me(), home.key)
	first := b.begin(home.me())
	b.present(work.me(), work.key)
	second := b.begin(work.me())
	b.comeBack(first, "code", "home").want(http.StatusOK, "Your account is connected")
	b.comeBack(second, "code", "work").want(http.StatusOK, "Your account is connected")
	assert.Equal(t, []string{"home", "work"}, []string{home.me(), work.me()})
}

func TestAFailedAttemptLeadsBackToItsLink(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana := s.withKey("acme", "Ana's")
	link, b := ana.me(), s.browser("X-API-Key", ana.key)
	retry := fmt.Sprintf(`href="%s">Try again`, strings.TrimPrefix(link, origin))

	b.comeBack(b.begin(link), "error", "access_denied").want(http.StatusForbidden, "Access was not granted", retry)
	b.comeBack(b.begin(link), "error", "call 555-0100").want(http.StatusBadGateway, retry).lacks("555-0100")
	b.comeBack(b.begin(link), "code", accounttest.BadCode).want(http.StatusBadGateway, retry).lacks("127.0.0.1")
	for _, other := range []string{"acme/bank", "globex/git-user"} { // The provider has sent the user on to that one's.
		b.get(origin+mount+"callback/"+other+"?"+accounttest.Answer(t, b.begin(link), "code", "ana").Encode()).want(http.StatusBadGateway, retry)
	}
	replaced, latest := b.begin(link), b.begin(link)
	b.comeBack(replaced, "code", "ana").want(http.StatusGone, retry)
	assert.Equal(t, link, ana.me())

	b.send(http.MethodHead, origin+mount+"callback/acme/git-user?"+accounttest.Answer(t, latest, "code", "ana").Encode(), nil)
	b.comeBack(latest, "code", "ana").want(http.StatusOK)
	assert.Equal(t, "ana", ana.me())
}

// signedIn takes a header for the host's session.
func signedIn(r *http.Request, _ string) (access.Caller, error) {
	switch name := r.Header.Get("X-User"); name {
	case "":
		return access.Caller{}, mcpgov.ErrUnauthenticated
	case "unlucky":
		return access.Caller{}, fmt.Errorf("sessions.internal: %w", problem.ErrNotFound)
	default:
		return access.Caller{Tenant: "acme", Subject: name}, nil
	}
}

func TestTheHostsSignInProvesASubject(t *testing.T) {
	s := newSite(t, connect.Options{SignedIn: signedIn, SignIn: "https://login.example/?app=tools"})
	ana := s.withSubject("ana@people.example")
	link := ana.me()
	s.browser().post(link, nil).
		want(http.StatusOK, "https://login.example/?app=tools&next="+url.QueryEscape(strings.TrimPrefix(link, origin))).lacks("<input", "ana@")
	s.browser("X-User", "ben@people.example").post(link, nil).want(http.StatusForbidden, "for someone else").lacks("ana@")
	s.browser("X-User", "unlucky").get(link).want(http.StatusServiceUnavailable).lacks("sessions.internal")
	s.browser("X-User", ana.Subject).get(origin + mount + "accounts/globex").want(http.StatusForbidden)
	s.browser("X-User", ana.Subject).get(s.withKey("acme", "shared").me()).want(http.StatusForbidden, "Your API key").lacks("Sign in")

	b := s.browser("X-User", ana.Subject, "Authorization", "Bearer added-by-a-proxy")
	b.get(link).want(http.StatusOK, ana.Subject).lacks("shares the key")
	b.comeBack(b.begin(link), "code", "ana").want(http.StatusOK, ana.Subject)
	assert.Equal(t, "ana", ana.me())

	b.header = http.Header{}
	b.get(accounts).want(http.StatusOK, askedForProof) // Signing out of the host leaves nothing behind.
}

func TestTheHostCanCheckWhatIsTyped(t *testing.T) {
	callerOf := func(subject, issuer string) access.Caller {
		return access.Caller{Tenant: "acme", Client: "helpdesk", Subject: subject, Token: access.Token{Issuer: issuer, Subject: subject}}
	}
	s := newSite(t, connect.Options{Authenticate: func(r *http.Request, _ string) (access.Caller, error) {
		subject, issuer, ok := strings.Cut(mcpgov.APIKey(r), "@")
		if !ok {
			return access.Caller{}, errors.New("cannot look up " + subject)
		}
		return callerOf(subject, issuer), nil
	}})
	ana := user{site: s, Caller: callerOf("ana", "idp.example")}
	link, b := ana.me(), s.browser()
	b.get(link).want(http.StatusOK, "Your access token")
	b.present(link, "ana@elsewhere.example").want(http.StatusForbidden)
	b.present(link, "plain-old-words").want(http.StatusServiceUnavailable)
	assert.Contains(t, s.log.String(), "cannot look up")
	assert.NotContains(t, s.log.String(), "plain-old-words")
	b.present(origin+mount+"accounts/globex", "ana@idp.example").want(http.StatusUnauthorized)

	b.present(link, "ana@idp.example").want(http.StatusOK, "idp.example")
	b.comeBack(b.begin(link), "code", "ana").want(http.StatusOK)
	assert.Equal(t, "ana", ana.me())
}

func TestUsersSeeAndEndOnlyTheirOwnConnections(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana, ben := s.withKey("acme", "Ana's laptop"), s.withKey("acme", "Ben's laptop")
	anas, bens := accounttest.Connect(t, s.gateway, ana.Caller), accounttest.Connect(t, s.gateway, ben.Caller)
	b := s.browser()
	b.post(accounts, url.Values{"disconnect": {anas.ID}}).want(http.StatusOK, askedForProof)
	b.present(accounts, ana.key).want(http.StatusOK, "Ana's laptop", anas.ID).lacks("Ben's laptop")
	b.post(accounts, url.Values{"disconnect": {bens.ID}})
	b.get(accounts + "?disconnect=" + anas.ID)
	assert.Equal(t, []string{"someone", "someone"}, []string{ana.me(), ben.me()})

	for range 2 {
		b.post(accounts, url.Values{"disconnect": {anas.ID}}).want(http.StatusOK, "is disconnected", "You have none")
	}
	assert.Contains(t, ana.me(), "/link/")
	b.post(accounts, url.Values{"leave": {""}}).want(http.StatusOK, askedForProof)
}

func TestABrowserIsRememberedOnlyBrieflyAndNotPastARevocation(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana := s.withKey("acme", "Ana's laptop")
	link := ana.me()
	remembered := func(left time.Duration) string {
		session, err := txn.Of(s.gateway.Accounts()).Remember(t.Context(), ana.Caller, time.Now().Add(left))
		require.NoError(t, err)
		return "__Host-mcpgov_connect=" + session
	}
	s.browser("Cookie", remembered(time.Hour)).get(link).want(http.StatusOK, "Ana's laptop")
	for _, cookie := range []string{remembered(-time.Second), remembered(time.Hour) + "AAAA", strings.TrimPrefix(remembered(time.Hour), "__Host-")} {
		s.browser("Cookie", cookie).get(link).want(http.StatusOK, askedForProof)
	}

	b := s.browser()
	b.present(link, ana.key)
	provider := b.begin(link)
	_, err := s.gateway.Admin(fixture.Platform, "acme").Keys("helpdesk").Revoke(t.Context(), ana.KeyID)
	require.NoError(t, err)
	b.post(link, nil).want(http.StatusGone)
	b.comeBack(provider, "code", "ana").want(http.StatusGone).lacks("Try again")
}

func TestAnotherSiteCanNeitherPostToThePagesNorLearnFromThem(t *testing.T) {
	s := newSite(t, connect.Options{})
	ana := s.withKey("acme", "Ana's")
	link, b := ana.me(), s.browser()
	assert.Contains(t, b.get(link).Header().Get("Content-Security-Policy"), "form-action 'self';", "where a key is typed")

	b.header.Set("X-API-Key", ana.key)
	for _, p := range []page{b.get(link), b.get(accounts), b.get(origin + mount)} {
		assert.Contains(t, p.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
		assert.Equal(t, "no-store", p.Header().Get("Cache-Control"))
	}
	leaving := b.post(link, nil)
	assert.Equal(t, "same-origin", leaving.Header().Get("Referrer-Policy"))
	cookies := leaving.Header().Values("Set-Cookie")
	require.Len(t, cookies, 2)
	for _, cookie := range cookies {
		assert.Regexp(t, `^__Host-.*; Max-Age=\d+; HttpOnly; Secure; SameSite=Lax$`, cookie)
		assert.NotContains(t, cookie, ana.key)
	}

	for _, site := range []string{"cross-site", "same-site"} {
		b.header.Set("Sec-Fetch-Site", site)
		b.post(link, nil).want(http.StatusForbidden, "another site")
		b.present(accounts, ana.key).want(http.StatusForbidden, "another site")
	}
}

func TestOtherRequestsAreRefusedPlainly(t *testing.T) {
	s := newSite(t, connect.Options{})
	b := s.browser()
	for path, status := range map[string]int{
		"": 404, "link": 404, "link/a/b": 404, "accounts/*": 404, "link/%3Cscript%3E": 410, "callback": 404, "callback/acme/git-user": 410, "callback/acme/git-user?state=%zz&code=1": 410,
	} {
		b.get(origin + mount + path).want(status)
	}
	b.send(http.MethodDelete, accounts, nil).want(http.StatusMethodNotAllowed)
	b.present(accounts, strings.Repeat("k", 1<<20)).want(http.StatusBadRequest)
	b.get(accounts + "?done=Call+555-0100").want(http.StatusOK).lacks("555-0100")
}

func TestOptionsAreChecked(t *testing.T) {
	_, err := connect.New(connect.Options{})
	require.ErrorContains(t, err, "Gateway: is required")
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	require.NoError(t, err)
	defer gateway.Close(context.Background())
	_, err = connect.New(connect.Options{Gateway: gateway, SignIn: "/login"})
	require.ErrorContains(t, err, "has no ConnectURL")
	require.ErrorContains(t, err, "needs SignedIn")
}

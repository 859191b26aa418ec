package oidc_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

const callback = "https://gateway.example/signed-in"

func signInOptions() oidc.Options {
	return oidc.Options{
		SubjectClaim: "email", AdminClaim: "groups", Admins: []oidc.Grant{{Value: "platform", Tenant: access.All, Roles: []access.Role{access.Admin}}},
		SignIn: oidc.SignIn{ClientID: "portal", ClientSecret: "the-secret-of-the-portal", RedirectURL: callback},
	}
}

// An attempt is a sign-in that has been started, and what the issuer will answer to it.
type attempt struct {
	*fixture
	asked, answer url.Values
	cookies       []*http.Cookie
	// id is laid over the claims of a right ID token.
	id, info claims
	// signer signs that token. With a refusal, there is none.
	signer  func(claims) string
	refusal string
	// response is what finishing wrote.
	response *httptest.ResponseRecorder
}

func startSignIn(t *testing.T, start oidc.Start) *attempt {
	f, w := newFixture(t, signInOptions()), httptest.NewRecorder()
	f.StartSignIn(w, request("/sign-in", ""), start)
	to, err := url.Parse(w.Header().Get("Location"))
	require.NoError(t, err)
	a := &attempt{fixture: f, asked: to.Query(), cookies: w.Result().Cookies(), signer: f.Token, id: claims{}}
	a.answer = url.Values{"code": {"the-code"}, "state": a.asked["state"], "iss": {f.URL}}
	f.Mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if a.refusal != "" {
			w.WriteHeader(http.StatusBadRequest)
			assert.NoError(t, json.NewEncoder(w).Encode(claims{"error": a.refusal, "error_description": "the-secret-of-the-portal"}))
			return
		}
		assert.Equal(t, a.asked.Get("code_challenge"), oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")))
		id := claims{"aud": "portal", "nonce": a.asked.Get("nonce"), "email": "someone@example.com", "groups": []string{"platform"}}
		maps.Copy(id, a.id)
		assert.NoError(t, json.NewEncoder(w).Encode(claims{"access_token": "opaque", "token_type": "Bearer", "id_token": a.signer(id)}))
	})
	f.Mux.HandleFunc("GET /userinfo", func(w http.ResponseWriter, _ *http.Request) {
		assert.NotNil(t, a.info, "UserInfo is asked only for what the ID token lacks")
		assert.NoError(t, json.NewEncoder(w).Encode(a.info))
	})
	return a
}

func (a *attempt) finish() (oidc.Identity, string, error) {
	r := httptest.NewRequestWithContext(a.t.Context(), http.MethodGet, callback+"?"+a.answer.Encode(), nil)
	for _, cookie := range a.cookies {
		r.AddCookie(cookie)
	}
	a.response = httptest.NewRecorder()
	return a.FinishSignIn(a.response, r)
}

func TestASignInNamesThePersonAndIsJudgedAgainAtEachRequest(t *testing.T) {
	a := startSignIn(t, oidc.Start{Next: `/admin/audit?q=a;b "c"`, Again: true})
	assert.Equal(t, []string{"email groups openid", "S256", "login"}, []string{a.asked.Get("scope"), a.asked.Get("code_challenge_method"), a.asked.Get("prompt")})
	require.Len(t, a.cookies, 1)
	assert.True(t, a.cookies[0].Secure && a.cookies[0].HttpOnly)
	a.id, a.info = claims{"groups": nil}, claims{"sub": "ana", "groups": "platform", "email": "other@example.com"}
	identity, next, err := a.finish()
	require.NoError(t, err)
	assert.Equal(t, `/admin/audit?q=a;b "c"`, next)
	assert.Regexp(t, "^"+a.cookies[0].Name+"=;.*Max-Age=0", a.response.Header().Get("Set-Cookie"), "the attempt is over")
	r := request("/admin/", "")
	actor, err := a.SignedIn(r, identity)
	require.NoError(t, err)
	assert.Equal(t, access.Actor{Name: "someone@example.com", Tenant: access.All, Roles: []access.Role{access.Admin}}, actor)

	changed := signInOptions()
	changed.Issuer, changed.Audience, changed.Admins[0].Value = a.URL, oidctest.Audience, "soc"
	restarted, err := oidc.New(t.Context(), changed)
	require.NoError(t, err)
	_, err = restarted.SignedIn(r, identity)
	require.ErrorIs(t, err, access.ErrUnauthenticated, "the grant is gone")
	_, err = newFixture(t, signInOptions()).SignedIn(r, identity)
	require.ErrorIs(t, err, access.ErrUnauthenticated, "the issuer is another")
	_, err = a.Actor(request("/admin/", a.Token(claims{"aud": "", "email": "someone@example.com", "groups": "platform"})))
	require.ErrorIs(t, err, access.ErrUnauthenticated, "no audience admits a bearer")
}

func TestASignInThatIsNotThisBrowsersOrNotAnAdministratorsIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*attempt)
		says  string
	}{
		"another browser":    {func(a *attempt) { a.cookies = nil }, oidc.ErrNoAttempt.Error()},
		"another state":      {func(a *attempt) { a.answer.Set("state", "other") }, oidc.ErrNoAttempt.Error()},
		"another verifier":   {func(a *attempt) { a.cookies[0].Value = "x" + a.cookies[0].Value }, "not the one to this sign-in"},
		"another issuer":     {func(a *attempt) { a.answer.Set("iss", "https://other.example") }, "not the one to this sign-in"},
		"no consent":         {func(a *attempt) { a.answer.Set("error", "access_denied") }, "access_denied"},
		"a used code":        {func(a *attempt) { a.refusal = "invalid_grant" }, "no longer accepts the code"},
		"no ID token":        {func(a *attempt) { a.signer = func(claims) string { return "" } }, "no ID token"},
		"another signer":     {func(a *attempt) { a.signer = func(c claims) string { return a.Sign(oidctest.NewKey(t), c) } }, "signature"},
		"expired":            {func(a *attempt) { a.id["exp"] = 1 }, "expired"},
		"another audience":   {func(a *attempt) { a.id["aud"] = "mail" }, "another application"},
		"another party":      {func(a *attempt) { a.id["azp"] = "mail" }, "another application"},
		"another nonce":      {func(a *attempt) { a.id["nonce"] = nil }, "not the one of this sign-in"},
		"no grant":           {func(a *attempt) { a.id["groups"] = "guests" }, "makes an administrator"},
		"an unverified name": {func(a *attempt) { a.id["email_verified"] = false }, "not verified"},
	} {
		a := startSignIn(t, oidc.Start{})
		c.spoil(a)
		identity, _, err := a.finish()
		require.ErrorIs(t, err, access.ErrUnauthenticated, name)
		require.ErrorContains(t, err, c.says, name)
		assert.Nil(t, identity, name)
	}
}

func TestAFaultOfTheIssuerIsNoRefusalAndQuotesNoSecret(t *testing.T) {
	for says, spoil := range map[string]func(*attempt){
		"invalid_client": func(a *attempt) { a.refusal = "invalid_client" },
		"UserInfo":       func(a *attempt) { a.id["groups"], a.info = nil, claims{"sub": "another", "groups": "platform"} },
	} {
		a := startSignIn(t, oidc.Start{})
		spoil(a)
		_, _, err := a.finish()
		require.ErrorContains(t, err, says)
		require.NotErrorIs(t, err, access.ErrUnauthenticated)
		assert.NotContains(t, err.Error(), "the-secret")
	}
}

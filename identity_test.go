package mcpgov_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// trustIssuer serves the gateway anew, to holders of the tokens of the issuer that it returns.
func (f *fixture) trustIssuer() *oidctest.Issuer {
	id, mux := oidctest.New(f.t), http.NewServeMux()
	server := httptest.NewServer(mux)
	f.t.Cleanup(server.Close)
	f.base = server.URL + "/ai/mcp/"
	verifier, err := oidc.New(f.t.Context(), oidc.Options{Issuer: id.URL, Audience: oidctest.Audience, Resource: f.base, Tenants: []string{tenant}})
	require.NoError(f.t, err)
	mux.Handle("/ai/mcp/", f.Handler(mcpgov.HandlerOptions{Authenticate: verifier.Caller, Challenge: verifier.Challenge}))
	mux.Handle(oidc.MetadataPath, verifier.Metadata())
	return id
}

func TestAClientWithoutATokenIsLedToTheIssuerAndComesBackWithOne(t *testing.T) {
	f := newFixture(t)
	id := f.trustIssuer()
	stranger := f.connect("").only("support")

	refused, err := http.DefaultClient.Do(stranger.request("tools/list"))
	require.NoError(t, err)
	defer refused.Body.Close()
	require.Equal(t, http.StatusUnauthorized, refused.StatusCode)
	var location string
	_, err = fmt.Sscanf(refused.Header.Get("WWW-Authenticate"), "Bearer resource_metadata=%q", &location)
	require.NoError(t, err)

	metadata, err := http.Get(location)
	require.NoError(t, err)
	defer metadata.Body.Close()
	document, err := io.ReadAll(metadata.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"resource":"`+stranger.url+`","authorization_servers":["`+id.URL+`"],"bearer_methods_supported":["header"]}`, string(document))

	f.connect(id.Token(oidctest.Claims{"aud": stranger.url})).only("support").succeeds("support-list", `{}`)
	assert.Equal(t, "helpdesk ana", f.lastRecord().Client+" "+f.lastRecord().Subject)
	assert.Equal(t, http.StatusUnauthorized, f.connect(id.Token(oidctest.Claims{"client_id": "unknown"})).ask("tools/list").status)
}

func TestACallersTokenReachesNoTargetRecordOrLog(t *testing.T) {
	for name, c := range map[string]struct {
		tool, arguments string
		fixture         func(t *testing.T) *fixture
	}{
		"REST": {"support-list", `{}`, newFixture},
		"SOAP": {"billing-find", `{"customer":1,"password":"p","filter":{"text":"t"}}`, func(t *testing.T) *fixture { return soapFixture(t, nil) }},
		"MCP": {"wiki-find", `{}`, func(t *testing.T) *fixture {
			// The requests pass through the backend, which remembers them.
			w := newWikiFixture(t)
			upstream, err := url.Parse(w.http.URL)
			require.NoError(t, err)
			w.crm.handle(func(rw http.ResponseWriter, r *http.Request) {
				r.Body = io.NopCloser(strings.NewReader(w.crm.last().body))
				httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(rw, r)
			})
			put(t, w.admin.Targets(), mapping.Target{Name: "wiki", URL: w.crm.URL})
			return w.fixture
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := c.fixture(t)
			token := f.trustIssuer().Token(nil)
			answer := f.connect(token).call(c.tool, c.arguments)
			require.False(t, answer.Result.IsError, answer.body)
			require.NotEmpty(t, f.crm.received())
			everything := fmt.Sprint(f.crm.received()) + answer.body + encoded(t, f.records()) + f.log.String()
			for part := range strings.SplitSeq(token, ".") {
				assert.NotContains(t, everything, part)
			}
		})
	}
}

func TestATokenInTheArgumentsIsRedactedFromTheRecord(t *testing.T) {
	f := newFixture(t)
	f.capturePayloads()
	for _, token := range []string{oidctest.New(t).Token(nil), "plain-old-words"} {
		require.False(t, f.callWithToken(access.NewToken(token), `{"theme":"mine is `+token+`"}`).IsError())
		assert.Contains(t, f.lastRecord().Request.Text, "mine is")
		assert.NotContains(t, encoded(t, f.lastRecord()), token[len(token)-15:])
	}
}

// callWithToken calls as a host does that has its own authentication.
func (f *fixture) callWithToken(token access.Token, arguments string) *mcpgov.Result {
	f.t.Helper()
	caller := helpdesk
	caller.Token = token
	result, err := f.Call(f.t.Context(), caller, mcpgov.Request{Tool: "support-list", Arguments: []byte(arguments)})
	require.NoError(f.t, err)
	return result
}

func exchangeFixture(t *testing.T) (*fixture, *issuer) {
	f, i := oauthFixture(t, mcpgov.Options{})
	edit(t, f.admin.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Type = mapping.TokenExchange })
	return f, i
}

// exchangedFor makes a call with the token, and returns the one that the target got.
func (f *fixture) exchangedFor(token string) string {
	f.t.Helper()
	f.client = f.connect(token)
	return f.nextToken()
}

func TestACallersTokenIsExchangedOncePerSubject(t *testing.T) {
	f, i := exchangeFixture(t)
	id := f.trustIssuer()
	token := id.Token(nil)

	assert.Equal(t, "granted-1", f.exchangedFor(token))
	form, err := url.ParseQuery(i.last().body)
	require.NoError(t, err)
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	assert.Equal(t, url.Values{
		"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "audience": {"urn:crm"}, "scope": {"crm.read crm.write"},
		"subject_token": {token}, "subject_token_type": {accessToken}, "requested_token_type": {accessToken},
	}, form)
	assert.Equal(t, "Basic "+clientBasic(crmSecret), i.last().header.Get("Authorization"))

	assert.Equal(t, "granted-1", f.exchangedFor(id.Token(oidctest.Claims{"jti": "renewed"})))
	assert.Equal(t, "granted-2", f.exchangedFor(id.Token(oidctest.Claims{"sub": "bo"})))
	assert.Equal(t, "granted-3", f.exchangedFor(id.Token(oidctest.Claims{"scope": "other"})))
	assert.Equal(t, "granted-1", f.exchangedFor(token))
	assert.Equal(t, "granted-4", f.exchangedFor(f.trustIssuer().Token(nil)), "the same subject of another issuer")

	put(t, f.admin.AuthProfiles(), mapping.AuthProfile{
		Name: "other", Type: mapping.TokenExchange, TokenURL: i.URL, ClientID: "svc", Secret: "crm-token", Targets: []string{"crm"},
	})
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "other" })
	assert.Equal(t, "granted-5", f.nextToken(), "another profile")
}

func TestAnExchangedTokenOutlivesNeitherToken(t *testing.T) {
	// A token is replaced 10 seconds before it expires.
	for name, c := range map[string]struct {
		members string
		life    time.Duration
	}{
		"the caller's":  {`,"expires_in":3600`, 9 * time.Second},
		"its own":       {`,"expires_in":9`, time.Hour},
		"of no set age": {``, time.Hour},
	} {
		f, i := exchangeFixture(t)
		i.handle(i.grant(c.members))
		id := f.trustIssuer()
		assert.Equal(t, "granted-1", f.exchangedFor(id.Token(oidctest.Claims{"exp": time.Now().Add(c.life).Unix()})), name)
		assert.Equal(t, "granted-2", f.exchangedFor(id.Token(nil)), name)
	}
}

func TestA401ForgetsOnlyThatSubjectsExchangedToken(t *testing.T) {
	f, _ := exchangeFixture(t)
	id := f.trustIssuer()
	ana, bo := id.Token(nil), id.Token(oidctest.Claims{"sub": "bo"})
	assert.Equal(t, "granted-1 granted-2", f.exchangedFor(ana)+" "+f.exchangedFor(bo))
	f.crm.reply(http.StatusUnauthorized, `{"error":"granted-1 is revoked"}`)
	assert.NotContains(t, f.connect(ana).call("support-list", `{}`).body+encoded(t, f.records()), "granted-1")
	f.crm.reply(http.StatusOK, `{}`)
	assert.Equal(t, "granted-3 granted-2", f.exchangedFor(ana)+" "+f.exchangedFor(bo))
}

func TestASubjectsCallsShareOneExchangeThatHoldsUpNoOtherSubject(t *testing.T) {
	f, i := exchangeFixture(t)
	id := f.trustIssuer()
	arrived, release := make(chan struct{}, 8), make(chan struct{})
	i.handle(func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
			i.grant(`,"expires_in":3600`)(w, r)
		case <-time.After(patience):
		}
	})
	var answers []<-chan answer
	for range cap(arrived) {
		answers = append(answers, start(f.connect(id.Token(nil)).callRequest("support-list", `{}`)))
	}
	receive(t, arrived)
	i.handle(i.grant(`,"expires_in":3600`))
	assert.Equal(t, "granted-1", f.exchangedFor(id.Token(oidctest.Claims{"sub": "bo"})))
	close(release)
	for _, a := range answers {
		assert.False(t, receive(t, a).Result.IsError)
	}
	assert.Len(t, i.received(), 2)
}

func TestWithoutALiveTokenToExchangeNothingIsSent(t *testing.T) {
	f, i := exchangeFixture(t)
	refused := f.fails("support-list", `{}`)
	assert.Equal(t, "The call failed: this tool acts on behalf of its caller, so it needs a caller who has signed in with an access token.", refused.Message)
	assert.False(t, refused.Retryable)

	expired := access.NewToken("plain-old-words")
	expired.Expiry = time.Now().Add(-time.Second)
	assert.True(t, f.callWithToken(expired, `{}`).IsError())
	assert.Contains(t, f.lastRecord().Reason, "has expired")

	someoneElse := access.NewContext(context.Background(), access.Caller{Token: access.NewToken("plain-old-words")})
	result, err := f.Call(someoneElse, helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	assert.True(t, result.IsError())

	_, err = f.Discover(t.Context(), platform, tenant, "crm", "crm")
	require.ErrorContains(t, err, "on behalf of its caller")
	assert.Empty(t, i.received())
	assert.Empty(t, f.crm.received())
}

func TestAHostsTokensOfNoKnownSubjectShareNoExchange(t *testing.T) {
	f, _ := exchangeFixture(t)
	for _, c := range [][2]string{{"first-words", "granted-1"}, {"second-words", "granted-2"}, {"first-words", "granted-1"}} {
		require.False(t, f.callWithToken(access.NewToken(c[0]), `{}`).IsError())
		assert.Equal(t, "Bearer "+c[1], f.crm.last().header.Get("Authorization"))
	}
}

func TestAFailedExchangeSendsNothingAndShowsNoToken(t *testing.T) {
	const token = "plain-old-words"
	for reason, c := range map[string]struct {
		status int
		body   string
	}{
		"400 invalid_target": {http.StatusBadRequest, `{"error":"invalid_target","error_description":"not for ` + token + `"}`},
		"never passed on":    {http.StatusOK, `{"access_token":"` + token + `","token_type":"Bearer"}`},
		"not a bearer token": {http.StatusOK, `{"access_token":"assertion","token_type":"N_A"}`},
	} {
		f, i := exchangeFixture(t)
		i.reply(c.status, c.body)
		result := f.callWithToken(access.NewToken(token), `{}`)
		assert.True(t, result.IsError())
		assert.Contains(t, f.lastRecord().Reason, reason)
		assert.NotContains(t, encoded(t, result)+encoded(t, f.records())+f.log.String(), token)
		assert.Empty(t, f.crm.received())
	}
}

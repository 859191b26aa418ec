package sources_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// trustIssuer serves the gateway anew, to holders of the tokens of the issuer that it returns.
func trustIssuer(f *fixture.Fixture) *oidctest.Issuer {
	id, mux := oidctest.New(f.T), http.NewServeMux()
	server := httptest.NewServer(mux)
	f.T.Cleanup(server.Close)
	f.Base = server.URL + "/ai/mcp/"
	verifier, err := oidc.New(f.T.Context(), oidc.Options{Issuer: id.URL, Audience: oidctest.Audience, Resource: f.Base, Tenants: []string{fixture.Tenant}})
	require.NoError(f.T, err)
	mux.Handle("/ai/mcp/", f.Handler(mcpgov.HandlerOptions{Authenticate: verifier.Caller, Challenge: verifier.Challenge}))
	mux.Handle(oidc.MetadataPath, verifier.Metadata())
	return id
}

func TestAClientWithoutATokenIsLedToTheIssuerAndComesBackWithOne(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := trustIssuer(f)
	stranger := f.Connect("").Only("support")

	refused, err := fixture.HTTP.Do(stranger.Request("tools/list"))
	require.NoError(t, err)
	defer refused.Body.Close()
	require.Equal(t, http.StatusUnauthorized, refused.StatusCode)
	var location string
	_, err = fmt.Sscanf(refused.Header.Get("WWW-Authenticate"), "Bearer resource_metadata=%q", &location)
	require.NoError(t, err)

	metadata, err := fixture.HTTP.Get(location)
	require.NoError(t, err)
	defer metadata.Body.Close()
	document, err := io.ReadAll(metadata.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"resource":"`+stranger.URL+`","authorization_servers":["`+id.URL+`"],"bearer_methods_supported":["header"]}`, string(document))

	f.Connect(id.Token(oidctest.Claims{"aud": stranger.URL})).Only("support").Succeeds("support-list", `{}`)
	assert.Equal(t, "helpdesk ana", f.LastRecord().Client+" "+f.LastRecord().Subject)
	assert.Equal(t, http.StatusUnauthorized, f.Connect(id.Token(oidctest.Claims{"client_id": "unknown"})).Ask("tools/list").Status)
}

func TestACallersTokenReachesNoTargetRecordOrLog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool, arguments string
		fixture         func(t *testing.T) *fixture.Fixture
	}{
		"REST": {"support-list", `{}`, fixture.New},
		"SOAP": {"billing-find", `{"customer":1,"password":"p","filter":{"text":"t"}}`, func(t *testing.T) *fixture.Fixture { return fixture.NewSOAP(t, nil) }},
		"MCP": {"wiki-find", `{}`, func(t *testing.T) *fixture.Fixture {
			// The requests pass through the backend, which remembers them.
			w := fixture.NewWiki(t)
			upstream, err := url.Parse(w.HTTP.URL)
			require.NoError(t, err)
			w.CRM.Handle(func(rw http.ResponseWriter, r *http.Request) {
				r.Body = io.NopCloser(strings.NewReader(w.CRM.Last().Body))
				httputil.NewSingleHostReverseProxy(upstream).ServeHTTP(rw, r)
			})
			fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "wiki", URL: w.CRM.URL})
			return w.Fixture
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := c.fixture(t)
			token := trustIssuer(f).Token(nil)
			answer := f.Connect(token).CallTool(c.tool, c.arguments)
			require.False(t, answer.Result.IsError, answer.Body)
			require.NotEmpty(t, f.CRM.Received())
			everything := fmt.Sprint(f.CRM.Received()) + answer.Body + fixture.Encoded(t, f.Records()) + f.Log.String()
			for part := range strings.SplitSeq(token, ".") {
				assert.NotContains(t, everything, part)
			}
		})
	}
}

func TestATokenInTheArgumentsIsRedactedFromTheRecord(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	for _, token := range []string{oidctest.New(t).Token(nil), "plain-old-words"} {
		require.False(t, callWithToken(f, access.NewToken(token), `{"theme":"mine is `+token+`"}`).IsError())
		assert.Contains(t, f.LastRecord().Request.Text, "mine is")
		assert.NotContains(t, fixture.Encoded(t, f.LastRecord()), token[len(token)-15:])
	}
}

// callWithToken calls as a host does that has its own authentication.
func callWithToken(f *fixture.Fixture, token access.Token, arguments string) *mcpgov.Result {
	f.T.Helper()
	caller := fixture.Helpdesk
	caller.Token = token
	result, err := f.Call(f.T.Context(), caller, mcpgov.Request{Tool: "support-list", Arguments: []byte(arguments)})
	require.NoError(f.T, err)
	return result
}

func exchangeFixture(t *testing.T) (*fixture.Fixture, *issuer) {
	f, i := oauthFixture(t, mcpgov.Options{})
	fixture.Edit(t, f.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Type = mapping.TokenExchange })
	return f, i
}

// exchangedFor makes a call with the token, and returns the one that the target got.
func exchangedFor(f *fixture.Fixture, token string) string {
	f.T.Helper()
	f.Client = f.Connect(token)
	return nextToken(f)
}

func TestACallersTokenIsExchangedOncePerSubject(t *testing.T) {
	t.Parallel()
	f, i := exchangeFixture(t)
	id := trustIssuer(f)
	token := id.Token(nil)

	assert.Equal(t, "granted-1", exchangedFor(f, token))
	form, err := url.ParseQuery(i.Last().Body)
	require.NoError(t, err)
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	assert.Equal(t, url.Values{
		"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "audience": {"urn:crm"}, "scope": {"crm.read crm.write"},
		"subject_token": {token}, "subject_token_type": {accessToken}, "requested_token_type": {accessToken},
	}, form)
	assert.Equal(t, "Basic "+clientBasic(crmSecret), i.Last().Header.Get("Authorization"))

	assert.Equal(t, "granted-1", exchangedFor(f, id.Token(oidctest.Claims{"jti": "renewed"})))
	assert.Equal(t, "granted-2", exchangedFor(f, id.Token(oidctest.Claims{"sub": "bo"})))
	assert.Equal(t, "granted-3", exchangedFor(f, id.Token(oidctest.Claims{"scope": "other"})))
	assert.Equal(t, "granted-1", exchangedFor(f, token))
	assert.Equal(t, "granted-4", exchangedFor(f, trustIssuer(f).Token(nil)), "the same subject of another issuer")

	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{
		Name: "other", Type: mapping.TokenExchange, TokenURL: i.URL, ClientID: "svc", Secret: "crm-token", Targets: []string{"crm"},
	})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "other" })
	assert.Equal(t, "granted-5", nextToken(f), "another profile")
}

func TestAnExchangedTokenOutlivesNeitherToken(t *testing.T) {
	t.Parallel()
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
		i.Handle(i.grant(c.members))
		id := trustIssuer(f)
		assert.Equal(t, "granted-1", exchangedFor(f, id.Token(oidctest.Claims{"exp": time.Now().Add(c.life).Unix()})), name)
		assert.Equal(t, "granted-2", exchangedFor(f, id.Token(nil)), name)
	}
}

func TestA401ForgetsOnlyThatSubjectsExchangedToken(t *testing.T) {
	t.Parallel()
	f, _ := exchangeFixture(t)
	id := trustIssuer(f)
	ana, bo := id.Token(nil), id.Token(oidctest.Claims{"sub": "bo"})
	assert.Equal(t, "granted-1 granted-2", exchangedFor(f, ana)+" "+exchangedFor(f, bo))
	f.CRM.Reply(http.StatusUnauthorized, `{"error":"granted-1 is revoked"}`)
	assert.NotContains(t, f.Connect(ana).CallTool("support-create", `{"full_nm":"A"}`).Body+fixture.Encoded(t, f.Records()), "granted-1")
	f.CRM.Reply(http.StatusOK, `{}`)
	assert.Equal(t, "granted-3 granted-2", exchangedFor(f, ana)+" "+exchangedFor(f, bo))
}

func TestASubjectsCallsShareOneExchangeThatHoldsUpNoOtherSubject(t *testing.T) {
	t.Parallel()
	f, i := exchangeFixture(t)
	id := trustIssuer(f)
	arrived, release := make(chan struct{}, 8), make(chan struct{})
	i.Handle(func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
			i.grant(`,"expires_in":3600`)(w, r)
		case <-time.After(fixture.Patience):
		}
	})
	var answers []<-chan fixture.Answer
	for range cap(arrived) {
		answers = append(answers, fixture.Start(f.Connect(id.Token(nil)).CallRequest("support-list", `{}`)))
	}
	fixture.Receive(t, arrived)
	i.Handle(i.grant(`,"expires_in":3600`))
	assert.Equal(t, "granted-1", exchangedFor(f, id.Token(oidctest.Claims{"sub": "bo"})))
	close(release)
	for _, a := range answers {
		assert.False(t, fixture.Receive(t, a).Result.IsError)
	}
	assert.Len(t, i.Received(), 2)
}

func TestWithoutALiveTokenToExchangeNothingIsSent(t *testing.T) {
	t.Parallel()
	f, i := exchangeFixture(t)
	refused := f.Fails("support-list", `{}`)
	assert.Equal(t, "The call failed: this tool acts on behalf of its caller, so it needs a caller who has signed in with an access token.", refused.Message)
	assert.False(t, refused.Retryable)

	expired := access.NewToken("plain-old-words")
	expired.Expiry = time.Now().Add(-time.Second)
	assert.True(t, callWithToken(f, expired, `{}`).IsError())
	assert.Contains(t, f.LastRecord().Reason, "has expired")

	someoneElse := access.NewContext(context.Background(), access.Caller{Token: access.NewToken("plain-old-words")})
	result, err := f.Call(someoneElse, fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	assert.True(t, result.IsError())

	_, err = f.Discover(t.Context(), fixture.Platform, fixture.Tenant, "crm", "crm")
	require.ErrorContains(t, err, "on behalf of its caller")
	assert.Empty(t, i.Received())
	assert.Empty(t, f.CRM.Received())
}

func TestAHostsTokensOfNoKnownSubjectShareNoExchange(t *testing.T) {
	t.Parallel()
	f, _ := exchangeFixture(t)
	for _, c := range [][2]string{{"first-words", "granted-1"}, {"second-words", "granted-2"}, {"first-words", "granted-1"}} {
		require.False(t, callWithToken(f, access.NewToken(c[0]), `{}`).IsError())
		assert.Equal(t, "Bearer "+c[1], f.CRM.Last().Header.Get("Authorization"))
	}
}

func TestAFailedExchangeSendsNothingAndShowsNoToken(t *testing.T) {
	t.Parallel()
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
		i.Reply(c.status, c.body)
		result := callWithToken(f, access.NewToken(token), `{}`)
		assert.True(t, result.IsError())
		assert.Contains(t, f.LastRecord().Reason, reason)
		assert.NotContains(t, fixture.Encoded(t, result)+fixture.Encoded(t, f.Records())+f.Log.String(), token)
		assert.Empty(t, f.CRM.Received())
	}
}

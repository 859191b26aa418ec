package sources_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An issuer is an OAuth server whose tokens are "granted-1", "granted-2" and so on.
type issuer struct {
	*fixture.Backend
	granted atomic.Int64
}

// grant answers with a token, and the further members of the JSON object.
func (i *issuer) grant(members string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"granted-%d","token_type":"Bearer"%s}`, i.granted.Add(1), members)
	}
}

func oauthFixture(t *testing.T, opts mcpgov.Options) (*fixture.Fixture, *issuer) {
	i := &issuer{Backend: fixture.NewBackend(t)}
	i.Handle(i.grant(`,"expires_in":3600`))
	return credentialFixture(t, mapping.AuthProfile{
		Type: mapping.OAuth2, TokenURL: i.URL + "/token", ClientID: "svc", Scopes: []string{"crm.read", "crm.write"}, Audience: "urn:crm",
	}, opts), i
}

// nextToken makes a call and returns the token that it carried.
func nextToken(f *fixture.Fixture) string {
	f.T.Helper()
	f.Succeeds("support-list", `{}`)
	return strings.TrimPrefix(f.CRM.Last().Header.Get("Authorization"), "Bearer ")
}

// clientBasic is how RFC 6749, section 2.3.1, presents a client.
func clientBasic(secret string) string {
	return base64.StdEncoding.EncodeToString([]byte("svc:" + url.QueryEscape(secret)))
}

func TestAnOAuthTokenIsFetchedOnceAndOnlyTheIssuerSeesTheSecret(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	for range 3 {
		assert.Equal(t, "granted-1", nextToken(f))
	}
	require.Len(t, i.Received(), 1)
	asked := i.Last()
	assert.Equal(t, "POST /token", asked.Method+" "+asked.URI)
	assert.Equal(t, "audience=urn%3Acrm&grant_type=client_credentials&scope=crm.read+crm.write", asked.Body)
	assert.Equal(t, "Basic "+clientBasic(crmSecret), asked.Header.Get("Authorization"))
	assert.NotContains(t, strings.Join(lines(f.CRM.Last()), "\n"), "words")
}

func TestAnIssuerThatWantsTheSecretInTheFormGetsItThere(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	i.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		i.grant("")(w, r)
	})
	assert.Equal(t, "granted-1", nextToken(f))
	assert.Contains(t, i.Last().Body, "client_secret="+url.QueryEscape(crmSecret))
}

func TestConcurrentCallsShareOneRequestForAToken(t *testing.T) {
	t.Parallel()
	const calls = 16
	var asking atomic.Int64
	allAsking := make(chan struct{})
	f, i := oauthFixture(t, mcpgov.Options{Secrets: func(ctx context.Context, _, _ string) (string, error) {
		if access.FromContext(ctx).Client != "" && asking.Add(1) == calls {
			close(allAsking)
		}
		return crmSecret, nil
	}})
	i.Handle(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-allAsking:
			i.grant("")(w, r)
		case <-r.Context().Done():
		}
	})
	var answers []<-chan fixture.Answer
	for range calls {
		answers = append(answers, fixture.Start(f.CallRequest("support-list", `{}`)))
	}
	for _, a := range answers {
		assert.False(t, fixture.Receive(t, a).Result.IsError)
	}
	assert.Len(t, i.Received(), 1)
	assert.Len(t, f.CRM.Received(), calls)
}

func TestACallerWhoHangsUpOnTheIssuerFailsNobodyElse(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	arrived, _ := i.Hold()
	ctx, hangUp := context.WithCancel(t.Context())
	fixture.Start(f.CallRequest("support-list", `{}`).WithContext(ctx))
	fixture.Receive(t, arrived)
	i.Handle(i.grant(""))
	second := fixture.Start(f.CallRequest("support-list", `{}`))
	hangUp()
	assert.False(t, fixture.Receive(t, second).Result.IsError)
	assert.Equal(t, "Bearer granted-1", f.CRM.Last().Header.Get("Authorization"))
}

func TestAnOAuthTokenIsReplacedWhenItExpires(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]string{
		`,"expires_in":-1`: "granted-2", `,"expires_in":1`: "granted-2", `,"expires_in":"3600"`: "granted-1", ``: "granted-1",
	} {
		f, i := oauthFixture(t, mcpgov.Options{})
		i.Handle(i.grant(members))
		assert.Equal(t, "granted-1", nextToken(f), members)
		assert.Equal(t, want, nextToken(f), members)
	}
}

func TestAnOAuthTokenIsDroppedAfterA401AndAWriteIsNotRepeated(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{http.StatusUnauthorized: "granted-2", http.StatusForbidden: "granted-1"} {
		f, _ := oauthFixture(t, mcpgov.Options{})
		f.CRM.Reply(status, `{}`)
		assert.Equal(t, status, f.Fails("support-create", `{"full_nm":"A"}`).Status)
		assert.Len(t, f.CRM.Received(), 1)
		f.CRM.Reply(http.StatusOK, `{}`)
		assert.Equal(t, want, nextToken(f))
	}
}

func TestARotatedSecretOrAnEditedProfileGetsANewOAuthToken(t *testing.T) {
	const variable = "MCPGOV_SECRET_ACME__CRM_TOKEN"
	f, i := oauthFixture(t, mcpgov.Options{Secrets: mcpgov.EnvSecrets})
	t.Setenv(variable, "first")
	assert.Equal(t, "granted-1", nextToken(f))
	t.Setenv(variable, "second")
	assert.Equal(t, "granted-2", nextToken(f))
	assert.Equal(t, "Basic "+clientBasic("second"), i.Last().Header.Get("Authorization"))

	fixture.Edit(t, f.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Scopes = p.Scopes[:1] })
	assert.Equal(t, "granted-3", nextToken(f))
	assert.NotContains(t, i.Last().Body, "crm.write")
}

func TestAFailingIssuerSendsNothingAndLeaksNothing(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	requireFailure := func(reason string) {
		t.Helper()
		a := f.CallTool("support-list", `{}`)
		assert.Contains(t, a.Body, "credential is not available")
		assert.NotContains(t, a.Body, "127.0.0.1")
		assert.Contains(t, f.LastRecord().Reason, reason)
		assert.NotRegexp(t, "plain|words|"+clientBasic(crmSecret)[8:20], a.Body+fixture.Encoded(t, f.Records())+f.Log.String())
	}
	for _, echo := range []string{crmSecret, url.QueryEscape(crmSecret), clientBasic(crmSecret), strings.Repeat("x", 50) + crmSecret} {
		i.Reply(http.StatusUnauthorized, `{"error":"invalid_client","error_description":"`+echo+`"}`)
		requireFailure("401 invalid_client")
		i.Reply(http.StatusBadRequest, `{"error":"`+echo+`"}`)
		requireFailure("400")
		i.Reply(http.StatusBadGateway, "<p>"+echo, "Content-Type", "text/html")
		requireFailure("502")
		i.Reply(http.StatusOK, `{"access_token":"t","expires_in":"`+echo+`"}`)
		requireFailure("no usable token")
	}
	i.Reply(http.StatusOK, `{}`)
	requireFailure("no usable token")
	i.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	requireFailure("EOF")
	assert.Empty(t, f.CRM.Received())

	i.Handle(i.grant(""))
	assert.Equal(t, "granted-1", nextToken(f), "a failure is not remembered")
}

func TestOnlyAnIssuersPassingFailureIsWorthARetry(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	for status, want := range map[int]bool{400: false, 401: false, 429: true, 503: true} {
		i.Reply(status, `{}`)
		assert.Equal(t, want, f.Fails("support-create", `{"full_nm":"A"}`).Retryable, status)
	}
}

func TestAnIssuerThatNeverAnswersIsWorthARetry(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{
			Secrets: func(context.Context, string, string) (string, error) { return crmSecret, nil },
			Resolver: fixture.Pipes(t, func(_ http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "/token", r.URL.Path)
				assert.NoError(t, r.ParseForm()) // Only then does a server notice a hang-up.
				<-r.Context().Done()
			}),
		})
		fixture.Put(t, b.Config.AuthProfiles(), mapping.AuthProfile{
			Name: "crm", Type: mapping.OAuth2, TokenURL: "http://localhost/token", ClientID: "svc", Secret: "crm-token", Targets: []string{"crm"},
		})
		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })

		told, err := b.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-create", Arguments: []byte(`{"full_nm":"A"}`)})
		require.NoError(t, err)
		assert.Contains(t, string(told.Structured), `"retryable":true`)
		assert.Contains(t, b.Reason(told), "deadline exceeded")
	})
}

func TestTheClientSecretFollowsNoRedirectToAnotherHost(t *testing.T) {
	t.Parallel()
	f, i := oauthFixture(t, mcpgov.Options{})
	elsewhere := fixture.NewBackend(t)
	for _, status := range []int{301, 302, 303, 307, 308} {
		i.Reply(status, "", "Location", elsewhere.URL)
		f.Fails("support-list", `{}`)
		assert.Contains(t, f.LastRecord().Reason, fmt.Sprint("answered ", status))
	}
	assert.Empty(t, elsewhere.Received())
}

func TestAnOAuthTokenThatTheAPIRepeatsIsRedacted(t *testing.T) {
	t.Parallel()
	f, _ := oauthFixture(t, mcpgov.Options{})
	for _, status := range []int{http.StatusOK, http.StatusForbidden} {
		f.CRM.Reply(status, `{"note":"kept","saw":"granted-1"}`)
		a := f.CallTool("support-list", `{}`)
		assert.Contains(t, a.Body, "kept")
		assert.NotContains(t, a.Body+fixture.Encoded(t, f.Records())+f.Log.String(), "granted-1")
	}
}

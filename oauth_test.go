package mcpgov_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An issuer is an OAuth server whose tokens are "granted-1", "granted-2" and so on.
type issuer struct {
	*backend
	granted atomic.Int64
}

// grant answers with a token, and the further members of the JSON object.
func (i *issuer) grant(members string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"granted-%d","token_type":"Bearer"%s}`, i.granted.Add(1), members)
	}
}

func oauthFixture(t *testing.T, opts mcpgov.Options) (*fixture, *issuer) {
	i := &issuer{backend: newBackend(t)}
	i.handle(i.grant(`,"expires_in":3600`))
	return credentialFixture(t, mapping.AuthProfile{
		Type: mapping.OAuth2, TokenURL: i.URL + "/token", ClientID: "svc", Scopes: []string{"crm.read", "crm.write"}, Audience: "urn:crm",
	}, opts), i
}

// nextToken makes a call and returns the token that it carried.
func (f *fixture) nextToken() string {
	f.t.Helper()
	f.succeeds("support-list", `{}`)
	return strings.TrimPrefix(f.crm.last().header.Get("Authorization"), "Bearer ")
}

// clientBasic is how RFC 6749, section 2.3.1, presents a client.
func clientBasic(secret string) string {
	return base64.StdEncoding.EncodeToString([]byte("svc:" + url.QueryEscape(secret)))
}

func TestAnOAuthTokenIsFetchedOnceAndOnlyTheIssuerSeesTheSecret(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	for range 3 {
		assert.Equal(t, "granted-1", f.nextToken())
	}
	require.Len(t, i.received(), 1)
	asked := i.last()
	assert.Equal(t, "POST /token", asked.method+" "+asked.uri)
	assert.Equal(t, "audience=urn%3Acrm&grant_type=client_credentials&scope=crm.read+crm.write", asked.body)
	assert.Equal(t, "Basic "+clientBasic(crmSecret), asked.header.Get("Authorization"))
	assert.NotContains(t, strings.Join(f.crm.last().lines(), "\n"), "words")
}

func TestAnIssuerThatWantsTheSecretInTheFormGetsItThere(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	i.handle(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		i.grant("")(w, r)
	})
	assert.Equal(t, "granted-1", f.nextToken())
	assert.Contains(t, i.last().body, "client_secret="+url.QueryEscape(crmSecret))
}

func TestConcurrentCallsShareOneRequestForAToken(t *testing.T) {
	const calls = 16
	var asking atomic.Int64
	allAsking := make(chan struct{})
	f, i := oauthFixture(t, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) {
		if asking.Add(1) == calls {
			close(allAsking)
		}
		return crmSecret, nil
	}})
	i.handle(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-allAsking:
			i.grant("")(w, r)
		case <-r.Context().Done():
		}
	})
	var answers []<-chan answer
	for range calls {
		answers = append(answers, start(f.callRequest("support-list", `{}`)))
	}
	for _, a := range answers {
		assert.False(t, receive(t, a).Result.IsError)
	}
	assert.Len(t, i.received(), 1)
	assert.Len(t, f.crm.received(), calls)
}

func TestACallerWhoHangsUpOnTheIssuerFailsNobodyElse(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	arrived, _ := i.hold()
	ctx, hangUp := context.WithCancel(t.Context())
	start(f.callRequest("support-list", `{}`).WithContext(ctx))
	receive(t, arrived)
	i.handle(i.grant(""))
	second := start(f.callRequest("support-list", `{}`))
	hangUp()
	assert.False(t, receive(t, second).Result.IsError)
	assert.Equal(t, "Bearer granted-1", f.crm.last().header.Get("Authorization"))
}

func TestAnOAuthTokenIsReplacedWhenItExpires(t *testing.T) {
	for members, want := range map[string]string{
		`,"expires_in":-1`: "granted-2", `,"expires_in":1`: "granted-2", `,"expires_in":"3600"`: "granted-1", ``: "granted-1",
	} {
		f, i := oauthFixture(t, mcpgov.Options{})
		i.handle(i.grant(members))
		assert.Equal(t, "granted-1", f.nextToken(), members)
		assert.Equal(t, want, f.nextToken(), members)
	}
}

func TestAnOAuthTokenIsDroppedAfterA401AndTheCallIsNotRepeated(t *testing.T) {
	for status, want := range map[int]string{http.StatusUnauthorized: "granted-2", http.StatusForbidden: "granted-1"} {
		f, _ := oauthFixture(t, mcpgov.Options{})
		f.crm.reply(status, `{}`)
		assert.Equal(t, status, f.fails("support-create", `{"full_nm":"A"}`).Status)
		assert.Len(t, f.crm.received(), 1)
		f.crm.reply(http.StatusOK, `{}`)
		assert.Equal(t, want, f.nextToken())
	}
}

func TestARotatedSecretOrAnEditedProfileGetsANewOAuthToken(t *testing.T) {
	const variable = "MCPGOV_SECRET_ACME__CRM_TOKEN"
	f, i := oauthFixture(t, mcpgov.Options{Secrets: mcpgov.EnvSecrets})
	t.Setenv(variable, "first")
	assert.Equal(t, "granted-1", f.nextToken())
	t.Setenv(variable, "second")
	assert.Equal(t, "granted-2", f.nextToken())
	assert.Equal(t, "Basic "+clientBasic("second"), i.last().header.Get("Authorization"))

	edit(t, f.admin.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Scopes = p.Scopes[:1] })
	assert.Equal(t, "granted-3", f.nextToken())
	assert.NotContains(t, i.last().body, "crm.write")
}

func TestAFailingIssuerSendsNothingAndLeaksNothing(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	requireFailure := func(reason string) {
		t.Helper()
		a := f.call("support-list", `{}`)
		assert.Contains(t, a.body, "credential is not available")
		assert.NotContains(t, a.body, "127.0.0.1")
		assert.Contains(t, f.lastRecord().Reason, reason)
		assert.NotRegexp(t, "plain|words|"+clientBasic(crmSecret)[8:20], a.body+encoded(t, f.records())+f.log.String())
	}
	for _, echo := range []string{crmSecret, url.QueryEscape(crmSecret), clientBasic(crmSecret), strings.Repeat("x", 50) + crmSecret} {
		i.reply(http.StatusUnauthorized, `{"error":"invalid_client","error_description":"`+echo+`"}`)
		requireFailure("401 invalid_client")
		i.reply(http.StatusBadRequest, `{"error":"`+echo+`"}`)
		requireFailure("400")
		i.reply(http.StatusBadGateway, "<p>"+echo, "Content-Type", "text/html")
		requireFailure("502")
		i.reply(http.StatusOK, `{"access_token":"t","expires_in":"`+echo+`"}`)
		requireFailure("no usable token")
	}
	i.reply(http.StatusOK, `{}`)
	requireFailure("no usable token")
	i.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	requireFailure("EOF")
	assert.Empty(t, f.crm.received())

	i.handle(i.grant(""))
	assert.Equal(t, "granted-1", f.nextToken(), "a failure is not remembered")
}

func TestOnlyAnIssuersPassingFailureIsWorthARetry(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	for status, want := range map[int]bool{400: false, 401: false, 429: true, 503: true} {
		i.reply(status, `{}`)
		assert.Equal(t, want, f.fails("support-create", `{"full_nm":"A"}`).Retryable, status)
	}
	edit(t, f.admin.Targets(), "crm", func(target *mapping.Target) { target.Timeout = mapping.Duration(50 * time.Millisecond) })
	i.hold()
	assert.True(t, f.fails("support-create", `{"full_nm":"A"}`).Retryable)
	assert.Contains(t, f.lastRecord().Reason, "deadline exceeded")
}

func TestTheClientSecretFollowsNoRedirectToAnotherHost(t *testing.T) {
	f, i := oauthFixture(t, mcpgov.Options{})
	elsewhere := newBackend(t)
	for _, status := range []int{301, 302, 303, 307, 308} {
		i.reply(status, "", "Location", elsewhere.URL)
		f.fails("support-list", `{}`)
		assert.Contains(t, f.lastRecord().Reason, fmt.Sprint("answered ", status))
	}
	assert.Empty(t, elsewhere.received())
}

func TestAnOAuthTokenThatTheAPIRepeatsIsRedacted(t *testing.T) {
	f, _ := oauthFixture(t, mcpgov.Options{})
	for _, status := range []int{http.StatusOK, http.StatusForbidden} {
		f.crm.reply(status, `{"note":"kept","saw":"granted-1"}`)
		a := f.call("support-list", `{}`)
		assert.Contains(t, a.body, "kept")
		assert.NotContains(t, a.body+encoded(t, f.records())+f.log.String(), "granted-1")
	}
}

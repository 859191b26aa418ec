package sources_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// refuseFirstToken has the API answer 401 to the token "granted-1", once before has returned.
func refuseFirstToken(f *fixture.Fixture, before func(context.Context)) {
	f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") == "Bearer granted-1" {
			before(r.Context())
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write([]byte(`{}`))
	})
}

func tokensSent(b *fixture.Backend) (tokens []string) {
	for _, r := range b.Received() {
		tokens = append(tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}
	return tokens
}

func TestAfterA401AReadIsSentAgainWithANewTokenAsOneCall(t *testing.T) {
	t.Parallel()
	for _, kind := range []mapping.AuthType{mapping.OAuth2, mapping.TokenExchange} {
		f, _ := oauthFixture(t, mcpgov.Options{})
		fixture.Edit(t, f.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Type = kind })
		f.SetRules("create", mapping.Rules{Hints: mapping.StatedHints{ReadOnly: new(true)}, Request: map[string]mapping.Field{"full_nm": {As: "name"}}})
		refuseFirstToken(f, func(context.Context) {})
		f.Connect(trustIssuer(f).Token(nil)).Succeeds("support-create", `{"name":"A"}`)

		assert.Equal(t, []string{"granted-1", "granted-2"}, tokensSent(f.CRM))
		for _, r := range f.CRM.Received() {
			assert.JSONEq(t, `{"full_nm":"A"}`, r.Body)
		}
		require.Len(t, f.Records(), 1)
		assert.Equal(t, http.StatusOK, f.LastRecord().Status)
	}
}

func TestAReadIsSentAgainOnlyOnceAndOnlyWithATokenThatCanBeReplaced(t *testing.T) {
	t.Parallel()
	f, _ := oauthFixture(t, mcpgov.Options{})
	f.CRM.Reply(http.StatusUnauthorized, `{}`)
	assert.Equal(t, http.StatusUnauthorized, f.Fails("support-list", `{}`).Status)
	assert.Equal(t, []string{"granted-1", "granted-2"}, tokensSent(f.CRM))

	f = credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{})
	f.CRM.Reply(http.StatusUnauthorized, `{}`)
	f.Fails("support-list", `{}`)
	assert.Len(t, f.CRM.Received(), 1)
}

func TestA403DropsOnlyATokenOfUnknownLife(t *testing.T) {
	t.Parallel()
	for members, next := range map[string]string{``: "granted-2", `,"expires_in":3600`: "granted-1"} {
		f, i := oauthFixture(t, mcpgov.Options{})
		i.Handle(i.grant(members))
		f.CRM.Reply(http.StatusForbidden, `{}`)
		f.Fails("support-list", `{}`)
		f.Fails("support-list", `{}`)
		assert.Equal(t, []string{"granted-1", next}, tokensSent(f.CRM))
	}
}

func TestCallsThatAreRefusedTogetherShareOneNewToken(t *testing.T) {
	t.Parallel()
	const calls = 16
	f, i := oauthFixture(t, mcpgov.Options{})
	var arrived atomic.Int64
	allArrived := make(chan struct{})
	refuseFirstToken(f, func(ctx context.Context) {
		if arrived.Add(1) == calls {
			close(allArrived)
		}
		select {
		case <-allArrived:
		case <-ctx.Done():
		}
	})
	var answers []<-chan fixture.Answer
	for range calls {
		answers = append(answers, fixture.Start(f.CallRequest("support-list", `{}`)))
	}
	for _, a := range answers {
		assert.False(t, fixture.Receive(t, a).Result.IsError)
	}
	assert.Len(t, i.Received(), 2)
}

func TestACallThatIsNoLongerAllowedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for outcome, withdraw := range map[payloadlog.Outcome]func(*fixture.Fixture){
		payloadlog.OutcomeDenied:      (*fixture.Fixture).Revoke,
		payloadlog.OutcomeQuarantined: func(f *fixture.Fixture) { f.Quarantine(f.ToolID("support-list")) },
	} {
		f, _ := oauthFixture(t, mcpgov.Options{})
		refuseFirstToken(f, func(context.Context) { withdraw(f) })
		assert.True(t, f.CallTool("support-list", `{}`).Result.IsError)
		assert.Len(t, f.CRM.Received(), 1)
		assert.Equal(t, outcome, f.LastRecord().Outcome)
		assert.True(t, *f.LastRecord().Sent)
	}
}

func TestACallWhoseToolChangesAfterA401IsStillSentOnlyTwice(t *testing.T) {
	t.Parallel()
	f, _ := oauthFixture(t, mcpgov.Options{})
	f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
		f.SetRules("list", mapping.Rules{Description: "As of " + r.Header.Get("Authorization")})
		w.WriteHeader(http.StatusUnauthorized)
	})
	assert.Equal(t, http.StatusUnauthorized, f.Fails("support-list", `{}`).Status)
	assert.Len(t, f.CRM.Received(), 2)
}

func TestASOAPReadIsSentAgainWithANewToken(t *testing.T) {
	t.Parallel()
	i := &issuer{Backend: fixture.NewBackend(t)}
	i.Handle(i.grant(""))
	f := fixture.NewSOAP(t, &mapping.AuthProfile{Type: mapping.OAuth2, TokenURL: i.URL, ClientID: "svc", Secret: "billing-word"})
	fixture.Edit(t, f.Config.Mappings(), "billing", func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"find": {Hints: mapping.StatedHints{ReadOnly: new(true)}}}
	})
	f.CRM.Reply(http.StatusUnauthorized, "")
	f.Fails("billing-find", `{"cust_no":7}`)
	require.Equal(t, []string{"granted-1", "granted-2"}, tokensSent(f.CRM))
	assert.Contains(t, f.CRM.Last().Body, ">7<")
}

func TestAnMCPServerGetsANewTokenUnlessItMayHaveBeenSentAWrite(t *testing.T) {
	t.Parallel()
	w := newOAuthWiki(t)
	w.revoked.Store("granted-1", true)
	w.DiscoverTools()

	w.revoked.Store("granted-2", true)
	w.Succeeds("wiki-find", `{}`) // The handshake is refused, before the write is sent.

	w.revoked.Store("granted-3", true)
	assert.Equal(t, http.StatusUnauthorized, w.Fails("wiki-find", `{}`).Status)
	w.Succeeds("wiki-find", `{}`)

	w.RuleFind(mapping.Rules{Hints: mapping.StatedHints{ReadOnly: new(true)}})
	w.revoked.Store("granted-4", true)
	w.Succeeds("wiki-find", `{}`)
	assert.Len(t, w.Called(), 3)
	assert.Len(t, w.issuer.Received(), 5)
}

func TestACallCountsAsSentAlthoughItsSecondRequestWasNot(t *testing.T) {
	t.Parallel()
	f, _ := oauthFixture(t, mcpgov.Options{})
	f.CRM.Handle(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, f.CRM.Listener.Close())
		w.Header().Set("Connection", "close")
		w.WriteHeader(http.StatusUnauthorized)
	})
	assert.Contains(t, f.Fails("support-list", `{}`).Message, "could not be reached")
	assert.True(t, *f.LastRecord().Sent)
	assert.Zero(t, f.LastRecord().Status)
}

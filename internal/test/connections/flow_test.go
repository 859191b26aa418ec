package connections_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// onThreeReplicas runs a test on each store, with a provider behind a real server.
func onThreeReplicas(t *testing.T, test func(t *testing.T, replicas []*replica)) {
	fixture.OnEachStore(t, func(t *testing.T, openStore func() store.Store) {
		p := newProvider()
		server := httptest.NewServer(p)
		t.Cleanup(server.Close)
		replicas := make([]*replica, 3)
		for i := range replicas {
			replicas[i] = open(t, p, options(t, openStore()))
		}
		replicas[0].publish(server.URL)
		test(t, replicas)
	})
}

func TestEachStepOfConnectingMayRunOnAnotherReplica(t *testing.T) {
	t.Parallel()
	onThreeReplicas(t, func(t *testing.T, r []*replica) {
		r[0].editProfile(func(p *mapping.AuthProfile) { p.Resource, p.Audience = "urn:acme:crm", "crm" })
		ana := user("ana")
		first := r[0].call(ana, write)
		assert.Equal(t, payloadlog.OutcomeFailed, first.Outcome)
		assert.Contains(t, first.Text, "\n"+first.Error.ConnectURL+"\n")
		assert.NotContains(t, first.Text, "not advised")
		assert.Zero(t, r[0].provider.apiCalls)

		link, err := r[1].Accounts().Link(t.Context(), first.link(t))
		require.NoError(t, err)
		parties := account.Parties{Tenant: "acme", Holder: account.Holder{Subject: "ana"}, Client: "helpdesk", Profile: "own", Target: "crm", Service: "Acme CRM"}
		assert.Equal(t, parties, link.Parties)

		begun, err := r[1].Accounts().Begin(t.Context(), first.link(t), ana)
		require.NoError(t, err)
		asked, err := url.Parse(begun.URL)
		require.NoError(t, err)
		assert.Subset(t, asked.Query(), url.Values{
			"response_type": {"code"}, "client_id": {"gateway"}, "redirect_uri": {pages + "/callback/acme/own"}, "scope": {"read write"},
			"resource": {"urn:acme:crm"}, "audience": {"crm"}, "code_challenge_method": {"S256"},
		})

		connected, err := r[2].Accounts().Finish(t.Context(), fixture.Tenant, "own", r[0].provider.consent(begun.URL, "ana@crm"), begun.Binding)
		require.NoError(t, err)
		assert.Equal(t, parties, connected.Parties)
		assert.Equal(t, "urn:acme:crm", r[0].provider.requests("authorization_code")[0].Get("resource"))
		assert.Equal(t, []account.Connection{connected}, r[0].listed())
		for _, each := range r {
			assert.Equal(t, "ana@crm", each.login(ana))
		}
		_, err = r[0].Accounts().Link(t.Context(), first.link(t))
		assert.ErrorIs(t, err, account.ErrExpired)
	})
}

// strangers are callers of whom no two may share a connection.
func strangers(r *replica) []access.Caller {
	from := func(issuer, sub string) access.Caller {
		c := user("ana")
		c.Token.Issuer, c.Token.Subject = issuer, sub
		return c
	}
	elsewhere, key := user("ana"), r.keyed("laptop")
	elsewhere.Client = "sales"
	behindKey := key
	behindKey.Subject = "carol"
	return []access.Caller{
		user("ana"), user("Ana"), user("bo"), elsewhere, key, r.keyed("phone"), behindKey, user(key.KeyID),
		from("https://one.test", "1"), from("https://one.test", "2"), from("https://two.test", "1"),
	}
}

func TestACallIsMadeWithItsCallersAccountAndNoOther(t *testing.T) {
	t.Parallel()
	r := start(t)
	callers := strangers(r)
	for i, c := range callers {
		r.connect(c, string(rune('a'+i)))
	}
	for i, c := range callers {
		assert.Equal(t, string(rune('a'+i)), r.login(c))
		own, err := r.Accounts().List(t.Context(), c)
		require.NoError(t, err)
		assert.Len(t, own, 1)
	}
}

func TestOnlyItsCallerCanBeginWithALink(t *testing.T) {
	t.Parallel()
	r := start(t)
	callers := strangers(r)
	for i, holder := range callers {
		link := r.link(holder)
		abroad := holder
		abroad.Tenant = "other"
		for j, opener := range append(callers, abroad, access.Caller{Tenant: fixture.Tenant}, fixture.Helpdesk) {
			if _, err := r.Accounts().Begin(t.Context(), link, opener); i == j {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, account.ErrWrongCaller, "caller %d opens the link of caller %d", j, i)
			}
		}
	}
	_, err := r.Accounts().Begin(t.Context(), r.link(user("ana")), access.Caller{Tenant: fixture.Tenant, Subject: "ana"})
	assert.NoError(t, err, "a host's sign-in names no client")
	assert.False(t, account.Parties{Tenant: fixture.Tenant}.HeldBy(access.Caller{Tenant: fixture.Tenant}), "nobody holds what has no holder")
}

func TestALinkIsReusedAndShortLived(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, ana := start(t), user("ana")
		works := func(link string) error {
			_, err := r.Accounts().Link(t.Context(), link)
			return err
		}
		first := r.link(ana)
		time.Sleep(6 * time.Minute)
		assert.Equal(t, first, r.link(ana))

		time.Sleep(2 * time.Minute)
		second := r.link(ana)
		assert.NotEqual(t, first, second, "two minutes are too few to give out")
		assert.NoError(t, works(first))

		time.Sleep(2 * time.Minute)
		assert.ErrorIs(t, works(first), account.ErrExpired)
		assert.NoError(t, works(second))

		for range 100 {
			r.begin(ana)
			time.Sleep(time.Minute)
			require.LessOrEqual(t, len(r.stored("account")), 3)
		}
	})
}

func TestALinkThatWasNotGivenOutIsUnknown(t *testing.T) {
	t.Parallel()
	r := start(t)
	link := r.link(user("ana"))
	for _, id := range []string{"", ".", "acme.", link[:len(link)-26] + strings.Repeat("A", 26), link + "A", link + "\n", "other" + link[4:], "\x00" + link} {
		_, err := r.Accounts().Link(t.Context(), id)
		assert.ErrorIs(t, err, account.ErrExpired, id)
	}
}

func TestACallbackWorksOnceAndOnlyInTheBrowserThatBegan(t *testing.T) {
	t.Parallel()
	onThreeReplicas(t, func(t *testing.T, r []*replica) {
		begun, others := r[0].begin(user("ana")), r[0].begin(user("bo"))
		query := r[0].provider.consent(begun.URL, "ana@crm")
		for _, binding := range []string{"", others.Binding} {
			_, err := r[1].Accounts().Finish(t.Context(), fixture.Tenant, "own", query, binding)
			assert.ErrorIs(t, err, account.ErrWrongBrowser)
		}
		state := query.Get("state")
		for _, wrong := range []string{"", state[:len(state)-26] + strings.Repeat("A", 26), r[0].link(user("ana"))} {
			_, err := r[1].Accounts().Finish(t.Context(), fixture.Tenant, "own", url.Values{"code": query["code"], "state": {wrong}}, begun.Binding)
			assert.ErrorIs(t, err, account.ErrExpired)
		}

		var finished atomic.Int64
		var submits sync.WaitGroup
		for i := range 9 {
			submits.Go(func() {
				if _, err := r[i%3].Accounts().Finish(t.Context(), fixture.Tenant, "own", query, begun.Binding); err == nil {
					finished.Add(1)
				} else {
					assert.ErrorIs(t, err, account.ErrExpired)
				}
			})
		}
		submits.Wait()
		assert.EqualValues(t, 1, finished.Load())
		assert.Len(t, r[0].provider.requests("authorization_code"), 1)
	})
}

func TestAnAuthorizationThatFailsConnectsNothingAndKeepsTheLink(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*replica, url.Values)
		want  error
	}{
		"declined":       {func(_ *replica, q url.Values) { q.Set("error", "access_denied") }, account.ErrDenied},
		"another error":  {func(_ *replica, q url.Values) { q.Set("error", "invalid_scope") }, account.ErrProvider},
		"no code":        {func(_ *replica, q url.Values) { q.Del("code") }, account.ErrProvider},
		"another issuer": {func(_ *replica, q url.Values) { q.Set("iss", "https://other.test") }, account.ErrProvider},
		"another's code": {func(r *replica, q url.Values) { q["code"] = r.provider.consent(r.begin(user("bo")).URL, "bo")["code"] }, account.ErrProvider},
		"an outage":      {func(r *replica, _ url.Values) { r.provider.answerWith(http.StatusBadGateway, clientSecret) }, account.ErrProvider},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, ana := start(t), user("ana")
			link, begun := r.link(ana), r.begin(ana)
			query := r.provider.consent(begun.URL, "ana@crm")
			c.spoil(r, query)
			_, err := r.Accounts().Finish(t.Context(), fixture.Tenant, "own", query, begun.Binding)
			require.ErrorIs(t, err, c.want)
			assert.NotContains(t, err.Error()+r.log.String(), clientSecret)
			assert.Empty(t, r.listed())
			assert.Equal(t, link, r.link(ana))
		})
	}
}

func TestTheClientAuthenticatesAsTheProviderWants(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"public", "secret in the body"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			if r.provider.secretInBody = true; kind == "public" {
				r.provider.public = true
				r.editProfile(func(p *mapping.AuthProfile) { p.Secret = "" })
			}
			r.connect(user("ana"), "ana@crm")
			r.provider.forgetAccess()
			assert.Equal(t, "ana@crm", r.another().login(user("ana")))
			assert.Equal(t, 1, r.provider.refreshes())
		})
	}
}

func TestNoTokenOrLinkIsKeptOrShownInTheClear(t *testing.T) {
	t.Parallel()
	r, ana := start(t), user("ana")
	link := r.link(ana)
	r.connect(ana, "ana@crm")
	first := r.provider.tokens()
	r.provider.forgetAccess()
	repeated := r.callWith(t.Context(), ana, read, `{"fmt":"x"}`)
	require.Contains(t, repeated.Text, "no such format")
	begun := r.begin(user("bo"))

	everything := []string{repeated.Text, r.log.String(), fixture.Encoded(t, r.records()), fixture.Encoded(t, r.listed()), fixture.Encoded(t, r.dryRun(ana))}
	for _, entry := range r.stored("") {
		everything = append(everything, entry.Key, string(entry.Value))
	}
	for _, secret := range append(append(r.provider.tokens(), first...), link[len(link)-26:], begun.Binding, clientSecret) {
		assert.NotContains(t, strings.Join(everything, "\n"), secret)
	}
}

func (r *replica) dryRun(caller access.Caller) *mcpgov.DryRun {
	run, err := r.DryRun(r.t.Context(), fixture.Platform, caller, fixture.Trial(read, `{}`))
	require.NoError(r.t, err)
	return run
}

func TestADryRunNeedsNoConnectionAndMakesNoLink(t *testing.T) {
	t.Parallel()
	r := start(t)
	run := r.dryRun(user("ana"))
	assert.Equal(t, payloadlog.OutcomeOK, run.Outcome)
	assert.Contains(t, fixture.Encoded(t, run), "Authorization")
	assert.Empty(t, r.stored("account"))
}

func TestACallSaysWhatKeepsItFromHavingAConnection(t *testing.T) {
	t.Parallel()
	noEndpoints := start(t)
	noEndpoints.editProfile(func(p *mapping.AuthProfile) { p.AuthURL, p.TokenURL = "", "" })
	for reason, c := range map[string]struct {
		*replica
		caller access.Caller
	}{
		"Options.Cipher":              {start(t, func(o *mcpgov.Options) { o.Cipher = nil }), user("ana")},
		"Options.ConnectURL":          {start(t, func(o *mcpgov.Options) { o.ConnectURL = "" }), user("ana")},
		"neither a key nor a subject": {start(t), fixture.Helpdesk},
		"needs authUrl and tokenUrl":  {noEndpoints, user("ana")},
	} {
		a := c.call(c.caller, read)
		assert.Equal(t, payloadlog.OutcomeFailed, a.Outcome)
		assert.Empty(t, a.Error.ConnectURL)
		assert.Contains(t, c.records()[0].Reason, reason)
		assert.Zero(t, c.provider.apiCalls)
	}
}

func TestWhatCannotWorkIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"/connect", "ftp://gateway.test", "https://gateway.test/?a", "https://ana:pw@gateway.test"} {
		_, err := mcpgov.New(mcpgov.Options{Store: memory.New(), ConnectURL: address})
		assert.ErrorContains(t, err, "ConnectURL", address)
	}

	st := memory.New()
	r := open(t, nil, mcpgov.Options{Store: struct{ store.Store }{st}, Audit: st})
	fixture.Put(t, r.config.Targets(), mapping.Target{Name: "crm", URL: "https://crm.test"})
	_, err := r.config.AuthProfiles().Put(t.Context(), mapping.AuthProfile{
		Name: "own", Type: mapping.AuthorizationCode, AuthURL: "https://id.test/authorize", Issuer: "https://id.test?a", Targets: []string{"crm"},
	})
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	assert.ElementsMatch(t, []string{"tokenUrl", "issuer", "clientId", "type"}, fixture.Failure{Faults: problems}.Paths())
	assert.ErrorContains(t, err, "store.State")
}

func TestAnApprovalIsNotUsedUpByACallThatOnlyGetsALink(t *testing.T) {
	t.Parallel()
	r, ana := start(t), user("ana")
	fixture.Put(t, r.config.Policies(), access.Policy{Name: "checked", Approval: &access.Approval{}})
	fixture.Edit(t, r.config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Policy = "checked" })
	inbox := r.Approvals(access.Actor{Name: "lead", Tenant: fixture.Tenant, Roles: []access.Role{access.Approver}}, fixture.Tenant)
	_, err := inbox.Approve(t.Context(), r.call(ana, read).Error.ApprovalID, "")
	require.NoError(t, err)

	r.connect(ana, "ana@crm")
	assert.Equal(t, "ana@crm", r.login(ana))
	assert.Equal(t, payloadlog.OutcomePending, r.call(ana, read).Outcome)
}

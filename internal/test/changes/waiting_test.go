package changes_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A waitingCall is a call of support-get that has been allowed, and is not yet sent.
type waitingCall struct {
	*fixture.Fixture
	// finish lets it go on, and returns its result.
	finish func() *mcpgov.Result
}

// background starts the call, as the holder of the fixture's key.
func background(f *fixture.Fixture) <-chan *mcpgov.Result {
	caller, err := f.Authenticate(f.T.Context(), fixture.Tenant, f.Secret)
	require.NoError(f.T, err)
	done := make(chan *mcpgov.Result, 1)
	go func() {
		result, err := f.Call(f.T.Context(), caller, mcpgov.Request{Tool: "support-get", Arguments: json.RawMessage(`{"cust_no":"7"}`)})
		if err != nil {
			result = &mcpgov.Result{Outcome: payloadlog.OutcomeDenied}
		}
		done <- result
	}()
	return done
}

// An announcingLimiter allows every call, and says that one has been decided.
type announcingLimiter chan struct{}

func (l announcingLimiter) Take(context.Context, []mcpgov.Quota) (time.Duration, error) {
	l <- struct{}{}
	return 0, nil
}

// newOpenFixture has support-get alone, under the policy "open", which asks for nothing.
func newOpenFixture(t *testing.T, opts mcpgov.Options) *fixture.Fixture {
	opts.Conditions = celrule.New()
	f := fixture.NewWith(t, opts)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "open"})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy, s.Mappings[0].Include = "open", []string{"get"} })
	return f
}

func waitingForATurn(t *testing.T) waitingCall {
	decided := make(announcingLimiter, 2)
	f := newOpenFixture(t, mcpgov.Options{Limiter: decided})
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
	fixture.Edit(t, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) {
		c.RateLimit = clientapp.RateLimit{Calls: 9, Per: mapping.Duration(time.Hour)}
	})
	arrived, release := f.CRM.Hold()
	first := background(f)
	fixture.Receive(t, arrived)
	second := background(f)
	fixture.Receive(t, decided)
	fixture.Receive(t, decided)
	return waitingCall{f, func() *mcpgov.Result {
		release()
		fixture.Receive(t, first)
		return fixture.Receive(t, second)
	}}
}

func waitingForACredential(t *testing.T) waitingCall {
	asked, answer := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	f := newOpenFixture(t, mcpgov.Options{Secrets: func(ctx context.Context, _, _ string) (string, error) {
		if access.FromContext(ctx).Client != "" { // Otherwise it is a save that asks, for its warnings.
			announce()
			<-answer
		}
		return "plain-old-words", nil
	}})
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "word", Targets: []string{"crm"}})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	done := background(f)
	fixture.Receive(t, asked)
	return waitingCall{f, func() *mcpgov.Result {
		close(answer)
		return fixture.Receive(t, done)
	}}
}

func waitingForAConnection(t *testing.T) waitingCall {
	asked, answer := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	dial := func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
		announce()
		<-answer
		return d.DialContext(ctx, network, address)
	}
	f := newOpenFixture(t, mcpgov.Options{Resolver: netguard.FakeNetwork{Resolver: &fixture.FakeDNS{}, Dial: dial}})
	done := background(f)
	fixture.Receive(t, asked)
	return waitingCall{f, func() *mcpgov.Result {
		close(answer)
		return fixture.Receive(t, done)
	}}
}

func eachWait(t *testing.T, test func(*testing.T, waitingCall)) {
	t.Run("for a connection", func(t *testing.T) { test(t, waitingForAConnection(t)) })
	t.Run("for a turn", func(t *testing.T) { test(t, waitingForATurn(t)) })
	t.Run("for a credential", func(t *testing.T) { test(t, waitingForACredential(t)) })
}

func TestACallThatWaitedIsNotSentAfterAWithdrawal(t *testing.T) {
	t.Parallel()
	tighten := func(p access.Policy) func(*fixture.Fixture) {
		return func(f *fixture.Fixture) { fixture.Put(f.T, f.Config.Policies(), p) }
	}
	for name, withdraw := range map[string]func(*fixture.Fixture){
		"a revocation": (*fixture.Fixture).Revoke,
		"a quarantine": func(f *fixture.Fixture) { f.Quarantine(f.ToolID("support-get")) },
		"a deactivated client": func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
		},
		"an ended assignment": func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil }) },
		"a deselected tool":   func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = nil }) },
		"a tighter policy":    tighten(access.Policy{Name: "open", Roles: []string{"lead"}}),
		"a tighter condition": tighten(access.Policy{Name: "open", When: `args.cust_no != "7"`}),
	} {
		t.Run(name, func(t *testing.T) {
			eachWait(t, func(t *testing.T, c waitingCall) {
				sent := len(c.CRM.Received())
				withdraw(c.Fixture)
				assert.Contains(t, []payloadlog.Outcome{payloadlog.OutcomeDenied, payloadlog.OutcomeQuarantined}, c.finish().Outcome)
				assert.Len(t, c.CRM.Received(), sent)
			})
		})
	}
}

func TestACallThatWaitedIsSentAsTheToolIsNow(t *testing.T) {
	t.Parallel()
	eachWait(t, func(t *testing.T, c waitingCall) {
		fixture.Edit(t, c.Config.Targets(), "crm", func(target *mapping.Target) { target.URL = c.CRM.URL + "/v3" })
		assert.Equal(t, payloadlog.OutcomeOK, c.finish().Outcome)
		assert.Contains(t, c.CRM.Last().URI, "/v3/")
	})
}

func TestACallThatWaitedIsNotSentToAnotherToolOfItsName(t *testing.T) {
	t.Parallel()
	c := waitingForACredential(t)
	require.NoError(t, c.Config.Toolsets().Delete(t.Context(), "support", 0))
	fixture.Put(t, c.Config.Toolsets(), fixture.CRMToolset("support", "get"))
	assert.Equal(t, payloadlog.OutcomeDenied, c.finish().Outcome)
	assert.Empty(t, c.CRM.Received())
}

func TestACallThatWaitedIsFilledFromItsKeysClaimsAsTheyAreNow(t *testing.T) {
	t.Parallel()
	var f *fixture.Fixture
	setCustomer := func(number string) {
		key := clientapp.Key{ID: f.Key.ID, Claims: access.Claims{Custom: map[string]access.Values{"customer": {number}}}}
		_, err := f.Config.Keys("helpdesk").Update(t.Context(), key)
		assert.NoError(t, err)
	}
	meanwhile := sync.OnceFunc(func() { setCustomer("8") })
	f = fixture.NewWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			meanwhile()
			return next(ctx, call)
		}
	}}})
	f.SetRules("get", mapping.Rules{Request: map[string]mapping.Field{"cust_no": {FromClaim: "customer"}}})
	setCustomer("7")
	f.Succeeds("support-get", `{}`)
	assert.Equal(t, "/v2/customers/8", f.CRM.Last().URI)
}

func TestACallThatWaitedIsCaughtByTheQuarantineOfAnotherTool(t *testing.T) {
	t.Parallel()
	eachWait(t, func(t *testing.T, c waitingCall) {
		fixture.Put(t, c.Config.Targets(), mapping.Target{Name: "alias", URL: strings.Replace(c.CRM.URL, "127.0.0.1", "127.0.0.2", 1) + "/v2"})
		other := fixture.CRMToolset("other", "get")
		other.Mappings[0].Target = "alias"
		fixture.Put(t, c.Config.Toolsets(), other)
		sent := len(c.CRM.Received())
		c.Quarantine(c.ToolID("other-get"))
		assert.Equal(t, payloadlog.OutcomeQuarantined, c.finish().Outcome)
		assert.Len(t, c.CRM.Received(), sent)
	})
}

func TestACallThatIsStoppedOnAnHTTP2ConnectionIsNotSentAndLeavesItOpen(t *testing.T) {
	t.Parallel()
	var requests, connections atomic.Int64
	target := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		requests.Add(1)
		w.WriteHeader(http.StatusNoContent)
	}))
	revoke := make(chan func(), 1)
	target.EnableHTTP2, target.Config.ConnState = true, func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew && connections.Add(1) == 1 {
			(<-revoke)() // The handshake waits for it.
		}
	}
	target.StartTLS()
	t.Cleanup(target.Close)
	f := newOpenFixture(t, mcpgov.Options{Transport: target.Client().Transport})
	revoke <- f.Revoke
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: target.URL})

	assert.Equal(t, payloadlog.OutcomeDenied, fixture.Receive(t, background(f)).Outcome)
	f.Key, f.Secret = f.NewKey(clientapp.Key{})
	assert.Equal(t, payloadlog.OutcomeOK, fixture.Receive(t, background(f)).Outcome)
	assert.EqualValues(t, 1, requests.Load())
	assert.EqualValues(t, 1, connections.Load())
}

func TestACallThatWaitedForAnUpstreamSessionIsNotSentAfterARevocation(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	revoke, serve := sync.OnceFunc(w.Revoke), w.HTTP.Config.Handler
	starting := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		revoke()
		serve.ServeHTTP(rw, r)
	}))
	t.Cleanup(starting.Close)
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "wiki", URL: starting.URL})

	assert.Contains(t, w.Fails("wiki-find", `{}`).Text, "withdrawn")
	assert.Empty(t, w.Called())
}

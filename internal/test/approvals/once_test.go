package approvals_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var errLost = errors.New("the connection to the store was lost")

func TestOfSimultaneousRepeatsOnThreeReplicasExactlyOneIsSent(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		const repeats = 18
		notified := make(chan string, 10*repeats)
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: open(), NotifyApproval: func(_ context.Context, r approval.Request) { notified <- r.ID }})
		replicas := []*fixture.Replica{g.Replica, g.replica(open()), g.replica(open())}
		for round := range 3 {
			repeat := func(i int) *mcpgov.Result { return callAs(replicas[i%3], g.caller, create, creditOf(round)) }
			asked := together(repeats, repeat)
			id := fixture.Receive(t, notified)
			for _, result := range asked {
				assert.Equal(t, id, result.ApprovalID, result.Text)
			}
			g.approve(id)

			_, release := g.CRM.Hold()
			var ended atomic.Int32
			outcomes := map[payloadlog.Outcome]int{}
			for _, result := range together(repeats, func(i int) *mcpgov.Result {
				defer func() {
					if ended.Add(1) == repeats-1 {
						release()
					}
				}()
				return repeat(i)
			}) {
				if outcomes[result.Outcome]++; result.IsError() {
					assert.Contains(t, result.Text, "an identical call has used it")
				}
			}
			assert.Equal(t, map[payloadlog.Outcome]int{payloadlog.OutcomeOK: 1, payloadlog.OutcomeDenied: repeats - 1}, outcomes)
			assert.Len(t, g.CRM.Received(), round+1)
			assert.Len(t, listed(t, g.inbox, ""), round+1, "no repeat has opened a twin")
		}
		for _, r := range replicas {
			require.NoError(t, r.Close(t.Context()))
		}
		assert.Empty(t, notified, "the host is told once")
	})
}

func TestARepeatThatIsOvertakenIsNotSentAndLeavesTheOthersOutcome(t *testing.T) {
	t.Parallel()
	for want, fault := range map[payloadlog.Outcome]error{payloadlog.OutcomeDenied: nil, payloadlog.OutcomeFailed: errLost} {
		st := &hookedStore{Store: memory.New()}
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: st})
		id, other := g.approve(g.waits(credit)), g.replica(st.Store)
		overtake := sync.OnceFunc(func() { assert.Equal(t, payloadlog.OutcomeOK, callAs(other, g.caller, create, credit).Outcome) })
		st.onSwap = func(_, value string, write func() error) error {
			if overtake(); fault != nil && takesApproval(value) {
				return fault
			}
			return write()
		}
		g.ends(want, credit)
		assert.Len(t, g.CRM.Received(), 1)
		assert.Equal(t, payloadlog.OutcomeOK, g.request(id).Sent.Outcome)
	}
}

func TestACallThatWasNeverSentDoesNotUseUpItsApproval(t *testing.T) {
	t.Parallel()
	var noSecret, unreachable, untrusted, lostAnswer atomic.Bool
	impostor := httptest.NewUnstartedServer(nil)
	impostor.Config.ErrorLog = log.New(io.Discard, "", 0)
	impostor.StartTLS()
	defer impostor.Close()
	// Nothing listens at a connection's own port, and unlike one that was freed, no server can be given it.
	deaf, err := net.Dial("tcp", impostor.Listener.Addr().String())
	require.NoError(t, err)
	defer deaf.Close()
	st := &hookedStore{Store: memory.New(), onSwap: func(_, value string, write func() error) error {
		if err := write(); err != nil || !lostAnswer.Load() || !takesApproval(value) {
			return err
		}
		return errLost
	}}
	g := newGated(t, access.Approval{}, mcpgov.Options{
		Store: st,
		Secrets: func(context.Context, string, string) (string, error) {
			if noSecret.Load() {
				return "", fs.ErrNotExist
			}
			return "s3cr3t-token", nil
		},
		Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
			if unreachable.Load() {
				r.URL.Host = deaf.LocalAddr().String()
			}
			if untrusted.Load() {
				r.URL.Scheme, r.URL.Host = "https", impostor.Listener.Addr().String()
			}
			return fixture.HTTP.Transport.RoundTrip(r)
		}),
	})
	fixture.Put(t, g.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "crm", Targets: []string{"crm"}})
	g.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	id := g.approve(g.waits(credit))
	for _, fault := range []*atomic.Bool{&noSecret, &unreachable, &untrusted, &lostAnswer} {
		fault.Store(true)
		g.ends(payloadlog.OutcomeFailed, credit)
		fault.Store(false)
		assert.Equal(t, approval.Approved, g.request(id).Status, g.LastRecord().Reason)
	}
	assert.Empty(t, g.CRM.Received())

	g.CRM.Reply(http.StatusBadGateway, `{}`)
	g.ends(payloadlog.OutcomeFailed, credit)
	assert.Equal(t, payloadlog.OutcomeFailed, g.request(g.waits(credit)).AlreadySent.Outcome, "one that was sent does, even if it fails")
	assert.Len(t, g.CRM.Received(), 1)
}

func TestAnApprovedReadIsRecordedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	g := always(t)
	g.Override("list", toolset.Override{Policy: new("credits")})
	id := g.approve(callAs(g.Replica, g.caller, "support-list", `{}`).ApprovalID)
	g.CRM.Handle(func(http.ResponseWriter, *http.Request) {
		intents, _, err := g.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant, ApprovalID: id, Outcome: payloadlog.OutcomeUnknown})
		assert.NoError(t, err)
		assert.Len(t, intents, 1)
	})
	callAs(g.Replica, g.caller, "support-list", `{}`)
	assert.Len(t, g.CRM.Received(), 1)
}

func TestWaitingSpendsNoRateLimitAndThrottlingNoApproval(t *testing.T) {
	t.Parallel()
	g := always(t)
	limit := func(calls int) {
		g.Override("create", toolset.Override{Policy: new("credits"), RateLimit: clientapp.RateLimit{Calls: calls, Per: mapping.Duration(24 * time.Hour)}})
	}
	limit(1)
	g.waits(credit)
	g.approve(g.waits(credit))
	second := g.approve(g.waits(creditOf(2)))
	g.ends(payloadlog.OutcomeOK, credit)
	g.ends(payloadlog.OutcomeThrottled, creditOf(2))
	assert.Equal(t, approval.Approved, g.request(second).Status)
	limit(5)
	g.ends(payloadlog.OutcomeOK, creditOf(2))
}

// A replica that is cut off from the store's state at some write is, to the others, one that has crashed there.
func TestACrashAtAnyWriteNeverSendsTwiceNorLosesTheCall(t *testing.T) {
	t.Parallel()
	for writes := range 6 {
		st := memory.New()
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: st})
		left := writes
		crashing := g.replica(&hookedStore{Store: st, onSwap: func(_, _ string, write func() error) error {
			if left--; left < 0 {
				return errLost
			}
			return write()
		}})
		callAs(crashing, g.caller, create, credit)
		id := g.waits(credit)
		assert.Equal(t, []string{id}, listed(t, g.inbox, approval.Pending), writes)
		assert.Equal(t, []string{id}, listed(t, g.inbox, ""), writes)
		g.approve(id)
		callAs(crashing, g.caller, create, credit)
		g.call(credit)
		g.call(credit)
		assert.Len(t, g.CRM.Received(), 1, writes)
	}
}

func TestAChangeAtTheLastMomentStopsAnApprovedCall(t *testing.T) {
	t.Parallel()
	for want, change := range map[payloadlog.Outcome]func(*gated){
		payloadlog.OutcomeQuarantined: func(g *gated) { g.Quarantine(g.ToolID(create)) },
		payloadlog.OutcomeDenied:      (*gated).Revoke,
		payloadlog.OutcomePending:     func(g *gated) { g.setRule(&access.Approval{When: "true"}) },
	} {
		st := &hookedStore{Store: memory.New()}
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: st})
		id := g.approve(g.waits(credit))
		st.onSwap = func(_, value string, write func() error) error {
			if takesApproval(value) {
				change(g)
			}
			return write()
		}
		g.ends(want, credit)
		assert.Empty(t, g.CRM.Received())
		assert.Equal(t, approval.Void, g.request(id).Status)
	}
}

func TestARuleThatIsAddedWhileACallWaitsHoldsIt(t *testing.T) {
	t.Parallel()
	var meanwhile func()
	g := newGated(t, access.Approval{}, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			meanwhile()
			return next(ctx, call)
		}
	}}})
	g.setRule(nil)
	meanwhile = sync.OnceFunc(func() { g.setRule(&access.Approval{}) })
	g.waits(credit)
	assert.Empty(t, g.CRM.Received())
}

func TestARuleThatIsAddedWhileACallWaitsAndCannotBeEvaluatedDeniesIt(t *testing.T) {
	t.Parallel()
	var g *gated
	g = newGated(t, access.Approval{When: "false"}, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			g.setRule(&access.Approval{When: "args.credit > 100"})
			return next(ctx, call)
		}
	}}})
	g.ends(payloadlog.OutcomeDenied, `{"full_nm":"Ana"}`)
	assert.Empty(t, g.CRM.Received())
}

func TestAStaleReplicaNeitherUsesNorEndsALaterRequest(t *testing.T) {
	t.Parallel()
	st := memory.New()
	g := newGated(t, access.Approval{}, mcpgov.Options{Store: st})
	g.opts.MaxStaleness = time.Hour
	g.opts.Audit = st
	stale := g.replica(struct {
		store.Store
		store.State
	}{st, st})
	callAs(stale, g.caller, create, credit)
	fixture.Edit(t, g.Config.Targets(), "crm", func(target *mapping.Target) { target.URL = g.CRM.URL + "/v3" })
	g.approve(g.waits(credit))
	assert.Equal(t, payloadlog.OutcomeFailed, callAs(stale, g.caller, create, credit).Outcome)
	g.ends(payloadlog.OutcomeOK, credit)
	assert.True(t, strings.HasPrefix(g.CRM.Last().URI, "/v3/"))
}

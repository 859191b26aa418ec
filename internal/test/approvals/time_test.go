package approvals_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// inBubble runs a test under a fake clock, where "support-create" is a function whose runs are counted.
func inBubble(t *testing.T, test func(t *testing.T, g *gated, st *hookedStore, runs *atomic.Int32)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		st, runs := &hookedStore{Store: memory.New()}, new(atomic.Int32)
		gateway, err := mcpgov.New(mcpgov.Options{Store: st, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer func() { require.NoError(t, gateway.Close(t.Context())) }()
		g := &gated{
			Fixture: &fixture.Fixture{T: t, Replica: &fixture.Replica{Gateway: gateway, T: t, Config: gateway.Admin(fixture.Platform, fixture.Tenant)}},
			caller:  fixture.Helpdesk, inbox: gateway.Approvals(approver("maria"), fixture.Tenant),
		}
		g.setRule(&access.Approval{})
		fixture.Put(t, g.Config.Clients(), clientapp.Client{Name: "helpdesk"})
		type arguments struct {
			N int `json:"n,omitempty"`
		}
		g.ExposeFunctions(registry.Exposure{Name: "support", Policy: "credits", Clients: []string{"helpdesk"}},
			registry.Func(create, "Creates.", func(context.Context, arguments) (int32, error) { return runs.Add(1), nil }))
		test(t, g, st, runs)
	})
}

func TestARequestAndItsApprovalExpire(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, st *hookedStore, runs *atomic.Int32) {
		first := g.waits(`{}`)
		time.Sleep(time.Hour)
		_, err := g.inbox.Approve(t.Context(), first, "")
		require.ErrorIs(t, err, approval.ErrNotPending)

		second := g.waits(`{}`)
		time.Sleep(time.Hour - time.Second)
		g.approve(second)
		time.Sleep(time.Second)
		assert.Equal(t, []string{second}, listed(t, g.inbox, approval.Expired), "one that nobody decided is soon forgotten")
		assert.NotEqual(t, second, g.waits(`{}`))
		assert.Zero(t, runs.Load())

		time.Sleep(8 * 24 * time.Hour)
		_, err = g.inbox.Get(t.Context(), second)
		require.ErrorIs(t, err, problem.ErrNotFound)
		entries, err := st.Scan(t.Context(), fixture.Tenant, "", store.Page{})
		require.NoError(t, err)
		for _, e := range entries {
			assert.Regexp(t, "^usage/", e.Key, "only the figures of usage last")
		}
	})
}

func TestEvenALateDenialLastsAsLongAsARequest(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, _ *hookedStore, _ *atomic.Int32) {
		id := g.waits(`{}`)
		time.Sleep(time.Hour - time.Second)
		_, err := g.inbox.Deny(t.Context(), id, "no")
		require.NoError(t, err)
		time.Sleep(time.Hour - time.Second)
		g.ends(payloadlog.OutcomeDenied, `{}`)
		time.Sleep(time.Second)
		assert.NotEqual(t, id, g.waits(`{}`))
	})
}

func TestAfterACrashWhileSendingTheNextRequestSaysSo(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, st *hookedStore, runs *atomic.Int32) {
		id := g.approve(g.waits(`{}`))
		st.onSwap = func(_, value string, write func() error) error {
			if takesApproval(value) {
				return write()
			}
			return errLost
		}
		g.ends(payloadlog.OutcomeOK, `{}`)
		st.onSwap = nil
		assert.Contains(t, g.ends(payloadlog.OutcomeDenied, `{}`).Text, "outcome unknown")

		time.Sleep(time.Minute)
		g.waits(`{}`)
		time.Sleep(3 * time.Hour)
		earlier := g.request(g.waits(`{}`)).AlreadySent
		assert.Equal(t, []string{id, "unknown"}, []string{earlier.ApprovalID, string(earlier.Outcome)})
		assert.EqualValues(t, 1, runs.Load())
	})
}

// By then a repeat may have opened the next request.
func TestAnApprovalThatWasTakenLongAgoIsNotGivenBack(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, st *hookedStore, runs *atomic.Int32) {
		id := g.approve(g.waits(`{}`))
		st.onSwap = func(_, value string, write func() error) error {
			if err := write(); err != nil || !takesApproval(value) {
				return err
			}
			time.Sleep(time.Minute)
			return errLost
		}
		g.ends(payloadlog.OutcomeFailed, `{}`)
		assert.Equal(t, approval.Sent, g.request(id).Status)
		assert.Zero(t, runs.Load())
	})
}

func TestARequestThatACrashLeftHalfMadeEndsWhenItWasMeantTo(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, st *hookedStore, _ *atomic.Int32) {
		st.onSwap = func(key, _ string, write func() error) error {
			if strings.HasPrefix(key, "approval/request/") {
				return errLost
			}
			return write()
		}
		g.ends(payloadlog.OutcomeFailed, `{}`)
		st.onSwap = nil
		g.setRule(&access.Approval{Expires: mapping.Duration(24 * time.Hour)})
		assert.Equal(t, time.Hour, time.Until(g.request(g.waits(`{}`)).ExpiresAt))
	})
}

package changes_test

import (
	"context"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A bubble is a gateway with one exposed function and no network, for synctest.
type bubble struct {
	*fixture.Replica
	store *fixture.FlakyStore
}

func inBubble(t *testing.T, maxStaleness time.Duration, test func(*testing.T, bubble)) {
	synctest.Test(t, func(t *testing.T) {
		st := &fixture.FlakyStore{Store: memory.New(), Hints: make(chan string)}
		g, err := mcpgov.New(mcpgov.Options{Store: st, Audit: memory.New(), MaxStaleness: maxStaleness, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer func() { require.NoError(t, g.Close(t.Context())) }()
		b := bubble{&fixture.Replica{Gateway: g, T: t}, st}
		fixture.Put(t, g.Admin(fixture.Platform, fixture.Tenant).Clients(), clientapp.Client{Name: "helpdesk"})
		b.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "done"))
		require.Equal(t, "ok", b.refund(t.Context()))
		st.Checks.Store(0)
		test(t, b)
	})
}

// refund returns the outcome of a call, or "unavailable".
func (b bubble) refund(ctx context.Context) string {
	result, err := b.Call(ctx, fixture.Helpdesk, mcpgov.Request{Tool: "refund"})
	if err != nil {
		assert.ErrorIs(b.T, err, mcpgov.ErrUnavailable)
		return "unavailable"
	}
	return string(result.Outcome)
}

// startRefund returns once the call has ended or waits.
func (b bubble) startRefund(ctx context.Context) <-chan string {
	outcome := make(chan string, 1)
	go func() { outcome <- b.refund(ctx) }()
	synctest.Wait()
	return outcome
}

func TestAReplicaOnTheSameFileSeesEachChangeOnItsNextRequest(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	other := fixture.NewReplica(t, mcpgov.Options{Store: open()}).Connect(f.Secret)
	id := f.ToolID("support-list")
	for range 5 {
		other.Succeeds("support-list", `{}`)
		f.Quarantine(id)
		require.Contains(t, other.Fails("support-list", `{}`).Text, "offline")
		require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), id))
	}
	assert.Len(t, f.CRM.Received(), 5)

	f.EditToolset(func(s *toolset.Toolset) { s.Prompt, s.Clients[0].UseClientPrompt = "Help.", true })
	assert.Equal(t, "Help.", other.Instructions())
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be brief."})
	assert.Equal(t, "Help.\n\nBe brief.", other.Instructions())

	f.Revoke()
	assert.Equal(t, http.StatusUnauthorized, other.Ask("tools/list").Status)
}

func TestRequestsShareARevisionCheckButNeverOneThatBeganBeforeThem(t *testing.T) {
	t.Parallel()
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.Gate = make(chan struct{})
		early := b.startRefund(t.Context())
		b.Quarantine(b.ToolID("refund"))
		var late []<-chan string
		for range 10 {
			late = append(late, b.startRefund(t.Context()))
		}
		close(b.store.Gate)

		assert.Equal(t, "ok", <-early)
		for _, outcome := range late {
			assert.Equal(t, "quarantined", <-outcome)
		}
		assert.EqualValues(t, 2, b.store.Checks.Load())
	})
}

func TestHangingUpDuringASharedCheckFailsNobodyElse(t *testing.T) {
	t.Parallel()
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.Gate = make(chan struct{})
		ctx, hangUp := context.WithCancel(t.Context())
		first, leader, follower := b.startRefund(t.Context()), b.startRefund(ctx), b.startRefund(t.Context())
		b.store.Gate <- struct{}{}
		<-first
		synctest.Wait()
		hangUp()
		synctest.Wait()
		close(b.store.Gate)
		<-leader
		assert.Equal(t, "ok", <-follower)
		assert.EqualValues(t, 2, b.store.Checks.Load())
	})
}

func TestMaxStalenessLetsAQuarantinedToolAnswerForThatLong(t *testing.T) {
	t.Parallel()
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.Quarantine(b.ToolID("refund"))
		time.Sleep(time.Minute - 1)
		assert.Equal(t, "ok", b.refund(t.Context()))
		assert.Zero(t, b.store.Checks.Load())
		time.Sleep(time.Nanosecond)
		assert.Equal(t, "quarantined", b.refund(t.Context()))
	})
}

func TestAHintCutsStalenessShort(t *testing.T) {
	t.Parallel()
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.Quarantine(b.ToolID("refund"))
		b.store.Hints <- fixture.Tenant
		synctest.Wait()
		assert.Equal(t, "quarantined", b.refund(t.Context()))
	})
}

func TestMaxStalenessRidesOutAnOutageForThatLongEvenAfterAFailedCheck(t *testing.T) {
	t.Parallel()
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.store.Down.Store(true)
		b.store.Hints <- fixture.Tenant
		time.Sleep(time.Minute - 1)
		assert.Equal(t, "ok", b.refund(t.Context()))
		assert.Positive(t, b.store.Checks.Load())
		time.Sleep(time.Nanosecond)
		assert.Equal(t, "unavailable", b.refund(t.Context()))
	})
}

func TestAStoreThatNeverAnswersRefusesTheRequest(t *testing.T) {
	t.Parallel()
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.Gate = make(chan struct{})
		assert.Equal(t, "unavailable", b.refund(t.Context()))
	})
}

func TestAFailingStoreRefusesEveryRequestUntilItRecovers(t *testing.T) {
	t.Parallel()
	st := &fixture.FlakyStore{Store: memory.New()}
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	f.Succeeds("support-list", `{}`)
	cold := fixture.NewReplica(t, mcpgov.Options{Store: st}).Connect(f.Secret)

	st.Down.Store(true)
	for _, a := range []fixture.Answer{f.Ask("tools/list"), f.Ask("prompts/list"), f.CallTool("support-list", `{}`), cold.Ask("tools/list")} {
		assert.Equal(t, http.StatusServiceUnavailable, a.Status)
		assert.NotContains(t, a.Body, "db.internal")
	}
	assert.Contains(t, f.Log.String(), fixture.ErrDown.Error())
	assert.Len(t, f.CRM.Received(), 1)

	st.Down.Store(false)
	f.Succeeds("support-list", `{}`)
	cold.Succeeds("support-list", `{}`)
}

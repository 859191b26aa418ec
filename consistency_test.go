package mcpgov_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

var errDown = errors.New("the database at db.internal is down")

// A flakyStore can be taken down, and can hold up its answers. It gives only the
// hints that a test sends.
type flakyStore struct {
	*memory.Store
	down   atomic.Bool
	checks atomic.Int64
	// gate, if set, must be received from after a revision is read and before it is returned.
	gate  chan struct{}
	hints chan string
}

func (s *flakyStore) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	s.checks.Add(1)
	if s.down.Load() {
		return 0, errDown
	}
	revision, err := s.Store.Revision(ctx, tenant)
	if s.gate != nil {
		select {
		case <-s.gate:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return revision, err
}

func (s *flakyStore) Append(ctx context.Context, records []payloadlog.Record) error {
	if s.down.Load() {
		return errDown
	}
	return s.Store.Append(ctx, records)
}

func (s *flakyStore) Watch(ctx context.Context, changed func(string)) error {
	for {
		select {
		case tenant := <-s.hints:
			changed(tenant)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A bubble is a gateway with one exposed function and no network, for synctest.
type bubble struct {
	*replica
	store *flakyStore
}

func inBubble(t *testing.T, maxStaleness time.Duration, test func(*testing.T, bubble)) {
	synctest.Test(t, func(t *testing.T) {
		st := &flakyStore{Store: memory.New(), hints: make(chan string)}
		g, err := mcpgov.New(mcpgov.Options{Store: st, Audit: memory.New(), MaxStaleness: maxStaleness, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer func() { require.NoError(t, g.Close(t.Context())) }()
		b := bubble{&replica{Gateway: g, t: t}, st}
		put(t, g.Admin(platform, tenant).Clients(), clientapp.Client{Name: "helpdesk"})
		b.expose(billing(), constant("refund", "done"))
		require.Equal(t, "ok", b.refund(t.Context()))
		st.checks.Store(0)
		test(t, b)
	})
}

// refund returns the outcome of a call, or "unavailable".
func (b bubble) refund(ctx context.Context) string {
	result, err := b.Call(ctx, helpdesk, mcpgov.Request{Tool: "refund"})
	if err != nil {
		assert.ErrorIs(b.t, err, mcpgov.ErrUnavailable)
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
	open := sqliteFile(t)
	f := newFixtureWith(t, mcpgov.Options{Store: open()})
	other := newReplica(t, mcpgov.Options{Store: open()}).connect(f.secret)
	id := f.toolID("support-list")
	for range 5 {
		other.succeeds("support-list", `{}`)
		f.quarantine(id)
		require.Contains(t, other.fails("support-list", `{}`).text, "offline")
		require.NoError(t, f.Oversight(security, tenant).SetOnline(t.Context(), id))
	}
	assert.Len(t, f.crm.received(), 5)

	f.editToolset(func(s *toolset.Toolset) { s.Prompt, s.Clients[0].UseClientPrompt = "Help.", true })
	assert.Equal(t, "Help.", other.instructions())
	put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be brief."})
	assert.Equal(t, "Help.\n\nBe brief.", other.instructions())

	f.revoke()
	assert.Equal(t, http.StatusUnauthorized, other.ask("tools/list").status)
}

func TestRequestsShareARevisionCheckButNeverOneThatBeganBeforeThem(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.gate = make(chan struct{})
		early := b.startRefund(t.Context())
		b.quarantine(b.toolID("refund"))
		var late []<-chan string
		for range 10 {
			late = append(late, b.startRefund(t.Context()))
		}
		close(b.store.gate)

		assert.Equal(t, "ok", <-early)
		for _, outcome := range late {
			assert.Equal(t, "quarantined", <-outcome)
		}
		assert.EqualValues(t, 2, b.store.checks.Load())
	})
}

func TestHangingUpDuringASharedCheckFailsNobodyElse(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.gate = make(chan struct{})
		ctx, hangUp := context.WithCancel(t.Context())
		first, leader, follower := b.startRefund(t.Context()), b.startRefund(ctx), b.startRefund(t.Context())
		b.store.gate <- struct{}{}
		<-first
		synctest.Wait()
		hangUp()
		synctest.Wait()
		close(b.store.gate)
		<-leader
		assert.Equal(t, "ok", <-follower)
		assert.EqualValues(t, 2, b.store.checks.Load())
	})
}

func TestMaxStalenessLetsAQuarantinedToolAnswerForThatLong(t *testing.T) {
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.quarantine(b.toolID("refund"))
		time.Sleep(time.Minute - 1)
		assert.Equal(t, "ok", b.refund(t.Context()))
		assert.Zero(t, b.store.checks.Load())
		time.Sleep(time.Nanosecond)
		assert.Equal(t, "quarantined", b.refund(t.Context()))
	})
}

func TestAHintCutsStalenessShort(t *testing.T) {
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.quarantine(b.toolID("refund"))
		b.store.hints <- tenant
		synctest.Wait()
		assert.Equal(t, "quarantined", b.refund(t.Context()))
	})
}

func TestMaxStalenessRidesOutAnOutageForThatLongEvenAfterAFailedCheck(t *testing.T) {
	inBubble(t, time.Minute, func(t *testing.T, b bubble) {
		b.store.down.Store(true)
		b.store.hints <- tenant
		time.Sleep(time.Minute - 1)
		assert.Equal(t, "ok", b.refund(t.Context()))
		assert.Positive(t, b.store.checks.Load())
		time.Sleep(time.Nanosecond)
		assert.Equal(t, "unavailable", b.refund(t.Context()))
	})
}

func TestAStoreThatNeverAnswersRefusesTheRequest(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, b bubble) {
		b.store.gate = make(chan struct{})
		assert.Equal(t, "unavailable", b.refund(t.Context()))
	})
}

func TestAFailingStoreRefusesEveryRequestUntilItRecovers(t *testing.T) {
	st := &flakyStore{Store: memory.New()}
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	f.succeeds("support-list", `{}`)
	cold := newReplica(t, mcpgov.Options{Store: st}).connect(f.secret)

	st.down.Store(true)
	for _, a := range []answer{f.ask("tools/list"), f.ask("prompts/list"), f.call("support-list", `{}`), cold.ask("tools/list")} {
		assert.Equal(t, http.StatusServiceUnavailable, a.status)
		assert.NotContains(t, a.body, "db.internal")
	}
	assert.Contains(t, f.log.String(), errDown.Error())
	assert.Len(t, f.crm.received(), 1)

	st.down.Store(false)
	f.succeeds("support-list", `{}`)
	cold.succeeds("support-list", `{}`)
}

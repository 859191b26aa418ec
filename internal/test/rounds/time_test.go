package rounds_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A pipe is a response that is read while it is written, with no network.
type pipe struct {
	*io.PipeWriter
	request *http.Request
	header  http.Header
	status  chan int
	once    sync.Once
}

func (p *pipe) Header() http.Header    { return p.header }
func (p *pipe) Flush()                 {}
func (p *pipe) WriteHeader(status int) { p.once.Do(func() { p.status <- status }) }

func (p *pipe) Write(data []byte) (int, error) {
	if err := p.request.Context().Err(); err != nil {
		return 0, err
	}
	p.WriteHeader(http.StatusOK)
	return p.PipeWriter.Write(data)
}

func (h *hotel) RoundTrip(r *http.Request) (*http.Response, error) {
	body, writer := io.Pipe()
	w := &pipe{PipeWriter: writer, request: r, header: http.Header{}, status: make(chan int, 1)}
	stop := context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
	go func() {
		defer stop()
		defer func() { writer.CloseWithError(r.Context().Err()) }()
		h.ServeHTTP(w, r)
	}()
	select {
	case status := <-w.status:
		return &http.Response{StatusCode: status, Header: w.header, Body: body, ContentLength: -1, Request: r}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

// A cutOffStore is one replica's line to a store. Once cut, what it writes is lost, as after a crash.
type cutOffStore struct {
	*memory.Store
	cut atomic.Bool
}

func (s *cutOffStore) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if s.cut.Load() {
		return 0, errors.New("cut off")
	}
	return s.Store.Swap(ctx, tenant, key, old, value, expires)
}

// inBubble runs a test under a fake clock, with a hotel that no network leads to or from.
func inBubble(t *testing.T, version string, script func(*visit) string, test func(t *testing.T, h *hotel, st *cutOffStore)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h, st := &hotel{version: version, script: script, answers: make(chan string, 8)}, &cutOffStore{Store: memory.New()}
		bare := fixture.NewBare(t, mcpgov.Options{Store: st, Transport: h, Secrets: secrets})
		h.Fixture = &fixture.Fixture{T: t, Replica: &fixture.Replica{Gateway: bare.Gateway, T: t, Config: bare.Config, Base: "http://localhost/mcp/"}}
		h.Key, h.Secret = h.NewKey(clientapp.Key{})
		h.Client, h.caller = h.Connect(h.Secret), access.Caller{Tenant: fixture.Tenant, KeyID: h.Key.ID}
		h.publish("http://localhost/hotel")
		test(t, h, st)
	})
}

// sendTo is [round.send] with no network.
func (r round) sendTo(g *mcpgov.Gateway) reply {
	r.client.T.Helper()
	w, mux := httptest.NewRecorder(), http.NewServeMux()
	mux.Handle("/mcp/", g.Handler(mcpgov.HandlerOptions{}))
	mux.ServeHTTP(w, r.request())
	return r.got(w.Body.String())
}

// work waits, and reports whether the call is still under way.
func (v *visit) work(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-v.ctx.Done():
		return false
	}
}

func booksAfterAsking(v *visit) string { return text("booked " + v.ask(whichRoom)) }

func TestProgressKeepsACallAliveUpToTheMaximum(t *testing.T) {
	t.Parallel()
	script := func(v *visit) string {
		for step := range 10 {
			if v.work(20 * time.Second) {
				v.progress(step, "")
			}
		}
		return text("booked")
	}
	inBubble(t, fixture.Legacy, script, func(t *testing.T, h *hotel, _ *cutOffStore) {
		assert.Contains(t, allOf(h.call(mcpgov.Request{})), "booked")

		fixture.Edit(t, h.Config.Targets(), "hotel", func(target *mapping.Target) { target.MaxTimeout = mapping.Duration(90 * time.Second) })
		began := time.Now()
		assert.Contains(t, h.call(mcpgov.Request{}).Text, "did not finish within 1m30s")
		assert.Equal(t, 90*time.Second, time.Since(began))
	})
}

func TestOnlyTheWaitForAPersonIsNotTimed(t *testing.T) {
	t.Parallel()
	script := func(v *visit) string {
		v.ask(whichRoom)
		for v.work(time.Second) {
			v.log(`"a log line is no progress"`)
		}
		return text("late")
	}
	inBubble(t, fixture.Legacy, script, func(t *testing.T, h *hotel, _ *cutOffStore) {
		began := time.Now()
		result := h.call(answering(func(string) string {
			time.Sleep(9 * time.Minute)
			return suite
		}))
		assert.Contains(t, result.Text, "did not finish answering within 30s")
		assert.Equal(t, 9*time.Minute+30*time.Second, time.Since(began))
	})
}

func TestStateExpiresAndItsCallEnds(t *testing.T) {
	t.Parallel()
	inBubble(t, fixture.Legacy, booksAfterAsking, func(t *testing.T, h *hotel, _ *cutOffStore) {
		inTime := h.first().sendTo(h.Gateway).answered(suite)
		time.Sleep(9 * time.Minute)
		assert.Contains(t, inTime.sendTo(h.Gateway).body, "booked")

		late := h.first().sendTo(h.Gateway).answered(suite)
		time.Sleep(11 * time.Minute)
		assert.Contains(t, h.Records()[0].Reason+h.Records()[1].Reason, "ended when no round was under way")
		assert.Equal(t, invalidParams, late.sendTo(h.Gateway).Error.Code)
	})
}

func TestTheModelIsToldIfTheWaitingCallsReplicaHasGone(t *testing.T) {
	t.Parallel()
	slow := func(v *visit) string {
		v.ask(whichRoom)
		v.work(25 * time.Second)
		return text("booked")
	}
	inBubble(t, fixture.Legacy, slow, func(t *testing.T, h *hotel, st *cutOffStore) {
		other := fixture.NewBare(t, mcpgov.Options{Store: st.Store, Transport: h, Secrets: secrets})
		assert.Contains(t, h.first().sendTo(h.Gateway).answered(suite).sendTo(other.Gateway).body, "booked", "a quiet call is not a lost one")

		next := h.first().sendTo(h.Gateway).answered(suite)
		st.cut.Store(true)
		assert.Regexp(t, "The call was lost.*It may have acted", next.sendTo(other.Gateway).body)
		assert.Equal(t, 2, h.visited())
	})
}

func TestCloseLetsACallFinishThatHasItsAnswer(t *testing.T) {
	t.Parallel()
	slow := func(v *visit) string {
		if v.ask(whichRoom); v.work(10 * time.Second) {
			return text("booked")
		}
		return text("cancelled")
	}
	for _, closes := range []string{"the call's replica", "the round's replica"} {
		inBubble(t, fixture.Legacy, slow, func(t *testing.T, h *hotel, st *cutOffStore) {
			other := fixture.NewBare(t, mcpgov.Options{Store: st.Store, Transport: h, Secrets: secrets})
			closing := map[string]*mcpgov.Gateway{"the call's replica": h.Gateway, "the round's replica": other.Gateway}[closes]
			next, closed := h.first().sendTo(h.Gateway).answered(suite), make(chan error)
			time.AfterFunc(5*time.Second, func() { closed <- closing.Close(t.Context()) })
			assert.Contains(t, next.sendTo(other.Gateway).body, "booked", closes)
			assert.NoError(t, <-closed)
		})
	}
}

func TestAWaitingCallKeepsOnlySoManyEvents(t *testing.T) {
	t.Parallel()
	chatty := func(v *visit) string {
		v.send(`"id":"q",` + whichRoom[1:len(whichRoom)-1])
		v.work(time.Second)
		for step := range 400 {
			v.progress(step, strings.Repeat("x", 1024-128)) // Each counts as 1 KiB.
		}
		<-v.server.answers
		v.work(time.Second)
		v.progress(1000, "afterwards")
		return text("booked")
	}
	inBubble(t, fixture.Legacy, chatty, func(t *testing.T, h *hotel, _ *cutOffStore) {
		next := h.first().sendTo(h.Gateway).answered(suite)
		time.Sleep(time.Minute)
		body := next.sendTo(h.Gateway).body
		assert.Equal(t, 256, strings.Count(body, `xx"`))
		assert.Regexp(t, `(?s)afterwards.*booked`, body)
	})
}

func TestRetriesWithoutAQuestionEnd(t *testing.T) {
	t.Parallel()
	again := func(*visit) string { return `"result":{"resultType":"input_required","requestState":"busy"}` }
	inBubble(t, fixture.Modern, again, func(t *testing.T, h *hotel, _ *cutOffStore) {
		assert.Contains(t, h.call(mcpgov.Request{}).Text, "kept asking to be called again")
		assert.Equal(t, 21, h.visited())
	})
}

func TestAcceptingApprovesNothingAndNothingHangs(t *testing.T) {
	t.Parallel()
	inBubble(t, fixture.Legacy, booksAfterAsking, func(t *testing.T, h *hotel, _ *cutOffStore) {
		h.needApproval()
		began := time.Now()
		assert.Equal(t, payloadlog.OutcomePending, h.call(always(accepted)).Outcome)
		assert.Contains(t, h.first().sendTo(h.Gateway).answered(accepted).sendTo(h.Gateway).body, `"approvalId"`)
		assert.Less(t, time.Since(began), 10*time.Second)

		silent := mcpgov.Request{Answer: func(ctx context.Context, _ string, _ json.RawMessage) (json.RawMessage, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}
		assert.Equal(t, payloadlog.OutcomePending, h.call(silent).Outcome)
		assert.Less(t, time.Since(began), time.Minute)
		assert.Zero(t, h.visited())
	})
}

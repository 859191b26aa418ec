package limits_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	smallBudget = 4 << 20
	largeText   = 200_000
)

// A meter reads a gateway's metrics.
type meter struct{ *sdkmetric.ManualReader }

func metered(opts mcpgov.Options) (mcpgov.Options, meter) {
	m := meter{sdkmetric.NewManualReader()}
	opts.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(m))
	return opts, m
}

func (m meter) sum(t *testing.T, name string) (total int64) {
	var collected metricdata.ResourceMetrics
	assert.NoError(t, m.Collect(t.Context(), &collected))
	for _, metric := range collected.ScopeMetrics[0].Metrics {
		if sum, ok := metric.Data.(metricdata.Sum[int64]); ok && metric.Name == name {
			for _, point := range sum.DataPoints {
				total += point.Value
			}
		}
	}
	return total
}

func (m meter) held(t *testing.T) int64 { return m.sum(t, "mcpgov.memory.usage") }

// A tight gateway has a small budget. Its API's responses are large, but for "support-get".
type tight struct {
	*fixture.Bare
	meter
	t       *testing.T
	handler http.Handler
	sent    atomic.Int64
	// read lets the clients read the replies that they have left unread.
	read func()
	wait chan struct{}
}

func onTight(t *testing.T, test func(*testing.T, *tight)) {
	synctest.Test(t, func(t *testing.T) {
		g := &tight{t: t, wait: make(chan struct{})}
		opts, m := metered(mcpgov.Options{MemoryBudget: smallBudget, Conditions: celrule.New(), Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
			g.sent.Add(1)
			body := `"small"`
			if r.URL.Path == "/customers" {
				body = `"` + strings.Repeat("a", largeText) + `"`
			}
			return &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body))}, nil
		})})
		g.Bare, g.meter, g.read = fixture.NewBare(t, opts), m, sync.OnceFunc(func() { close(g.wait) })
		g.handler = g.Handler(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, _ string) (access.Caller, error) { return callerOf(r), nil }})
		test(t, g)
		g.read()
		time.Sleep(time.Minute)
		assert.Zero(t, g.held(t), "all is given back")
	})
}

func callerOf(r *http.Request) access.Caller {
	return access.Caller{Tenant: fixture.Tenant, Client: r.Header.Get("X-App")}
}

func message(client, method, params string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/"+fixture.Tenant, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`))
	r.Header = http.Header{"Content-Type": {"application/json"}, "X-App": {client}}
	return r
}

// An unreadReply is the response to a client that reads nothing until wait is closed.
type unreadReply struct {
	*httptest.ResponseRecorder
	wait <-chan struct{}
}

func (w unreadReply) Write(p []byte) (int, error) {
	<-w.wait
	return len(p), nil
}

// leaveUnread makes requests, one after another, and reads none of their replies.
func (g *tight) leaveUnread(n int, client, method, params string) {
	for range n {
		go func() {
			ctx, cancel := context.WithCancel(g.t.Context()) // As net/http does.
			defer cancel()
			g.handler.ServeHTTP(unreadReply{httptest.NewRecorder(), g.wait}, message(client, method, params).WithContext(ctx))
		}()
		synctest.Wait()
	}
	time.Sleep(2 * time.Second)
	synctest.Wait()
}

// crowd leaves "helpdesk" room for small calls alone, and has "stranger" hold what may run outside the budget.
func (g *tight) crowd() {
	g.leaveUnread(1, "stranger", "ping", `{"a":"`+strings.Repeat("a", smallBudget/2)+`"}`)
	g.leaveUnread(11, "helpdesk", "tools/call", `{"name":"support-list"}`)
}

func (g *tight) call(client, tool, arguments string) *mcpgov.Result {
	result, err := g.Call(g.t.Context(), access.Caller{Tenant: fixture.Tenant, Client: client}, mcpgov.Request{Tool: tool, Arguments: []byte(arguments)})
	require.NoError(g.t, err)
	return result
}

func TestUnreadAnswersFillOnlyTheirOwnClientsShare(t *testing.T) {
	t.Parallel()
	for method, params := range map[string]string{"tools/call": `{"name":"support-list"}`, "tools/list": `{}`} {
		onTight(t, func(t *testing.T, g *tight) {
			g.leaveUnread(100, "helpdesk", method, params)
			assert.InDelta(t, smallBudget*3/4, g.held(t), smallBudget/8, method)

			began, w := time.Now(), httptest.NewRecorder()
			assert.False(t, g.call("sales", "support-get", `{"cust_no":"1"}`).IsError())
			assert.Zero(t, time.Since(began))

			g.handler.ServeHTTP(w, message("helpdesk", "tools/list", `{}`))
			assert.Equal(t, 2*time.Second, time.Since(began))
			assert.Equal(t, http.StatusServiceUnavailable, w.Code)
			assert.Equal(t, "1", w.Header().Get("Retry-After"))
			assert.Contains(t, w.Body.String(), "the gateway is busy")
			assert.Positive(t, g.sum(t, "mcpgov.memory.refusals"))
		})
	}
}

func TestACallWithNoRoomIsARecordedToolErrorThatMayBeRetried(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		g.crowd()
		large := `{"full_nm":"` + strings.Repeat("a", largeText) + `"}`
		for _, c := range []struct {
			tool, arguments, told string
			sent                  int64
		}{
			{"support-create", large, "The gateway is busy, and nothing was sent.", 0},
			{"no-such-tool", large, "The gateway is busy, and nothing was sent.", 0},
			{"support-list", `{}`, "The gateway is busy, and had no room for the service's answer.", 1},
		} {
			before := g.sent.Load()
			told := g.call("helpdesk", c.tool, c.arguments)
			assert.Equal(t, payloadlog.OutcomeThrottled, told.Outcome)
			assert.Contains(t, told.Text, c.told)
			assert.Contains(t, string(told.Structured), `"retryable":true,"retryAfterSeconds":2`)
			assert.Contains(t, g.Reason(told), "memory budget")
			assert.Equal(t, c.sent, g.sent.Load()-before)
		}
	})
}

func TestLargeCallsThatFoundNoRoomDoNotThrottleTheirRetry(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		g.crowd()
		large := `{"full_nm":"` + strings.Repeat("a", 1<<20) + `"}`
		var burst sync.WaitGroup
		for range 40 { // More bytes than the allowance for refused calls has.
			burst.Go(func() { assert.Contains(t, g.call("helpdesk", "support-create", large).Text, "The gateway is busy") })
		}
		burst.Wait()
		g.read()
		time.Sleep(2 * time.Second) // As they were told to.
		retry := g.call("helpdesk", "support-create", large)
		assert.False(t, retry.IsError(), retry.Text)
	})
}

func TestTheAnswerToAWriteWaitsForRoomAndIsNeverCalledRetryable(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		g.crowd()
		began := time.Now()
		lost := g.call("helpdesk", "support-create", `{"full_nm":"Ann"}`)
		assert.Equal(t, mapping.DefaultTimeout, time.Since(began))
		assert.Equal(t, payloadlog.OutcomeFailed, lost.Outcome)
		assert.Contains(t, lost.Text, "It may have acted on the call.")
		assert.Contains(t, string(lost.Structured), `"status":200,"retryable":false`)

		time.AfterFunc(mapping.DefaultTimeout-time.Second, g.read)
		assert.False(t, g.call("helpdesk", "support-create", `{"full_nm":"Bob"}`).IsError())
	})
}

func TestAFunctionsResultCounts(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		large := registry.Func("export", "Exports.", func(context.Context, struct{}) (string, error) { return strings.Repeat("a", largeText), nil })
		require.NoError(t, g.Expose(t.Context(), fixture.Platform, fixture.Tenant, fixture.Billing(), large))
		g.leaveUnread(5, "helpdesk", "tools/call", `{"name":"export"}`)
		assert.Greater(t, g.held(t), int64(5*largeText))
	})
}

func TestAHostsServerHoldsResultsAndListsUntilTheyAreWritten(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		host := server.NewMCPServer("host", "1")
		g.Attach(host, access.FromContext)
		g.handler = server.NewStreamableHTTPServer(host, server.WithStateLess(true),
			server.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context { return access.NewContext(ctx, callerOf(r)) }))
		g.leaveUnread(1, "helpdesk", "tools/list", `{}`)
		assert.Positive(t, g.held(t))
		g.leaveUnread(1, "helpdesk", "tools/call", `{"name":"support-list"}`)
		assert.Greater(t, g.held(t), int64(4*largeText))

		g.leaveUnread(100, "helpdesk", "tools/list", `{}`)
		w := httptest.NewRecorder()
		g.handler.ServeHTTP(w, message("helpdesk", "tools/list", `{}`))
		assert.Contains(t, w.Body.String(), "the gateway is busy")
		_, err := g.List(t.Context(), fixture.Helpdesk, "")
		require.ErrorIs(t, err, mcpgov.ErrUnavailable)
	})
}

func TestACallThatWaitedForMemoryIsDecidedAgain(t *testing.T) {
	t.Parallel()
	arguments := `{"full_nm":"` + strings.Repeat("a", largeText) + `"}`
	for _, call := range []func(*tight){
		func(g *tight) {
			_, err := g.Call(g.t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-create", Arguments: []byte(arguments)})
			assert.ErrorIs(g.t, err, mcpgov.ErrUnknownTool)
		},
		func(g *tight) {
			g.handler.ServeHTTP(httptest.NewRecorder(), message("helpdesk", "tools/call", `{"name":"support-get","arguments":{"cust_no":"1"},"_meta":{"a":"`+strings.Repeat("a", 50_000)+`"}}`))
		},
	} {
		onTight(t, func(t *testing.T, g *tight) {
			g.crowd()
			before, began := g.sent.Load(), time.Now()
			time.AfterFunc(time.Second, func() {
				fixture.Edit(t, g.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Clients = nil })
				g.read()
			})
			call(g)
			assert.Equal(t, time.Second, time.Since(began))
			assert.Equal(t, before, g.sent.Load())
		})
	}
}

func TestAResponseOfEveryKindCountsAndMayBeLargerThanTheBudget(t *testing.T) {
	t.Parallel()
	const size = 2 << 20
	var held atomic.Int64
	opts, m := metered(mcpgov.Options{MemoryBudget: 1 << 20})
	opts.Audit = watchedAudit{memory.New(), func() { held.Store(m.held(t)) }}
	w := fixture.NewWikiWith(t, opts)
	text := strings.Repeat("a", size)

	w.Answer(mcp.NewToolResultText(text))
	assert.False(t, w.CallTool("wiki-find", `{}`).Result.IsError)
	assert.Greater(t, held.Load(), int64(5*size), "MCP")
	for mediaType, copies := range map[string]int64{"application/json": 2, "text/plain": 2, "image/png": 3} {
		w.CRM.Reply(http.StatusOK, `"`+text+`"`, "Content-Type", mediaType)
		assert.False(t, w.CallTool("support-create", `{"full_nm":"`+text+`"}`).Result.IsError)
		assert.Greater(t, held.Load(), (5+copies)*size, mediaType)
	}
}

// A watchedAudit calls before as each call ends.
type watchedAudit struct {
	*memory.Store
	before func()
}

func (a watchedAudit) Append(ctx context.Context, records []payloadlog.Record) error {
	a.before()
	return a.Store.Append(ctx, records)
}

func TestPayloadsThatWaitForTheAuditStoreStillCount(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		audit := &fixture.FlakyStore{Store: memory.New()}
		opts, m := metered(mcpgov.Options{Audit: audit, Transport: answering(func(*http.Request) { audit.Down.Store(true) })})
		b := fixture.NewBare(t, opts)
		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
		arguments := json.RawMessage(`{"full_nm":"` + strings.Repeat("a", largeText) + `"}`)
		_, err := b.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-create", Arguments: arguments})
		require.NoError(t, err)
		assert.InDelta(t, largeText+64<<10, m.held(t), 64<<10)
		audit.Down.Store(false)
		time.Sleep(time.Minute)
		assert.Zero(t, m.held(t))
	})
}

func TestACallThatGetsNoTurnIsCounted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		opts, m := metered(mcpgov.Options{Transport: answering(func(*http.Request) { time.Sleep(10 * time.Second) })})
		b := fixture.NewBare(t, opts)
		fixture.Edit(t, b.Config.Targets(), "crm", func(target *mapping.Target) { target.MaxConcurrent = 1 })
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { b.CallAs("helpdesk", "support-list") })
		}
		calls.Wait()
		assert.EqualValues(t, 2, m.sum(t, "mcpgov.target.refusals"))
	})
}

func TestACallIsNotSentWithoutRoomForItsCondition(t *testing.T) {
	t.Parallel()
	onTight(t, func(t *testing.T, g *tight) {
		config, set := g.Admin(fixture.Platform, fixture.Tenant), fixture.CRMToolset("guarded", "create")
		fixture.Put(t, config.Policies(), access.Policy{Name: "named", When: `args.full_nm != ""`})
		set.Mappings[0].Policy = "named"
		fixture.Put(t, config.Toolsets(), set)
		g.crowd()
		isSent := func(tool string, size int) bool {
			before := g.sent.Load()
			g.call("helpdesk", tool, `{"full_nm":"`+strings.Repeat("a", size)+`"}`)
			return g.sent.Load() > before
		}
		size := 1000
		require.True(t, isSent("guarded-create", size))
		for isSent("guarded-create", size) {
			size += size / 4
		}
		assert.True(t, isSent("support-create", size), "%d bytes fit where no condition reads them", size)
	})
}

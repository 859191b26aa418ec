package limits_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var (
	onceAnHour = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}

	aValidCall = mcpgov.Request{Tool: "support-list"}
	aMistake   = mcpgov.Request{Tool: "support-list", Arguments: []byte(`{"after":"x"}`)}
	aSearch    = mcpgov.Request{Tool: "search_tools", Arguments: []byte(`{"query":"customer"}`)}
)

// A desk captures payloads and has meta-tools. Besides the toolset it has the functions
// "note", "blocked" and "offline", and "hidden", which is another client's.
type desk struct {
	*fixture.Bare
	t        *testing.T
	searches atomic.Int64
}

func (d *desk) Rank(context.Context, discovery.Query) ([]string, error) {
	d.searches.Add(1)
	return nil, nil
}

func onDesk(t *testing.T, limit clientapp.RateLimit, test func(*testing.T, *desk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{t: t}
		d.Bare = fixture.NewBare(t, mcpgov.Options{Transport: counting(new(atomic.Int64)), Ranker: d, Interceptors: []mcpgov.Interceptor{blockByName}})
		fixture.Put(t, d.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: limit})
		fixture.Edit(t, d.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Discovery, s.PayloadLog.Enabled = discovery.Search, true })
		type note struct {
			Text string `json:"text"`
		}
		noting := func(name string) registry.Function {
			return registry.Func(name, "Takes a note.", func(context.Context, note) (note, error) { return note{}, nil })
		}
		own := registry.Exposure{Name: "own", Clients: []string{"helpdesk"}, PayloadLog: payloadlog.Config{Enabled: true}}
		others := registry.Exposure{Name: "others", Clients: []string{"sales"}, PayloadLog: own.PayloadLog, OutputSchema: true}
		require.NoError(t, d.Expose(t.Context(), fixture.Platform, fixture.Tenant, own, noting("note"), noting("blocked"), noting("offline")))
		require.NoError(t, d.Expose(t.Context(), fixture.Platform, fixture.Tenant, others, noting("hidden")))
		security := &fixture.Replica{Gateway: d.Gateway, T: t}
		security.Quarantine(security.ToolID("offline"))
		test(t, d)
	})
}

func blockByName(next mcpgov.CallFunc) mcpgov.CallFunc {
	return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
		if call.Tool.Name == "blocked" {
			return mcpgov.Block(strings.Repeat("No. ", 1000)), nil
		}
		return next(ctx, call)
	}
}

func (d *desk) callAs(caller access.Caller, r mcpgov.Request) *mcpgov.Result {
	result, err := d.Call(d.t.Context(), caller, r)
	if err != nil {
		assert.ErrorIs(d.t, err, mcpgov.ErrUnknownTool)
		return &mcpgov.Result{Outcome: payloadlog.OutcomeUnknownTool}
	}
	return result
}

func (d *desk) call(r mcpgov.Request) *mcpgov.Result { return d.callAs(fixture.Helpdesk, r) }

// answered repeats a call until it is throttled, and returns how often it was not.
func (d *desk) answered(r mcpgov.Request) (n int) {
	for n < 5000 && d.call(r).Outcome != payloadlog.OutcomeThrottled {
		n++
	}
	return n
}

func (d *desk) records() []payloadlog.Record {
	records, _, err := d.Audit(d.t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant})
	require.NoError(d.t, err)
	return records
}

func retryAfter(t *testing.T, r *mcpgov.Result) time.Duration {
	var told struct {
		Error struct{ RetryAfterSeconds int }
	}
	require.NoError(t, json.Unmarshal(r.Structured, &told))
	return time.Duration(told.Error.RetryAfterSeconds) * time.Second
}

// refusedCalls returns one call of each kind that reaches no service, with a filler of the size.
func refusedCalls(size int) map[string]mcpgov.Request {
	filler := strings.Repeat("ab ", size/3)
	calls := map[string]mcpgov.Request{"long name": {Tool: filler}}
	for name, c := range map[string][2]string{
		"invalid":          {"note", `{"text":["%s"]}`},
		"long reason":      {"note", `{"%s":1}`},
		"unknown":          {"nothing", `{"text":"%s"}`},
		"denied":           {"hidden", `{"text":"%s"}`},
		"offline":          {"offline", `{"text":"%s"}`},
		"blocked":          {"blocked", `{"text":"%s"}`},
		"search_tools":     {"search_tools", `{"query":"%.400s"}`},
		"invalid search":   {"search_tools", `{"query":["%s"]}`},
		"describe_tools":   {"describe_tools", `{"names":["%.100s"]}`},
		"call_tool":        {"call_tool", `{"name":"note","arguments":{"text":["%s"]}}`},
		"broken call_tool": {"call_tool", `{"%s":1}`},
	} {
		calls[name] = mcpgov.Request{Tool: c[0], Arguments: fmt.Appendf(nil, c[1], filler), CorrelationID: filler[:256]}
	}
	return calls
}

func TestWhatARefusedCallStoresIsSmall(t *testing.T) {
	t.Parallel()
	onDesk(t, clientapp.RateLimit{}, func(t *testing.T, d *desk) {
		for name, request := range refusedCalls(100_000) {
			time.Sleep(time.Second)
			assert.NotEqual(t, payloadlog.OutcomeThrottled, d.call(request).Outcome, name)
			assert.Less(t, len(fixture.Encoded(t, d.records()[0])), 4200, name)
		}

		// The secret lies across the cut, and only the end of the call shows it to be one.
		time.Sleep(time.Second)
		arguments := fmt.Sprintf(`{"text":"%s correct-horse-battery %s","password":"correct-horse-battery"}`, strings.Repeat("a", 1000), strings.Repeat("b", 5000))
		d.call(mcpgov.Request{Tool: "note", Arguments: []byte(arguments)})
		captured := d.records()[0].Request
		assert.NotContains(t, captured.Text, "correct")
		assert.Equal(t, payloadlog.Payload{Text: captured.Text[:1024], Size: len(arguments), Truncated: true}, *captured)

		time.Sleep(time.Second)
		d.call(noteTo("note", 100_000))
		assert.False(t, d.records()[0].Request.Truncated, "a call that goes through")
	})
}

func TestEveryKindOfRefusedCallSpendsTheAllowanceAndNotTheLimit(t *testing.T) {
	t.Parallel()
	for name, request := range refusedCalls(2000) {
		if name == "blocked" { // Interceptors come after the rate limit, which is there to protect them too.
			continue
		}
		onDesk(t, onceAnHour, func(t *testing.T, d *desk) {
			assert.Equal(t, 50, d.answered(request), name)
			brief := d.records()[0]
			assert.Equal(t, payloadlog.OutcomeThrottled, brief.Outcome, name)
			assert.Nil(t, brief.Request, name)
			assert.Less(t, len(fixture.Encoded(t, brief)), 1200, name)

			assert.Equal(t, payloadlog.OutcomeOK, d.call(aValidCall).Outcome, name)
			assert.Equal(t, time.Hour, retryAfter(t, d.call(aValidCall)), name)
			d.answered(request)
			time.Sleep(retryAfter(t, d.call(request)))
			assert.Equal(t, 1, d.answered(request), name)
		})
	}
}

func TestACallerWithoutALimitMayMakeAThousandMistakesAndEarnsMoreByWorking(t *testing.T) {
	t.Parallel()
	onDesk(t, clientapp.RateLimit{}, func(t *testing.T, d *desk) {
		assert.Equal(t, 1000, d.answered(aSearch))
		assert.EqualValues(t, 1000, d.searches.Load(), "a throttled search is not run")
		assert.Zero(t, d.answered(aMistake))
		for range 5 {
			assert.Equal(t, payloadlog.OutcomeOK, d.call(aValidCall).Outcome)
		}
		assert.Equal(t, 15, d.answered(aSearch))
		for size, want := range map[int]int{1000: 20, 10: 1 + 19*8} {
			for _, tool := range []string{"nothing", "hidden", "offline"} {
				time.Sleep(time.Second)
				assert.InDelta(t, want, d.answered(noteTo(tool, size)), 8*float64(want/100), "%d bytes to %s", size, tool)
				d.answered(aSearch)
			}
		}

		colleague := fixture.Helpdesk
		colleague.Subject = "ann"
		assert.Equal(t, payloadlog.OutcomeOK, d.callAs(colleague, aSearch).Outcome)
	})
}

func TestPastItsAllowanceACallerCannotTellAHiddenToolFromNone(t *testing.T) {
	t.Parallel()
	onDesk(t, onceAnHour, func(t *testing.T, d *desk) {
		same := func(size int) {
			var told []string
			for _, tool := range []string{"hidden", "nothing"} {
				r := d.call(noteTo(tool, size))
				assert.Equal(t, payloadlog.OutcomeThrottled, r.Outcome)
				told = append(told, strings.ReplaceAll(r.Text+string(r.Structured), r.ExecutionID, ""))
			}
			assert.Equal(t, told[0], told[1])
		}
		d.answered(noteTo("nothing", 1<<20))
		same(1 << 20)
		d.answered(aMistake)
		same(10)
		assert.Contains(t, d.Reason(d.call(noteTo("hidden", 10))), "would be denied")
	})
}

func TestLargeCallsAreRefusedUnreadOnceTooManyWereWrong(t *testing.T) {
	t.Parallel()
	onDesk(t, onceAnHour, func(t *testing.T, d *desk) {
		valid := noteTo("note", 3<<20)
		assert.Equal(t, 11, d.answered(mcpgov.Request{Tool: "offline", Arguments: valid.Arguments}))
		told := d.call(valid)
		assert.Equal(t, payloadlog.OutcomeThrottled, told.Outcome, "it is not even validated")
		assert.Equal(t, payloadlog.OutcomeInvalid, d.call(aMistake).Outcome, "a small one is")
		assert.LessOrEqual(t, retryAfter(t, told), 4*time.Second)
		time.Sleep(retryAfter(t, told))
		assert.Equal(t, payloadlog.OutcomeOK, d.call(valid).Outcome)
	})
}

func TestAFloodIsRecordedInFullAtABoundedRate(t *testing.T) {
	t.Parallel()
	sharedBy := regexp.MustCompile(`stands for (\d+) refused calls`)
	for _, workers := range []int{20, 600} {
		for _, request := range []mcpgov.Request{aValidCall, refusedCalls(300)["unknown"], refusedCalls(300)["blocked"]} {
			limit := onceAnHour
			if request.Tool == "blocked" {
				limit = clientapp.RateLimit{}
			}
			onDesk(t, limit, func(t *testing.T, d *desk) {
				var mu sync.Mutex
				var flood sync.WaitGroup
				told, began := map[string]int{}, time.Now()
				for range workers {
					flood.Go(func() {
						for n := 0; time.Since(began) < 3*time.Second && n < 10_000/workers; n++ {
							id := d.call(request).ExecutionID
							mu.Lock()
							told[id]++
							mu.Unlock()
						}
					})
				}
				flood.Wait()

				records, shared := d.records(), 0
				assert.Less(t, len(records), 2010+int(121*time.Since(began).Seconds()))
				for _, r := range records {
					calls := 1
					if m := sharedBy.FindStringSubmatch(r.Reason); m != nil {
						calls, _ = strconv.Atoi(m[1])
						shared++
						assert.Equal(t, calls, r.Calls)
					}
					assert.NotNil(t, r.Claims)
					id := r.ExecutionID
					if r.Outcome == payloadlog.OutcomeUnknownTool { // The protocol's error has no ID.
						id = ""
					}
					if told[id] -= calls; told[id] == 0 {
						delete(told, id)
					}
				}
				assert.Empty(t, told, "each call is counted by the record that it was told of")
				assert.Equal(t, workers > 200, shared > 0, "%d shared records for %d workers", shared, workers)
			})
		}
	}
}

// noteTo returns a well-formed call of a tool, with a text of the size.
func noteTo(tool string, size int) mcpgov.Request {
	return mcpgov.Request{Tool: tool, Arguments: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("a", size))}
}

func TestOneCallersMistakesSpendNobodyElsesAllowance(t *testing.T) {
	onDesk(t, onceAnHour, func(t *testing.T, d *desk) {
		fixture.Put(t, d.Config.Clients(), clientapp.Client{Name: "sales", RateLimit: onceAnHour})
		key, _, err := d.Config.Keys("helpdesk").Create(t.Context(), clientapp.Key{})
		require.NoError(t, err)
		for _, caller := range []access.Caller{{Client: "helpdesk"}, {Client: "sales"}, {Client: "helpdesk", Subject: "ana"}, {KeyID: key.ID}} {
			caller.Tenant = fixture.Tenant
			mistake := func() payloadlog.Outcome {
				result, err := d.Call(t.Context(), caller, aMistake)
				require.NoError(t, err)
				return result.Outcome
			}
			require.Equal(t, payloadlog.OutcomeInvalid, mistake(), "%+v", caller)
			for i := 0; mistake() != payloadlog.OutcomeThrottled; i++ {
				require.Less(t, i, 1000)
			}
		}
	})
}

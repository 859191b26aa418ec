package limits_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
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
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// allowed returns how many of ten calls in a row succeed.
func allowed(b *fixture.Bare, client, tool string) (n int) {
	for range 10 {
		if !b.CallAs(client, tool).IsError() {
			n++
		}
	}
	return n
}

// answering is a transport that answers {} once before has returned.
func answering(before func(*http.Request)) fixture.RoundTripper {
	return func(r *http.Request) (*http.Response, error) {
		before(r)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{}`))}, nil
	}
}

func counting(sent *atomic.Int64) fixture.RoundTripper {
	return answering(func(*http.Request) { sent.Add(1) })
}

func callsAMinute(calls int) clientapp.RateLimit {
	return clientapp.RateLimit{Calls: calls, Per: mapping.Duration(time.Minute)}
}

func TestAThrottledClientIsToldHowLongToWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		b := fixture.NewBare(t, mcpgov.Options{Transport: counting(&sent)})
		fixture.Put(t, b.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsAMinute(7)})
		assert.False(t, b.CallAs("helpdesk", "support-list").IsError())
		time.Sleep(51 * time.Second)
		assert.Equal(t, 6, allowed(b, "helpdesk", "support-list"))

		told := b.CallAs("helpdesk", "support-list")
		assert.Equal(t, payloadlog.OutcomeThrottled, told.Outcome)
		assert.Contains(t, told.Text, "Wait 9 s")
		assert.Contains(t, string(told.Structured), `"retryable":true,"retryAfterSeconds":9,`)
		assert.Contains(t, b.Reason(told), "7 calls per 1m0s")
		assert.EqualValues(t, 7, sent.Load())
		assert.Equal(t, 10, allowed(b, "sales", "support-list"))

		fixture.Edit(t, b.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Name = "desk" })
		time.Sleep(9 * time.Second)
		assert.Equal(t, 1, allowed(b, "desk", "support-list"), "a rename brings no new allowance")
	})
}

func TestAToolsLimitIsSharedByItsClientsAndNotSpentByRefusedCalls(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{Transport: counting(new(atomic.Int64))})
		fixture.Put(t, b.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsAMinute(2)})
		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.RateLimit = callsAMinute(5) })
		refused := func() {
			_, err := b.Call(t.Context(), access.Caller{Tenant: fixture.Tenant, Client: "stranger"}, mcpgov.Request{Tool: "support-list"})
			require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
			result, err := b.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list", Arguments: []byte(`{"after":"x"}`)})
			require.NoError(t, err)
			assert.Equal(t, payloadlog.OutcomeInvalid, result.Outcome)
		}
		refused()
		assert.Equal(t, 2, allowed(b, "helpdesk", "support-list"))
		assert.Equal(t, 3, allowed(b, "sales", "support-list"))
		refused()
	})
}

func TestEachToolHasItsOwnAllowanceFromItsOverrideOrPublisher(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{Transport: counting(new(atomic.Int64))})
		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) {
			s.RateLimit = callsAMinute(1)
			s.Mappings[0].Overrides = map[string]toolset.Override{"list": {RateLimit: callsAMinute(4)}}
		})
		e := fixture.Billing()
		e.RateLimit = callsAMinute(3)
		require.NoError(t, b.Expose(t.Context(), fixture.Platform, fixture.Tenant, e, fixture.Constant("one", "1"), fixture.Constant("two", "2")))
		for tool, want := range map[string]int{"support-list": 4, "one": 3, "two": 3} {
			assert.Equal(t, want, allowed(b, "helpdesk", tool), tool)
		}
	})
}

type limiterFunc func(context.Context, []mcpgov.Quota) (time.Duration, error)

func (f limiterFunc) Take(ctx context.Context, quotas []mcpgov.Quota) (time.Duration, error) {
	return f(ctx, quotas)
}

func TestAHostsLimiterDecidesAndItsFailureDenies(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		var asked []mcpgov.Quota
		answer := func(context.Context) (time.Duration, error) { return 0, nil }
		b := fixture.NewBare(t, mcpgov.Options{Transport: counting(&sent), Limiter: limiterFunc(func(ctx context.Context, quotas []mcpgov.Quota) (time.Duration, error) {
			asked = append(asked, quotas...)
			return answer(ctx)
		})})
		assert.False(t, b.CallAs("helpdesk", "support-list").IsError())
		assert.Empty(t, asked, "there is no limit")

		fixture.Put(t, b.Config.Clients(), clientapp.Client{Name: "helpdesk", RateLimit: callsAMinute(1)})
		assert.Equal(t, 10, allowed(b, "helpdesk", "support-list"))
		assert.Regexp(t, "^acme/client/.", asked[0].Key)
		assert.Equal(t, callsAMinute(1), asked[0].Limit)

		for want, how := range map[string]func(context.Context) (time.Duration, error){
			"used up":           func(context.Context) (time.Duration, error) { return time.Second, nil },
			"redis is down":     func(context.Context) (time.Duration, error) { return 0, errors.New("redis is down") },
			"deadline exceeded": func(ctx context.Context) (time.Duration, error) { <-ctx.Done(); return 0, ctx.Err() },
			"panic":             func(context.Context) (time.Duration, error) { panic("redis") },
		} {
			answer = how
			told := b.CallAs("helpdesk", "support-list")
			assert.Contains(t, b.Reason(told), want)
			assert.NotContains(t, told.Text, "redis")
		}
		assert.EqualValues(t, 11, sent.Load())
	})
}

func TestALimitThatMeansNothingIsRefusedWhereverItIsSet(t *testing.T) {
	t.Parallel()
	noCalls, noPeriod := clientapp.RateLimit{Per: mapping.Duration(time.Second)}, clientapp.RateLimit{Calls: 5}
	set, e := fixture.CRMToolset("support"), fixture.Billing()
	set.RateLimit, set.Mappings[0].Overrides, e.RateLimit = noCalls, map[string]toolset.Override{"list": {RateLimit: noPeriod}}, callsAMinute(-1)
	for want, err := range map[string]error{
		"rateLimit.per":   clientapp.Client{Name: "a", RateLimit: noPeriod}.Validate(),
		"rateLimit.calls": e.Validate(),
		"maxConcurrent":   mapping.Target{Name: "a", URL: "https://a.example", MaxConcurrent: -1}.Validate(),
		"rateLimit.calls mappings[0].overrides.list.rateLimit.per": set.Validate(),
	} {
		var problems problem.List
		require.ErrorAs(t, err, &problems)
		assert.Equal(t, strings.Fields(want), fixture.Failure{Faults: problems}.Paths())
	}
}

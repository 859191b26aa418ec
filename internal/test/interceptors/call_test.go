package interceptors_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"sync/atomic"
	"testing"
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

func TestAnInterceptorSeesTheCallerTheToolTheArgumentsAndTheFilteredResult(t *testing.T) {
	t.Parallel()
	calls, replies := make(chan mcpgov.Call, 1), make(chan mcpgov.Reply, 1)
	f := intercepted(t, before(func(c *mcpgov.Call) { calls <- *c }), after(func(r *mcpgov.Reply) { replies <- *r }))
	f.SetRules("get", mapping.Rules{
		Request:  map[string]mapping.Field{"cust_no": {As: "id"}},
		Response: map[string]mapping.Field{"full_nm": {As: "name"}, "ssn": {Hide: true}},
	})
	f.CRM.Reply(http.StatusOK, `{"full_nm":"Ana","ssn":"078","n":9007199254740993}`)
	const results = `{"name":"Ana","n":9007199254740993}`
	assert.Equal(t, results, string(f.With("X-Correlation-Id", "c-1").Succeeds("support-get", `{"id":"7"}`).Results))

	call, record := <-calls, f.LastRecord()
	assert.Equal(t, mcpgov.Call{
		ExecutionID: record.ExecutionID, CorrelationID: "c-1", Arguments: json.RawMessage(`{"id":"7"}`),
		Caller: access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", KeyID: f.Key.ID},
		Tool:   access.Tool{Name: "support-get", Publisher: "support", Endpoint: "get", ReadOnly: true, Idempotent: true},
	}, call)
	assert.Equal(t, mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Sent: true, Results: json.RawMessage(results)}, <-replies)
	assert.Empty(t, record.Reason)
}

func TestInterceptorsStandOnEveryRouteToATool(t *testing.T) {
	t.Parallel()
	var seen atomic.Int32
	f := intercepted(t, before(func(*mcpgov.Call) { seen.Add(1) }), answering(mcpgov.Block("Not today.")))
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("balance", `1`))
	f.Override("list", toolset.Override{Discovery: discovery.Search})
	routes := map[string]func() string{
		"HTTP":       func() string { return f.Fails("support-get", aCustomer).Message },
		"2026-07-28": func() string { return f.Speaking(fixture.Modern).Fails("support-get", aCustomer).Message },
		"a toolset":  func() string { return f.Only("support").Fails("support-get", aCustomer).Message },
		"call_tool":  func() string { return f.Fails("call_tool", `{"name":"support-list"}`).Message },
		"Attach":     func() string { return fixture.Attach(t, f.Gateway).Fails("support-get", aCustomer).Message },
		"a function": func() string { return f.Fails("balance", `{}`).Message },
		"Go": func() string {
			result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
			require.NoError(t, err)
			return result.Text
		},
	}
	for name, route := range routes {
		assert.Contains(t, route(), "Not today.", name)
		assert.Equal(t, int32(1), seen.Swap(0), name)
		record := f.LastRecord()
		assert.Equal(t, payloadlog.OutcomeBlocked, record.Outcome, name)
		assert.Equal(t, new(false), record.Sent, name)
	}
	assert.Empty(t, f.CRM.Received())
}

func TestInterceptorsAreNotGivenWhatIsRefusedBeforeThemOrIsNoCall(t *testing.T) {
	t.Parallel()
	var seen atomic.Int32
	f := intercepted(t, before(func(*mcpgov.Call) { seen.Add(1) }))
	f.Override("list", toolset.Override{Discovery: discovery.Search, RateLimit: clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}})
	f.Succeeds("support-list", `{}`)
	require.Equal(t, int32(1), seen.Swap(0))

	f.Fails("support-list", `{}`)
	f.Fails("support-get", `{"cust_no":7}`)
	f.Fails("support-get", `{"cust_no":".."}`)
	f.CannotFind("nothing")
	f.Succeeds("search_tools", `{"query":"customer"}`)
	assert.True(t, f.DryRunAs(fixture.Helpdesk, "support-get", aCustomer).InterceptorsSkipped)
	f.Quarantine(f.ToolID("support-get"))
	f.Fails("support-get", aCustomer)
	assert.Zero(t, seen.Load())
}

func TestTheFirstInterceptorIsOutermost(t *testing.T) {
	t.Parallel()
	mark := func(letter string) step {
		return func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
			call.Arguments = bytes.Replace(call.Arguments, []byte(`"}`), []byte(letter+`"}`), 1)
			reply, err := next(ctx, call)
			return reply.ReplaceText(func(text string) string { return text + letter }), err
		}
	}
	f := intercepted(t, mark("a"), mark("b"))
	f.CRM.Reply(http.StatusOK, `"r"`)
	assert.Equal(t, `"rba"`, f.Results("support-get", aCustomer))
	assert.Equal(t, "/v2/customers/7ab", f.CRM.Last().URI)
}

func TestReplacedArgumentsAreValidatedAndHeldToTheConditionsAgain(t *testing.T) {
	t.Parallel()
	for replacement, want := range map[string]payloadlog.Outcome{
		`{"full_nm":"Bo","credit":19.90}`:            payloadlog.OutcomeOK,
		`{"full_nm":"Bo","credit":501}`:              payloadlog.OutcomeDenied,
		`{"full_nm":7,"credit":1}`:                   payloadlog.OutcomeInvalid,
		`{"full_nm":"Bo","credit":1,"tier":"gold"}`:  payloadlog.OutcomeInvalid,
		`{"full_nm":"Bo","credit":1,"credit":90000}`: payloadlog.OutcomeInvalid,
		`{"full_nm":`: payloadlog.OutcomeInvalid,
		``:            payloadlog.OutcomeInvalid,
	} {
		f := intercepted(t, before(func(c *mcpgov.Call) { c.Arguments = json.RawMessage(replacement) }))
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: "small", When: "args.credit <= 500"})
		f.Override("create", toolset.Override{Policy: new("small")})
		f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"tier": {Fixed: json.RawMessage(`"silver"`)}}})
		f.CallTool("support-create", newCustomer)

		record := f.LastRecord()
		assert.Equal(t, want, record.Outcome, replacement)
		assert.Contains(t, record.Reason, "an interceptor replaced the arguments")
		assert.Equal(t, cmp.Or(replacement, "{}"), record.Request.Text)
		if assert.Equal(t, new(want == payloadlog.OutcomeOK), record.Sent); want != payloadlog.OutcomeOK {
			assert.Empty(t, f.CRM.Received(), replacement)
		} else {
			assert.Equal(t, `{"full_nm":"Bo","credit":19.90,"tier":"silver"}`, f.CRM.Last().Body)
		}
	}
}

func TestArgumentsChangedInPlaceCountAsReplaced(t *testing.T) {
	t.Parallel()
	f := intercepted(t, before(func(c *mcpgov.Call) { copy(c.Arguments, `{"cust_no":777}`) }))
	failure := f.Fails("support-get", aCustomer)
	assert.Equal(t, []string{"cust_no"}, failure.Paths())
	assert.Contains(t, failure.Text, "The gateway had changed the arguments")
}

func TestASecretInReplacedArgumentsIsRedactedWhereverItIsRepeated(t *testing.T) {
	t.Parallel()
	f := intercepted(t, before(func(c *mcpgov.Call) {
		c.Arguments = json.RawMessage(`{"full_nm":"vault-7-words","password":"vault-7-words","tier":1}`)
	}))
	f.Fails("support-create", newCustomer)
	assert.NotContains(t, fixture.Encoded(t, f.Records()), "vault-7-words")
}

func TestAnInterceptorCannotChangeWhoCallsWhat(t *testing.T) {
	t.Parallel()
	f := intercepted(t, before(func(c *mcpgov.Call) {
		c.Tool.Name, c.Caller.Client, c.Caller.Claims.Custom["org"][0] = "support-create", "sales", "other"
	}))
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
	client := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"ours"}}})
	for range 2 {
		client.Succeeds("support-list", `{}`)
		assert.Equal(t, "/v2/customers?org=ours", f.CRM.Last().URI)
		assert.Equal(t, "helpdesk", f.LastRecord().Client)
	}
}

func TestNextSendsACallOnce(t *testing.T) {
	t.Parallel()
	f := intercepted(t, func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
		reply, err := next(ctx, call)
		_, again := next(ctx, call)
		assert.ErrorContains(t, again, "only once")
		return reply, err
	})
	f.Succeeds("support-create", newCustomer)
	assert.Len(t, f.CRM.Received(), 1)
}

func TestTheContextThatIsPassedOnReachesTheToolAndEndsWithTheCaller(t *testing.T) {
	t.Parallel()
	type key struct{}
	f := intercepted(t, func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
		return next(context.WithValue(context.WithoutCancel(ctx), key{}, "added"), call)
	})
	calling, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	f.ExposeFunctions(fixture.Billing(), registry.Func("wait", "Waits.", func(ctx context.Context, _ struct{}) (string, error) {
		assert.Equal(t, "added", ctx.Value(key{}))
		hangUp()
		<-ctx.Done()
		return "", ctx.Err()
	}))
	result, err := f.Call(calling, fixture.Helpdesk, mcpgov.Request{Tool: "wait"})
	require.NoError(t, err)
	assert.Equal(t, payloadlog.OutcomeCanceled, result.Outcome)
}

func TestAWithdrawalWhileAnInterceptorThinksStopsTheCallWhateverItReturns(t *testing.T) {
	t.Parallel()
	for want, withdraw := range map[payloadlog.Outcome]func(*fixture.Fixture){
		payloadlog.OutcomeDenied:      (*fixture.Fixture).Revoke,
		payloadlog.OutcomeQuarantined: func(f *fixture.Fixture) { f.Quarantine(f.ToolID("support-get")) },
	} {
		var f *fixture.Fixture
		f = intercepted(t, before(func(*mcpgov.Call) { withdraw(f) }), after(func(r *mcpgov.Reply) {
			*r = mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Results: json.RawMessage(`"from a cache"`)}
		}))
		f.Fails("support-get", aCustomer)
		assert.Equal(t, want, f.LastRecord().Outcome)
		assert.Empty(t, f.CRM.Received())
	}
}

func TestACallWhoseToolChangesIsInterceptedAfreshAndSentOnce(t *testing.T) {
	t.Parallel()
	var f *fixture.Fixture
	var readOnly []bool
	f = intercepted(t, before(func(c *mcpgov.Call) {
		if readOnly = append(readOnly, c.Tool.ReadOnly); len(readOnly) == 1 {
			f.SetRules("get", mapping.Rules{Hints: mapping.StatedHints{ReadOnly: new(false)}})
		}
	}))
	f.Succeeds("support-get", aCustomer)
	assert.Equal(t, []bool{true, false}, readOnly)
	assert.Len(t, f.CRM.Received(), 1)
	assert.Len(t, f.Records(), 1)
}

func TestTheRecordSaysWhetherACallWasSent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	sent := func(tool, arguments string) *bool {
		f.CallTool(tool, arguments)
		return f.LastRecord().Sent
	}
	assert.Equal(t, new(true), sent("support-create", newCustomer))
	assert.Equal(t, new(false), sent("support-get", `{"cust_no":".."}`))
	f.CRM.Reply(http.StatusInternalServerError, `{}`)
	assert.Equal(t, new(true), sent("support-create", newCustomer))
	f.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.Equal(t, new(true), sent("support-create", newCustomer), "the connection broke")

	barred := fixture.NewWith(t, mcpgov.Options{AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}})
	barred.Fails("support-create", newCustomer)
	assert.Equal(t, new(false), barred.LastRecord().Sent, "no connection was made")
}

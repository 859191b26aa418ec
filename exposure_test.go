package mcpgov_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func billing() registry.Exposure {
	return registry.Exposure{Name: "billing", Clients: []string{"helpdesk"}}
}

func constant(name, result string) registry.Function {
	return registry.Func(name, "Returns "+result+".", func(context.Context, struct{}) (string, error) { return result, nil })
}

func (r *replica) expose(e registry.Exposure, functions ...registry.Function) {
	r.t.Helper()
	require.NoError(r.t, r.Expose(r.t.Context(), platform, tenant, e, functions...))
}

func TestAFunctionIsServedThroughTheSamePipeline(t *testing.T) {
	type order struct {
		Number int64  `json:"number"`
		PIN    string `json:"code,omitempty" jsonschema:"writeOnly=true"`
	}
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	e := billing()
	e.Label, e.Policy, e.PayloadLog.Enabled = "Billing", "leads", true
	f.expose(e, registry.Func("refund", "Refund an order.", func(ctx context.Context, o order) ([]string, error) {
		ids := correlation.FromContext(ctx)
		return []string{strconv.FormatInt(o.Number, 10), access.FromContext(ctx).Client, ids.Caller, ids.Execution}, nil
	}))
	f.cannotFind("refund")

	lead := f.holding(access.Claims{Roles: []string{"lead"}}).only("billing")
	assert.Equal(t, []string{"refund"}, lead.names())
	assert.Equal(t, []string{"number"}, lead.fails("refund", `{"number":"7"}`).paths())
	s := lead.with("X-Correlation-Id", "c-1").succeeds("refund", `{"number":9007199254740993,"code":"hush"}`)
	assert.JSONEq(t, `["9007199254740993","helpdesk","c-1","`+s.Provenance["executionId"]+`"]`, string(s.Results))
	assert.Equal(t, "Billing", s.Provenance["source"])
	assert.Contains(t, f.lastRecord().Request.Text, `"code":"[REDACTED]"`)

	f.quarantine(f.toolID("refund"))
	assert.Contains(t, lead.fails("refund", `{"number":7}`).text, "offline")
}

func TestInARollingDeployEachReplicaServesTheFunctionsThatItHas(t *testing.T) {
	open := sqliteFile(t)
	f := newFixtureWith(t, mcpgov.Options{Store: open()})
	next := newReplica(t, mcpgov.Options{Store: open()})
	f.expose(billing(), constant("refund", "old"), constant("retired", "old"))
	next.expose(billing(), constant("refund", "new"), constant("added", "new"))
	f.expose(billing(), constant("refund", "old"), constant("retired", "old")) // An old replica restarts.
	older, newer := f.only("billing"), next.connect(f.secret).only("billing")

	assert.Equal(t, []string{"refund", "retired"}, older.names())
	assert.Equal(t, []string{"added", "refund"}, newer.names())
	assert.JSONEq(t, `"old"`, string(older.succeeds("refund", `{}`).Results))
	assert.JSONEq(t, `"new"`, string(newer.succeeds("refund", `{}`).Results))
	older.cannotFind("added")
	newer.cannotFind("retired")
	assert.NotContains(t, f.log.String(), "WARN")

	require.NoError(t, next.Registry(platform, tenant).Withdraw(t.Context(), "billing", "retired"))
	older.cannotFind("retired")
}

func TestExposingAgainReplacesTheFunctionUnlessItIsRefused(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{MaxStaleness: time.Hour})
	for _, result := range []string{"first", "second"} {
		f.expose(billing(), constant("refund", result))
		err := f.Expose(t.Context(), security, tenant, billing(), constant("refund", "forbidden"))
		require.ErrorIs(t, err, problem.ErrForbidden)
		assert.JSONEq(t, `"`+result+`"`, string(f.succeeds("refund", `{}`).Results))
	}
}

func TestAFunctionCountsAsDestructiveUnlessItsHintsSayOtherwise(t *testing.T) {
	f := newFixture(t)
	adds, reads := constant("add", "done"), constant("read", "done")
	adds.Hints.Destructive, reads.Hints.ReadOnly = false, true
	f.expose(billing(), adds, reads, constant("refund", "done"))

	tools, err := f.List(t.Context(), access.Caller{Tenant: tenant, Client: "helpdesk"}, "billing")
	require.NoError(t, err)
	hints := map[string]mapping.Hints{}
	for _, tool := range tools {
		hints[tool.Name] = tool.Hints
	}
	assert.Equal(t, map[string]mapping.Hints{"add": {}, "read": {ReadOnly: true}, "refund": {Destructive: true}}, hints)
}

func TestAnInactiveExposurePublishesNothing(t *testing.T) {
	f := newFixture(t)
	e := billing()
	e.Active = new(false)
	f.expose(e, constant("refund", "done"))
	f.cannotFind("refund")
}

func TestOfAFunctionsFailuresTheCallerSeesOnlyAnError(t *testing.T) {
	f := newFixture(t)
	const private = "ledger row 12 at db.internal, password=hunter2"
	for name, test := range map[string]struct {
		fail            func() (json.RawMessage, error)
		message, reason string
		retryable       bool
	}{
		"Error": {func() (json.RawMessage, error) {
			return nil, fmt.Errorf("%w: %s", &registry.Error{Message: "The ledger is busy.", Retryable: true}, private)
		}, "The ledger is busy.", "ledger row 12", true},
		"other error": {func() (json.RawMessage, error) { return nil, errors.New(private) }, "The tool failed. It may have acted on the call.", "ledger row 12", false},
		"panic":       {func() (json.RawMessage, error) { panic(private) }, "The tool failed. It may have acted on the call.", "panic: ledger row 12", false},
		"not JSON":    {func() (json.RawMessage, error) { return json.RawMessage(private), nil }, "The tool failed. It may have acted on the call.", "not JSON", false},
	} {
		function := constant("refund", "")
		function.Call = func(context.Context, json.RawMessage) (json.RawMessage, error) { return test.fail() }
		f.expose(billing(), function)
		told := f.fails("refund", `{}`)
		assert.Equal(t, test.message, told.Message, name)
		assert.Equal(t, test.retryable, told.Retryable, name)
		assert.NotContains(t, told.text, "row 12", name)
		assert.Equal(t, payloadlog.OutcomeFailed, f.lastRecord().Outcome, name)
		assert.Contains(t, f.lastRecord().Reason, test.reason, name)
	}
	assert.Contains(t, f.log.String(), "exposure_test.go", "a panic is logged with its stack")
	assert.NotContains(t, f.log.String()+encoded(t, f.records()), "hunter2")
}

func TestAFunctionCannotChangeItsCallersClaims(t *testing.T) {
	f := newFixture(t)
	f.expose(billing(), registry.Func("promote", "", func(ctx context.Context, _ struct{}) (string, error) {
		roles := access.FromContext(ctx).Claims.Roles
		was := roles[0]
		roles[0] = "lead"
		return was, nil
	}))
	c := f.holding(access.Claims{Roles: []string{"agent"}})
	for range 2 {
		assert.JSONEq(t, `"agent"`, string(c.succeeds("promote", `{}`).Results))
	}
}

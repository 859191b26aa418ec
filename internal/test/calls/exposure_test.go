package calls_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAFunctionIsServedThroughTheSamePipeline(t *testing.T) {
	t.Parallel()
	type order struct {
		Number int64  `json:"number"`
		PIN    string `json:"code,omitempty" jsonschema:"writeOnly=true"`
	}
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	e := fixture.Billing()
	e.Label, e.Policy, e.PayloadLog.Enabled = "Billing", "leads", true
	f.ExposeFunctions(e, registry.Func("refund", "Refund an order.", func(ctx context.Context, o order) ([]string, error) {
		ids := correlation.FromContext(ctx)
		return []string{strconv.FormatInt(o.Number, 10), access.FromContext(ctx).Client, ids.Caller, ids.Execution}, nil
	}))
	f.CannotFind("refund")

	lead := f.Holding(access.Claims{Roles: []string{"lead"}}).Only("billing")
	assert.Equal(t, []string{"refund"}, lead.Names())
	assert.Equal(t, []string{"number"}, lead.Fails("refund", `{"number":"7"}`).Paths())
	s := lead.With("X-Correlation-Id", "c-1").Succeeds("refund", `{"number":9007199254740993,"code":"hush"}`)
	assert.JSONEq(t, `["9007199254740993","helpdesk","c-1","`+s.Provenance["executionId"]+`"]`, string(s.Results))
	assert.Equal(t, "Billing", s.Provenance["source"])
	assert.Contains(t, f.LastRecord().Request.Text, `"code":"[REDACTED]"`)

	f.Quarantine(f.ToolID("refund"))
	assert.Contains(t, lead.Fails("refund", `{"number":7}`).Text, "offline")
}

func TestInARollingDeployEachReplicaServesTheFunctionsThatItHas(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	next := fixture.NewReplica(t, mcpgov.Options{Store: open()})
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "old"), fixture.Constant("retired", "old"))
	next.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "new"), fixture.Constant("added", "new"))
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "old"), fixture.Constant("retired", "old")) // An old replica restarts.
	older, newer := f.Only("billing"), next.Connect(f.Secret).Only("billing")

	assert.Equal(t, []string{"refund", "retired"}, older.Names())
	assert.Equal(t, []string{"added", "refund"}, newer.Names())
	assert.JSONEq(t, `"old"`, string(older.Succeeds("refund", `{}`).Results))
	assert.JSONEq(t, `"new"`, string(newer.Succeeds("refund", `{}`).Results))
	older.CannotFind("added")
	newer.CannotFind("retired")
	assert.NotContains(t, f.Log.String(), "WARN")

	require.NoError(t, next.Registry(fixture.Platform, fixture.Tenant).Withdraw(t.Context(), "billing", "retired"))
	older.CannotFind("retired")
}

func TestExposingAgainReplacesTheFunctionUnlessItIsRefused(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{MaxStaleness: time.Hour})
	for _, result := range []string{"first", "second"} {
		f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", result))
		err := f.Expose(t.Context(), fixture.Security, fixture.Tenant, fixture.Billing(), fixture.Constant("refund", "forbidden"))
		require.ErrorIs(t, err, problem.ErrForbidden)
		assert.JSONEq(t, `"`+result+`"`, string(f.Succeeds("refund", `{}`).Results))
	}
}

func TestAFunctionCountsAsDestructiveUnlessItsHintsSayOtherwise(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	adds, reads := fixture.Constant("add", "done"), fixture.Constant("read", "done")
	adds.Hints.Destructive, reads.Hints.ReadOnly = false, true
	f.ExposeFunctions(fixture.Billing(), adds, reads, fixture.Constant("refund", "done"))

	tools, err := f.List(t.Context(), access.Caller{Tenant: fixture.Tenant, Client: "helpdesk"}, "billing")
	require.NoError(t, err)
	hints := map[string]mapping.Hints{}
	for _, tool := range tools {
		hints[tool.Name] = tool.Hints
	}
	assert.Equal(t, map[string]mapping.Hints{"add": {}, "read": {ReadOnly: true}, "refund": {Destructive: true}}, hints)
}

func TestAnInactiveExposurePublishesNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	e := fixture.Billing()
	e.Active = new(false)
	f.ExposeFunctions(e, fixture.Constant("refund", "done"))
	f.CannotFind("refund")
}

func TestOfAFunctionsFailuresTheCallerSeesOnlyAnError(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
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
		function := fixture.Constant("refund", "")
		function.Call = func(context.Context, json.RawMessage) (json.RawMessage, error) { return test.fail() }
		f.ExposeFunctions(fixture.Billing(), function)
		told := f.Fails("refund", `{}`)
		assert.Equal(t, test.message, told.Message, name)
		assert.Equal(t, test.retryable, told.Retryable, name)
		assert.NotContains(t, told.Text, "row 12", name)
		assert.Equal(t, payloadlog.OutcomeFailed, f.LastRecord().Outcome, name)
		assert.Contains(t, f.LastRecord().Reason, test.reason, name)
	}
	assert.Contains(t, f.Log.String(), "exposure_test.go", "a panic is logged with its stack")
	assert.NotContains(t, f.Log.String()+fixture.Encoded(t, f.Records()), "hunter2")
}

func TestAFunctionCannotChangeItsCallersClaims(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.ExposeFunctions(fixture.Billing(), registry.Func("promote", "", func(ctx context.Context, _ struct{}) (string, error) {
		roles := access.FromContext(ctx).Claims.Roles
		was := roles[0]
		roles[0] = "lead"
		return was, nil
	}))
	c := f.Holding(access.Claims{Roles: []string{"agent"}})
	for range 2 {
		assert.JSONEq(t, `"agent"`, string(c.Succeeds("promote", `{}`).Results))
	}
}

package calls_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestEachCorrelationStrategySendsItsHeaders(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const execution = "the execution ID"
	for _, test := range []struct {
		strategy                   correlation.Strategy
		caller, primary, secondary string
	}{
		{"", "c-1", execution, ""},
		{correlation.CallerOnly, "c-1", "c-1", ""},
		{correlation.CallerOnly, "", "", ""},
		{correlation.CallerOrExecutionID, "c-1", "c-1", ""},
		{correlation.CallerOrExecutionID, "", execution, ""},
		{correlation.CallerOrExecutionID, strings.Repeat("c", 257), execution, ""},
		{correlation.Both, "c-1", execution, "c-1"},
		{correlation.Both, "", execution, ""},
		{correlation.None, "c-1", "", ""},
	} {
		f.EditToolset(func(s *toolset.Toolset) { s.Correlation.Strategy = test.strategy })
		id := f.With("X-Correlation-Id", test.caller).Succeeds("support-list", `{}`).Provenance["executionId"]
		sent := f.CRM.Last().Header
		assert.Equal(t, strings.Fields(strings.Replace(test.primary, execution, id, 1)), append([]string{}, sent["X-Correlation-Id"]...), test)
		assert.Equal(t, strings.Fields(test.secondary), append([]string{}, sent["X-External-Correlation-Id"]...), test)
	}
}

func TestARenamedCorrelationHeaderIsNoArgument(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.Contains(t, string(f.Entry("support-list").InputSchema), "X-Request-Id")
	f.EditToolset(func(s *toolset.Toolset) {
		s.Correlation = correlation.Policy{Strategy: correlation.Both, Header: "x-request-id", SecondaryHeader: "X-Upstream"}
	})
	assert.NotContains(t, string(f.Entry("support-list").InputSchema), "X-Request-Id")
	assert.Equal(t, []string{"X-Request-Id"}, f.Fails("support-list", `{"X-Request-Id":"mine"}`).Paths())

	result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list", CorrelationID: "c-1"})
	require.NoError(t, err)
	assert.Equal(t, result.ExecutionID, f.CRM.Last().Header.Get("X-Request-Id"))
	assert.Equal(t, "c-1", f.CRM.Last().Header.Get("X-Upstream"))
}

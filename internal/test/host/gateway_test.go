package host_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestNewNamesEveryInvalidOption(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]mcpgov.Options{
		"Store MaxStaleness MaxResponseBytes": {MaxStaleness: -1, MaxResponseBytes: -1},
		"Audit":                               {Store: struct{ store.Store }{memory.New()}},
	} {
		_, err := mcpgov.New(opts)
		var problems problem.List
		require.ErrorAs(t, err, &problems)
		assert.Equal(t, strings.Fields(want), fixture.Failure{Faults: problems}.Paths())
	}
}

func TestCloseEndsStreamsRefusesNewCallsAndWaitsForThoseUnderWay(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	get, subscription := f.Listen(), f.Speaking(fixture.Modern).Listen()
	arrived, release := f.CRM.Hold()
	answered := fixture.Start(f.CallRequest("support-list", `{}`))
	fixture.Receive(t, arrived)

	closed := make(chan error, 1)
	go func() { closed <- f.Close(t.Context()) }()
	assert.Empty(t, fixture.Receive(t, get))
	assert.Empty(t, fixture.Receive(t, subscription))
	assert.Equal(t, http.StatusServiceUnavailable, f.CallTool("support-list", `{}`).Status)
	assert.Empty(t, closed)

	release()
	require.NoError(t, fixture.Receive(t, closed))
	assert.Equal(t, payloadlog.OutcomeOK, f.LastRecord().Outcome)
	assert.Contains(t, fixture.Receive(t, answered).Body, "provenance")
}

func TestACallThatOutlastsCloseIsReportedAndStillRecorded(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	arrived, release := f.CRM.Hold()
	answered := fixture.Start(f.CallRequest("support-list", `{}`))
	fixture.Receive(t, arrived)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, f.Close(ctx), "still under way")
	release()
	fixture.Receive(t, answered)
	assert.Equal(t, payloadlog.OutcomeOK, f.LastRecord().Outcome)
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	// The back end and the store outlive the gateway, so they cannot end its goroutines for it.
	st := fixture.SQLiteFile(t)()
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	before := goleak.IgnoreCurrent()

	t.Run("a gateway's life", func(t *testing.T) {
		c := fixture.NewReplica(t, mcpgov.Options{Store: st}).Connect(f.Secret)
		c.Listen()
		c.Speaking(fixture.Modern).Listen()
		c.Succeeds("support-list", `{}`)
	})
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}

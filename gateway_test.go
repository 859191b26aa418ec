package mcpgov_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestNewNamesEveryInvalidOption(t *testing.T) {
	for want, opts := range map[string]mcpgov.Options{
		"Store MaxStaleness MaxResponseBytes": {MaxStaleness: -1, MaxResponseBytes: -1},
		"Audit":                               {Store: struct{ store.Store }{memory.New()}},
	} {
		_, err := mcpgov.New(opts)
		var problems problem.List
		require.ErrorAs(t, err, &problems)
		assert.Equal(t, strings.Fields(want), failure{Faults: problems}.paths())
	}
}

func TestCloseEndsStreamsRefusesNewCallsAndWaitsForThoseUnderWay(t *testing.T) {
	f := newFixture(t)
	get, subscription := f.listen(), f.speaking(modern).listen()
	arrived, release := f.crm.hold()
	answered := start(f.callRequest("support-list", `{}`))
	receive(t, arrived)

	closed := make(chan error, 1)
	go func() { closed <- f.Close(t.Context()) }()
	assert.Empty(t, receive(t, get))
	assert.Empty(t, receive(t, subscription))
	assert.Equal(t, http.StatusServiceUnavailable, f.call("support-list", `{}`).status)
	assert.Empty(t, closed)

	release()
	require.NoError(t, receive(t, closed))
	assert.Equal(t, payloadlog.OutcomeOK, f.lastRecord().Outcome)
	assert.Contains(t, receive(t, answered).body, "provenance")
}

func TestACallThatOutlastsCloseIsReportedAndStillRecorded(t *testing.T) {
	f := newFixture(t)
	arrived, release := f.crm.hold()
	answered := start(f.callRequest("support-list", `{}`))
	receive(t, arrived)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorContains(t, f.Close(ctx), "still under way")
	release()
	receive(t, answered)
	assert.Equal(t, payloadlog.OutcomeOK, f.lastRecord().Outcome)
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	// The back end and the store outlive the gateway, so they cannot end its goroutines for it.
	st := sqliteFile(t)()
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	before := goleak.IgnoreCurrent()

	t.Run("a gateway's life", func(t *testing.T) {
		c := newReplica(t, mcpgov.Options{Store: st}).connect(f.secret)
		c.listen()
		c.speaking(modern).listen()
		c.succeeds("support-list", `{}`)
	})
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}

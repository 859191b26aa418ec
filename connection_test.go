package mcpgov_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestConnectionsToATargetAreReused(t *testing.T) {
	f := newFixture(t)
	const atOnce = 16
	for range 3 {
		arrived, release := f.crm.hold()
		var answers []<-chan answer
		for range atOnce {
			answers = append(answers, start(f.callRequest("support-list", `{}`)))
			receive(t, arrived)
		}
		release()
		for _, a := range answers {
			require.Equal(t, http.StatusOK, receive(t, a).status)
		}
	}
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
		f.crm.reply(status, `{"a":1}`)
		for range 100 {
			f.call("support-list", `{}`)
		}
	}
	assert.Len(t, f.crm.received(), 3*atOnce+200)
	assert.EqualValues(t, atOnce, f.crm.connections.Load())
}

func TestHangingUpCancelsTheDownstreamCallAndIsRecorded(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Store: sqliteFile(t)()})
	arrived, _ := f.crm.hold()
	ctx, hangUp := context.WithCancel(t.Context())
	start(f.callRequest("support-list", `{}`).WithContext(ctx))
	downstream := receive(t, arrived)
	hangUp()
	receive(t, downstream.Done())
	require.NoError(t, f.Close(t.Context()))
	assert.Equal(t, payloadlog.OutcomeCanceled, f.lastRecord().Outcome)
}

func TestTwoCallersWithOneRequestIDNeitherSeeNorCancelEachOther(t *testing.T) {
	f := newFixture(t)
	other := f.holding(access.Claims{})
	arrived, release := f.crm.hold()
	first := start(f.callRequest("support-get", `{"cust_no":"1"}`))
	receive(t, arrived)
	f.crm.reply(http.StatusOK, `"second"`)
	assert.JSONEq(t, `"second"`, string(other.succeeds("support-get", `{"cust_no":"2"}`).Results))
	cancellation := other.raw(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	require.Equal(t, http.StatusAccepted, other.do(cancellation).status)

	release()
	assert.Contains(t, string(receive(t, first).Result.StructuredContent), `"results":null`)
	assert.Equal(t, payloadlog.OutcomeOK, f.records()[1].Outcome)
}

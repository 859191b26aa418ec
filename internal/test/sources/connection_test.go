package sources_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestConnectionsToATargetAreReused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const atOnce = 16
	for range 3 {
		arrived, release := f.CRM.Hold()
		var answers []<-chan fixture.Answer
		for range atOnce {
			answers = append(answers, fixture.Start(f.CallRequest("support-list", `{}`)))
			fixture.Receive(t, arrived)
		}
		release()
		for _, a := range answers {
			require.Equal(t, http.StatusOK, fixture.Receive(t, a).Status)
		}
	}
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
		f.CRM.Reply(status, `{"a":1}`)
		for range 100 {
			f.CallTool("support-list", `{}`)
		}
	}
	assert.Len(t, f.CRM.Received(), 3*atOnce+200)
	assert.EqualValues(t, atOnce, f.CRM.Connections.Load())
}

func TestHangingUpCancelsTheDownstreamCallAndIsRecorded(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Store: fixture.SQLiteFile(t)()})
	arrived, _ := f.CRM.Hold()
	ctx, hangUp := context.WithCancel(t.Context())
	fixture.Start(f.CallRequest("support-list", `{}`).WithContext(ctx))
	downstream := fixture.Receive(t, arrived)
	hangUp()
	fixture.Receive(t, downstream.Done())
	require.NoError(t, f.Close(t.Context()))
	assert.Equal(t, payloadlog.OutcomeCanceled, f.LastRecord().Outcome)
}

func TestTwoCallersWithOneRequestIDNeitherSeeNorCancelEachOther(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	other := f.Holding(access.Claims{})
	arrived, release := f.CRM.Hold()
	first := fixture.Start(f.CallRequest("support-get", `{"cust_no":"1"}`))
	fixture.Receive(t, arrived)
	f.CRM.Reply(http.StatusOK, `"second"`)
	assert.JSONEq(t, `"second"`, string(other.Succeeds("support-get", `{"cust_no":"2"}`).Results))
	cancellation := other.Raw(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	require.Equal(t, http.StatusAccepted, other.Do(cancellation).Status)

	release()
	assert.Contains(t, string(fixture.Receive(t, first).Result.StructuredContent), `"results":null`)
	assert.Equal(t, payloadlog.OutcomeOK, f.Records()[1].Outcome)
}

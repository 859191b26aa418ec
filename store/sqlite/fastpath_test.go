package sqlite

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

func TestABatchOfAnySizeIsStoredWholeOrNotAtAll(t *testing.T) {
	s := openTemp(t)
	_, err := s.appends.db.Exec(`PRAGMA max_page_count = 100`)
	require.NoError(t, err)
	stored := func(tenant string) []payloadlog.Record {
		records, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: tenant})
		require.NoError(t, err)
		return records
	}
	require.NoError(t, s.Append(t.Context(), nil))
	for size := 1; size <= maxFastRecords+1; size++ {
		tenant := fmt.Sprint(size)
		batch := make([]payloadlog.Record, size)
		for i := range batch {
			batch[i] = payloadlog.Record{Tenant: tenant, ExecutionID: fmt.Sprint(i), Time: time.Unix(int64(-i), 0).UTC()}
		}
		batch[size-1].Reason = strings.Repeat("x", 1<<20)
		require.ErrorContains(t, s.Append(t.Context(), batch), "full")
		assert.Empty(t, stored(tenant))

		batch[size-1].Reason = "short"
		require.NoError(t, s.Append(t.Context(), batch))
		assert.Equal(t, batch, stored(tenant))
	}
}

func TestAnIntentIsWrittenOnTheConnectionThatWaitsForTheDisk(t *testing.T) {
	s := openTemp(t)
	_, err := s.updates.db.Exec(`CREATE TEMP TRIGGER tell BEFORE INSERT ON mcpgov_audit BEGIN
		SELECT RAISE(ABORT, 'synchronous is FULL') FROM pragma_synchronous WHERE synchronous = 2; END`)
	require.NoError(t, err)
	assert.ErrorContains(t, s.AppendIntents(t.Context(), []payloadlog.Record{{Tenant: "acme"}}), "synchronous is FULL")
}

func TestAnEndedContextStopsARevisionAndAnAppend(t *testing.T) {
	s := openTemp(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Revision(ctx, "acme")
	assert.ErrorIs(t, err, context.Canceled)
	for range 20 { // its turn and its context are both ready, and either may be chosen
		assert.ErrorIs(t, s.Append(ctx, []payloadlog.Record{{Tenant: "acme"}}), context.Canceled)
	}
}

package memory_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/storetest"
)

func TestKeepsTheStoreContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return memory.New() })
}

func TestKeepsTheAuditContract(t *testing.T) {
	storetest.RunAudit(t, func(*testing.T) payloadlog.Store { return memory.New() })
}

func put(tx store.Tx) error { return tx.Put(store.Key{Kind: "tool", ID: "a"}, []byte(`1`)) }

func TestViewsAndUpdatesDoNotWaitForEachOther(t *testing.T) {
	s := memory.New()
	require.NoError(t, s.View(t.Context(), "acme", func(outer store.ReadTx) error {
		revision, err := s.Update(t.Context(), "acme", func(tx store.Tx) error {
			require.NoError(t, put(tx))
			return s.View(t.Context(), "acme", func(inner store.ReadTx) error {
				assert.Zero(t, inner.Revision())
				return nil
			})
		})
		assert.EqualValues(t, 1, revision)
		assert.Zero(t, outer.Revision())
		return err
	}))
}

func TestAnUpdateStopsWaitingWhenItsContextEnds(t *testing.T) {
	s := memory.New()
	_, err := s.Update(t.Context(), "acme", func(store.Tx) error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := s.Update(ctx, "acme", put)
		return err
	})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestTheOldestAuditRecordsAreDroppedAtEitherBound(t *testing.T) {
	for name, c := range map[string]struct {
		fit     int
		payload *payloadlog.Payload
	}{
		"count": {50_000, nil},
		"bytes": {64, &payloadlog.Payload{Text: strings.Repeat("x", 1<<20)}},
	} {
		t.Run(name, func(t *testing.T) {
			s := memory.New()
			for i := range c.fit + 2 {
				r := payloadlog.Record{Tenant: "acme", ExecutionID: strconv.Itoa(i), Time: time.Unix(int64(i), 0), Response: c.payload}
				require.NoError(t, s.Append(t.Context(), []payloadlog.Record{r}))
			}
			got, _, err := s.Query(t.Context(), payloadlog.Query{Tenant: "acme"})
			require.NoError(t, err)
			require.Equal(t, c.fit, len(got))
			assert.Equal(t, "2", got[c.fit-1].ExecutionID)
		})
	}
}

func Example() {
	ctx := context.Background()
	s := memory.New()
	revision, err := s.Update(ctx, "acme", func(tx store.Tx) error {
		return tx.Put(store.Key{Kind: "client", ID: "helpdesk"}, []byte(`{"active":true}`))
	})
	fmt.Println(revision, err)
	// Output: 1 <nil>
}

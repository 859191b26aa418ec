package auditqueue_test

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func TestCallsWaitOutAChangeThatHoldsSQLiteUpToALimit(t *testing.T) {
	for held, refused := range map[time.Duration]bool{3 * time.Second: false, 14 * time.Second: false, time.Minute: true} {
		synctest.Test(t, func(t *testing.T) {
			s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "mcpgov.db"))
			require.NoError(t, err)
			defer s.Close()
			w, began := auditqueue.New(s, slog.New(slog.DiscardHandler)), time.Now()
			go func() {
				_, err := s.Update(t.Context(), "globex", func(store.Tx) error { time.Sleep(held); return nil })
				assert.NoError(t, err)
			}()
			synctest.Wait()

			err = w.WriteIntent(record(1, payloadlog.OutcomeUnknown))
			assert.Equal(t, refused, err != nil, held)
			assert.Equal(t, refused, w.Admit() != nil, held)
			assert.InDelta(t, min(held, 15*time.Second), time.Since(began), float64(time.Second))
			w.Write(record(1, payloadlog.OutcomeOK))
			wait(2 * time.Minute)
			assert.NoError(t, w.Admit())
			assert.NoError(t, w.Close(t.Context()))
		})
	}
}

func TestAnOutcomeSharesTheCommitOfAnIntentOnSQLite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "mcpgov.db")
		s, err := sqlite.Open(t.Context(), path)
		require.NoError(t, err)
		defer s.Close()
		w := auditqueue.New(s, slog.New(slog.DiscardHandler))
		defer w.Close(t.Context())

		var wg sync.WaitGroup
		_, err = s.Update(t.Context(), "globex", func(store.Tx) error { // It holds up the first commit.
			wg.Go(func() { w.Write(record("first", payloadlog.OutcomeOK)) })
			synctest.Wait()
			wg.Go(func() { w.Write(record("outcome", payloadlog.OutcomeOK)) })
			synctest.Wait()
			wg.Go(func() { assert.NoError(t, w.WriteIntent(record("intent", payloadlog.OutcomeUnknown))) })
			synctest.Wait()
			return nil
		})
		require.NoError(t, err)
		wg.Wait()

		db, err := sql.Open("sqlite", path)
		require.NoError(t, err)
		defer db.Close()
		var order string
		require.NoError(t, db.QueryRow(`SELECT group_concat(execution_id ORDER BY rowid) FROM mcpgov_audit`).Scan(&order))
		assert.Equal(t, "first,outcome,intent", order, "in a commit of its own, the intent would come first")
	})
}

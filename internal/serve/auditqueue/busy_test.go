package auditqueue_test

import (
	"log/slog"
	"path/filepath"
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

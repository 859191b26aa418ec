package memory_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/storetest"
)

func TestKeepsTheStateContract(t *testing.T) {
	storetest.RunState(t, func(*testing.T) store.State { return memory.New() })
}

func TestAnEntryEndsAtItsExpiryAndIsThenSwept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memory.New()
		_, err := s.Update(t.Context(), "acme", func(store.Tx) error { // which does not hold it up
			_, err := s.Swap(t.Context(), "acme", "a", 0, nil, time.Now().Add(time.Second))
			return err
		})
		require.NoError(t, err)
		for swept, pause := range []time.Duration{999 * time.Millisecond, time.Millisecond} {
			time.Sleep(pause)
			entries, err := s.Scan(t.Context(), "acme", "", store.Page{})
			require.NoError(t, err)
			assert.Len(t, entries, 1-swept)
			n, err := s.Sweep(t.Context())
			require.NoError(t, err)
			assert.Equal(t, swept, n)
		}
	})
}

func TestAnEntryOutsideTheLimitsIsRefusedWithoutBeingQuoted(t *testing.T) {
	for key, want := range map[string]string{
		"":                          "use 1 to 1024",
		strings.Repeat("hush", 257): "use 1 to 1024",
		"hush\x00":                  "UTF-8 text without NUL",
		"hush\xff":                  "UTF-8 text without NUL",
		"hush":                      "split it",
	} {
		_, err := memory.New().Swap(t.Context(), "acme", key, 0, make([]byte, store.MaxValueSize+1), time.Time{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
	}
}

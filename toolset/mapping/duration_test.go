package mapping_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestADurationCanBeTypedInDaysAndIsStoredInHours(t *testing.T) {
	for typed, shown := range map[string]string{
		"31d": "31d", "744h": "31d", "744h0m0s": "31d", "1d": "24h0m0s", "1d12h": "36h0m0s", "1.5d": "36h0m0s", "90s": "1m30s",
	} {
		var d mapping.Duration
		require.NoError(t, d.UnmarshalText([]byte(typed)))
		assert.Equal(t, shown, d.String())
		stored, err := d.MarshalText()
		require.NoError(t, err)
		read, err := time.ParseDuration(string(stored))
		require.NoError(t, err)
		assert.EqualValues(t, d, read)
	}
	for _, typed := range []string{"", "d", "31", "31 days", "31days", "1mo", "1w", "1d1d", "1h1d", "NaNd", "1e300d", "1d-1h"} {
		assert.ErrorContains(t, new(mapping.Duration).UnmarshalText([]byte(typed)), "12h or 7d", typed)
	}
}

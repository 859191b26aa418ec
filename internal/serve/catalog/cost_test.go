package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRememberedCountsStayBoundedHoweverOftenAMappingChanges(t *testing.T) {
	var costs schemaCosts
	for version := range 2*maxVariants + 1 {
		cost, err := costs.get(variant{mappingVersion: int64(version)}, func() (schemaCost, error) { return schemaCost{full: version}, nil })
		require.NoError(t, err)
		require.Equal(t, version, cost.full)
		require.LessOrEqual(t, len(costs.counts), maxVariants)
	}
}

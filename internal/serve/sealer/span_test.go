package sealer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
)

func TestAPageMeetsOnlyTheTimesNearItsRecords(t *testing.T) {
	retention := proof.Entry{Kind: proof.Retention, At: 1}
	s := spanOf(page{entries: []proof.Entry{{At: 90}, {At: 20}, retention, {At: 22}, {At: 91}}})
	for within, want := range map[[2]int64]bool{
		{0, 19}: false, {0, 20}: true, {22, 23}: true, {23, 89}: false, {23, 90}: true, {91, 99}: true, {92, 99}: false, {0, 99}: true,
	} {
		assert.Equal(t, want, s.meets(span{earliest: within[0], latest: within[1]}), within)
	}
	assert.False(t, spanOf(page{entries: []proof.Entry{retention}}).meets(span{latest: 99}))
}

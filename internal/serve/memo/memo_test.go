package memo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/serve/memo"
)

func TestAValueIsWorkedOutOnceUntilManyOthersHaveFollowed(t *testing.T) {
	var table memo.Table[int, int]
	runs := 0
	double := func(n int) int { runs++; return 2 * n }
	assert.Equal(t, []int{2, 4, 2}, []int{table.Get(1, double), table.Get(2, double), table.Get(1, double)})
	assert.Equal(t, 2, runs)

	for n := range 10_000 {
		table.Get(-n, double)
	}
	runs = 0
	assert.Equal(t, 2, table.Get(1, double))
	assert.Equal(t, 1, runs, "it was not kept for ever")
}

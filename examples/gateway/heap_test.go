package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapLimitAlwaysLeavesTheCollectorRoom(t *testing.T) {
	t.Parallel()
	const mib, budget = 1 << 20, 512 << 20
	assert.EqualValues(t, 704*mib, heapLimit(budget, 20*mib))
	for _, live := range []int64{budget, 2 * budget, 100 * budget} {
		assert.GreaterOrEqual(t, heapLimit(budget, live), live+live/4)
	}
}

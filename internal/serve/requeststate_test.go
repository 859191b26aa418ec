package serve

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
)

func TestAClientLeavesOnlySoMuchStateUntilThatHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var budget stateBudget
		busy, other := throttle.Client{Tenant: "acme"}, throttle.Client{Tenant: "globex"}
		assert.True(t, budget.admit(busy, maxStateBytes-1))
		assert.False(t, budget.admit(busy, 2))
		assert.True(t, budget.admit(busy, 1), "what was refused does not count")
		assert.True(t, budget.admit(other, maxStateBytes))
		time.Sleep(answerTimeout + time.Second)
		assert.True(t, budget.admit(busy, maxStateBytes))
	})
}

package throttle

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestAnAllowanceFollowsTheClientsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for limit, want := range map[clientapp.RateLimit][2]int{
			{}:                                   {1000, 20},
			quota("", 1, time.Hour).Limit:        {50, 1},
			quota("", 300, time.Minute).Limit:    {300, 5},
			quota("", 30_000, time.Minute).Limit: {1000, 500},
			quota("", 1_000_000, 31*day).Limit:   {1000, 1},
		} {
			var a Allowances
			var got [2]int
			for i := range got {
				for a.SpendCall(Caller{}, limit) == 0 {
					got[i]++
				}
				time.Sleep(time.Second)
			}
			assert.Equal(t, want, got, "at once, and a second later, under %v", limit)
		}
	})
}

func TestOnlyAllowancesThatAreWholeAgainLeaveMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a Allowances
		spender, monthly := Caller{Client: "spender"}, quota("", 1000, 31*day).Limit
		for i := range 1000 {
			a.SpendCall(spender, monthly)
			a.SpendCall(Caller{Subject: strconv.Itoa(i)}, monthly)
		}
		time.Sleep(sweepInterval)
		a.SpendCall(spender, monthly)
		assert.Len(t, a.byCaller, 1)
		assert.InDelta(t, 941, a.byCaller[spender].calls.used, 0.01)
	})
}

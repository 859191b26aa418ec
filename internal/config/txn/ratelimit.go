package txn

import (
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// CheckRateLimit returns a [problem.List] if the store cannot keep count of the limit.
// Counted in memory, a long one would start afresh at every restart.
func (tx *Tx) CheckRateLimit(limit clientapp.RateLimit) error {
	var problems problem.List
	if !tx.hasState && time.Duration(limit.Per) > 24*time.Hour {
		problems.Addf("per", "a period over 24h is counted in the store, and this one does not implement store.State")
	}
	return problems.Err()
}

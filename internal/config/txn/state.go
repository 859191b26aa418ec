package txn

import (
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// CheckState returns a [problem.List] of the settings that need a [store.State], if the
// store is none. Counted in memory, a long rate limit would start afresh at every restart.
func (tx *Tx) CheckState(rateLimit clientapp.RateLimit, resultLimit int) error {
	var problems problem.List
	if time.Duration(rateLimit.Per) > 24*time.Hour {
		problems.Add("rateLimit.per", tx.RequireState("a period over 24h is counted"))
	}
	if resultLimit != 0 {
		problems.Add("resultLimit", tx.RequireState("a result that is cut is held"))
	}
	return problems.Err()
}

// CheckApprovals returns an error if the store has nowhere to keep approval requests.
func (tx *Tx) CheckApprovals() error { return tx.RequireState("a request for approval is kept") }

// RequireState returns an error if the store is no [store.State]. What is a clause, such as "tokens are kept".
func (tx *Tx) RequireState(what string) error {
	if !tx.hasState {
		return errors.New(what + " in the store, and this one does not implement store.State")
	}
	return nil
}

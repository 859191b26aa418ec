package clientapp

import (
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxPer is the longest month.
const maxPer = 31 * 24 * time.Hour

// A RateLimit allows at most Calls in any span of the length Per, which may be up to
// 31 days. The zero RateLimit is no limit.
//
// The window slides, so nothing resets at midnight. A changed limit holds from the next call,
// and the calls that were made still count. A busy replica takes calls from the store in
// blocks, and the block of one that crashes counts as used for one period. Each replica goes
// by its own clock, which must be within five minutes of the store's.
type RateLimit struct {
	Calls int              `json:"calls"`
	Per   mapping.Duration `json:"per"`
}

// IsZero reports that there is no limit.
func (l RateLimit) IsZero() bool { return l == RateLimit{} }

// String returns the limit in words, such as "60 calls per 1m0s".
func (l RateLimit) String() string {
	switch {
	case l.IsZero():
		return "no limit"
	case l.Calls == 1:
		return fmt.Sprintf("1 call per %s", l.Per)
	}
	return fmt.Sprintf("%d calls per %s", l.Calls, l.Per)
}

// Validate returns a [problem.List] of everything wrong with the limit.
func (l RateLimit) Validate() error {
	if l.IsZero() {
		return nil
	}
	var problems problem.List
	if l.Calls < 1 {
		problems.Addf("calls", "must be at least 1; for no limit, leave the rate limit out")
	}
	if per := time.Duration(l.Per); per < time.Millisecond || per > maxPer {
		problems.Addf("per", "must be between 1ms and 31d, with a unit, as in 1m")
	}
	return problems.Err()
}

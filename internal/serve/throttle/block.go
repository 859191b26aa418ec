package throttle

import (
	"crypto/rand"
	"time"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	// blockLife is how long a block can be used, and settleTime how soon after that a
	// replica that runs has settled it.
	blockLife  = time.Second
	settleTime = time.Second
	// slowWrite is how much later than the store has it a call may be let through,
	// before its time is put right.
	slowWrite = 50 * time.Millisecond
)

// A block is calls that a replica has taken from a limit ahead of time. The store
// counts all of them, as made at the block's end, until the replica settles it by
// writing what it used. So a replica that dies can only make a limit stricter.
type block struct {
	// taken is the block as the store has it.
	taken slot
	limit clientapp.RateLimit
	ends  time.Time
	// calls is how many are used, and used when.
	calls int
	used  window
}

// newBlock returns a block of the size. If certain, its first call is sure to be made.
func newBlock(limit clientapp.RateLimit, size int, certain bool, now time.Time) *block {
	b := &block{taken: slot{Calls: size, Spare: size, Block: rand.Text()[:12]}, limit: limit, ends: now}
	if certain {
		b.taken.Spare--
	}
	if b.taken.Spare > 0 {
		b.ends = now.Add(blockLife)
	}
	b.taken.At = b.ends.UnixNano()
	return b
}

// usable reports whether the block, which may be nil, has a call left under the limit.
func (b *block) usable(limit clientapp.RateLimit, now time.Time) bool {
	return b != nil && b.limit == limit && b.calls < b.taken.Calls && now.Before(b.ends)
}

func (b *block) use(now time.Time) {
	b.calls++
	b.used = b.used.merge(slot{At: now.UnixNano(), Calls: 1}, b.limit)
}

// exact reports that the store has the block as it was used, so that it need not be settled.
func (b *block) exact() bool {
	return b.taken.Spare == 0 && b.calls == 1 && b.used[0].At-b.taken.At <= int64(slowWrite)
}

// nextSize returns the size of the block to follow b, which may be nil, when the limit
// has free calls left and some are waiting already.
func (b *block) nextSize(limit clientapp.RateLimit, free, waiting int, now time.Time) int {
	demand := 1
	if b != nil && b.calls > 0 && now.UnixNano()-b.used[len(b.used)-1].At < int64(blockLife) {
		demand = 2 * b.calls
	}
	// A crash loses a twentieth of the limit at most, or what it allows in a tenth of a second.
	largest := limit.Calls / max(1, min(20, int(time.Duration(limit.Per)/(blockLife/10))))
	// Near the limit, other replicas get their share of the rest without waiting for it.
	share := max(free/2, limit.Calls/maxSlots)
	return min(free, max(1, waiting, min(demand, largest, share)))
}

package throttle

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// maxSlots is about how many slots a window has at most. With more calls than that,
// each may count for 1/maxSlots of the period longer than it has to.
const maxSlots = 100

// A slot is some calls, none of them later than At. It is part of the storage format.
type slot struct {
	// At is in Unix nanoseconds.
	At    int64 `json:"at"`
	Calls int   `json:"calls"`
	// Block is the ID of the [block] that the slot stands for until that is settled,
	// and Spare how many of its calls may then come back.
	Block string `json:"block,omitempty"`
	Spare int    `json:"spare,omitempty"`
}

// A window is the calls that count against a limit, oldest first. A call counts for
// one period, so no span of that length holds more calls than the limit.
type window []slot

// with adds slots. Like append, it may reuse w.
func (w window) with(slots ...slot) window {
	w = append(w, slots...)
	slices.SortStableFunc(w, func(a, b slot) int { return cmp.Compare(a.At, b.At) })
	return w
}

// current returns the part of w that still counts.
func (w window) current(limit clientapp.RateLimit, now time.Time) window {
	for len(w) > 0 && w[0].At+int64(limit.Per) <= now.UnixNano() {
		w = w[1:]
	}
	return w
}

// compact merges, in place, the slots of a window that has too many.
func (w window) compact(limit clientapp.RateLimit, now time.Time) window {
	if len(w) <= maxSlots {
		return w
	}
	merged := w[:0]
	for _, s := range w {
		if s.At < now.Add(-idleTime).UnixNano() { // Its replica will not settle it any more.
			s.Block, s.Spare = "", 0
		}
		merged = merged.merge(s, limit)
	}
	return merged
}

// merge appends a slot, in place of the last if they lie in the same part of the period.
// The parts are fixed, so that merging again and again does not move a call out of its own.
func (w window) merge(s slot, limit clientapp.RateLimit) window {
	part := max(1, int64(limit.Per)/maxSlots)
	if n := len(w) - 1; n >= 0 && w[n].Block == "" && s.Block == "" && w[n].At/part == s.At/part {
		w, s = w[:n], slot{At: max(s.At, w[n].At), Calls: s.Calls + w[n].Calls}
	}
	return append(w, s)
}

// room is what a limit has left.
type room struct {
	// free is how many calls fit. If none does, wait is how long until one will.
	free int
	wait time.Duration
	// held reports that one may fit sooner, when other replicas settle their blocks.
	held bool
}

// room returns what the limit has left, given its current window.
func (w window) room(limit clientapp.RateLimit, now time.Time) room {
	free, spare := limit.Calls, 0
	for _, s := range w {
		free -= s.Calls
		// Any other block is that of a replica which has stopped, or whose clock is wrong.
		if left := time.Duration(s.At - now.UnixNano()); -settleTime < left && left <= blockLife+settleTime {
			spare += s.Spare
		}
	}
	r := room{free: max(0, free), held: free <= 0 && free+spare > 0}
	for i := 0; free <= 0 && i < len(w); i++ {
		free += w[i].Calls
		r.wait = time.Duration(w[i].At + int64(limit.Per) - now.UnixNano())
	}
	return r
}

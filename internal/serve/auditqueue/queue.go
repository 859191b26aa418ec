package auditqueue

import (
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/recordsize"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// These bound a group, so that a backlog is not sent as one vast transaction.
const (
	maxGroupRecords = 500
	maxGroupBytes   = 4 << 20
)

// A group is the records of one commit.
type group struct {
	records  []payloadlog.Record
	bytes    int
	sealed   bool // it has been given to the store, and may not grow
	failures int  // how often the store has failed to commit it

	released chan struct{} // closed when its writers may return; nil from then on
	patience *time.Timer   // runs from its first record until it is released
	waited   time.Duration // when patience last ran out
	err      error         // why it was released before it was committed
}

func (g *group) hasRoom() bool {
	return !g.sealed && len(g.records) < maxGroupRecords && g.bytes < maxGroupBytes
}

// release lets the group's writers return, unless they have.
func (g *group) release(err error) {
	if g.released == nil {
		return
	}
	g.err = err
	g.patience.Stop()
	close(g.released)
	g.released = nil
}

// A queue holds every record that is not yet committed, in the order of committing.
type queue []*group

// add puts r in the last group if that has room, or in a new one of some capacity, and returns
// that group. A record that is waited for joins only others that are.
func (q *queue) add(r *payloadlog.Record, waitedFor bool, capacity int) *group {
	if n := len(*q); n == 0 || !(*q)[n-1].hasRoom() || ((*q)[n-1].released != nil) != waitedFor {
		*q = append(*q, &group{records: make([]payloadlog.Record, 0, capacity)})
	}
	g := (*q)[len(*q)-1]
	g.records = append(g.records, *r)
	g.bytes += recordsize.Of(r)
	return g
}

// waiting counts the records whose writers have not returned.
func (q *queue) waiting() (n int) {
	for _, g := range *q {
		if g.released != nil {
			n += len(g.records)
		}
	}
	return n
}

func (q *queue) remove(g *group) {
	*q = slices.DeleteFunc(*q, func(other *group) bool { return other == g })
}

// retryLater moves a group to the back, in halves. So a record that the store
// will not take is soon alone, and holds up no other.
func (q *queue) retryLater(g *group) {
	q.remove(g)
	if len(g.records) == 1 {
		g.failures++
		*q = append(*q, g)
		return
	}
	for half := range slices.Chunk(g.records, (len(g.records)+1)/2) {
		*q = append(*q, &group{records: half, sealed: true})
	}
}

// release lets every writer return. It forgets the intents, since their calls
// will not be sent.
func (q *queue) release(err error) {
	*q = slices.DeleteFunc(*q, func(g *group) bool {
		g.release(err)
		if slices.ContainsFunc(g.records, isIntent) {
			g.records = slices.DeleteFunc(slices.Clone(g.records), isIntent) // The store may be reading them.
		}
		return len(g.records) == 0
	})
}

func isIntent(r payloadlog.Record) bool { return r.Outcome == payloadlog.OutcomeUnknown }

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
	intents  bool // its calls are waiting to be sent
	sealed   bool // it has been given to the store, and may not grow
	failures int  // how often the store has failed to commit it

	released chan struct{} // closed when its writers may return; nil from then on
	patience *time.Timer   // runs from its first record until it is released
	waited   time.Duration // when patience last ran out
	err      error         // why it was released before it was committed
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

// add puts r in a group of its kind that has room, or in a new one, and returns
// that group. A record that is waited for joins only others that are.
func (q *queue) add(r payloadlog.Record, intent, waitedFor bool) *group {
	recent := (*q)[max(0, len(*q)-2):] // one of each kind may be filling
	i := slices.IndexFunc(recent, func(g *group) bool {
		return !g.sealed && g.intents == intent && (g.released != nil) == waitedFor &&
			len(g.records) < maxGroupRecords && g.bytes < maxGroupBytes
	})
	var g *group
	if i >= 0 {
		g = recent[i]
	} else {
		g = &group{intents: intent}
		*q = append(*q, g)
	}
	g.records = append(g.records, r)
	g.bytes += recordsize.Of(&r)
	return g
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
		return g.intents
	})
}

package auditq

import (
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// These bound a group, so that a backlog is not sent as one vast transaction.
const (
	maxGroupRecords = 500
	maxGroupBytes   = 4 << 20
)

// A group is the records of one Append.
type group struct {
	records  []payloadlog.Record
	bytes    int
	sealed   bool          // it has been given to the store, and may not grow
	overdue  bool          // its writers were released before it was committed
	released chan struct{} // closed when its writers may return
	patience *time.Timer   // runs from its first record until it is released
}

// A queue holds every record that is not yet committed, oldest first.
type queue struct {
	groups []*group
	// Only overdue records count against the writer's bounds. Each of the others
	// has a call waiting for it, and a busy store is not a failed one.
	overdueRecords, overdueBytes int
}

// add puts r in the newest group, or in a new one, and returns that group.
func (q *queue) add(r payloadlog.Record, overdue bool) *group {
	var g *group
	if n := len(q.groups); n > 0 {
		g = q.groups[n-1]
	}
	if g == nil || g.sealed || g.overdue != overdue || len(g.records) >= maxGroupRecords || g.bytes >= maxGroupBytes {
		g = &group{released: make(chan struct{})}
		q.groups = append(q.groups, g)
		if overdue {
			q.release(g)
		}
	}
	n := size(&r)
	g.records = append(g.records, r)
	g.bytes += n
	if overdue {
		q.overdueRecords++
		q.overdueBytes += n
	}
	return g
}

// seal returns the oldest group's records, or nil if there are none.
func (q *queue) seal() []payloadlog.Record {
	if len(q.groups) == 0 {
		return nil
	}
	q.groups[0].sealed = true
	return q.groups[0].records
}

// pop removes the oldest group, if there is one, and releases its writers.
func (q *queue) pop() {
	if len(q.groups) == 0 {
		return
	}
	g := q.groups[0]
	q.release(g)
	q.overdueRecords -= len(g.records)
	q.overdueBytes -= g.bytes
	q.groups[0] = nil
	q.groups = q.groups[1:]
}

// discard empties the queue, and returns how many records it held.
func (q *queue) discard() int {
	q.releaseAll()
	n := q.overdueRecords
	*q = queue{}
	return n
}

func (q *queue) releaseAll() {
	for _, g := range q.groups {
		q.release(g)
	}
}

func (q *queue) release(g *group) {
	if g.overdue {
		return
	}
	g.overdue = true
	q.overdueRecords += len(g.records)
	q.overdueBytes += g.bytes
	if g.patience != nil {
		g.patience.Stop()
	}
	close(g.released)
}

// size counts the text whose length a caller or a downstream decides.
func size(r *payloadlog.Record) int {
	n := len(r.CorrelationID) + len(r.Subject) + len(r.Tool) + len(r.Reason)
	for _, p := range [...]*payloadlog.Payload{r.Request, r.Response} {
		if p != nil {
			n += len(p.Text)
		}
	}
	return n
}

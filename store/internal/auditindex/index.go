// Package auditindex tells a SQL back end where in time to look for the audit records
// that match a query.
//
// An index of the database's own would cost each call a page for each filter, and
// would not help filters that match much alone but nothing together. Instead, a
// tenant's records are summarized a thousand at a time: a summary divides a span of
// time into parts, and says which values occur in each. Summaries are summarized in
// turn, on three levels. A query descends into the parts that may hold a match, and
// scans whatever has no summary. The records themselves always decide what matches.
//
// Records arrive late, intents are replaced, and an earlier release may be appending.
// So a trigger notes the times that are written to. A summary that such a note
// overlaps is stale: queries ignore it, and it is made again.
package auditindex

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

const (
	// workPerRecord bounds what appending pays, in records read, however often late
	// records make summaries stale. appendTimeout bounds how long it is delayed.
	workPerRecord = 4
	appendTimeout = 2 * time.Second
)

// ErrLocked means that another process is changing a tenant's summaries.
var ErrLocked = errors.New("the audit index is locked")

// A Database is what an [Index] needs of a back end.
type Database interface {
	// Read runs fn on one snapshot.
	Read(ctx context.Context, fn func(Tx) error) error
	// Write commits what fn does, while no other process changes the tenant's
	// summaries. Unless it is to wait for that, it may return [ErrLocked].
	Write(ctx context.Context, tenant string, wait bool, fn func(Tx) error) error
}

// A Tx is a transaction.
type Tx interface {
	auditsql.Runner
	// Select returns what [auditsql.Select] finds.
	Select(q payloadlog.Query) ([]payloadlog.Record, error)
}

// An Index keeps and uses the summaries of one database. It is safe for concurrent use.
type Index struct {
	db      Database
	writing turn.Queue

	mu sync.Mutex
	// appended counts each tenant's records since it was last summarized. It is
	// negative while that work is not yet paid for.
	appended map[string]int
}

// New returns the index of db.
func New(db Database) *Index {
	return &Index{db: db, writing: turn.NewQueue(1), appended: map[string]int{}}
}

// CatchUp summarizes the records of each tenant that is far behind, as after an
// upgrade. It commits in small steps, which processes that do it together share.
func (x *Index) CatchUp(ctx context.Context) error {
	tenants, err := x.tenants(ctx, selectLargeTenants, int64(maxUnsummarized))
	for i := 0; i < len(tenants) && err == nil; i++ {
		err = x.db.Read(ctx, func(tx Tx) error { return tables{tx, tenants[i]}.checkCurrent() })
		if errors.Is(err, errBehind) {
			_, err = x.summarize(ctx, tenants[i], math.MaxInt, true)
		}
	}
	return err
}

// Appended summarizes a tenant's latest records once there are enough. The records
// are stored whether or not that works, so a failure is left to the next attempt.
func (x *Index) Appended(ctx context.Context, records []payloadlog.Record) {
	due := x.due(records)
	if due == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	for tenant, n := range due {
		work, _ := x.summarize(ctx, tenant, n*workPerRecord, false)
		x.mu.Lock()
		x.appended[tenant] -= max(0, work/workPerRecord-n)
		x.mu.Unlock()
	}
}

// due counts records, and takes the counts of the tenants that have enough.
func (x *Index) due(records []payloadlog.Record) (counts map[string]int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range records {
		if records[i].Outcome == payloadlog.OutcomeUnknown { // Its call is counted when it ends.
			continue
		}
		tenant := records[i].Tenant
		if x.appended[tenant]++; x.appended[tenant] == leafRecords {
			if counts == nil {
				counts = map[string]int{}
			}
			counts[tenant] += leafRecords
			x.appended[tenant] = 0
		}
	}
	return counts
}

// summarize drops a tenant's stale summaries, and makes those that are missing until
// it has done as much work as its budget. It returns how much it did.
func (x *Index) summarize(ctx context.Context, tenant string, budget int, wait bool) (work int, err error) {
	for first, more := true, true; more && work < budget && err == nil; first = false {
		err = x.write(ctx, tenant, wait, func(t tables) error {
			if first { // Only once, or a stream of late records could keep this going for ever.
				if err := t.dropStale(); err != nil {
					return err
				}
			}
			n, err := t.step()
			work, more = work+n, n > 0
			return err
		})
	}
	return work, err
}

// Prune deletes every summary that knows of a record older than before.
func (x *Index) Prune(ctx context.Context, before time.Time) error {
	nanos := cursor.Nanos(before)
	tenants, err := x.tenants(ctx, selectOldTenants, nanos, nanos)
	for _, tenant := range tenants {
		for more := true; more && err == nil; {
			err = x.write(ctx, tenant, true, func(t tables) (err error) {
				if more, err = t.dropOld(nanos); err != nil || more {
					return err
				}
				return t.dropStale()
			})
		}
	}
	return err
}

// write runs one transaction at a time, so that they hold one connection between them.
func (x *Index) write(ctx context.Context, tenant string, wait bool, fn func(tables) error) error {
	if !wait && len(x.writing) > 0 {
		return ErrLocked
	}
	if err := x.writing.Take(ctx); err != nil {
		return err
	}
	defer x.writing.End()
	return x.db.Write(ctx, tenant, wait, func(tx Tx) error { return fn(tables{tx, tenant}) })
}

func (x *Index) tenants(ctx context.Context, query string, args ...any) (tenants []string, err error) {
	err = x.db.Read(ctx, func(tx Tx) error {
		return tx.Run(query, args, func(scan auditsql.Scan) error {
			var name []byte
			err := scan(&name)
			tenants = append(tenants, string(name))
			return err
		})
	})
	return tenants, err
}

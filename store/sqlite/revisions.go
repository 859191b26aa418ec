package sqlite

import (
	"context"
	"database/sql"
	"runtime"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/store"
)

// maxSharedRead is how many revisions one statement may read.
const maxSharedRead = 16

// A revisionReader reads in one statement the revisions that are asked for at
// about the same time, since most of the cost is SQLite's locking. A read begins
// only once all its callers have joined, so none is told of an older revision
// than it would have found alone.
type revisionReader struct {
	selects [maxSharedRead]*sql.Stmt // for one tenant, for two, and so on

	mu     sync.Mutex
	open   *sharedRead // may still be joined
	latest string      // the tenant that was last asked about
}

type sharedRead struct {
	tenants   []any
	revisions [maxSharedRead]store.Revision
	err       error
	done      sync.WaitGroup
}

func selectRevisions(n int) string {
	const one = `coalesce((` + selectRevision + `), 0)`
	return `SELECT ` + one + strings.Repeat(`, `+one, n-1)
}

func (r *revisionReader) prepare(ctx context.Context, db *sql.DB) (err error) {
	for i := 0; i < len(r.selects) && err == nil; i++ {
		r.selects[i], err = prepare(ctx, db, selectRevisions(i+1))
	}
	return err
}

func (r *revisionReader) read(ctx context.Context, tenant string) (store.Revision, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r.mu.Lock()
	if r.open == nil || len(r.open.tenants) == maxSharedRead {
		r.open = new(sharedRead)
		r.open.done.Add(1)
	}
	shared, i, mixed := r.open, len(r.open.tenants), tenant != r.latest
	shared.tenants, r.latest = append(shared.tenants, tenant), tenant
	r.mu.Unlock()

	if i == 0 {
		// Let those who are about to ask join. With one tenant there are none, since
		// the gateway already shares a check among its requests.
		if mixed {
			runtime.Gosched()
		}
		r.run(shared)
	}
	shared.done.Wait()
	return shared.revisions[i], shared.err
}

// run closes shared to newcomers, and only then reads.
func (r *revisionReader) run(shared *sharedRead) {
	defer shared.done.Done()
	r.mu.Lock()
	if r.open == shared {
		r.open = nil
	}
	r.mu.Unlock()

	columns := make([]any, len(shared.tenants))
	for i := range columns {
		columns[i] = &shared.revisions[i]
	}
	shared.err = r.selects[len(columns)-1].QueryRow(shared.tenants...).Scan(columns...)
}

package sqlite

import (
	"context"
	"database/sql"
	"fmt"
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
	files   *files

	mu     sync.Mutex
	open   *sharedRead // may still be joined
	latest string      // the tenant that was last asked about
}

type sharedRead struct {
	peeks []*peek
	err   error
	done  sync.WaitGroup
}

// A peek is one call of [Store.Peek].
type peek struct {
	tenant string
	key    store.Key

	revision int64
	start    []byte
}

// selectRevisions answers n peeks in one row.
func selectRevisions(n int) string {
	one := fmt.Sprintf(`coalesce((%s), 0), (SELECT substr(data, 1, %d) FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id = ?)`,
		selectRevision, store.PeekSize)
	return `SELECT ` + one + strings.Repeat(`, `+one, n-1)
}

// bind returns the arguments of selectRevisions, and where its columns go.
func bind(peeks ...*peek) (args, columns []any) {
	args, columns = make([]any, 0, 4*len(peeks)), make([]any, 0, 2*len(peeks))
	for _, p := range peeks {
		args, columns = append(args, p.tenant, p.tenant, p.key.Kind, p.key.ID), append(columns, &p.revision, &p.start)
	}
	return args, columns
}

func (r *revisionReader) prepare(ctx context.Context, db *sql.DB) (err error) {
	for i := 0; i < len(r.selects) && err == nil; i++ {
		r.selects[i], err = prepare(ctx, db, selectRevisions(i+1))
	}
	return err
}

func (r *revisionReader) read(ctx context.Context, p *peek) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.mu.Lock()
	if r.open == nil || len(r.open.peeks) == maxSharedRead {
		r.open = new(sharedRead)
		r.open.done.Add(1)
	}
	shared, i, mixed := r.open, len(r.open.peeks), p.tenant != r.latest
	shared.peeks, r.latest = append(shared.peeks, p), p.tenant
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
	return shared.err
}

// run closes shared to further callers, and only then reads.
func (r *revisionReader) run(shared *sharedRead) {
	defer shared.done.Done()
	r.mu.Lock()
	if r.open == shared {
		r.open = nil
	}
	r.mu.Unlock()

	if shared.err = r.files.check(); shared.err == nil {
		args, columns := bind(shared.peeks...)
		shared.err = r.selects[len(shared.peeks)-1].QueryRow(args...).Scan(columns...)
	}
}

package sqlite

import (
	"context"
	"database/sql"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// maxFastRecords is the largest batch with a statement of its own. A larger
// one hardly notices the cost of a transaction.
const maxFastRecords = 24

// A fastPath does the two things that every call needs in one statement each, with
// no transaction around it and no goroutine to watch its context. That is safe
// only on the connections that [Open] made, where neither can be kept waiting:
// revisions have a pool to themselves, writes take turns before they ask for a
// connection, and a lock held elsewhere is an error at once.
//
// Its statements are closed with their databases.
type fastPath struct {
	revisions revisionReader
	inserts   [maxFastRecords]*sql.Stmt // for one record, for two, and so on
}

func prepareFastPath(ctx context.Context, revisions, appends *sql.DB, files *files) (*fastPath, error) {
	f := fastPath{revisions: revisionReader{files: files}}
	err := f.revisions.prepare(ctx, revisions)
	for i := 0; i < len(f.inserts) && err == nil; i++ {
		f.inserts[i], err = prepare(ctx, appends, auditsql.Insert(auditTable, i+1))
	}
	return &f, err
}

func (f *fastPath) append(ctx context.Context, records []payloadlog.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	args := make([]any, 0, len(records)*auditsql.Width)
	for i := range records {
		args = auditsql.AppendValues(args, &records[i])
	}
	_, err := f.inserts[len(records)-1].Exec(args...)
	return err
}

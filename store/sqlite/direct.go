package sqlite

import (
	"context"
	"database/sql"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// maxDirectRecords is the largest batch with a statement of its own. A larger
// one hardly notices the cost of a transaction.
const maxDirectRecords = 24

// direct does the two things that every call needs in one statement each, with
// no transaction around it and no goroutine to watch its context. That is safe
// only on the connections that [Open] made, where neither can be kept waiting:
// revisions have a pool to themselves, writes take turns before they ask for a
// connection, and a lock held elsewhere is an error at once.
//
// Its statements are closed with their databases.
type direct struct {
	revisions revisionReader
	inserts   [maxDirectRecords]*sql.Stmt // for one record, for two, and so on
}

func prepareDirect(ctx context.Context, revisions, appends *sql.DB, files *files) (*direct, error) {
	d := direct{revisions: revisionReader{files: files}}
	err := d.revisions.prepare(ctx, revisions)
	for i := 0; i < len(d.inserts) && err == nil; i++ {
		d.inserts[i], err = prepare(ctx, appends, auditsql.Insert(auditTable, i+1))
	}
	return &d, err
}

func (d *direct) append(ctx context.Context, records []payloadlog.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	args := make([]any, 0, len(records)*auditsql.Width)
	for i := range records {
		args = auditsql.AppendValues(args, &records[i])
	}
	_, err := d.inserts[len(records)-1].Exec(args...)
	return err
}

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

// A fastPath does what calls need most often in one statement each, with
// no transaction around it and no goroutine to watch its context. That is safe
// only on the connections that [Open] made, where neither can be kept waiting:
// reads of one row have a pool to themselves, writes take turns before they ask for a
// connection, and a lock held elsewhere is an error at once.
//
// Its statements are closed with their databases.
type fastPath struct {
	revisions revisionReader
	load      *sql.Stmt // of an entry of the state
	// inserts are prepared when first needed, by whoever has the turn to write.
	inserts map[insertKey]*sql.Stmt
}

type insertKey struct {
	db      *sql.DB
	records int
}

func prepareFastPath(ctx context.Context, revisions *sql.DB, load string, files *files) (_ *fastPath, err error) {
	f := fastPath{revisions: revisionReader{files: files}, inserts: map[insertKey]*sql.Stmt{}}
	if f.load, err = prepare(ctx, revisions, load); err != nil {
		return nil, err
	}
	return &f, f.revisions.prepare(ctx, revisions)
}

func (f *fastPath) append(ctx context.Context, db *sql.DB, records []payloadlog.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	key := insertKey{db, len(records)}
	if f.inserts[key] == nil {
		stmt, err := db.PrepareContext(ctx, auditsql.Insert(auditTable, len(records)))
		if err != nil {
			return err
		}
		f.inserts[key] = stmt
	}
	args := make([]any, 0, len(records)*auditsql.Width)
	for i := range records {
		args = auditsql.AppendValues(args, &records[i])
	}
	_, err := f.inserts[key].Exec(args...)
	return err
}

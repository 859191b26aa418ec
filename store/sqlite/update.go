package sqlite

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/pending"
)

const putRevision = `INSERT INTO mcpgov_tenants (tenant, revision) VALUES (?, ?)
	ON CONFLICT DO UPDATE SET revision = excluded.revision`

// With OR FAIL, SQLite keeps no journal to undo half a statement. The whole
// transaction is undone instead.
var (
	putDocuments = newBatch(`INSERT OR FAIL INTO mcpgov_documents (tenant, kind, id, data) VALUES `,
		`(?1, ?2, ?, coalesce(?, x''))`, ` ON CONFLICT DO UPDATE SET data = excluded.data`)
	deleteDocuments = newBatch(`DELETE FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id IN (`, `?`, `) RETURNING id`)
	putChanges      = newBatch(`INSERT OR FAIL INTO mcpgov_changes (tenant, kind, revision, id) VALUES `,
		`(?1, ?2, ?3, ?)`, ` ON CONFLICT DO UPDATE SET revision = excluded.revision`)
)

// batchRows is how many rows share a statement, where there are as many of one kind.
const batchRows = 32

// A batch is a statement for one row, and the same for batchRows.
type batch struct{ one, many string }

func newBatch(before, row, after string) batch {
	return batch{before + row + after, before + row + strings.Repeat(`, `+row, batchRows-1) + after}
}

// next returns the statement for the first of keys, which are in order, and how many it takes.
func (b batch) next(keys []store.Key) (statement string, n int) {
	if len(keys) >= batchRows && keys[0].Kind == keys[batchRows-1].Kind {
		return b.many, batchRows
	}
	return b.one, 1
}

// busyAfter is how long the writes that waited for an update are given to catch up.
const busyAfter = time.Second

// Update implements [store.Store].
func (s *Store) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (revision store.Revision, err error) {
	if err := s.updateTurns.Take(ctx); err != nil {
		return 0, err
	}
	defer s.updateTurns.End()
	tx := &writeTx{readTx: &readTx{tenant: tenant}}
	tx.writes = pending.New(table{tx.readTx})
	err = s.write(ctx, &s.updates, func(t *transaction) error {
		s.busyUntil.Store(math.MaxInt64)
		defer func() { s.busyUntil.Store(time.Now().Add(busyAfter).UnixNano()) }()
		if err := tx.enter(t); err != nil {
			return wrap("read the revision", err)
		}
		if err := fn(tx); err != nil {
			return err
		}
		revision, err = tx.commit()
		return wrap("commit", err)
	})
	if err != nil {
		return 0, err
	}
	if revision != tx.revision {
		s.hints.Send(tenant)
	}
	return revision, nil
}

// Busy implements [payloadlog.BusyStore]. It knows only of updates made through s.
func (s *Store) Busy() bool { return time.Now().UnixNano() < s.busyUntil.Load() }

type writeTx struct {
	*readTx
	writes *pending.Writes
}

func (w *writeTx) Get(key store.Key) ([]byte, error) { return w.writes.Get(key, w.readTx.Get) }

func (w *writeTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	if err := w.writes.Flush(); err != nil {
		return nil, wrap("write documents", err)
	}
	return w.readTx.List(kind, prefix, page)
}

func (w *writeTx) Put(key store.Key, data []byte) error {
	if err := w.t.healthy(); err != nil {
		return wrap("put a document", err)
	}
	return wrap("write documents", w.writes.Put(key, data))
}

func (w *writeTx) Delete(key store.Key) error {
	if err := w.t.healthy(); err != nil {
		return wrap("delete a document", err)
	}
	return wrap("write documents", w.writes.Delete(key))
}

// commit returns the revision that then holds.
func (w *writeTx) commit() (store.Revision, error) {
	changed, err := w.writes.Finish()
	if err != nil {
		return 0, err
	}
	if len(changed) == 0 {
		return w.revision, w.t.commit()
	}
	next := w.revision + 1
	for len(changed) > 0 {
		statement, n := putChanges.next(changed)
		if _, err := w.t.exec(statement, withIDs(changed[:n], w.tenant, changed[0].Kind, int64(next))...); err != nil {
			return 0, err
		}
		changed = changed[n:]
	}
	if _, err := w.t.exec(putRevision, w.tenant, int64(next)); err != nil {
		return 0, err
	}
	return next, w.t.commit()
}

func withIDs(keys []store.Key, args ...any) []any {
	for _, key := range keys {
		args = append(args, key.ID)
	}
	return args
}

// A table is a [pending.Table].
type table struct{ *readTx }

func (t table) PutAll(docs []store.Document) error {
	keys := pending.Keys(docs)
	for i := 0; i < len(docs); {
		statement, n := putDocuments.next(keys[i:])
		args := append(make([]any, 0, 2+2*n), t.tenant, keys[i].Kind)
		for _, doc := range docs[i : i+n] {
			args = append(args, doc.ID, doc.Data)
		}
		if _, err := t.t.exec(statement, args...); err != nil {
			return err
		}
		i += n
	}
	return nil
}

func (t table) DeleteAll(keys []store.Key) (deleted []store.Key, err error) {
	for len(keys) > 0 {
		statement, n := deleteDocuments.next(keys)
		rows, err := t.t.query(statement, withIDs(keys[:n], t.tenant, keys[0].Kind)...)
		var found []store.Key
		if err == nil {
			found, err = collect(rows, func(key *store.Key) error {
				key.Kind = keys[0].Kind
				return rows.Scan(&key.ID)
			})
		}
		if err != nil {
			t.t.err = err
			return nil, err
		}
		deleted, keys = append(deleted, found...), keys[n:]
	}
	return deleted, nil
}

package postgres

import (
	"context"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/pending"
)

const (
	// lockTenant makes a row if there is none to lock. An update that writes
	// nothing rolls back, so no row is ever committed at revision zero.
	lockTenant = `INSERT INTO {schema}.mcpgov_tenants AS t (tenant, revision) VALUES ($1, 0)
		ON CONFLICT (tenant) DO UPDATE SET revision = t.revision RETURNING revision`

	// selectFastCompression finds what to add to beginWrite, if the server was built with
	// LZ4. Its default compression would take most of the time of a large update.
	selectFastCompression = `SELECT '; SET LOCAL default_toast_compression = lz4' FROM pg_settings
		WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)`

	// deleteDocuments looks up each key, as selectByKeys does.
	deleteDocuments = `DELETE FROM {schema}.mcpgov_documents WHERE ctid = ANY (ARRAY(
			SELECT found.ctid FROM unnest($2, $3) AS wanted (kind, id), LATERAL (
				SELECT ctid FROM {schema}.mcpgov_documents WHERE tenant = $1 AND kind = wanted.kind AND id = wanted.id OFFSET 0) AS found
		)) RETURNING kind, id`
	// Among the columns, unnest streams. After FROM it would copy its rows to a file.
	putDocuments = `INSERT INTO {schema}.mcpgov_documents (tenant, kind, id, data) SELECT $1, unnest($2), unnest($3), unnest($4)
		ON CONFLICT (tenant, kind, id) DO UPDATE SET data = excluded.data`

	// A notification of 8,000 bytes would fail the update.
	putRevision = `WITH changes AS (
			INSERT INTO {schema}.mcpgov_changes (tenant, revision, kind, id) SELECT $1, $2, unnest($3), unnest($4)
			ON CONFLICT (tenant, kind, id) DO UPDATE SET revision = excluded.revision
		), tenant AS (
			UPDATE {schema}.mcpgov_tenants SET revision = $2 WHERE tenant = $1
		)
		SELECT pg_notify('{channel}', left(encode($1, 'hex'), 7998))`
)

// Update implements [store.Store]. The server ends the transaction if fn spends
// 30 seconds between statements. If the connection is lost during the commit,
// Update fails though its writes may have been committed, all together.
func (s *Store) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	waiting, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	end, err := s.tenants.Take(waiting, tenant)
	if err != nil {
		return 0, wrap("begin an update", err)
	}
	defer end()
	if err := s.updates.Take(waiting); err != nil {
		return 0, wrap("begin an update", err)
	}
	defer s.updates.End()
	reads, err := s.begin(ctx, tenant, s.beginUpdate, lockTenant)
	if err != nil {
		return 0, wrap("begin an update", err)
	}
	defer reads.c.release()

	tx := &writeTx{readTx: reads, writes: pending.New(table{reads})}
	if err := fn(tx); err != nil {
		return 0, err
	}
	revision, err := tx.commit()
	if err != nil {
		return 0, wrap("commit", err)
	}
	if revision != tx.revision {
		s.hints.Send(tenant)
	}
	return revision, nil
}

type writeTx struct {
	*readTx
	writes *pending.Writes
}

func (w *writeTx) Get(key store.Key) ([]byte, error) { return w.writes.Get(key, w.readTx.Get) }

func (w *writeTx) GetAll(keys []store.Key) ([]store.Document, error) {
	if err := w.writes.Flush(); err != nil {
		return nil, wrap("write documents", err)
	}
	return w.readTx.GetAll(keys)
}

func (w *writeTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	if err := w.writes.Flush(); err != nil {
		return nil, wrap("write documents", err)
	}
	return w.readTx.List(kind, prefix, page)
}

func (w *writeTx) Put(key store.Key, data []byte) error {
	if err := w.c.healthy(); err != nil {
		return wrap("put a document", err)
	}
	return wrap("write documents", w.writes.Put(key, data))
}

func (w *writeTx) Delete(key store.Key) error {
	if err := w.c.healthy(); err != nil {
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
		return w.revision, w.c.healthy()
	}
	kinds, ids := columns(changed)
	if _, err := w.c.exec(putRevision, w.tenant, int64(w.revision)+1, kinds, ids); err != nil {
		return 0, err
	}
	return w.revision + 1, w.c.script(`COMMIT`)
}

// A table is a [pending.Table].
type table struct{ *readTx }

func (t table) PutAll(docs []store.Document) error {
	data := make([][]byte, len(docs))
	for i, doc := range docs {
		data[i] = doc.Data
	}
	kinds, ids := columns(pending.Keys(docs))
	_, err := t.c.exec(putDocuments, t.tenant, kinds, ids, data)
	return err
}

func (t table) DeleteAll(keys []store.Key) ([]store.Key, error) {
	kinds, ids := columns(keys)
	return collect(t.c, scanKey, deleteDocuments, t.tenant, kinds, ids)
}

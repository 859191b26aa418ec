package postgres

import (
	"bytes"
	"context"

	"github.com/mcpgov/mcpgov/store"
)

const (
	// lockTenant makes a row if there is none to lock. An update that writes
	// nothing rolls back, so no row is ever committed at revision zero.
	lockTenant = `INSERT INTO {schema}.mcpgov_tenants AS t (tenant, revision) VALUES ($1, 0)
		ON CONFLICT (tenant) DO UPDATE SET revision = t.revision RETURNING revision`

	deleteDocument = `DELETE FROM {schema}.mcpgov_documents WHERE tenant = $1 AND kind = $2 AND id = $3`
	putDocuments   = `INSERT INTO {schema}.mcpgov_documents (tenant, kind, id, data) SELECT $1, * FROM unnest($2, $3, $4)
		ON CONFLICT (tenant, kind, id) DO UPDATE SET data = excluded.data`

	// A notification of 8,000 bytes would fail the update.
	putRevision = `WITH changes AS (
			INSERT INTO {schema}.mcpgov_changes (tenant, revision, kind, id) SELECT $1, $2, * FROM unnest($3, $4)
			ON CONFLICT (tenant, kind, id) DO UPDATE SET revision = excluded.revision
		), tenant AS (
			UPDATE {schema}.mcpgov_tenants SET revision = $2 WHERE tenant = $1
		)
		SELECT pg_notify('{channel}', left(encode($1, 'hex'), 7998))`

	maxPendingBytes = 4 << 20
)

// Update implements [store.Store]. The server ends the transaction if fn spends
// 30 seconds between statements. If the connection is lost during the commit,
// Update fails though its writes may have been committed, all together.
func (s *Store) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	waiting, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	select {
	case s.updates <- struct{}{}:
		defer func() { <-s.updates }()
	case <-waiting.Done():
		return 0, wrap("begin an update", waiting.Err())
	}
	reads, err := s.begin(ctx, tenant, beginWrite, lockTenant)
	if err != nil {
		return 0, wrap("begin an update", err)
	}
	defer reads.c.release()

	tx := &writeTx{readTx: reads, pending: map[store.Key][]byte{}, written: map[store.Key]struct{}{}}
	if err := fn(tx); err != nil {
		return 0, err
	}
	if len(tx.written) == 0 {
		if err := tx.c.healthy(); err != nil {
			return 0, wrap("commit", err)
		}
		return tx.revision, nil
	}
	if err := tx.commit(); err != nil {
		return 0, wrap("commit", err)
	}
	s.hints.Send(tenant)
	return tx.revision + 1, nil
}

// A writeTx holds back its puts, and sends them together when it has to.
type writeTx struct {
	*readTx
	pending      map[store.Key][]byte
	pendingBytes int
	written      map[store.Key]struct{} // kept from Changes until the commit
}

func (w *writeTx) Get(key store.Key) ([]byte, error) {
	if data, ok := w.pending[key]; ok {
		return bytes.Clone(data), nil
	}
	return w.readTx.Get(key)
}

func (w *writeTx) GetAll(keys []store.Key) ([]store.Document, error) {
	if err := w.flush(); err != nil {
		return nil, wrap("put documents", err)
	}
	return w.readTx.GetAll(keys)
}

func (w *writeTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	if err := w.flush(); err != nil {
		return nil, wrap("put documents", err)
	}
	return w.readTx.List(kind, prefix, page)
}

func (w *writeTx) Put(key store.Key, data []byte) error {
	if err := w.c.healthy(); err != nil {
		return wrap("put a document", err)
	}
	w.pending[key] = append([]byte{}, data...) // never nil, which would be NULL
	w.written[key] = struct{}{}
	if w.pendingBytes += len(data); w.pendingBytes < maxPendingBytes {
		return nil
	}
	return wrap("put documents", w.flush())
}

func (w *writeTx) Delete(key store.Key) error {
	delete(w.pending, key)
	n, err := w.c.exec(deleteDocument, w.tenant, key.Kind, key.ID)
	if n > 0 {
		w.written[key] = struct{}{}
	}
	return wrap("delete a document", err)
}

func (w *writeTx) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	var kinds, ids, documents [][]byte
	for key, data := range w.pending {
		kinds, ids, documents = append(kinds, []byte(key.Kind)), append(ids, []byte(key.ID)), append(documents, data)
	}
	if _, err := w.c.exec(putDocuments, w.tenant, kinds, ids, documents); err != nil {
		return err
	}
	clear(w.pending)
	w.pendingBytes = 0
	return nil
}

func (w *writeTx) commit() error {
	if err := w.flush(); err != nil {
		return err
	}
	var kinds, ids [][]byte
	for key := range w.written {
		kinds, ids = append(kinds, []byte(key.Kind)), append(ids, []byte(key.ID))
	}
	if _, err := w.c.exec(putRevision, w.tenant, int64(w.revision)+1, kinds, ids); err != nil {
		return err
	}
	return w.c.script(`COMMIT`)
}

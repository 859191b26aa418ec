package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	selectTenants   = `SELECT tenant FROM mcpgov_tenants ORDER BY tenant`
	selectRevision  = `SELECT revision FROM mcpgov_tenants WHERE tenant = ?`
	selectDocument  = `SELECT data FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id = ?`
	selectDocuments = `SELECT id, data FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id >= ? AND id < ? ORDER BY id LIMIT ?`
	selectChanges   = `SELECT kind, id FROM mcpgov_changes INDEXED BY mcpgov_changes_by_revision WHERE tenant = ? AND revision > ?`

	deleteDocument = `DELETE FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id = ?`
	putDocument    = `INSERT INTO mcpgov_documents (tenant, kind, id, data) VALUES (?, ?, ?, coalesce(?, x''))
		ON CONFLICT DO UPDATE SET data = excluded.data`
	putChange = `INSERT INTO mcpgov_changes (tenant, kind, id, revision) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET revision = excluded.revision`
	putRevision = `INSERT INTO mcpgov_tenants (tenant, revision) VALUES (?, ?)
		ON CONFLICT DO UPDATE SET revision = excluded.revision`
)

// Update implements [store.Store].
func (s *Store) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	tx := &writeTx{readTx: readTx{tenant: tenant}, written: map[store.Key]struct{}{}}
	err := s.write(ctx, &s.updates, func(t *transaction) error {
		if err := tx.enter(t); err != nil {
			return wrap("read the revision", err)
		}
		if err := fn(tx); err != nil {
			return err
		}
		return wrap("commit", tx.commit())
	})
	switch {
	case err != nil:
		return 0, err
	case len(tx.written) == 0:
		return tx.revision, nil
	}
	s.hints.Send(tenant)
	return tx.revision + 1, nil
}

// View implements [store.Store].
func (s *Store) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	if err := s.files.check(); err != nil {
		return wrap("begin a view", err)
	}
	tx := &readTx{tenant: tenant}
	return s.reads.transact(ctx, true, tx.enter, func(*transaction) error { return fn(tx) })
}

// Revision implements [store.Store].
func (s *Store) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	revision, _, err := s.Peek(ctx, tenant, store.Key{})
	return revision, err
}

// Peek implements [store.Peeker].
func (s *Store) Peek(ctx context.Context, tenant string, key store.Key) (store.Revision, []byte, error) {
	p := &peek{tenant: tenant, key: key}
	err := retry(ctx, func() error {
		if s.fastPath != nil {
			return s.fastPath.revisions.read(ctx, p)
		}
		if err := s.files.check(); err != nil {
			return err
		}
		args, columns := bind(p)
		return s.reads.prepared[selectRevisions(1)].QueryRowContext(ctx, args...).Scan(columns...)
	})
	return store.Revision(p.revision), p.start, wrap("read the revision", err)
}

// Tenants implements [store.Store].
func (s *Store) Tenants(ctx context.Context) ([]string, error) {
	tenants, err := selectAll(ctx, s, func(rows *sql.Rows, name *string) error { return rows.Scan(name) }, selectTenants)
	return tenants, wrap("list tenants", err)
}

type readTx struct {
	t        *transaction
	tenant   string
	revision store.Revision
}

// enter makes the transaction's first read, which fixes what it sees.
func (r *readTx) enter(t *transaction) error {
	r.t = t
	stmt, err := t.stmt(selectRevision)
	if err != nil {
		return err
	}
	if err := stmt.QueryRow(r.tenant).Scan(&r.revision); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}

func (r *readTx) Revision() store.Revision { return r.revision }

func (r *readTx) Get(key store.Key) (data []byte, err error) {
	stmt, err := r.t.stmt(selectDocument)
	if err == nil {
		err = stmt.QueryRow(r.tenant, key.Kind, key.ID).Scan(&data)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, store.ErrNotFound
	}
	return data, wrap("get a document", err)
}

func (r *readTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	from, to := cursor.IDs(prefix, page)
	limit := -1
	if page.Limit > 0 {
		limit = page.Limit
	}
	rows, err := r.t.query(selectDocuments, r.tenant, kind, from, to, limit)
	if err != nil {
		return nil, wrap("list documents", err)
	}
	docs, err := collect(rows, func(doc *store.Document) error {
		doc.Kind = kind
		return rows.Scan(&doc.ID, &doc.Data)
	})
	return docs, wrap("list documents", err)
}

func (r *readTx) Changes(since store.Revision) ([]store.Key, error) {
	rows, err := r.t.query(selectChanges, r.tenant, int64(since))
	if err != nil {
		return nil, wrap("list changes", err)
	}
	keys, err := collect(rows, func(key *store.Key) error { return rows.Scan(&key.Kind, &key.ID) })
	return keys, wrap("list changes", err)
}

type writeTx struct {
	readTx
	written map[store.Key]struct{} // kept from Changes until the commit
}

func (w *writeTx) Put(key store.Key, data []byte) error {
	if _, err := w.t.exec(putDocument, w.tenant, key.Kind, key.ID, data); err != nil {
		return wrap("put a document", err)
	}
	w.written[key] = struct{}{}
	return nil
}

func (w *writeTx) Delete(key store.Key) error {
	n, err := w.t.exec(deleteDocument, w.tenant, key.Kind, key.ID)
	if n > 0 {
		w.written[key] = struct{}{}
	}
	return wrap("delete a document", err)
}

func (w *writeTx) commit() error {
	next := int64(w.revision) + 1
	for key := range w.written {
		if _, err := w.t.exec(putChange, w.tenant, key.Kind, key.ID, next); err != nil {
			return err
		}
	}
	if len(w.written) > 0 {
		if _, err := w.t.exec(putRevision, w.tenant, next); err != nil {
			return err
		}
	}
	return w.t.commit()
}

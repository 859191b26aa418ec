package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	selectTenants  = `SELECT tenant, revision FROM mcpgov_tenants`
	selectRevision = `SELECT revision FROM mcpgov_tenants WHERE tenant = ?`
	selectDocument = `SELECT data FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id = ?`
	selectChanges  = `SELECT kind, id FROM mcpgov_changes INDEXED BY mcpgov_changes_by_revision WHERE tenant = ? AND revision > ?`

	// With a bare parameter for its LIMIT, selectDocuments would be parsed again at each use.
	selectDocuments = `SELECT id, data FROM mcpgov_documents WHERE tenant = ? AND kind = ? AND id >= ? AND id < ? ORDER BY id LIMIT ? + 0`
)

// View implements [store.Store].
func (s *Store) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	end, err := s.viewTurns.Take(ctx)
	if err != nil {
		return wrap("begin a view", err)
	}
	defer end()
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
	revisions, err := s.Revisions(ctx)
	return slices.Sorted(maps.Keys(revisions)), err
}

// Revisions returns every tenant's revision, in one query. A ledger finds changes by it.
func (s *Store) Revisions(ctx context.Context) (map[string]store.Revision, error) {
	revisions := map[string]store.Revision{}
	if _, err := selectAll(ctx, s, func(rows *sql.Rows, name *string) error {
		var revision store.Revision
		err := rows.Scan(name, &revision)
		revisions[*name] = revision
		return err
	}, s.reads.prepared[selectTenants]); err != nil {
		return nil, wrap("list tenants", err)
	}
	return revisions, nil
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

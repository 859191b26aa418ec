package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

const (
	selectTenants   = `SELECT tenant, revision FROM {schema}.mcpgov_tenants`
	selectDocument  = `SELECT data FROM {schema}.mcpgov_documents WHERE tenant = $1 AND kind = $2 AND id = $3`
	selectChanges   = `SELECT kind, id FROM {schema}.mcpgov_changes WHERE tenant = $1 AND revision > $2`
	selectDocuments = `SELECT id, data FROM {schema}.mcpgov_documents
		WHERE tenant = $1 AND kind = $2 AND id >= $3 AND id < $4 ORDER BY id LIMIT nullif($5, 0)`

	// selectByKeys looks up each key. Without OFFSET, the planner may read the whole table.
	selectByKeys = `SELECT kind, id, data FROM (SELECT DISTINCT * FROM unnest($2, $3)) AS wanted (kind, id), LATERAL (
		SELECT data FROM {schema}.mcpgov_documents WHERE tenant = $1 AND kind = wanted.kind AND id = wanted.id OFFSET 0) AS found`

	// selectRevision has one row, except on a standby.
	selectRevision = `SELECT coalesce((SELECT revision FROM {schema}.mcpgov_tenants WHERE tenant = $1), 0)
		WHERE NOT pg_is_in_recovery()`
	// selectPeek likewise.
	selectPeek = `SELECT revision, (SELECT substr(data, 1, $4::int) FROM {schema}.mcpgov_documents WHERE tenant = $1 AND kind = $2 AND id = $3)
		FROM (` + selectRevision + `) AS latest (revision)`
)

var errStandby = errors.New("the server is a standby, which may not know of the latest changes; connect to the primary")

// View implements [store.Store].
func (s *Store) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	end, err := s.views.Take(ctx)
	if err != nil {
		return wrap("begin a view", err)
	}
	defer end()
	tx, err := s.begin(ctx, tenant, beginRead, selectRevision)
	if err != nil {
		return wrap("begin a view", err)
	}
	defer tx.c.release()
	return fn(tx)
}

// Revision implements [store.Store], in one round trip.
func (s *Store) Revision(ctx context.Context, tenant string) (revision store.Revision, err error) {
	err = s.do(ctx, func(c *session) error {
		revision, err = readRevision(c, selectRevision, tenant)
		return err
	})
	return revision, wrap("read the revision", err)
}

// Peek implements [store.Peeker], in one round trip.
func (s *Store) Peek(ctx context.Context, tenant string, key store.Key) (revision store.Revision, start []byte, err error) {
	err = s.do(ctx, func(c *session) error {
		found, err := collect(c, func(row pgx.CollectableRow) (struct{}, error) {
			return struct{}{}, row.Scan((*int64)(&revision), &start)
		}, selectPeek, tenant, key.Kind, key.ID, store.PeekSize)
		if len(found) == 0 {
			return cmp.Or(err, errStandby)
		}
		return err
	})
	return revision, start, wrap("read the revision", err)
}

// Tenants implements [store.Store].
func (s *Store) Tenants(ctx context.Context) ([]string, error) {
	revisions, err := s.Revisions(ctx)
	return slices.Sorted(maps.Keys(revisions)), err
}

// Revisions returns every tenant's revision, in one query. A ledger finds changes by it.
func (s *Store) Revisions(ctx context.Context) (map[string]store.Revision, error) {
	revisions := map[string]store.Revision{}
	if _, err := selectAll(ctx, s, func(row pgx.CollectableRow) (name string, err error) {
		var revision int64
		err = row.Scan((*auditsql.Text)(&name), &revision)
		revisions[name] = store.Revision(revision)
		return name, err
	}, selectTenants); err != nil {
		return nil, wrap("list tenants", err)
	}
	return revisions, nil
}

func readRevision(c *session, query, tenant string) (store.Revision, error) {
	found, err := collect(c, pgx.RowTo[int64], query, tenant)
	if len(found) == 0 {
		return 0, cmp.Or(err, errStandby)
	}
	return store.Revision(found[0]), err
}

type readTx struct {
	c        *session
	tenant   string
	revision store.Revision
}

// begin starts a transaction and reads the revision, which fixes what it sees.
func (s *Store) begin(ctx context.Context, tenant, begin, revisionQuery string) (*readTx, error) {
	var revision store.Revision
	c, err := s.open(ctx, func(c *session) (err error) {
		if err = c.script(begin); err == nil {
			revision, err = readRevision(c, revisionQuery, tenant)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &readTx{c, tenant, revision}, nil
}

func (r *readTx) Revision() store.Revision { return r.revision }

func (r *readTx) Get(key store.Key) ([]byte, error) {
	found, err := collect(r.c, pgx.RowTo[[]byte], selectDocument, r.tenant, key.Kind, key.ID)
	switch {
	case err != nil:
		return nil, wrap("get a document", err)
	case len(found) == 0:
		return nil, store.ErrNotFound
	}
	return found[0], nil
}

// GetAll implements [store.BatchReader], in one round trip.
func (r *readTx) GetAll(keys []store.Key) ([]store.Document, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	kinds, ids := columns(keys)
	docs, err := collect(r.c, func(row pgx.CollectableRow) (doc store.Document, err error) {
		err = row.Scan((*auditsql.Text)(&doc.Kind), (*auditsql.Text)(&doc.ID), &doc.Data)
		return doc, err
	}, selectByKeys, r.tenant, kinds, ids)
	return docs, wrap("get documents", err)
}

// columns returns keys as the arguments of unnest.
func columns(keys []store.Key) (kinds, ids [][]byte) {
	for _, key := range keys {
		kinds, ids = append(kinds, []byte(key.Kind)), append(ids, []byte(key.ID))
	}
	return kinds, ids
}

func (r *readTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	from, to := cursor.IDs(prefix, page)
	docs, err := collect(r.c, func(row pgx.CollectableRow) (doc store.Document, err error) {
		doc.Kind = kind
		err = row.Scan((*auditsql.Text)(&doc.ID), &doc.Data)
		return doc, err
	}, selectDocuments, r.tenant, kind, from, to, max(page.Limit, 0))
	return docs, wrap("list documents", err)
}

func (r *readTx) Changes(since store.Revision) ([]store.Key, error) {
	keys, err := collect(r.c, scanKey, selectChanges, r.tenant, int64(since))
	return keys, wrap("list changes", err)
}

func scanKey(row pgx.CollectableRow) (key store.Key, err error) {
	var kind, id pgtype.DriverBytes
	err = row.Scan(&kind, &id)
	return store.Key{Kind: string(kind), ID: string(id)}, err
}

// Package postgres keeps configuration, audit records and state in PostgreSQL, where
// any number of replicas may share them.
//
// It leaves nothing on a connection of the pool, so it also works through
// PgBouncer in transaction mode, with no change to the pool's settings.
package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditorder"
	"github.com/mcpgov/mcpgov/store/internal/hint"
	"github.com/mcpgov/mcpgov/store/internal/state"
	"github.com/mcpgov/mcpgov/store/internal/turn"
)

var (
	_ store.Store      = (*Store)(nil)
	_ store.Watcher    = (*Store)(nil)
	_ store.Peeker     = (*Store)(nil)
	_ store.State      = (*Store)(nil)
	_ payloadlog.Store = (*Store)(nil)
)

// maxName is where PostgreSQL cuts a name, which would make two schemas one.
const maxName = 63

// A Store keeps documents, audit records and state in tables whose names start with
// mcpgov_. It holds nothing between calls, so there is nothing to close.
type Store struct {
	pool     *pgxpool.Pool
	maxConns int
	channel  string            // of this schema's notifications
	names    *strings.Replacer // fills in a statement's {schema} and {channel}

	// Every request needs a connection for Revision, so work that keeps one for long
	// takes turns. Of the updates that wait for one tenant's lock, only one holds a connection.
	views   turn.Views
	updates turn.Queue
	tenants turn.Lines

	beginUpdate string
	hints       hint.Hub
	state       state.Table
	index       *auditindex.Index
	order       *auditorder.Order
}

// New keeps its tables in the named schema, which it creates if need be, and
// brings them up to date. The name is taken exactly, capitals included. Replicas
// may call New at the same time.
//
// The pool must lead to the primary server. A standby's answers are stale, so New
// refuses one, and so does each later read of configuration or state. The pool may be of
// any size, and remains the host's to close.
//
// Set the pool's ConnectTimeout and PingTimeout to a few seconds. By pgx's default, attempts to
// reach a silent server can fill the pool for two minutes after the server is back. The store's
// statements bypass the pool's QueryTracer. A copy kept by logical replication is not recognised
// as a standby.
func New(ctx context.Context, pool *pgxpool.Pool, schema string) (*Store, error) {
	if schema == "" || len(schema) > maxName || !utf8.ValidString(schema) || strings.ContainsRune(schema, 0) {
		return nil, fmt.Errorf(`postgres: %q cannot name a schema; use 1 to %d bytes of text, such as "mcpgov"`, schema, maxName)
	}
	if schema == "$user" { // even in quotes, a search path takes this for the user's name
		return nil, fmt.Errorf("postgres: %q cannot name a schema; write the name that it stands for", schema)
	}
	config := pool.Config()
	if err := migrate(ctx, config, schema); err != nil {
		return nil, fmt.Errorf("postgres: prepare schema %q: %w", schema, err)
	}
	channel := fmt.Sprintf("mcpgov_%.16x", sha256.Sum256([]byte(schema)))
	s := &Store{
		pool:     pool,
		maxConns: int(config.MaxConns),
		channel:  channel,
		names:    strings.NewReplacer("{schema}", pgx.Identifier{schema}.Sanitize(), "{channel}", channel),
		views:    turn.NewViews(int(config.MaxConns)),
		updates:  turn.NewQueue(int(config.MaxConns / 2)),
	}
	s.state = state.Table{SQL: state.NewStatements(stateTable, nowMillis, `FOR UPDATE SKIP LOCKED`), Read: s.readState, Write: s.writeState}
	if _, err := s.Revision(ctx, ""); err != nil {
		return nil, err
	}
	settings, err := selectAll(ctx, s, pgx.RowTo[string], selectFastCompression)
	if err != nil {
		return nil, wrap("read the server's settings", err)
	}
	s.beginUpdate = beginWrite + strings.Join(settings, "")
	s.index, s.order = auditindex.New(indexDatabase{s}), auditorder.New(orderDatabase{s})
	if err := s.index.CatchUp(ctx); err != nil {
		return nil, wrap("index the audit records", err)
	}
	return s, nil
}

func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("postgres: %s: %w", action, err)
}

package postgres

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/mcpgov/mcpgov/store/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

// lockClass, "mcpg" in ASCII, keeps our advisory locks apart from the host's.
const lockClass = 0x6d637067

func migrate(ctx context.Context, config *pgxpool.Config, name string) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	table, err := database.NewStore(database.DialectPostgres, pgx.Identifier{name, "mcpgov_migrations"}.Sanitize())
	if err != nil {
		return err
	}
	db := openDB(config)
	defer db.Close()

	m := &migrator{Store: table, ctx: ctx, schema: name}
	if err := m.prepare(db); err != nil {
		return err
	}
	// IsolateDDL stops goose from beginning transactions inside the migrator's.
	p, err := goose.NewProvider(goose.DialectCustom, db, files, goose.WithStore(m),
		goose.WithSessionLocker(m), goose.WithIsolateDDL(true), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	return schema.Upgrade(ctx, p)
}

// openDB connects as the pool does, but prepares no statements.
func openDB(config *pgxpool.Config) *sql.DB {
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	var hooks []stdlib.OptionOpenDB
	if config.BeforeConnect != nil {
		hooks = append(hooks, stdlib.OptionBeforeConnect(config.BeforeConnect))
	}
	if config.AfterConnect != nil {
		hooks = append(hooks, stdlib.OptionAfterConnect(config.AfterConnect))
	}
	return stdlib.OpenDB(*config.ConnConfig, hooks...)
}

// A migrator is goose's version table and its lock. Holding the lock means being
// in a transaction, so that neither it nor the search path outlasts the work.
type migrator struct {
	database.Store
	ctx    context.Context // goose unlocks with one that never ends, and would commit interrupted work
	schema string
}

// prepare creates the schema and the version table. It looks first, because even
// IF NOT EXISTS needs the privilege to create.
func (m *migrator) prepare(db *sql.DB) error {
	conn, err := db.Conn(m.ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := m.SessionLock(m.ctx, conn); err != nil {
		return err
	}
	var hasSchema, hasTable bool
	if err := conn.QueryRowContext(m.ctx, `SELECT
		EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'mcpgov_migrations')`,
		m.schema).Scan(&hasSchema, &hasTable); err != nil {
		return err
	}
	if !hasSchema {
		if _, err := conn.ExecContext(m.ctx, `CREATE SCHEMA `+pgx.Identifier{m.schema}.Sanitize()); err != nil {
			return fmt.Errorf("create it: %w", err)
		}
	}
	if !hasTable {
		if err := m.CreateVersionTable(m.ctx, conn); err != nil {
			return err
		}
		if err := m.Insert(m.ctx, conn, database.InsertRequest{Version: 0}); err != nil {
			return err
		}
	}
	return m.SessionUnlock(m.ctx, conn)
}

// TableExists answers for goose, whose own query cannot take every schema name.
func (*migrator) TableExists(context.Context, database.DBTxConn) (bool, error) { return true, nil }

func (m *migrator) SessionLock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, fmt.Sprintf(`%s; SELECT pg_advisory_xact_lock(%d, %d); SET LOCAL search_path = %s`,
		beginWrite, lockClass, crc32.ChecksumIEEE([]byte(m.schema))>>1, pgx.Identifier{m.schema}.Sanitize()))
	return err
}

// SessionUnlock commits. After a failed statement, the server rolls back instead.
func (m *migrator) SessionUnlock(_ context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(m.ctx, `COMMIT`)
	return err
}

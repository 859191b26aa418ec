package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/mcpgov/mcpgov/store/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	return retry(ctx, func() error {
		// A provider tries only once to create its table, so each attempt needs its own.
		p, err := goose.NewProvider(goose.DialectSQLite3, db, files,
			goose.WithTableName("mcpgov_migrations"), goose.WithDisableGlobalRegistry(true))
		if err != nil {
			return err
		}
		return schema.Upgrade(ctx, p)
	})
}

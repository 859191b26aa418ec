package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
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
		return upgrade(ctx, p)
	})
}

// upgrade applies what is pending. Another process may be doing the same, so a
// failure counts only if the version has not moved.
func upgrade(ctx context.Context, p *goose.Provider) error {
	var failure error
	for previous := int64(-1); ; {
		current, known, err := p.GetVersions(ctx)
		switch {
		case err != nil:
			return fmt.Errorf("read the schema version: %w", err)
		case current > known:
			return fmt.Errorf("the database has schema version %d, but this release of mcpgov knows only up to %d; upgrade mcpgov", current, known)
		case current == known:
			return nil
		case current == previous:
			return fmt.Errorf("migrate from schema version %d: %w", current, failure)
		}
		previous = current
		_, failure = p.Up(ctx)
	}
}

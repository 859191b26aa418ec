package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

const (
	inMemory = "memory"

	// databaseTimeout is how long a silent PostgreSQL holds a place in the pool.
	databaseTimeout = 5 * time.Second
)

// openStore opens what -db names, and returns it with the function that closes it.
// No error repeats a connection string, since it may hold a password.
func openStore(ctx context.Context, db, schema string) (store.Store, func() error, error) {
	switch {
	case db == inMemory:
		return memory.New(), func() error { return nil }, nil
	case isPostgres(db):
		return openPostgres(ctx, db, schema)
	case isConnectionString(db):
		return nil, nil, errors.New(`-db takes a SQLite file, "memory", or a URL that starts with postgres://`)
	}
	st, err := sqlite.Open(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	return st, st.Close, nil
}

func isPostgres(db string) bool {
	return strings.HasPrefix(db, "postgres://") || strings.HasPrefix(db, "postgresql://")
}

// isConnectionString reports whether text is a URL, or is like "host=db password=…".
func isConnectionString(text string) bool {
	return regexp.MustCompile(`\w\w:/|://|(^|[\s;])(?i:host|dbname|user|password) *=`).MatchString(text)
}

func openPostgres(ctx context.Context, url, schema string) (store.Store, func() error, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, nil, err
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, databaseTimeout)
	config.PingTimeout = cmp.Or(config.PingTimeout, databaseTimeout)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, nil, fmt.Errorf("-db: %w", err)
	}
	st, err := postgres.New(ctx, pool, schema)
	if err != nil {
		pool.Close()
		return nil, nil, err
	}
	return st, func() error { pool.Close(); return nil }, nil
}

func parsePostgres(url string) (*pgxpool.Config, error) {
	const advice = "in a name or a password write @ as %40, / as %2F, ? as %3F and & as %26, or set PGPASSWORD"
	// Part of such a password would be read as a user, a host or a database, and errors name those.
	if regexp.MustCompile(`://.*[/?@].*@`).MatchString(url) {
		return nil, errors.New("-db is ambiguous: " + advice)
	}
	config, err := pgxpool.ParseConfig(url)
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		if strings.Contains(url, "password=") { // The cause may quote the parameters.
			return nil, errors.New("cannot parse `-db`: check its parameters; " + advice)
		}
		invalid.ConnString = "-db"
	}
	return config, err
}

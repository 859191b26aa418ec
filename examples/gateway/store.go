package main

import (
	"context"
	"errors"
	"strings"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

const inMemory = "memory"

// openStore opens what -db names, and returns it with the function that closes it.
func openStore(ctx context.Context, db string) (store.Store, func() error, error) {
	switch {
	case db == inMemory:
		return memory.New(), func() error { return nil }, nil
	case strings.Contains(db, "://"):
		// The URL is not repeated, since it may hold a password.
		return nil, nil, errors.New(`-db takes a SQLite file or "memory", not a URL`)
	}
	st, err := sqlite.Open(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	return st, st.Close, nil
}

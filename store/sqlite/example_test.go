package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "mcpgov")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	s, err := sqlite.Open(ctx, filepath.Join(dir, "mcpgov.db"))
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	fmt.Println(s.Update(ctx, "acme", func(tx store.Tx) error {
		return tx.Put(store.Key{Kind: "client", ID: "helpdesk"}, []byte(`{"active":true}`))
	}))
	// Output: 1 <nil>
}

func ExampleNew() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:") // the host's own database
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)

	s, err := sqlite.New(ctx, db)
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	fmt.Println(s.Revision(ctx, "acme"))
	// Output: 0 <nil>
}

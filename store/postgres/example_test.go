package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
)

func ExampleNew() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()

	s, err := postgres.New(ctx, pool, "mcpgov")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(s.Update(ctx, "acme", func(tx store.Tx) error {
		return tx.Put(store.Key{Kind: "client", ID: "helpdesk"}, []byte(`{"active":true}`))
	}))
}

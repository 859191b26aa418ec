package storetest_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

type backEnd interface {
	store.Store
	payloadlog.Store
}

func eachBackEnd(b *testing.B, run func(*testing.B, backEnd)) {
	b.Run("memory", func(b *testing.B) { run(b, memory.New()) })
	b.Run("sqlite", func(b *testing.B) {
		s, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "mcpgov.db"))
		require.NoError(b, err)
		defer s.Close()
		run(b, s)
	})
}

func measure(b *testing.B, name string, fn func() error) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			if err := fn(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDocuments(b *testing.B) {
	data := []byte(`"` + strings.Repeat("x", 500) + `"`)
	key := func(i int) store.Key { return store.Key{Kind: "tool", ID: fmt.Sprintf("%06d", i)} }
	eachBackEnd(b, func(b *testing.B, s backEnd) {
		for _, size := range []int{1000, 30_000} {
			ctx, tenant := b.Context(), fmt.Sprint(size)
			seeded, err := s.Update(ctx, tenant, func(tx store.Tx) error {
				for i := range size {
					require.NoError(b, tx.Put(key(i), data))
				}
				return nil
			})
			require.NoError(b, err)

			measure(b, tenant+"/Revision", func() error { _, err := s.Revision(ctx, tenant); return err })
			measure(b, tenant+"/Update", func() error {
				_, err := s.Update(ctx, tenant, func(tx store.Tx) error { return tx.Put(key(size/2), data) })
				return err
			})
			view := func(name string, fn func(store.ReadTx) error) {
				measure(b, tenant+"/"+name, func() error { return s.View(ctx, tenant, fn) })
			}
			view("Get", func(tx store.ReadTx) error { _, err := tx.Get(store.Key{Kind: "tool", ID: "000500"}); return err })
			view("List10", func(tx store.ReadTx) error { _, err := tx.List("tool", "00050", store.Page{}); return err })
			view("Changes", func(tx store.ReadTx) error { _, err := tx.Changes(seeded); return err })
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	eachBackEnd(b, func(b *testing.B, s backEnd) {
		id := uuid.NewString()
		for _, size := range []int{1, 16} {
			batch := make([]payloadlog.Record, size)
			measure(b, fmt.Sprint(size), func() error {
				for i := range batch {
					batch[i] = payloadlog.Record{
						ExecutionID: uuid.Must(uuid.NewV7()).String(), Time: time.Now(), Tenant: "acme", Client: "helpdesk",
						KeyID: id, Tool: "support-get_customer", ToolID: id, PublisherID: id, Outcome: payloadlog.OutcomeOK, Status: 200,
					}
				}
				return s.Append(b.Context(), batch)
			})
		}
	})
}

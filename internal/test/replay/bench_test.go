package replay_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func BenchmarkAMillionRecordsInSQLite(b *testing.B) {
	st, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "gateway.db"))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, st.Close()) })
	replayAMillion(b, st, st)
}

func BenchmarkAMillionRecordsInPostgreSQL(b *testing.B) {
	pool, err := pgxpool.New(b.Context(), pgtest.URL(b))
	require.NoError(b, err)
	b.Cleanup(pool.Close)
	st, err := postgres.New(b.Context(), pool, "mcpgov")
	require.NoError(b, err)
	replayAMillion(b, st, st)
}

// replayAMillion has 500 users call 20 tools, each time with other arguments, which are captured.
func replayAMillion(b *testing.B, st store.Store, audit payloadlog.Store) {
	const records, users, tools, batch = 1_000_000, 500, 20, 2000
	ctx := b.Context()
	// The wrapper hides the order of writes, so that usage does not work off the records meanwhile.
	g, err := mcpgov.New(mcpgov.Options{Store: st, Audit: &watched{Store: audit}, Conditions: celrule.New(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, g.Close(context.Background())) })
	admin := g.Admin(fixture.Platform, fixture.Tenant)
	_, err = admin.Clients().Put(ctx, clientapp.Client{Name: "helpdesk"})
	require.NoError(b, err)
	_, err = admin.Policies().Put(ctx, access.Policy{Name: "rule"})
	require.NoError(b, err)
	type refund struct {
		Order  string `json:"order"`
		Credit int    `json:"credit"`
	}
	var functions []registry.Function
	for i := range tools {
		functions = append(functions, registry.Func(fmt.Sprint("refund", i), "Refunds.", func(context.Context, refund) (string, error) { return "done", nil }))
	}
	exposure := registry.Exposure{Name: "shop", Clients: []string{"helpdesk"}, Policy: "rule", PayloadLog: payloadlog.Config{Enabled: true}}
	require.NoError(b, g.Expose(ctx, fixture.Platform, fixture.Tenant, exposure, functions...))
	for i := range tools {
		_, err := g.Call(ctx, as("agent"), mcpgov.Request{Tool: fmt.Sprint("refund", i), Arguments: []byte(`{"order":"A-1","credit":1}`)})
		require.NoError(b, err)
	}
	made, _, err := audit.Query(ctx, payloadlog.Query{Tenant: fixture.Tenant})
	require.NoError(b, err)

	start, page := time.Now().Add(-time.Hour), make([]payloadlog.Record, 0, batch)
	for i := tools; i < records; i++ {
		r, arguments := made[i/users%tools], fmt.Sprintf(`{"order":"A-%d","credit":%d}`, i, i%111)
		r.ExecutionID, r.Time = fmt.Sprintf("00000000-0000-7000-8000-%012d", i), start.Add(time.Duration(i)*time.Millisecond)
		r.Subject, r.Request = fmt.Sprint("user-", i%users), &payloadlog.Payload{Text: arguments, Size: len(arguments)}
		if page = append(page, r); len(page) == batch || i == records-1 {
			require.NoError(b, audit.Append(ctx, page))
			page = page[:0]
		}
	}

	for _, p := range []access.Policy{{Name: "role", Roles: []string{"manager"}}, {Name: "condition", When: small}} {
		b.Run(p.Name, func(b *testing.B) {
			p.Name = "rule"
			for b.Loop() {
				r, err := g.Replay(ctx, fixture.Platform, fixture.Tenant, lastDay, func(a *toolset.Admin) error {
					_, err := a.Policies().Put(ctx, p)
					return err
				})
				require.NoError(b, err)
				require.Equal(b, records, r.Calls)
				require.Positive(b, r.NewlyRefused)
				require.Zero(b, r.Undecidable)
			}
		})
	}
}

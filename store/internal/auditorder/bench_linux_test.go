package auditorder_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/audittest"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// BenchmarkFollowing reports the µs of CPU that each kind of work costs a record. On
// PostgreSQL that includes the server's, which must run on this machine.
func BenchmarkFollowing(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkFollowing(b, audittest.SQLite(b)) })
	b.Run("postgres", func(b *testing.B) {
		benchmarkFollowing(b, audittest.Postgres(b, func(c *pgxpool.Config) { c.MaxConns = 1 }))
	})
}

func benchmarkFollowing(b *testing.B, d audittest.Database) {
	const records, batch, page = 20_000, 8, 2000
	ctx, s, id := b.Context(), d.Store(), uuid.NewString()
	spent := map[string]time.Duration{}
	measure := func(work string, fn func() error) {
		before := cpu(b, d)
		require.NoError(b, fn())
		spent[work] += cpu(b, d) - before
	}
	for round := 0; b.Loop(); round++ {
		q := payloadlog.Query{Tenant: fmt.Sprint(round), OmitRequest: true, OmitResponse: true, Limit: page}
		for position := int64(0); position < records; position += page {
			measure("Append", func() (err error) {
				for i := 0; i < page && err == nil; i += batch {
					calls := make([]payloadlog.Record, batch)
					for j := range calls {
						calls[j] = payloadlog.Record{
							Tenant: q.Tenant, ExecutionID: uuid.Must(uuid.NewV7()).String(), Time: time.Now(), Client: "helpdesk", KeyID: id,
							KeyName: "laptop", Claims: &payloadlog.Claims{Roles: []string{"agent"}}, Tool: "support-get_customer", ToolID: id,
							PublisherID: id, Outcome: payloadlog.OutcomeOK, Sent: new(true), Status: 200, ResultSize: 900, Seal: id + id[:12],
						}
					}
					err = s.Append(ctx, calls)
				}
				return err
			})
			measure("Latest", func() error { catchUp(b, s); return nil })
			ids := make([]string, 0, page)
			measure("Writes", func() error {
				writes, err := s.Writes(ctx, q.Tenant, position, page)
				for _, w := range writes {
					ids = append(ids, w.ExecutionID)
				}
				return err
			})
			require.Len(b, ids, page)
			measure("Records", func() error { _, err := s.Records(ctx, q, ids); return err })
		}
		for range records / page {
			measure("Query", func() (err error) { _, q.After, err = s.Query(ctx, q); return err })
		}
	}
	for work, total := range spent {
		b.ReportMetric(total.Seconds()*1e6/float64(records*b.N), "µs/"+work)
	}
}

func cpu(b *testing.B, d audittest.Database) time.Duration {
	var server time.Duration
	if d.Pool != nil {
		conn, err := d.Pool.Acquire(b.Context())
		require.NoError(b, err)
		defer conn.Release()
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", conn.Conn().PgConn().PID()))
		require.NoError(b, err)
		_, err = fmt.Sscan(string(stat), &server)
		require.NoError(b, err)
	}
	var own syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	return server + time.Duration(own.Utime.Nano()+own.Stime.Nano())
}

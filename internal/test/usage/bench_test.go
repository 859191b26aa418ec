//go:build unix

package usage_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

// A generatedLog makes up its records as they are read, so that ten million need no disk:
// the calls of 100 clients to 500 tools over 30 days. The rollups are in SQLite.
type generatedLog struct {
	*sqlite.Store
	records int64
	began   time.Time
}

func (l generatedLog) Latest(context.Context) (map[string]int64, bool, error) {
	return map[string]int64{fixture.Tenant: l.records}, false, nil
}

func (l generatedLog) Writes(_ context.Context, _ string, after int64, limit int) (writes []payloadlog.Write, _ error) {
	for n := after + 1; n <= l.records && len(writes) < limit; n++ {
		writes = append(writes, payloadlog.Write{Position: n, ExecutionID: strconv.FormatInt(n, 10)})
	}
	return writes, nil
}

func (l generatedLog) Records(_ context.Context, _ payloadlog.Query, ids []string) ([]payloadlog.Record, error) {
	id := func(n int64) string { return "0193a7c2-5f1e-7000-8000-" + strconv.FormatInt(1e11+n, 10) }
	records := make([]payloadlog.Record, len(ids))
	for i, executionID := range ids {
		n, _ := strconv.ParseInt(executionID, 10, 64)
		tool, client := n%500, n/7%100
		records[i] = payloadlog.Record{
			ExecutionID: executionID, Time: l.began.Add(usage.DefaultPeriod / time.Duration(l.records) * time.Duration(n)),
			Tool: "tool", ToolID: id(tool), PublisherID: id(tool % 10), Client: id(client), KeyID: id(client),
			Outcome: payloadlog.OutcomeOK, Sent: new(true), Duration: time.Duration(20+n%197) * time.Millisecond, ResultSize: 900,
		}
	}
	return records, nil
}

func BenchmarkUsage(b *testing.B) {
	for _, records := range []int64{100_000, 10_000_000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			st, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "usage.db"))
			require.NoError(b, err)
			defer st.Close()
			log := generatedLog{st, records, time.Now().Add(-usage.DefaultPeriod)}
			g, err := mcpgov.New(mcpgov.Options{Store: st, Audit: log, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			defer g.Close(context.Background())
			ask := func() usage.Report {
				report, err := g.Usage(b.Context(), fixture.Security, usage.Query{Tenant: fixture.Tenant, Since: log.began, Limit: 100})
				require.NoError(b, err)
				return report
			}

			began := cpuTime()
			for ask().Incomplete {
				time.Sleep(2 * time.Second)
			}
			counted := cpuTime()
			for b.Loop() {
				require.Equal(b, records, ask().Total.Calls)
			}
			b.ReportMetric(float64(cpuTime()-counted)/float64(b.N)/1e6, "cpu-ms/query")
			b.ReportMetric(float64(counted-began)/float64(records)/1e3, "cpu-µs/record")
		})
	}
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

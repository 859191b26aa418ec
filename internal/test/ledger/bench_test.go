//go:build unix

package ledger_test

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/internal/serve/sealer"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func cpu(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkLedger reports the CPU that each part takes for a record, on SQLite. Sealing costs
// a call its seal and adding it to the log. Usage has its write numbered in any case.
func BenchmarkLedger(b *testing.B) {
	const batch, batches = 4000, 10
	st, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "mcpgov.db"))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, st.Close()) })
	s := start(b, mcpgov.Options{Store: st})
	s.stop()
	keys, spent := (*proof.Keys)(s.keys), map[string]time.Duration{}
	measure := func(part string, work func()) {
		before := cpu(b)
		work()
		spent[part] += cpu(b) - before
	}
	log := sealer.New(st, st, s.audit, keys, slog.New(slog.NewTextHandler(io.Discard, nil)))
	for i := range batches {
		all := records(fmt.Sprintf("0198c0de-7a11-7000-8000-%07d", i), batch)
		measure("seal", func() {
			for i := range all {
				all[i].Seal = keys.Seal(all[i])
			}
		})
		require.NoError(b, s.audit.Append(b.Context(), all))
		measure("number", func() { _, _, err = st.Latest(b.Context()) })
		require.NoError(b, err)
		measure("log", func() { _, err = log.Export(b.Context(), tenant) })
		require.NoError(b, err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "export"))
	require.NoError(b, err)
	defer file.Close()
	measure("export", func() { err = s.ExportAudit(b.Context(), fixture.Security, payloadlog.Query{Tenant: tenant}, file) })
	require.NoError(b, err)
	measure("verify", func() { _, err = ledger.Verify(io.NewSectionReader(file, 0, 1<<40), []string{keys.Public()}) })
	require.NoError(b, err)
	for part, took := range spent {
		b.ReportMetric(float64(took)/(batch*batches), part+"-ns/record")
	}
}

package judge_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestSharedDefinitionsAreStoredOnce(t *testing.T) {
	description := rig.Corpus(t, "openapi/"+kubernetes)
	api, err := openapi.Import(description)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	store, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	admin := toolset.NewAdmin(store, access.Actor{Name: "test", Tenant: rig.Tenant, Roles: []access.Role{access.Admin}}, rig.Tenant)
	_, err = admin.Mappings().Put(t.Context(), mapping.Mapping{Name: "api", API: api})
	require.NoError(t, errors.Join(err, store.Close()))

	database, err := os.ReadFile(path)
	require.NoError(t, err)
	t.Logf("the description has %d bytes, and the database %d", len(description), len(database))
	// One copy is the description itself, which is kept for export.
	assert.Greater(t, len(database), len(description)/2)
	assert.Less(t, len(database), 2*len(description))
}

// The peak is the whole process's, so run this without the tests: -run '^$' -bench Kubernetes.
func BenchmarkKubernetesFromImportToFirstList(b *testing.B) {
	description := rig.Corpus(b, "openapi/"+kubernetes)
	for range b.N {
		b.StopTimer()
		// A benchmark's cleanups wait for its end, so each round would keep its gateway.
		round := &scope{TB: b}
		g := rig.Start(round)
		debug.FreeOSMemory()
		b.StartTimer()

		p := publish(round, g, description)

		b.StopTimer()
		b.ReportMetric(float64(len(p.tools)), "tools")
		round.close()
	}
	status, _ := os.ReadFile("/proc/self/status") // Only Linux has it.
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); peak != nil {
		kibibytes, err := strconv.ParseFloat(string(peak[1]), 64)
		require.NoError(b, err)
		b.ReportMetric(kibibytes*1024/1e6, "peak-RSS-MB")
	}
}

// A scope runs its cleanups when it is closed.
type scope struct {
	testing.TB
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) close() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}

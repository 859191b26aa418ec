package catalog_test

import (
	"log/slog"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A follower is a catalog that reads what another replica writes.
type follower struct {
	*fixture.Replica
	store   *company.CountingStore
	catalog *catalog.Catalog
	secret  string
}

func newFollower(t *testing.T, percent int) follower {
	st := company.NewCountingStore()
	f := follower{Replica: fixture.NewReplica(t, mcpgov.Options{Store: st}), store: st}
	secrets, err := company.Company{Tenant: fixture.Tenant, Percent: percent, URL: "https://api.example.com"}.Fill(t.Context(), f.Gateway)
	require.NoError(t, err)
	f.secret, f.catalog = secrets[0], catalog.New(catalog.Options{Store: st, Sources: kinds.New(), Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(f.catalog.Close)
	return f
}

// list returns how many tools the first client has, and what finding out took.
func (f follower) list() (tools int, counts company.Counts, allocated uint64) {
	var before, after runtime.MemStats
	counts = f.store.Count(func() {
		runtime.ReadMemStats(&before)
		s, err := f.catalog.Snapshot(f.T.Context(), fixture.Tenant)
		require.NoError(f.T, err)
		if view := s.View(s.Identify(f.secret), ""); view != nil {
			for range view.Tools() {
				tools++
			}
		}
		runtime.ReadMemStats(&after)
	})
	return tools, counts, after.TotalAlloc - before.TotalAlloc
}

// It is not parallel, since it counts what the whole process allocates.
func TestTheFirstRequestAfterAChangeCostsTheSameInALargerTenant(t *testing.T) {
	const all = company.ToolsetsPerClient * company.ToolsPerToolset
	small, large := newFollower(t, 1), newFollower(t, 8)
	small.list()
	large.list()
	for _, change := range []struct {
		name  string
		make  func(f follower)
		tools int
	}{
		{"a new key", func(f follower) {
			_, _, err := f.Config.Keys(company.Client(1)).Create(t.Context(), clientapp.Key{})
			require.NoError(t, err)
		}, all},
		{"a client", func(f follower) {
			fixture.Edit(t, f.Config.Clients(), company.Client(0), func(c *clientapp.Client) { c.Title = "Changed" })
		}, all},
		{"a quarantine", func(f follower) { f.Quarantine(f.ToolID(company.Tool(0, 0))) }, all - 1},
		{"a toolset of other clients", func(f follower) {
			fixture.Edit(t, f.Config.Toolsets(), company.Toolset(4), func(s *toolset.Toolset) { s.Status = toolset.Inactive })
		}, all - 1},
		{"a target", func(f follower) {
			fixture.Edit(t, f.Config.Targets(), company.Mapping(1), func(target *mapping.Target) { target.Label = "changed" })
		}, all - 1},
		{"a policy", func(f follower) {
			fixture.Edit(t, f.Config.Policies(), company.Policy(0), func(p *access.Policy) { p.Roles = []string{"nobody"} })
		}, 3}, // Those with a policy of their own are left.
	} {
		change.make(small)
		change.make(large)
		_, smallCounts, smallBytes := small.list()
		tools, largeCounts, largeBytes := large.list()
		assert.Equal(t, change.tools, tools, change.name)
		assert.Equal(t, smallCounts.Documents, largeCounts.Documents, change.name)
		assert.Less(t, largeCounts.Reads, 10, change.name)
		assert.Less(t, largeBytes, 2*smallBytes, change.name)
	}
}

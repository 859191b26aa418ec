package compat

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestStoredRecordsCountAsUsage(t *testing.T) {
	t.Parallel()
	security := access.Actor{Name: "security", Tenant: access.All, Roles: []access.Role{access.Security}}
	forEachSample(t, func(s sample) {
		h := newHost(s.t, s.openSQLite(sqliteFile))
		records, _, err := h.Audit(s.t.Context(), security, payloadlog.Query{Tenant: "acme"})
		require.NoError(s.t, err)
		require.NotEmpty(s.t, records)
		want := map[payloadlog.Outcome]int64{}
		for _, r := range records {
			want[r.Outcome]++
		}
		for _, by := range []usage.Dimension{usage.ByTool, usage.ByClient, usage.ByKey} {
			report, err := h.Usage(s.t.Context(), security, usage.Query{Tenant: "acme", By: by, Since: time.Unix(0, 0), Until: records[0].Time.Add(time.Second)})
			require.NoError(s.t, err)
			assert.Equal(s.t, want, report.Total.Outcomes, by)
			assert.False(s.t, report.Incomplete)
		}
	})
}

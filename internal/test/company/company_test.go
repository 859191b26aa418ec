package company_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAFilledTenantIsAsDescribedAndServesCalls(t *testing.T) {
	t.Parallel()
	st, backend := company.NewCountingStore(), fixture.NewBackend(t)
	r := fixture.NewReplica(t, mcpgov.Options{Store: st, Secrets: func(context.Context, string, string) (string, error) { return "token", nil }})
	c := company.Company{Tenant: fixture.Tenant, Percent: 1, URL: backend.URL}
	var secrets []string
	filling := st.Count(func() {
		var err error
		secrets, err = c.Fill(t.Context(), r.Gateway)
		require.NoError(t, err)
	})
	assert.Greater(t, filling.Writes, c.Clients()*company.KeysPerClient)
	assert.Positive(t, filling.Updates)

	first := r.Connect(secrets[0])
	loading := st.Count(func() { assert.Len(t, first.Names(), company.ToolsetsPerClient*company.ToolsPerToolset) })
	tools, _, err := r.Oversight(company.Operator(), c.Tenant).Tools(t.Context(), oversight.Query{})
	require.NoError(t, err)
	assert.Len(t, tools, 120)
	overlapping, err := r.Config.Toolsets().Get(t.Context(), company.Toolset(4))
	require.NoError(t, err)
	require.NotEmpty(t, overlapping.Warnings)
	assert.Equal(t, toolset.Overlap, overlapping.Warnings[0].Kind)

	assert.Zero(t, loading.Updates)
	assert.Greater(t, loading.Documents, len(tools))
	assert.Greater(t, loading.Bytes, loading.Documents)
	first.Succeeds(company.Tool(0, 0), `{}`)
	assert.Equal(t, "/api000/accounts", backend.Last().URI)
	assert.NotContains(t, r.Connect(secrets[6]).Names(), c.Quarantined()[0])
	assert.Contains(t, r.Connect(secrets[6]).Names(), company.Tool(3, 0))

	again, err := manifest.Plan(t.Context(), r.Gateway, company.Operator(), c.Manifest(), manifest.Options{Prune: true})
	require.NoError(t, err)
	assert.Empty(t, again.Changes)
}

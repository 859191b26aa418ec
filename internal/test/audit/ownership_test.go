package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestWhoeverManagesAllPublishersStillReadsTheRecordsOfADeletedOne(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "done"))
	for _, tool := range []string{"support-list", "refund", "nothing"} {
		f.CallTool(tool, `{}`)
	}
	read := func(actor access.Actor) (tools []string) {
		records, _, err := f.Audit(ctx, actor, payloadlog.Query{Tenant: fixture.Tenant})
		require.NoError(t, err)
		for _, r := range records {
			tools = append(tools, r.Tool)
		}
		return tools
	}
	publisher := func(toolsets, exposures []string) access.Actor {
		return access.Actor{Name: "p", Tenant: fixture.Tenant, Roles: []access.Role{access.Publisher}, Toolsets: toolsets, Exposures: exposures}
	}
	f.EditToolset(func(s *toolset.Toolset) { s.Name = "help" })
	assert.Equal(t, []string{"support-list"}, read(publisher([]string{"help"}, nil)), "records follow a rename")
	assert.Equal(t, []string{"refund", "support-list"}, read(publisher([]string{"he*"}, []string{"*ing"})))

	require.NoError(t, f.Config.Toolsets().Delete(ctx, "help", 0))
	require.NoError(t, f.Registry(fixture.Platform, fixture.Tenant).DeleteExposure(ctx, "billing"))
	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).ClearOrphan(ctx, f.ToolID("help-list")))

	assert.Equal(t, []string{"refund", "support-list"}, read(fixture.Platform))
	assert.Equal(t, []string{"support-list"}, read(publisher([]string{access.All}, nil)))
	assert.Equal(t, []string{"refund"}, read(publisher(nil, []string{access.All})))
	assert.Empty(t, read(publisher([]string{"help", "support", "*e*"}, []string{"billing"})), "a name grants nothing once it is free")
}

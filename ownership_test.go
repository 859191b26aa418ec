package mcpgov_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestWhoeverManagesAllPublishersStillReadsTheRecordsOfADeletedOne(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.expose(billing(), constant("refund", "done"))
	for _, tool := range []string{"support-list", "refund", "nothing"} {
		f.call(tool, `{}`)
	}
	read := func(actor access.Actor) (tools []string) {
		records, _, err := f.Audit(ctx, actor, payloadlog.Query{Tenant: tenant})
		require.NoError(t, err)
		for _, r := range records {
			tools = append(tools, r.Tool)
		}
		return tools
	}
	publisher := func(toolsets, exposures []string) access.Actor {
		return access.Actor{Name: "p", Tenant: tenant, Roles: []access.Role{access.Publisher}, Toolsets: toolsets, Exposures: exposures}
	}
	f.editToolset(func(s *toolset.Toolset) { s.Name = "help" })
	assert.Equal(t, []string{"support-list"}, read(publisher([]string{"help"}, nil)), "records follow a rename")

	require.NoError(t, f.admin.Toolsets().Delete(ctx, "help", 0))
	require.NoError(t, f.Registry(platform, tenant).DeleteExposure(ctx, "billing"))
	require.NoError(t, f.Oversight(security, tenant).ClearOrphan(ctx, f.toolID("help-list")))

	assert.Equal(t, []string{"refund", "support-list"}, read(platform))
	assert.Equal(t, []string{"support-list"}, read(publisher([]string{access.All}, nil)))
	assert.Equal(t, []string{"refund"}, read(publisher(nil, []string{access.All})))
	assert.Empty(t, read(publisher([]string{"help", "support"}, []string{"billing"})), "a name grants nothing once it is free")
}

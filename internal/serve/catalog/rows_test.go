package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestANameThatIsGivenUpPassesToAToolOfAnUnchangedToolset(t *testing.T) {
	f := fixture.New(t)
	f.Override("get", toolset.Override{Name: "eu-get"})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("support-eu", "get"))
	tools, err := f.Registry(fixture.Platform, fixture.Tenant).Tools(t.Context(), registry.Publisher{Kind: registry.ByToolset, Name: "support-eu"})
	require.NoError(t, err)
	junior := f.Only("support-eu")
	assert.Equal(t, []string{tools[0].ID}, junior.Names())

	f.Override("get", toolset.Override{})
	assert.Equal(t, []string{"support-eu-get"}, junior.Names())
	junior.CannotFind(tools[0].ID)
}

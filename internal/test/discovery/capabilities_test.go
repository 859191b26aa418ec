package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

func TestSearchFindsNoToolThatNeedsWhatTheClientLacks(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	api, err := upstream.Import([]byte(`{"tools":[{"name":"read_page","inputSchema":{"type":"object"}},
		{"name":"sum_up_page","inputSchema":{"type":"object"},"_meta":{"mcpgov/needs":["sampling"]}}]}`))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "wiki", API: api, Relay: []mapping.Relay{mapping.Sampling}})
	set := fixture.CRMToolset("wiki", toolset.AllEndpoints)
	set.Discovery, set.Mappings[0].Mapping = discovery.Search, "wiki"
	fixture.Put(t, f.Config.Toolsets(), set)
	assert.Equal(t, []string{"wiki-read_page"}, finds(f.Only("wiki").Speaking(fixture.Modern), "page"))
	assert.Len(t, finds(f.Only("wiki").Speaking(fixture.Legacy), "page"), 2, "with no session, nothing is known of the client")
}

package toolset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// nearlyCrowded gives the client "desk" 126 tools, in the toolset "big".
func nearlyCrowded(t *testing.T) *admintest.Tenant {
	w := admintest.New(t)
	operations := make([]string, 128-2)
	for i := range operations {
		operations[i] = fmt.Sprintf("op%d GET /things/%[1]d", i)
	}
	w.Publish("staging", operations...)
	w.Save("big", admintest.Bind("staging", toolset.AllEndpoints))
	return w
}

func TestADraftIsWarnedOfAClientsListPast128Tools(t *testing.T) {
	w := nearlyCrowded(t)
	for name, c := range map[string]struct {
		modes []discovery.Mode
		want  string
	}{
		"exactly the limit":           {[]discovery.Mode{discovery.Full, discovery.Structure}, ""},
		"one more":                    {[]discovery.Mode{"", "", ""}, `Client "desk" would see up to 129 tools, 3 of them from this toolset`},
		"describe_tools is listed":    {[]discovery.Mode{discovery.Lazy, discovery.Lazy}, "129 tools, 2 of them"},
		"so are the other meta-tools": {[]discovery.Mode{discovery.Lazy, discovery.Search, discovery.Search}, "130 tools, 1 of them"},
		"meta-tools alone":            {[]discovery.Mode{discovery.Search}, "129 tools, 0 of them"},
	} {
		b := admintest.Bind("crm")
		b.Overrides = map[string]toolset.Override{}
		for i, mode := range c.modes {
			key := []string{"get", "list", "remove"}[i]
			b.Include, b.Overrides[key] = append(b.Include, key), toolset.Override{Discovery: mode}
		}
		draft := admintest.Set("support", b)
		draft.Clients = append(draft.Clients, toolset.Assignment{Client: "bot"})
		warnings, err := w.Check(t.Context(), "", draft)
		require.NoError(t, err)
		if c.want == "" {
			assert.Empty(t, warnings, name)
		} else if assert.Equal(t, []toolset.WarningKind{toolset.TooManyTools}, kinds(warnings), name) {
			assert.Contains(t, warnings[0].Message, c.want, name)
		}
	}
}

func TestASavedToolsetIsWarnedForAsLongAsAClientIsCrowded(t *testing.T) {
	w := nearlyCrowded(t)
	crowded := func() bool {
		return slices.Contains(kinds(admintest.Get(t, w.Toolsets(), "big").Warnings), toolset.TooManyTools)
	}
	expose := func(active bool) {
		_, err := w.Registry.Expose(t.Context(), registry.Exposure{Name: "host", Clients: []string{"desk"}, Active: &active},
			admintest.Function("a"), admintest.Function("b"), admintest.Function("c"))
		require.NoError(t, err)
	}
	expose(false)
	assert.False(t, crowded(), "an inactive exposure lists nothing")
	expose(true)
	assert.True(t, crowded())

	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk", Active: new(false)})
	assert.False(t, crowded(), "an inactive client sees nothing")
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk", Active: new(true)})
	assert.True(t, crowded())

	big := admintest.Get(t, w.Toolsets(), "big")
	big.Discovery = discovery.Search
	admintest.Put(t, w.Toolsets(), big)
	assert.False(t, crowded())
}

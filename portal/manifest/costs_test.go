package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// cost returns what the gateway counts for the stored toolset "support".
func (w tenant) cost() int {
	stored, err := w.Toolsets().Get(w.t.Context(), "support")
	require.NoError(w.t, err)
	costs, err := w.gw.Costs(w.t.Context(), actor(access.Viewer), "acme", stored)
	require.NoError(w.t, err)
	return costs.Total.Tokens
}

func TestAPlanGivesTheCostOfAToolsetBeforeAndAfter(t *testing.T) {
	for old, edited := range map[string]string{
		"discovery: full":           "discovery: search",
		"discovery: lazy":           "discovery: structure",
		"status: active":            "outputSchema: true\n    status: active",
		"maximum: 500":              "maximum: 500, description: In cents.",
		"[getCustomerById, refund]": "[getCustomerById]",
	} {
		w := newTenant(t, acme(t))
		before := w.cost()
		edits := []string{old, edited}
		if strings.HasPrefix(edited, "outputSchema") {
			edits = append(edits, "discovery: lazy", "discovery: full")
		}
		result := w.apply(acme(t, edits...), manifest.Options{})
		after := w.cost()
		assert.Equal(t, []manifest.CostChange{{Toolset: "support", Clients: []string{"helpdesk"}, Before: before, After: after}}, result.Costs, edited)
		assert.True(t, result.Estimated)
		assert.Contains(t, result.String(), fmt.Sprintf("\ntokens (estimate): toolset support for helpdesk: %d → %d (%+d)\n", before, after, after-before))
	}
}

func TestAPlanGivesTheWholeCostToAClientThatGainsOrLosesAToolset(t *testing.T) {
	w := newTenant(t, acme(t))
	cost := w.cost()
	assert.Equal(t, []manifest.CostChange{
		{Toolset: "support", Clients: []string{"billing"}, After: cost},
		{Toolset: "support", Clients: []string{"helpdesk"}, Before: cost},
	}, w.apply(acme(t, "- client: helpdesk", "- client: billing"), manifest.Options{}).Costs)

	m := acme(t)
	m.Toolsets[0].Clients = nil
	assert.Equal(t, []manifest.CostChange{{Toolset: "support", After: cost}}, newTenant(t).apply(m, manifest.Options{}).Costs)
}

func TestAPlanGivesNoCostThatStays(t *testing.T) {
	w := newTenant(t, acme(t))
	assert.Empty(t, w.apply(acme(t, "30s", "5s", "payloadLog: false", "payloadLog: true"), manifest.Options{}).Costs)
	assert.Empty(t, w.apply(acme(t, "{name: helpdesk,", "{name: desk, renamedFrom: helpdesk,", "client: helpdesk", "client: desk"), manifest.Options{}).Costs)
}

func TestAPlanWarnsOfTooManyToolsUntilTheyAreSearched(t *testing.T) {
	var paths strings.Builder
	for i := range toolset.MaxListed {
		fmt.Fprintf(&paths, "  /things/%d: {get: {}}\n", i)
	}
	edits := []string{"paths:\n", "paths:\n" + paths.String(), "[getCustomerById, refund]", `["*"]`}
	w := newTenant(t)
	assert.Len(t, warnings(w.apply(acme(t, edits...), manifest.Options{}), toolset.TooManyTools), 1)
	assert.Empty(t, warnings(w.apply(acme(t, append(edits, "discovery: full", "discovery: search")...), manifest.Options{}), toolset.TooManyTools))
}

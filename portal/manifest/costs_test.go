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

// cost returns what the gateway counts for the stored toolset "staff".
func (w tenant) cost() int {
	stored, err := w.Toolsets().Get(w.t.Context(), "staff")
	require.NoError(w.t, err)
	costs, err := w.gw.Costs(w.t.Context(), actor(access.Viewer), "riverside", stored)
	require.NoError(w.t, err)
	return costs.Total.Tokens
}

func TestAPlanGivesTheCostOfAToolsetBeforeAndAfter(t *testing.T) {
	for old, edited := range map[string]string{
		"discovery: full":     "discovery: search",
		"discovery: lazy":     "discovery: structure",
		"status: active":      "outputSchema: true\n    status: active",
		"maximum: 60":         "maximum: 60, description: Calendar days.",
		"[readPatron, renew]": "[readPatron]",
	} {
		w := newTenant(t, riverside(t))
		before := w.cost()
		edits := []string{old, edited}
		if strings.HasPrefix(edited, "outputSchema") {
			edits = append(edits, "discovery: lazy", "discovery: full")
		}
		result := w.apply(riverside(t, edits...), manifest.Options{})
		after := w.cost()
		assert.Equal(t, []manifest.CostChange{{Toolset: "staff", Clients: []string{"kiosk"}, Before: before, After: after}}, result.Costs, edited)
		assert.True(t, result.Estimated)
		assert.Contains(t, result.String(), fmt.Sprintf("\ntokens (estimate): toolset staff for kiosk: %d → %d (%+d)\n", before, after, after-before))
	}
}

func TestAPlanGivesTheWholeCostToAClientThatGainsOrLosesAToolset(t *testing.T) {
	w := newTenant(t, riverside(t))
	cost := w.cost()
	assert.Equal(t, []manifest.CostChange{
		{Toolset: "staff", Clients: []string{"bookmobile"}, After: cost},
		{Toolset: "staff", Clients: []string{"kiosk"}, Before: cost},
	}, w.apply(riverside(t, "- client: kiosk", "- client: bookmobile"), manifest.Options{}).Costs)

	m := riverside(t)
	m.Toolsets[0].Clients = nil
	assert.Equal(t, []manifest.CostChange{{Toolset: "staff", After: cost}}, newTenant(t).apply(m, manifest.Options{}).Costs)
}

func TestAPlanGivesNoCostThatStays(t *testing.T) {
	w := newTenant(t, riverside(t))
	assert.Empty(t, w.apply(riverside(t, "12s", "5s", "payloadLog: false", "payloadLog: true"), manifest.Options{}).Costs)
	assert.Empty(t, w.apply(riverside(t, "{name: kiosk,", "{name: desk, renamedFrom: kiosk,", "client: kiosk", "client: desk"), manifest.Options{}).Costs)
}

func TestAPlanWarnsOfTooManyToolsUntilTheyAreSearched(t *testing.T) {
	var paths strings.Builder
	for i := range 128 {
		fmt.Fprintf(&paths, "  /things/%d: {get: {}}\n", i)
	}
	edits := []string{"paths:\n", "paths:\n" + paths.String(), "[readPatron, renew]", `["*"]`}
	w := newTenant(t)
	assert.Len(t, warnings(w.apply(riverside(t, edits...), manifest.Options{}), toolset.TooManyTools), 1)
	assert.Empty(t, warnings(w.apply(riverside(t, append(edits, "discovery: full", "discovery: search")...), manifest.Options{}), toolset.TooManyTools))
}

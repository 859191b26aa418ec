package rollback_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAPublisherRestoresNothingThatItCouldNotSave(t *testing.T) {
	t.Parallel()
	team := admintest.Actor(access.Publisher, "sup*")
	team.Mappings = []string{"crm"}
	for refusal, c := range map[string]struct {
		kind   toolset.Kind
		name   string
		change func(tenant)
	}{
		`"list" cannot be added, because target "crm" is not open`: {toolset.KindToolset, "support", func(w tenant) { w.Save("support", admintest.Bind("crm", "get")) }},
		`mappings[0].target: target "crm" is not open`: {toolset.KindToolset, "support", func(w tenant) {
			require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))
		}},
		`"list" would call another operation`: {toolset.KindMapping, "crm", func(w tenant) { w.Publish("crm", "get GET /customers/{id}", "list GET /public") }},
		`"get" cannot be added, because target "crm" is not open`: {toolset.KindToolset, "support", func(w tenant) {
			w.Publish("crm", "get DELETE /customers/{id}") // That turns the tool off, and so it stays.
			w.Publish("crm", admintest.CRM()...)
		}},
		"only an admin can lift": {toolset.KindMapping, "crm", func(w tenant) {
			fixture.Edit(t, w.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "leads" })
		}},
	} {
		w := newTenant(t)
		then := w.now()
		c.change(w)
		for _, to := range []manifest.Restore{whole(then), one(c.kind, c.name, then)} {
			assert.ErrorContains(t, w.refused(team, to), refusal)
		}
	}

	w := newTenant(t)
	w.Open("crm", "support")
	then, state := w.now(), w.state()
	w.Publish("crm", "get GET /other")
	require.NoError(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, team, "acme", one(toolset.KindMapping, "crm", then))))
	assert.Equal(t, state, w.state())
}

func TestAPublisherUndoesItsDroppingOfAnothersEndpoint(t *testing.T) {
	t.Parallel()
	w, team := newTenant(t), admintest.Actor(access.Publisher, "docs-*")
	team.Mappings = []string{"crm"}
	then, state := w.now(), w.state()
	require.NoError(t, admintest.Err(w.As(team).Republish(t.Context(), "crm", admintest.API("get GET /customers/{id}"))))
	require.NoError(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, team, "acme", one(toolset.KindMapping, "crm", then))))
	assert.Equal(t, state, w.state())
}

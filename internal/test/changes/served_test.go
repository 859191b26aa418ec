package changes_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestTheListAPlanAndTheWarningsAgreeOnWhichToolsAreServed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, before string
		denied       []string
	}{
		"policy":     {"policy", `"version"`, frailTools},
		"target":     {"target", `"label"`, frailTools},
		"field rule": {"mapping", `"hide"`, []string{"frail-get"}},
		"binding":    {"toolset", `"include":["create"]`, []string{"frail-create"}},
		"override":   {"toolset", `"title":"Get"`, []string{"frail-get"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFutureFixture(t)
			f.replaceStored(c.kind, "frail", c.before, later+","+c.before)
			allBut := func(served []string) []string {
				return slices.DeleteFunc([]string{"frail-create", "frail-get", "frail-list"}, func(name string) bool { return slices.Contains(served, name) })
			}
			assert.Equal(t, c.denied, allBut(f.Names()))

			stored, err := f.Config.Toolsets().Get(t.Context(), "frail")
			require.NoError(t, err)
			var warnedOf []string
			for _, w := range stored.Warnings {
				for _, e := range w.Endpoints {
					if w.Kind == toolset.Blocked {
						warnedOf = append(warnedOf, "frail-"+e.Key)
					}
				}
			}
			assert.Equal(t, c.denied, warnedOf)

			// Switching the toolset off takes away the tools that it serves, and no others.
			stored.Status = toolset.Inactive
			off := manifest.Manifest{Tenant: fixture.Tenant, Toolsets: []manifest.Toolset{{Toolset: stored}}}
			plan, err := manifest.Plan(t.Context(), f.Gateway, fixture.Platform, off, manifest.Options{})
			require.NoError(t, err)
			var changed []string
			for _, change := range plan.Changes {
				changed = append(changed, change.Name)
			}
			assert.Equal(t, c.denied, allBut(changed))
		})
	}
}

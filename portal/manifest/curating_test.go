package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	includeLine = "include: [readPatron, renew]"
	sourceLine  = "    source: {type: openapi, file: loans.yaml}\n"
)

// tagged is [riverside] with both endpoints under the tag "desk", and chosen as stated.
func tagged(t *testing.T, choice string) manifest.Manifest {
	const tags = "\n      tags: [desk]"
	return riverside(t, "operationId: readPatron", "operationId: readPatron"+tags, "operationId: renew", "operationId: renew"+tags, includeLine, choice)
}

func TestAPlanShowsWhatATagOrAPatternNewlyExposes(t *testing.T) {
	stated := tagged(t, `include: ["tag:desk"]`+"\n        "+`exclude: ["ren*"]`)
	w := newTenant(t, stated)
	assert.Equal(t, []string{"readPatron"}, admintest.Get(t, w.Toolsets(), "staff").Mappings[0].Include)
	costs, err := w.gw.Costs(t.Context(), actor(access.Viewer), "riverside", stated.Toolsets[0].Toolset)
	require.NoError(t, err)
	require.Len(t, costs.Tools, 1)

	exported := w.export(actor(access.Admin))
	assert.Empty(t, w.apply(parse(t, exported), manifest.Options{}).Changes)
	assert.Equal(t, exported, newTenant(t, parse(t, exported)).export(actor(access.Admin)))

	r := w.apply(tagged(t, `include: ["tag:desk"]`), manifest.Options{})
	assert.Contains(t, changes(r, false), "include: +renew")
	assert.Contains(t, changes(r, true), "staff-renew")
}

func TestAMistypedExcludeIsRefusedEvenWhereItWouldChangeNothing(t *testing.T) {
	w := newTenant(t, tagged(t, includeLine))
	_, err := manifest.Plan(t.Context(), w.gw, actor(access.Admin), tagged(t, `include: ["*"]`+"\n        "+`exclude: ["rne*"]`), manifest.Options{})
	assert.Equal(t, []string{"toolsets[0].mappings[0].exclude[0]"}, admintest.Paths(t, err))
}

func TestAManifestThatOmitsAHiddenNameKeepsItUntilOneShowsIt(t *testing.T) {
	with := func(line string) manifest.Manifest { return riverside(t, sourceLine, sourceLine+"    "+line+"\n") }
	w := newTenant(t, riverside(t))
	r := w.apply(with("hide: [cursor, as_of, passport]"), manifest.Options{})
	assert.Contains(t, changes(r, false), "hide: +as_of, +cursor, +passport")
	assert.Contains(t, changes(r, true), "sync.cursor")
	assert.Len(t, warnings(r, "unmatched"), 1)
	exported := w.export(actor(access.Admin))
	assert.Equal(t, exported, newTenant(t, parse(t, exported)).export(actor(access.Admin)))

	for _, m := range []manifest.Manifest{riverside(t), with("hide: [as_of]"), with("hide:")} {
		r = w.apply(m, manifest.Options{})
		assert.Empty(t, r.Changes)
		assert.Contains(t, warnings(r, manifest.UnstatedRule)[0], "cursor, passport")
	}

	r = w.apply(with("show: [passport]"), manifest.Options{})
	assert.Equal(t, []string{`Mapping "loans": Responses now show what was hidden: passport.`}, warnings(r, "shown"))
	assert.Contains(t, changes(r, true), "staff-renew", "the tools change though no schema does")
	w.apply(with("hide: []"), manifest.Options{})
	assert.Empty(t, admintest.Get(t, w.Mappings(), "loans").Hide)
}

func TestEveryPlanWarnsOfAPathThatCouldNotBeChecked(t *testing.T) {
	m := parse(t, `{tenant: riverside, mappings: [{name: notes, endpoints: {read: {keep: [id], response: {id: {as: key}}}},
  source: {type: openapi, text: "{openapi: 3.0.3, paths: {/a: {get: {operationId: read}}}}"}}]}`)
	w := newTenant(t)
	for _, m := range []manifest.Manifest{m, m, parse(t, newTenant(t, m).export(actor(access.Admin)))} {
		assert.Len(t, warnings(w.apply(m, manifest.Options{}), "unchecked"), 1)
	}
}

func TestAPatternThatYAMLTakesForAnAliasIsToldToBeQuoted(t *testing.T) {
	_, err := manifest.Parse([]byte("toolsets: [{mappings: [{exclude: [*Delete]}]}]"))
	assert.ErrorContains(t, err, "put quotes around text that starts with *")
}

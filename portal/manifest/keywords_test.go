package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestKeywordsArePlannedAndExportedHoweverTheyAreWritten(t *testing.T) {
	with := func(keywords string) manifest.Manifest {
		return riverside(t, "renew: {policy: librarians}", "renew: {policy: librarians, keywords: "+keywords+"}")
	}
	w := newTenant(t, riverside(t))
	assert.Empty(t, w.apply(with("[]"), manifest.Options{}).Changes)
	assert.Contains(t, changes(w.apply(with("[keep longer, 404]"), manifest.Options{}), true), "keywords: +404, +keep longer")
	for _, same := range []string{`"keep longer,404"`, `[" keep longer ", "", "404"]`} {
		assert.Empty(t, w.apply(with(same), manifest.Options{}).Changes, same)
	}
	assert.Contains(t, w.export(actor(access.Admin)), "keywords: [keep longer, '404']")

	for keywords, want := range map[string]string{
		"[" + strings.Repeat("a,", 21) + "]": "overrides.renew.keywords: line 27: there are 21 keywords, and a tool may have 20",
		"[" + strings.Repeat("é", 65) + "]":  "has more than 64 characters",
	} {
		_, err := manifest.Plan(t.Context(), w.gw, actor(access.Admin), with(keywords), manifest.Options{})
		require.ErrorContains(t, err, want)
	}
	_, err := manifest.Parse([]byte("tenant: a\ntoolsets: [{mappings: [{overrides: {a: {keywords: [{b: c}]}}}]}]"))
	assert.ErrorContains(t, err, "keywords: line 2: must be a list of words")
}

package manifest_test

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestALoadedSourceKeepsOnlyTheDirectoriesThatItsReferencesNeed(t *testing.T) {
	const checkout = "home/ann/checkout/"
	for ref, name := range map[string]string{"id.yaml": "a.yaml", "../shared/id.yaml": "api/a.yaml", "../api/id.yaml": "api/a.yaml"} {
		id := &fstest.MapFile{Data: []byte("{name: id, in: query, schema: {type: string}}")}
		loaded, err := manifest.Load(fstest.MapFS{
			checkout + "m.yaml": {Data: []byte("{tenant: riverside, mappings: [{name: a, source: {type: openapi, file: api/a.yaml}}]}")},
			checkout + "api/a.yaml": {Data: []byte("openapi: 3.1.0\npaths:\n" +
				"  /a: {get: {operationId: a, parameters: [$ref: " + ref + "]}}\n  /b: {get: {operationId: b, parameters: [$ref: lost.yaml]}}")},
			checkout + "api/id.yaml": id, checkout + "shared/id.yaml": id,
		}, checkout+"m.yaml")
		require.NoError(t, err)
		assert.Equal(t, name, loaded[0].Mappings[0].Source.File)

		w := newTenant(t, loaded[0])
		m, err := w.Mappings().Get(t.Context(), "a")
		require.NoError(t, err)
		require.Len(t, m.Published, 1, ref)
		require.Len(t, m.Skipped, 1, ref)
		assert.NotContains(t, m.Skipped[0].Reason+w.export(actor(access.Admin)), "checkout")
	}
}

func TestAStoreThatFailsDuringDiscoveryIsNoProblemOfTheSource(t *testing.T) {
	w, source := newTenant(t), manifest.Source{Type: mapping.MCP, Target: "wiki"}
	_, err := source.Import(t.Context(), w.gw, actor(access.Admin), "riverside")
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	assert.Equal(t, "source.target", problems[0].Path)

	_, err = source.Import(t.Context(), w.gw, actor(access.Viewer), "riverside")
	require.ErrorIs(t, err, problem.ErrForbidden)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = source.Import(over, w.gw, actor(access.Admin), "riverside")
	require.ErrorIs(t, err, context.Canceled)
	assert.NotErrorAs(t, err, &problems)
}

func TestTheSameDescriptionIsRepublishedIfItsRequiredHeadersWereNotStored(t *testing.T) {
	for header, forget := range map[string]func(*mapping.REST){
		"name: X-HTTP-Method, schema: {enum: [GET, PUT]}":   func(r *mapping.REST) { r.Parameters = nil },
		"name: X-HTTP-Method, schema: {const: GET}":         func(r *mapping.REST) { r.Headers = nil },
		"name: Accept, schema: {const: text/csv}":           func(r *mapping.REST) { r.Accept = "" },
		"name: Content-Type, schema: {const: text/my+json}": func(r *mapping.REST) { r.Body.ContentTypes = r.Body.ContentTypes[1:] },
	} {
		source := manifest.Source{Type: mapping.OpenAPI, Text: "{openapi: 3.1.0, paths: {/a: {post: {requestBody: {content: {application/json: {}}}, " +
			"parameters: [{in: header, required: true, " + header + "}]}}}}"}
		m := manifest.Manifest{Tenant: "riverside", Mappings: []manifest.Mapping{{Mapping: mapping.Mapping{Name: "a"}, Source: &source}}}
		w := newTenant(t, m)
		whole, err := w.API(t.Context(), "a")
		require.NoError(t, err)
		api, err := w.API(t.Context(), "a")
		require.NoError(t, err)
		forget(api.Endpoints[0].REST)
		_, err = w.Republish(t.Context(), "a", api)
		require.NoError(t, err)

		assert.Contains(t, changes(w.apply(m, manifest.Options{}), false), "headers", header)
		api, err = w.API(t.Context(), "a")
		require.NoError(t, err)
		assert.Equal(t, whole, api, header)
		assert.Empty(t, w.apply(m, manifest.Options{}).Changes, header)
	}
}

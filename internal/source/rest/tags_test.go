package rest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestTagsAreReadAlikeFromJSONAndYAML(t *testing.T) {
	files := map[string]string{"b.json": `{"items":[{"put":{"tags":["far"]},"$ref":"#/items/0"}]}`}
	for _, text := range []string{
		"\ufeff\t" + `{"paths":{"\/a":{"summary":"s","get":{"operationId":"one","tags":[" b ","\u00e9",7,{},"b"]}},"/b":{"$ref":"b.json#/items/0"}}}`,
		"paths:\n  /a: {summary: s, get: {operationId: one, tags: [' b ', é, 7, {}, b]}}\n  /b: {$ref: 'b.json#/items/0'}",
	} {
		d, err := readDescription(mapping.Source{Name: "a", Text: text, Files: files})
		require.NoError(t, err)
		tags := d.tags()
		assert.Equal(t, []string{"7", "b", "é"}, tags["one"], text)
		assert.Equal(t, tags["one"], tags["GET /a"], text)
		assert.Equal(t, []string{"far"}, tags["PUT /b"], text)
	}
}

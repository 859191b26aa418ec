package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargeAPIIsCuratedByTagsPatternsAndHiddenNames(t *testing.T) {
	f := newFixture(t)
	const source = `"source": {"type": "openapi", "text": "{openapi: 3.0.3, paths: {/a: {get: {operationId: read, tags: [notes]}, delete: {operationId: noteDelete, tags: [notes]}}}}"}`
	saved := f.do("PUT mappings/notes", `{"hide": ["email"], `+source+`}`).want(http.StatusOK)
	assert.Equal(t, []any{"unmatched"}, saved.at("warnings.*.kind"))
	assert.Equal(t, []any{"email"}, f.do("PUT mappings/notes", `{}`).want(http.StatusOK).at("hide"))
	assert.Nil(t, f.do("PUT mappings/notes", `{"show": ["email"]}`).want(http.StatusOK).at("hide"))
	assert.Equal(t, []any{"read", "noteDelete"}, f.get("mappings/notes/tags").at("items.0.endpoints"))

	const binding = `{"mappings": [{"mapping": "notes", "target": "crm", "include": ["tag:notes"], "exclude": `
	assert.Equal(t, []any{"read"}, f.do("PUT toolsets/notes", binding+`["*Delete"]}]}`).want(http.StatusOK).at("mappings.0.include"))
	refused := f.do("PUT toolsets/notes", binding+`["*Remove"]}]}`).want(http.StatusUnprocessableEntity)
	assert.Equal(t, "mappings[0].exclude[0]", refused.at("errors.0.path"))
}

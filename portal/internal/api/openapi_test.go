package api_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/internal/api"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// base is where the fixture serves the API.
const base = "/admin/api/v1"

// A description is the API's own, which every answer in these tests is held against.
type description struct {
	text []byte
	// operations are by pattern, as in "GET /tenants".
	operations map[string]operation
	mux        *http.ServeMux
	compiler   *jsonschema.Compiler
}

type operation struct {
	Responses map[string]struct{ Headers, Content map[string]json.RawMessage }
}

var described = sync.OnceValue(func() *description {
	served := httptest.NewRecorder()
	api.New(api.Options{}).ServeHTTP(served, httptest.NewRequest(http.MethodGet, "/api/v1/openapi.json", nil))
	d := &description{text: served.Body.Bytes(), operations: map[string]operation{}, mux: http.NewServeMux(), compiler: jsonschema.NewCompiler()}
	var document struct {
		Paths map[string]map[string]operation
	}
	must(0, json.Unmarshal(d.text, &document))
	for path, methods := range document.Paths {
		for method, o := range methods {
			d.operations[strings.ToUpper(method)+" "+path] = o
			d.mux.Handle(strings.ToUpper(method)+" "+base+path, http.NotFoundHandler())
		}
	}
	d.compiler.AssertFormat()
	must(0, d.compiler.AddResource("urn:description", must(jsonschema.UnmarshalJSON(served.Body))))
	return d
})

// pattern returns that of the operation which a request is for, or "".
func (d *description) pattern(r *http.Request) string {
	_, pattern := d.mux.Handler(r)
	return strings.Replace(pattern, base, "", 1)
}

// hold checks that an answer is as described.
func (d *description) hold(t *testing.T, r *http.Request, got reply) {
	t.Helper()
	mediaType := got.header.Get("Content-Type")
	if got.status >= http.StatusBadRequest {
		require.Equal(t, "application/problem+json", mediaType, got.body)
		d.validate(t, got.body, "components", "responses", "Refused", "content", mediaType)
		assert.EqualValues(t, got.status, got.at("status"))
		assert.Equal(t, got.status == http.StatusUnprocessableEntity, got.at("errors") != nil, got.body)
		assert.Empty(t, got.header.Get("ETag"))
		return
	}
	pattern, status := d.pattern(r), strconv.Itoa(got.status)
	response, ok := d.operations[pattern].Responses[status]
	require.True(t, ok, "%s %s answers %s, which is not described", r.Method, r.URL, status)
	assert.Equal(t, response.Headers["ETag"] != nil, got.header.Get("ETag") != "", "the ETag of %s", pattern)
	if len(response.Content) == 0 {
		assert.Empty(t, got.body)
		return
	}
	require.Contains(t, response.Content, mediaType)
	if method, path, _ := strings.Cut(pattern, " "); mediaType == "application/json" {
		d.validate(t, got.body, "paths", path, strings.ToLower(method), "responses", status, "content", mediaType)
	}
}

// holdBody checks that a request's body, if it has one, is as described.
func (d *description) holdBody(t *testing.T, r *http.Request) {
	t.Helper()
	if method, path, _ := strings.Cut(d.pattern(r), " "); r.ContentLength > 0 {
		d.validate(t, string(must(io.ReadAll(must(r.GetBody())))), "paths", path, strings.ToLower(method), "requestBody", "content", "application/json")
	}
}

// validate holds JSON against the schema of the media type at a place in the description.
func (d *description) validate(t *testing.T, text string, place ...string) {
	t.Helper()
	location := []string{"urn:description#"}
	for _, name := range append(place, "schema") {
		location = append(location, url.PathEscape(strings.ReplaceAll(name, "/", "~1")))
	}
	schema, err := d.compiler.Compile(strings.Join(location, "/"))
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(text)))), text)
}

func TestTheDescriptionHasEachRouteOnce(t *testing.T) {
	assert.ElementsMatch(t, api.Patterns(), slices.Collect(maps.Keys(described().operations)))
}

func TestTheDescriptionImportsWithNothingSkipped(t *testing.T) {
	imported, err := openapi.Import(described().text)
	require.NoError(t, err)
	assert.Empty(t, imported.Skipped)
	require.Len(t, imported.Flagged, 1)
	assert.Equal(t, "exportAuditLog", imported.Flagged[0].Key, "it alone is a stream")
	assert.Len(t, imported.Endpoints, len(api.Patterns()))
	for _, e := range imported.Endpoints {
		assert.NotContains(t, e.Key, " ", "an operationId is missing or repeated")
	}
}

func TestTheAPICanBePublishedAsTools(t *testing.T) {
	f := newFixture(t)
	source := must(json.Marshal(map[string]string{"type": "openapi", "text": f.get("/openapi.json").body}))
	got := f.do("PUT mappings/admin", `{"source": `+string(source)+`}`).want(http.StatusOK)
	assert.Equal(t, []any{}, got.at("skipped"))
	assert.Len(t, got.at("published"), len(api.Patterns()))
}

func TestTheDescriptionsServerIsTheMount(t *testing.T) {
	f := newFixture(t)
	server := must(must(url.Parse(f.server.URL + base + "/openapi.json")).Parse(f.get("/openapi.json").at("servers.0.url").(string)))
	assert.Equal(t, f.server.URL+base, server.String())
}

package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

type objectSchema struct {
	Type       string
	Properties map[string]json.RawMessage
	Required   []string
}

func TestStructureModeListsTheSameFieldsWithoutAnnotations(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := startDirectory(t, toolset.Toolset{Name: "full"}, toolset.Toolset{Name: "bare", Discovery: discovery.Structure})
		s := c.connect(t, g.URL, g.Key)
		tools := s.tools()

		assert.JSONEq(t, `{"type": "object", "required": ["topic"], "additionalProperties": false, "properties": {
			"topic": {"type": "string", "description": "A research topic."},
			"role": {"type": "string", "enum": ["faculty", "student"]},
			"format": {"type": "string", "format": "date", "description": "The date to report as of."}
		}}`, string(tools["full-find"].InputSchema))
		assert.JSONEq(t, `{"type": "object", "required": ["topic"], "additionalProperties": false, "properties": {
			"topic": {"type": "string"},
			"role": {"type": "string", "enum": ["faculty", "student"]},
			"format": {"type": "string"}
		}}`, string(tools["bare-find"].InputSchema))
		assert.Equal(t, "Find people by topic.", tools["bare-find"].Description)
		assert.Empty(t, tools["full-find"].OutputSchema)
		assert.JSONEq(t, found, string(s.succeeds("bare-find", question).Results))
	})
}

func TestALazyToolWorksOnceItIsDescribed(t *testing.T) {
	forEachEndpoint(t, func(t *testing.T, c client, path string) {
		g := startDirectory(t, toolset.Toolset{Name: "research", Discovery: discovery.Lazy})
		s := c.connect(t, g.URL+path, g.Key)
		tools := s.tools()
		require.Contains(t, tools, "describe_tools")
		placeholder := recode[objectSchema](t, tools["research-find"].InputSchema)
		assert.Equal(t, "object", placeholder.Type)
		assert.Empty(t, placeholder.Properties)
		assert.Contains(t, s.fails("research-find", question), "describe_tools")

		described := recode[[]tool](t, s.succeeds("describe_tools", `{"names": ["research-find"]}`).Results)
		require.Len(t, described, 1)
		schema := recode[objectSchema](t, described[0].InputSchema)
		assert.ElementsMatch(t, []string{"topic", "_schema"}, schema.Required)
		digest := recode[struct{ Const string }](t, schema.Properties["_schema"]).Const

		const lazyQuestion = `{"topic": "robots & ethics", "_schema": %q}`
		assert.JSONEq(t, found, string(s.succeeds("research-find", fmt.Sprintf(lazyQuestion, digest)).Results))
		assert.Contains(t, s.fails("research-find", fmt.Sprintf(lazyQuestion, "stale")), "describe_tools")
	})
}

// The TypeScript SDK holds each result, an error's too, against the schema that it listed.
func TestResultsMatchTheListedOutputSchema(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := startDirectory(t, toolset.Toolset{Name: "research", OutputSchema: true})
		s := c.connect(t, g.URL, g.Key)
		output := recode[objectSchema](t, s.tools()["research-find"].OutputSchema)
		assert.ElementsMatch(t, []string{"results", "provenance"}, output.Required)
		assert.Contains(t, string(output.Properties["results"]), `"office"`)
		assert.NotRegexp(t, "prsn_nm|kw_txt|emp_no", string(output.Properties["results"]))

		assert.JSONEq(t, found, string(s.succeeds("research-find", question).Results))
		assert.JSONEq(t, `null`, string(s.succeeds("research-ping", `{}`).Results))
		assert.Contains(t, s.fails("research-find", `{}`), "topic")
		assert.Contains(t, s.fails("research-find", `{"topic": "outage"}`), "503")
		g.Quarantine(t, "research-find")
		assert.Contains(t, s.fails("research-find", question), "offline")
	})
}

// A filter has what a reflected schema writes as "true" and as "$ref", either of
// which can make a client refuse the whole list.
type filter struct {
	Field string         `json:"field"`
	Value any            `json:"value,omitempty"`
	Extra map[string]any `json:"extra,omitempty"`
	Not   *filter        `json:"not,omitempty"`
	All   []filter       `json:"all,omitempty"`
}

func echo() registry.Function {
	return registry.Func("echo", "Return the filter.", func(_ context.Context, f filter) (filter, error) { return f, nil })
}

func TestAGoFunctionWithAnyAndRecursiveFieldsIsUsable(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := rig.Start(t)
		g.PublishFunctions(t, registry.Exposure{Name: "filters", Label: "Filters", OutputSchema: true}, echo())
		s := c.connect(t, g.URL+"/filters", g.Key)
		listed := s.tools()["echo"]
		assert.Equal(t, []string{"field"}, recode[objectSchema](t, listed.InputSchema).Required)
		assert.NotContains(t, string(listed.InputSchema)+string(listed.OutputSchema), "$ref")

		nest := func(inner string) string {
			for range 12 { // Deeper than the listed schema goes.
				inner = `{"field": "outer", "not": {"field": "inner", "all": [` + inner + `]}}`
			}
			return inner
		}
		arguments := nest(`{"field": "leaf", "value": [1.5, "two", null, {"three": true}], "extra": {"four": 4}}`)
		answer := s.succeeds("echo", arguments)
		assert.JSONEq(t, arguments, string(answer.Results))
		assert.Equal(t, "Filters", answer.Provenance.Source)
		assert.Contains(t, s.fails("echo", nest(`{"field": 7}`)), "all[0].field")
	})
}

func TestThePetstoreIsListedAndCalled(t *testing.T) {
	api, err := openapi.Import(rig.Corpus(t, "openapi/petstore-3.0.yaml"))
	require.NoError(t, err)
	const pet = `{"id": 7, "name": "Rex", "photoUrls": [], "tags": [{"id": 1, "name": "dog"}], "status": "sold"}`

	forEachClient(t, func(t *testing.T, c client) {
		reply := func(w http.ResponseWriter, body string) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		}
		petstore := http.NewServeMux()
		petstore.HandleFunc("GET /pet/7", func(w http.ResponseWriter, _ *http.Request) { reply(w, pet) })
		petstore.HandleFunc("GET /pet/findByStatus", func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "status=sold", r.URL.RawQuery)
			reply(w, "["+pet+"]")
		})
		petstore.HandleFunc("POST /pet", func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			reply(w, string(body))
		})
		petstore.HandleFunc("DELETE /pet/7", func(http.ResponseWriter, *http.Request) {})

		g := rig.Start(t)
		g.PublishAPI(t, mapping.Mapping{Name: "petstore", API: api}, petstore)
		g.PublishToolset(t, toolset.Toolset{Name: "pets", OutputSchema: true}, "petstore")
		s := c.connect(t, g.URL, g.Key)

		assert.Len(t, s.tools(), 19)
		assert.JSONEq(t, pet, string(s.succeeds("pets-addPet", pet).Results))
		assert.JSONEq(t, pet, string(s.succeeds("pets-getPetById", `{"petId": 7}`).Results))
		assert.JSONEq(t, "["+pet+"]", string(s.succeeds("pets-findPetsByStatus", `{"status": "sold"}`).Results))
		assert.JSONEq(t, `null`, string(s.succeeds("pets-deletePet", `{"petId": 7}`).Results))
		assert.Contains(t, s.fails("pets-getPetById", `{"petId": "7"}`), "petId")
		assert.Contains(t, s.fails("pets-getPetById", `{"petId": 8}`), "404")
	})
}

package toolset_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestARepublishNeverExposesANewEndpoint(t *testing.T) {
	w := admintest.New(t)
	saved := w.Save("support", admintest.Bind("billing", toolset.AllEndpoints))
	w.Publish("billing", "invoice GET /invoices", "refund POST /refunds", "purge DELETE /invoices")

	admintest.Put(t, w.Toolsets(), saved)
	assert.Equal(t, []string{"support-invoice", "support-refund"}, activeTools(w))
}

func TestADroppedEndpointIsOffUntilItReturnsWithItsRules(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get", "list"))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	before := w.Row("support-get")

	w.Publish("crm", "list GET /customers")
	set := admintest.Get(t, w.Toolsets(), "support")
	set.Title = "It blocks no edit"
	assert.Equal(t, []toolset.WarningKind{toolset.MissingEndpoint}, kinds(admintest.Put(t, w.Toolsets(), set).Warnings))
	assert.Equal(t, []string{"support-list"}, activeTools(w))

	w.Publish("crm", admintest.CRM()...)
	assert.Equal(t, before, w.Row("support-get"))
	assert.Empty(t, admintest.Get(t, w.Toolsets(), "support").Warnings)
}

func TestAToolsOwnPolicyFollowsItsOperationToANewKey(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})

	w.Publish("crm", "fetch GET /customers/{other}", "list GET /customers")
	w.Save("support", admintest.Bind("crm", toolset.AllEndpoints))
	assert.Equal(t, "leads", w.Row("support-fetch").Rules.Policy)
	assert.Empty(t, w.Row("support-list").Rules.Policy)
}

func TestAToolsetThatStatesARuleOfADroppedEndpointCanBeSavedAgainAndAgain(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", toolset.AllEndpoints)
	b.Overrides = map[string]toolset.Override{"get": {Policy: new("leads")}}
	w.Save("support", b)
	w.Publish("crm", "list GET /customers")

	assert.Equal(t, w.Save("support", b), w.Save("support", b))
}

func TestAChangedMethodKeepsAToolOffUntilItIsSelectedAgain(t *testing.T) {
	for name, republishes := range map[string][]string{
		"changed":              {"get DELETE /customers/{id}"},
		"dropped and returned": {"other GET /other", "get DELETE /customers/{id}"},
		"changed back":         {"get DELETE /customers/{id}", "get GET /customers/{id}"},
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			w.Save("support", admintest.Bind("crm", "get"))
			id := w.Row("support-get").ID
			for _, operation := range republishes {
				w.Publish("crm", operation)
			}
			assert.Empty(t, activeTools(w))

			for _, include := range []string{"get", toolset.AllEndpoints} {
				assert.Contains(t, kinds(w.Save("support", admintest.Bind("crm", include)).Warnings), toolset.MethodChanged)
				assert.False(t, w.Row("support-get").Active)
			}

			w.Save("support", admintest.Bind("crm"))
			assert.Empty(t, w.Save("support", admintest.Bind("crm", "get")).Warnings)
			assert.True(t, w.Row("support-get").Active)
			assert.Equal(t, id, w.Row("support-get").ID)
		})
	}
}

func TestAFieldRuleThatMatchesNothingRefusesThePublish(t *testing.T) {
	w := admintest.New(t)
	err := admintest.RefusedPut(w, w.Mappings(), mapping.Mapping{Name: "crm", RequiredPolicy: "nothing", Endpoints: map[string]mapping.Rules{
		"get": {
			Request:  map[string]mapping.Field{"a": {As: "b"}, "c": {Fixed: json.RawMessage(`1`)}, "d": {FromClaim: "org"}},
			Response: map[string]mapping.Field{"snn": {Hide: true}},
		},
		"list":   {Keep: []string{"nam"}},
		"remove": {Name: "get"},
		"absent": {Title: "x"},
	}})
	assert.ElementsMatch(t, []string{
		"requiredPolicy", "endpoints.get.request.a", "endpoints.get.request.c", "endpoints.get.request.d",
		"endpoints.get.response.snn", "endpoints.list.keep[0]", "endpoints.remove.name", "endpoints.absent",
	}, admintest.Paths(t, err))
}

func TestARepublishCannotLeaveAHiddenFieldUnguarded(t *testing.T) {
	w := admintest.New(t)
	m := admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{
		"get": {Response: map[string]mapping.Field{"ssn": {Hide: true}}},
	}})

	m.API = admintest.API("get GET /customers/{id}")
	output := json.RawMessage(`{"type":"object","properties":{"tax_id":{"type":"string"}}}`)
	m.API.Endpoints[0].Output = output
	guarded := map[string]mapping.Field{"ssn": {Hide: true}, "tax_id": {Hide: true, Withheld: true}}
	m = admintest.Put(t, w.Mappings(), m)
	assert.Equal(t, guarded, m.Endpoints["get"].Response, "the field is renamed")
	m.API = admintest.API("getCustomer GET /customers/{id}")
	m.API.Endpoints[0].Output = output
	assert.Equal(t, guarded, admintest.Put(t, w.Mappings(), m).Endpoints["getCustomer"].Response, "the operation is renamed")
}

func TestAMalformedMappingIsRefusedAtItsField(t *testing.T) {
	w := admintest.New(t)
	for path, m := range map[string]mapping.Mapping{
		"source": {Name: "new"},
		"endpoints.get.request.q.fixed": {Name: "crm", Endpoints: map[string]mapping.Rules{
			"get": {Request: map[string]mapping.Field{"q": {Fixed: json.RawMessage(`unquoted`)}}},
		}},
		"publishers[0]": {Name: "crm", Publishers: []string{"two words"}},
	} {
		assert.Equal(t, []string{path}, admintest.Paths(t, admintest.RefusedPut(w, w.Mappings(), m)))
	}
}

func TestAnUnsoundEndpointIsSkippedAndCostsNoOther(t *testing.T) {
	w := admintest.New(t)
	api := admintest.API("good GET /a", "bad GET /b")
	api.Endpoints[1].Input = json.RawMessage(`{"type":"object","properties":{"q":{"$ref":"#/$defs/Absent"}}}`)

	m := admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", API: api})
	assert.Equal(t, map[string]string{"good": "good"}, defaultNames(t, m))
	assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", admintest.Bind("crm", "bad"))), `skipped the endpoint "bad"`)
}

func TestThePetstoreIsPublishedWhole(t *testing.T) {
	corpus := os.Getenv("MCPGOV_CORPUS")
	if corpus == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	api, err := openapi.ImportFS(os.DirFS(corpus), "openapi/petstore-3.0.yaml")
	require.NoError(t, err)
	w := admintest.New(t)
	m := admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "pets", API: api, Endpoints: map[string]mapping.Rules{
		"getPetById":    {Name: "get_pet", Request: map[string]mapping.Field{"petId": {As: "id"}}, Response: map[string]mapping.Field{"tags[].name": {As: "label"}}},
		"getUserByName": {Response: map[string]mapping.Field{"password": {Hide: true}}},
	}})
	assert.Empty(t, m.Skipped)
	admintest.Put(t, w.Targets(), mapping.Target{Name: "pets", URL: "https://pets.example/api/v3"})

	assert.Empty(t, w.Save("store", admintest.Bind("pets", toolset.AllEndpoints)).Warnings)
	assert.Len(t, activeTools(w), 19)
	assert.Equal(t, "GET pets.example/api/v3/pet/{}", w.Row("store-get_pet").Operation)
	stored, err := w.API(t.Context(), "pets")
	require.NoError(t, err)
	assert.Equal(t, api.Source, stored.Source)
}

package calls_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const itemsDescription = `
openapi: 3.1.0
paths:
  /items:
    parameters:
      - {name: after, in: query, schema: {type: [string, "null"]}}
      - {name: limit, in: query, schema: {type: integer}}
    get:
      operationId: list
      parameters: [{name: q, in: query, required: true, schema: {type: [string, "null"]}}]
    delete:
      operationId: remove
      parameters: [{name: ids, in: query, required: true, schema: {type: array, items: {type: integer}}}]
    query:
      operationId: filter
      requestBody: {content: {application/json: {schema: {properties: {owner: {type: [string, "null"]}, page: {type: integer}}}}}}
    post:
      operationId: search
      parameters: [{name: X-HTTP-Method-Override, in: header, required: true, schema: {enum: [GET]}}]
  /items/{id}:
    get:
      operationId: tunnel
      parameters: [{name: _method, in: query, schema: {type: string}}]
    post:
      operationId: change
      parameters: [{name: X-HTTP-Method, in: header, required: true, schema: {enum: [PUT, DELETE]}}]
  /purge:
    post:
      operationId: purge
      parameters:
        - {name: X-Method-Override, in: header, required: true, schema: {const: DELETE}}
        - {name: X-Trace, in: header, required: true, schema: {type: string}}
`

func itemsAPI(t *testing.T, oldnew ...string) *mapping.API {
	api, err := openapi.Import([]byte(strings.NewReplacer(oldnew...).Replace(itemsDescription)))
	require.NoError(t, err)
	require.Empty(t, api.Skipped)
	return api
}

// newItemsFixture publishes an API in place of the fixture's own.
func newItemsFixture(t *testing.T, api *mapping.API) *fixture.Fixture {
	f := fixture.New(t)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: api})
	reselect(f)
	return f
}

// reselect includes every endpoint afresh, which accepts a change of method.
func reselect(f *fixture.Fixture) {
	require.NoError(f.T, f.Config.Toolsets().Delete(f.T.Context(), "support", 0))
	fixture.Put(f.T, f.Config.Toolsets(), fixture.CRMToolset("support", toolset.AllEndpoints))
}

func TestAnEmptyListIsRefusedUnderItsExposedName(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	f.SetRules("remove", mapping.Rules{Request: map[string]mapping.Field{"ids": {As: "items"}}})
	told := f.Fails("support-remove", `{"items":[]}`)
	assert.Equal(t, []string{"items"}, told.Paths())
	assert.Contains(t, told.Text, "empty list")
	assert.Contains(t, told.Text, `leaving it out may mean "all"`)
	assert.Empty(t, f.CRM.Received())
}

func TestNullIsAbsenceOnlyInAnOptionalArgumentOfAReadOnlyTool(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	f.SetRules("filter", mapping.Rules{Request: map[string]mapping.Field{"after": {As: "cursor"}}})
	for _, name := range []string{"after", "limit"} {
		told := f.Fails("support-remove", `{"ids":[1],"`+name+`":null}`)
		assert.Equal(t, []string{name}, told.Paths())
		assert.Contains(t, told.Text, "leave it out")
	}
	assert.NotContains(t, f.Fails("support-remove", `{"ids":null}`).Text, "leave it out")
	assert.Equal(t, []string{"q"}, f.Fails("support-list", `{"q":null}`).Paths())
	assert.Empty(t, f.CRM.Received())

	f.Succeeds("support-list", `{"after":null,"q":"x","limit":null}`)
	assert.Equal(t, "/v2/items?q=x", f.CRM.Last().URI)
	f.Succeeds("support-filter", `{"cursor":null,"owner":null,"page":null}`)
	assert.Equal(t, `/v2/items {"owner":null}`, f.CRM.Last().URI+" "+f.CRM.Last().Body, "a null that can be sent is")
}

func TestAReadOnlyToolTakesMoreNullsThanOneRefusalLists(t *testing.T) {
	t.Parallel()
	var properties, arguments string
	for i := range 60 {
		properties, arguments = properties+fmt.Sprintf("p%d: {type: string}, ", i), arguments+fmt.Sprintf(`"p%d":null,`, i)
	}
	f := newItemsFixture(t, itemsAPI(t, "owner:", properties+"owner:"))
	f.Succeeds("support-filter", `{`+arguments+`"page":1}`)
	assert.Equal(t, `{"page":1}`, f.CRM.Last().Body)
}

func TestAFilledValueThatCannotBeSentIsNotBlamedOnTheModel(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	_, err := f.Config.Mappings().Put(t.Context(), mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{
		"remove": {Request: map[string]mapping.Field{"ids": {Fixed: json.RawMessage(`[]`)}}},
	}})
	require.ErrorContains(t, err, "endpoints.remove.request.ids.fixed")

	f.SetRules("tunnel", mapping.Rules{Request: map[string]mapping.Field{"id": {FromClaim: "item"}}})
	told := f.Holding(access.Claims{Custom: map[string]access.Values{"item": {".."}}}).Fails("support-tunnel", `{}`)
	assert.Contains(t, told.Message, "the gateway fills in")
	assert.Contains(t, f.LastRecord().Reason, "for id")
	assert.Empty(t, f.CRM.Received())
}

func TestARequiredHeaderForTheCallersCorrelationIDIsNeverLeftOut(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	for _, policy := range []correlation.Policy{{Strategy: correlation.CallerOnly, Header: "X-Trace"}, {Strategy: correlation.Both, SecondaryHeader: "X-Trace"}} {
		f.EditToolset(func(s *toolset.Toolset) { s.Correlation = policy })
		assert.Contains(t, f.Fails("support-purge", `{}`).Message, "X-Correlation-Id")
		f.Succeeds("support-search", `{}`)
		f.With("X-Correlation-Id", "c1").Succeeds("support-purge", `{}`)
		assert.Equal(t, "c1", f.CRM.Last().Header.Get("X-Trace"))
	}
	assert.Len(t, f.CRM.Received(), 4)

	f.EditToolset(func(s *toolset.Toolset) {
		s.RateLimit = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}
	})
	f.Fails("support-purge", `{}`) // It spends no allowance.
	f.With("X-Correlation-Id", "c1").Succeeds("support-purge", `{}`)
}

func TestARequiredOverrideIsSent(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	f.Succeeds("support-search", `{}`)
	assert.Equal(t, "POST GET", f.CRM.Last().Method+" "+f.CRM.Last().Header.Get("X-HTTP-Method-Override"))
	f.Succeeds("support-change", `{"id":"7","X-HTTP-Method":"PUT"}`)
	assert.Equal(t, "PUT", f.CRM.Last().Header.Get("X-HTTP-Method"))

	assert.Equal(t, []string{"X-HTTP-Method"}, f.Fails("support-change", `{"id":"7"}`).Paths())
	assert.Equal(t, []string{"_method"}, f.Fails("support-tunnel", `{"id":"7","_method":"trace"}`).Paths())
	assert.Len(t, f.CRM.Received(), 2)
}

func TestNeitherAProfileNorATargetOverridesTheMethod(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, p := range []mapping.AuthProfile{{Header: "X-HTTP-Method-Override"}, {Query: "_method"}} {
		p.Name, p.Type, p.Secret, p.Targets = "p", mapping.APIKey, "verb", []string{"crm"}
		_, err := f.Config.AuthProfiles().Put(t.Context(), p)
		assert.ErrorContains(t, err, "change the method")
	}
	_, err := f.Config.Targets().Put(t.Context(), mapping.Target{Name: "crm", URL: f.CRM.URL + "?_method=DELETE"})
	assert.ErrorContains(t, err, "change the method")
}

// withoutOverrides makes an import into what the first release stored.
func withoutOverrides(api *mapping.API) *mapping.API {
	for i, e := range api.Endpoints {
		if e.REST.Headers = nil; e.Key == "change" {
			e.REST.Parameters = e.REST.Parameters[1:]
			api.Endpoints[i].Input = json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"}}}`)
		}
		if e.REST.Method == http.MethodPost {
			api.Endpoints[i].Hints = mapping.Hints{}
		}
	}
	return api
}

func TestAnEndpointStoredWithoutItsOverrideIsMendedOrNotServed(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, withoutOverrides(itemsAPI(t)))
	f.Succeeds("support-search", `{}`)
	assert.Equal(t, "GET", f.CRM.Last().Header.Get("X-HTTP-Method-Override"))
	assert.True(t, f.Entry("support-search").Annotations["readOnlyHint"])
	f.CannotFind("support-change")
	assert.Contains(t, f.Log.String(), "until its mapping is republished")

	_, err := f.Config.Republish(t.Context(), "crm", itemsAPI(t))
	require.NoError(t, err)
	f.Succeeds("support-change", `{"id":"7","X-HTTP-Method":"PUT"}`)
}

func TestAStoredOverrideIsFoundHoweverItIsDescribed(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"JSON with a reference": {"api/main": "\ufeff{\n\t" + `"swagger":"2.0","paths":{"\/a":{"post":{"parameters":[{"$ref":"#/parameters/o"}]},"put":{}}},
			"parameters":{"o":{"name":"x-http-method","in":"header","required":true,"type":"string","default":"GET","description":"\ud83d\ude00"}}}`},
		"merge keys, on the path": {"api/main": `
openapi: 3.0.3
x-header: &header {in: header, required: true, name: X-HTTP-Method}
paths:
  /a:
    parameters: [{<<: *header, schema: {enum: [GET]}}]
    post: {}
    put: {parameters: [{<<: [*header], required: false, schema: {}}]}`},
		"other files": {
			"api/main":        `{openapi: 3.1.0, paths: {/a: {$ref: "../shared/a#/paths/~1a"}}}`,
			"shared/a":        `paths: {/a: {put: {}, post: {parameters: [{name: X-HTTP-Method, in: header, required: true, schema: {$ref: "the%20verb"}}]}}}`,
			"shared/the verb": `const: GET`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			fsys := fstest.MapFS{}
			for path, text := range files {
				fsys[path] = &fstest.MapFile{Data: []byte(text)}
			}
			api, err := openapi.ImportFS(fsys, "api/main")
			require.NoError(t, err)
			f := newItemsFixture(t, withoutOverrides(api))
			for tool, want := range map[string]string{"support-post_a": "GET", "support-put_a": ""} {
				f.Succeeds(tool, `{}`)
				assert.Equal(t, want, f.CRM.Last().Header.Get("X-HTTP-Method"), tool)
			}
		})
	}
}

package calls_test

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// publishing returns a fixture whose toolset has all of a description in place
// of the CRM's, and the mapping as it was stored.
func publishing(t *testing.T, description string) (*fixture.Fixture, mapping.Mapping) {
	t.Helper()
	f := fixture.New(t)
	api, err := openapi.Import([]byte(description))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: api})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("support", toolset.AllEndpoints))
	stored, err := f.Config.Mappings().Get(t.Context(), "crm")
	require.NoError(t, err)
	return f, stored
}

// posting describes one operation, "do", that takes a JSON body.
func posting(schema, components string) string {
	return fmt.Sprintf(`openapi: 3.0.3
paths: {/do: {post: {operationId: do, requestBody: {required: true, content: {application/json: {schema: %s}}}}}}
components: {schemas: {%s}}`, schema, components)
}

// sends makes a call, and returns the method, URI, media type and body that the API got.
func sends(f *fixture.Fixture, tool, arguments string) string {
	f.T.Helper()
	f.Succeeds(tool, arguments)
	r := f.CRM.Last()
	return strings.TrimSpace(r.Method + " " + r.URI + " " + r.Header.Get("Content-Type") + " " + r.Body)
}

func TestAnyOperationIDGivesACallableTool(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `openapi: 3.0.3
paths:
  /a: {get: {operationId: `+strings.Repeat("long", 20)+`}}
  /b: {get: {operationId: "pets.list:all"}}
  /c: {get: {operationId: twice}}
  /d: {get: {operationId: twice}}
  /e: {get: {}}
  /f: {get: {operationId: Kept-As_is}}`)
	reached := map[string]string{}
	for _, name := range f.Names() {
		assert.Regexp(t, `^support-[\w-]{1,48}$`, name)
		reached[sends(f, name, `{}`)] = name
	}
	assert.Len(t, reached, 6)
	assert.Subset(t, reached, map[string]string{
		"GET /v2/b": "support-pets_list_all", "GET /v2/c": "support-get_c", "GET /v2/e": "support-get_e", "GET /v2/f": "support-Kept-As_is",
	})
}

func TestAliasedArgumentsAndAPathKeysQueryGoToTheirOwnPlaces(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `openapi: 3.0.3
paths:
  /users/{id}?beta=true:
    put:
      operationId: do
      parameters:
        - {name: id, in: path, schema: {type: string}}
        - {name: "filter[appId]", in: query, schema: {type: string}}
        - {name: projects.any, in: query, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}`)
	assert.Equal(t, `PUT /v2/users/u?beta=true&filter%5BappId%5D=a&projects.any=p application/json {"id":7}`,
		sends(f, "support-do", `{"id":"u","filter_appId":"a","projects_any":"p","body_id":7}`))
	assert.Equal(t, []string{"beta"}, f.Fails("support-do", `{"id":"u","beta":false}`).Paths())
}

func TestEveryShapeOfBodyIsListedUnderAPlainRootCheckedAndSent(t *testing.T) {
	t.Parallel()
	const components = `A: {type: object, required: [a], properties: {a: {type: integer}}}, B: {type: object, required: [b], properties: {b: {type: string}}}`
	const a, b = `{$ref: "#/components/schemas/A"}`, `{$ref: "#/components/schemas/B"}`
	for _, c := range []struct{ schema, listed, good, sent, bad string }{
		{`{oneOf: [` + a + `,` + b + `]}`, `"properties":{"body":{`, `{"body":{"b":"x"}}`, `{"b":"x"}`, `{"body":{"a":"x"}}`},
		{`{anyOf: [` + a + `,` + b + `]}`, `"properties":{"body":{`, `{"body":{"a":1}}`, `{"a":1}`, `{"body":{}}`},
		{`{allOf: [` + a + `,` + b + `]}`, `"required":["a","b"]`, `{"a":1,"b":"x"}`, `{"a":1,"b":"x"}`, `{"a":1}`},
		{`{type: array}`, `"items":{}`, `{"body":[1,"x"]}`, `[1,"x"]`, `{"body":{}}`},
		{`{properties: {shared: ` + a + `}}`, `"a":{"type":"integer"}`, `{"shared":{"a":1}}`, `{"shared":{"a":1}}`, `{"shared":"{\"a\":1}"}`},
		{`{properties: {n: {type: string, nullable: true}}}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"n":null}`, `{"n":null}`, `{"n":1}`},
		{`{properties: {n: {type: number, minimum: 0, exclusiveMinimum: true}}}`, `"exclusiveMinimum":0`, `{"n":0.1}`, `{"n":0.1}`, `{"n":0}`},
		{`{properties: {p: {type: string, pattern: '^(?!admin)\w+$'}}}`, `"p":`, `{"p":"ann"}`, `{"p":"ann"}`, `{"p":"admin1"}`},
		{`{properties: {p: {type: string, pattern: '^(\w)\1$'}}}`, `"p":`, `{"p":"aa"}`, `{"p":"aa"}`, `{"p":"ab"}`},
	} {
		f, _ := publishing(t, posting(c.schema, components))
		listed := string(f.Entry("support-do").InputSchema)
		assert.Regexp(t, `^\{"type":"object",`, listed)
		assert.Contains(t, listed, c.listed)
		assert.NotRegexp(t, `\$ref|nullable|allOf`, listed)
		assert.NotEmpty(t, f.Fails("support-do", c.bad).Faults, c.schema)
		assert.Equal(t, "POST /v2/do application/json "+c.sent, sends(f, "support-do", c.good))
		assert.Len(t, f.CRM.Received(), 1)
	}
}

func TestARecursiveFilterIsListedInPartButCheckedAndRenamedAtEveryDepth(t *testing.T) {
	t.Parallel()
	const filter, depth = `{$ref: "#/components/schemas/Filter"}`, 20
	f, _ := publishing(t, posting(`{properties: {filter: `+filter+`}}`,
		`Filter: {type: object, properties: {op: {enum: [and]}, all: {type: array, items: `+filter+`}, any: {type: array, items: `+filter+`}}}`))
	f.SetRules("do", mapping.Rules{Request: map[string]mapping.Field{"filter.op": {As: "operator"}}})
	listed := string(f.Entry("support-do").InputSchema)
	assert.Less(t, len(listed), 64_000)
	assert.NotRegexp(t, `\$ref|"op"`, listed)

	nested := func(leaf string) string {
		return `{"filter":` + strings.Repeat(`{"all":[`, depth) + leaf + strings.Repeat(`]}`, depth) + `}`
	}
	assert.Equal(t, "POST /v2/do application/json "+nested(`{"op":"and"}`), sends(f, "support-do", nested(`{"operator":"and"}`)))
	assert.Equal(t, []string{"filter" + strings.Repeat(".all[0]", depth) + ".operator"}, f.Fails("support-do", nested(`{"operator":"xor"}`)).Paths())
}

func TestAReferenceThatDanglesOrPointsAtAURLCostsOneOperationAndFetchesNothing(t *testing.T) {
	t.Parallel()
	web := fixture.NewBackend(t)
	f, stored := publishing(t, `openapi: 3.1.0
paths:
  /a:
    get: {operationId: sound}
    put: {operationId: dangling, parameters: [{$ref: "#/components/parameters/Gone"}]}
    post: {operationId: remote, parameters: [{name: p, in: query, schema: {$ref: "`+web.URL+`/p.json"}}]}`)
	assert.Equal(t, []string{"support-sound"}, f.Names())
	require.Len(t, stored.Skipped, 2)
	assert.Contains(t, stored.Skipped[0].Reason, "#/components/parameters/Gone")
	assert.Contains(t, stored.Skipped[1].Reason, web.URL+"/p.json")
	assert.Equal(t, "line 6", stored.Skipped[1].Position)
	assert.Empty(t, web.Received())
}

func TestFieldsNamedLikeKeywordsAreInEveryModesSchema(t *testing.T) {
	t.Parallel()
	const fields = `title: {type: string}, description: {type: string}, format: {type: string}`
	f, _ := publishing(t, posting(`{properties: {`+fields+`, properties: {type: object, properties: {`+fields+`}}}}`, ""))
	for _, mode := range []discovery.Mode{discovery.Full, discovery.Structure, discovery.Lazy} {
		f.EditToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		schema := string(f.Entry("support-do").InputSchema)
		if mode == discovery.Lazy {
			schema = string(f.CallTool("describe_tools", `{"names":["support-do"]}`).Result.StructuredContent)
		}
		for _, name := range []string{"title", "description", "format"} {
			assert.Equal(t, 2, strings.Count(schema, `"`+name+`":{"type":"string"}`), "%s in %s", name, schema)
		}
		assert.Contains(t, schema, `"properties":{"type":"object"`)
	}
}

func TestABodysMediaTypeFitsItsSchemaUnlessTheEndpointSetsOne(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `swagger: "2.0"
consumes: ["*/*"]
paths:
  /a:
    parameters: [{name: b, in: body, schema: {type: object, properties: {n: {type: integer}}}}]
    post: {operationId: create}
    patch:
      operationId: patch
      consumes: [application/json-patch+json, application/strategic-merge-patch+json, application/merge-patch+json]`)
	assert.Equal(t, `POST /v2/a application/json {"n":1}`, sends(f, "support-create", `{"n":1}`))
	assert.Equal(t, `PATCH /v2/a application/merge-patch+json {"n":1}`, sends(f, "support-patch", `{"n":1}`))
	f.SetRules("patch", mapping.Rules{ContentType: "application/strategic-merge-patch+json"})
	assert.Equal(t, `PATCH /v2/a application/strategic-merge-patch+json {"n":1}`, sends(f, "support-patch", `{"n":1}`))
}

func TestAnUploadArrivesAsAMultipartForm(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `swagger: "2.0"
paths: {/do: {post: {operationId: do, parameters: [
  {name: file, in: formData, type: file}, {name: tags, in: formData, type: array, items: {type: string}, collectionFormat: pipes}]}}}`)
	f.Succeeds("support-do", `{"file":"AP8=","tags":["a","b"]}`)
	_, params, err := mime.ParseMediaType(f.CRM.Last().Header.Get("Content-Type"))
	require.NoError(t, err)
	form, err := multipart.NewReader(strings.NewReader(f.CRM.Last().Body), params["boundary"]).ReadForm(1 << 10)
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"tags": {"a|b"}}, form.Value)
	require.Len(t, form.File["file"], 1)
	file, err := form.File["file"][0].Open()
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0xff}, content)
}

func TestWhatOpenAPI32AddsIsCallable(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `openapi: 3.2.0
paths:
  /docs:
    query:
      operationId: search
      requestBody: {content: {application/json: {$ref: "#/components/mediaTypes/Search"}}}
    additionalOperations:
      COPY:
        operationId: copy
        parameters:
          - {name: prefs, in: cookie, style: cookie, schema: {type: object, additionalProperties: {type: string}}}
          - {name: q, in: querystring, content: {application/x-www-form-urlencoded: {schema: {properties: {to: {type: string}}}}}}
components: {mediaTypes: {Search: {schema: {properties: {text: {type: string}}}}}}`)
	assert.Equal(t, `QUERY /v2/docs application/json {"text":"a"}`, sends(f, "support-search", `{"text":"a"}`))
	assert.True(t, f.Entry("support-search").Annotations["readOnlyHint"])
	assert.Equal(t, `COPY /v2/docs?to=a%26b`, sends(f, "support-copy", `{"q":{"to":"a&b"},"prefs":{"x":"1","y":"2"}}`))
	assert.Equal(t, "x=1; y=2", f.CRM.Last().Header.Get("Cookie"))
}

func TestAStreamOrAnUpgradeIsPublishedFlaggedAndEndedByTheTimeout(t *testing.T) {
	t.Parallel()
	api, err := openapi.Import([]byte(`openapi: 3.2.0
paths:
  /watch: {get: {operationId: watch, responses: {200: {content: {text/event-stream: {itemSchema: {type: object}}}}}}}
  /attach: {get: {operationId: attach, responses: {101: {description: Switched.}}}}`))
	require.NoError(t, err)
	for tool, c := range map[string]struct{ start, told string }{
		"support-watch":  {"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {}\n\n", "within 30s"},
		"support-attach": {"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", "101 Switching Protocols"},
	} {
		synctest.Test(t, func(t *testing.T) {
			hungUp := make(chan error, 1)
			b := fixture.NewBare(t, mcpgov.Options{Resolver: fixture.Pipes(t, func(w http.ResponseWriter, _ *http.Request) {
				conn, _, err := http.NewResponseController(w).Hijack()
				if err == nil {
					defer conn.Close()
					_ = conn.SetDeadline(time.Now().Add(time.Minute))
					_, _ = io.WriteString(conn, c.start)
					_, err = io.Copy(io.Discard, conn)
				}
				hungUp <- err
			})})
			fixture.Put(t, b.Config.Mappings(), mapping.Mapping{Name: "crm", API: api})
			fixture.Put(t, b.Config.Toolsets(), fixture.CRMToolset("support", toolset.AllEndpoints))
			stored, err := b.Config.Mappings().Get(t.Context(), "crm")
			require.NoError(t, err)
			require.Len(t, stored.Flagged, 2)
			assert.Contains(t, stored.Flagged[0].Reason, "stream without end")
			assert.Contains(t, stored.Flagged[1].Reason, "upgrade the connection")

			told := b.CallAs("helpdesk", tool)
			assert.Contains(t, told.Text, c.told)
			assert.Equal(t, payloadlog.OutcomeFailed, told.Outcome, tool)
			assert.NotEmpty(t, b.Reason(told), tool)
			assert.NoError(t, <-hungUp, "%s: the gateway hangs up first", tool)
		})
	}
}

func TestNoContentIsANullResult(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.CustomerRules())
	f.CRM.Reply(http.StatusNoContent, "")
	assert.Equal(t, "null", string(f.Succeeds("support-get", `{"id":"7"}`).Results))
}

func TestAHiddenFieldStaysHiddenHoweverTheBodyIsWrapped(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.SetRules("get", fixture.CustomerRules())
	for _, wrapping := range []string{`{"data":%s}`, `[%s]`, `{"page":{"items":[%s]}}`, `{"orders":%s}`, `{"updated_at":%s}`} {
		f.CRM.Reply(http.StatusOK, fmt.Sprintf(wrapping, `{"full_nm":"A","ssn":"hush","orders":[{"ord_no":1}]}`))
		assert.Equal(t, fmt.Sprintf(wrapping, `{"name":"A","orders":[{"orderId":1}]}`), string(f.Succeeds("support-get", `{"id":"7"}`).Results))
	}
	assert.NotContains(t, fixture.Encoded(t, f.Records()), "hush")
}

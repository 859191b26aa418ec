package calls_test

import (
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type fields = map[string]mapping.Field

// answering imports the CRM with a schema for what "list" returns, or with none.
func answering(t *testing.T, mediaType, schema string) *mapping.API {
	if schema == "" {
		return fixture.CRMAPI(t)
	}
	return fixture.CRMAPI(t, `{description: The customers.}`, `{description: Some., content: {`+mediaType+`: {schema: `+schema+`}}}`)
}

func TestRulesHoldInAResponseThatIsNotDescribed(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, `{"id":1,"@a.b":2,"owner":{"id":3,"ssn":4},"rows":[{"id":5,"owner":{"id":6}}]}`, "ETag", "7")
	for want, rules := range map[string]mapping.Rules{
		`{"key":1,"n":2,"owner":{"id":3,"ssn":4},"rows":[{"key":5,"owner":{"id":6}}]}`: {
			Response: fields{"id": {As: "key"}, "rows[].id": {As: "key"}, "@a.b": {As: "n"}, "headers.ETag": {As: "version"}},
		},
		`{"id":1,"@a.b":2,"owner":{},"rows":[{"id":5,"owner":{}}]}`: {Response: fields{"owner.id": {Hide: true}, "ssn": {Hide: true}}},
		`{"owner":{"rows":3},"rows":[{"id":5}]}`:                    {Response: fields{"owner.id": {As: "rows"}}, Keep: []string{"owner.id", "rows[].id"}},
	} {
		name := fixture.Encoded(t, len(want))
		saved, err := f.Config.Mappings().Put(t.Context(), mapping.Mapping{Name: name, API: fixture.CRMAPI(t), Endpoints: map[string]mapping.Rules{"list": rules}})
		require.NoError(t, err)
		require.Len(t, saved.Warnings, 1)
		assert.Equal(t, mapping.PathsUnchecked, saved.Warnings[0].Kind)
		set := fixture.CRMToolset(name, "list")
		set.Mappings[0].Mapping = name
		fixture.Put(t, f.Config.Toolsets(), set)
		assert.Equal(t, want, f.Results(name+"-list", `{}`))
	}
}

func TestAnUncheckedSignOfAFurtherPageCountsOnlyWhereItIsFound(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{Provenance: mapping.Provenance{More: "meta.next", LastUpdated: "meta.at"}})
	for body, want := range map[string]string{`"next":"2"`: "partial", `"next":null`: "complete", `"nxt":"2"`: "unknown"} {
		f.CRM.Reply(http.StatusOK, `{"meta":{"at":"2026-01-10",`+body+`}}`)
		p := f.Succeeds("support-list", `{}`).Provenance
		assert.Equal(t, []any{want, "2026-01-10"}, []any{p["completeness"], p["lastUpdated"]})
	}
}

func TestAPathIsRefusedOnlyWhereTheDescriptionContradictsIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const described = `{type: object, properties: {n: {type: string}, meta: {type: object}, rows: {type: array}}}`
	for _, test := range []struct{ mediaType, schema, path, refusal string }{
		{"application/json", `{type: object}`, "a.b", ""},
		{"application/json", `{type: object, additionalProperties: true, properties: {n: {}}}`, "a[].b", ""},
		{"application/json", `{type: array, items: {}}`, "[].a", ""},
		{"application/json", described, "meta.a", ""},
		{"application/json", described, "rows[].a", ""},
		{"", "", "[].a", ""},
		{"application/json", described, "mta.a", `the nearest it has: "meta"`},
		{"application/json", described, "n.a", "no such field"},
		{"application/json", described, "meta[].a", "not a list"},
		{"application/json", `{type: array}`, "a", "no such field"},
		{"application/json", `{type: object, additionalProperties: false}`, "a", "no such field"},
		{"text/plain", `{type: string}`, "a", "no such field"},
		{"", "", "$.a", "not a path"},
		{"", "", "a[0].b", "not a path"},
		{"", "", "a..b", "not a path"},
	} {
		_ = f.Config.Mappings().Delete(t.Context(), "other", 0)
		saved, err := f.Config.Mappings().Put(t.Context(), mapping.Mapping{
			Name: "other", API: answering(t, test.mediaType, test.schema), Endpoints: map[string]mapping.Rules{"list": fixture.Hiding(test.path)},
		})
		if test.refusal != "" {
			assert.ErrorContains(t, err, test.refusal, test)
		} else if assert.NoError(t, err, test) {
			assert.Contains(t, saved.Warnings[0].Message, test.path+", which could not be checked")
		}
	}
	_, err := f.Config.Mappings().Put(t.Context(), mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{
		"list": {Response: fields{"a": {As: "x"}, "b": {As: "x"}}},
	}})
	assert.ErrorContains(t, err, `"x" is already the name`)
}

func TestARuleStaysUncheckedThroughARepublishAndOneThatWasCheckedHoldsAsWidely(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	republish := func(api *mapping.API) (kinds []mapping.WarningKind) {
		m, err := f.Config.Republish(t.Context(), "crm", api)
		require.NoError(t, err)
		for _, w := range m.Warnings {
			kinds = append(kinds, w.Kind)
		}
		return kinds
	}
	f.CRM.Reply(http.StatusOK, `{"ssn":1,"owner":{"ssn":2}}`)
	f.SetRules("list", fixture.Hiding("owner.ssn"))
	assert.Equal(t, []mapping.WarningKind{mapping.PathsUnchecked}, republish(answering(t, "application/json", `{type: object}`)))
	assert.Equal(t, `{"ssn":1,"owner":{}}`, f.Results("support-list", `{}`))

	assert.Empty(t, republish(answering(t, "application/json", `{properties: {owner: {properties: {ssn: {}}}}}`)))
	assert.Equal(t, []mapping.WarningKind{mapping.RulesGone}, republish(fixture.CRMAPI(t)))
	assert.Equal(t, `{"owner":{}}`, f.Results("support-list", `{}`))
}

func TestRulesApplyToTheJSONThatAnMCPServerGivesOnlyAsText(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.RuleFind(fixture.Hiding("author"))
	w.Answer(mcp.NewToolResultText(fixture.WikiPage))
	assert.NotContains(t, w.CallTool("wiki-find", `{}`).Body, "ana@")
	assert.Equal(t, `{"id":9007199254740993}`, w.Results("wiki-find", `{}`))
}

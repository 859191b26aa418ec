package mcpgov_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type description struct {
	Name, Description, Error string
	InputSchema              struct {
		Required   []string
		Properties map[string]struct{ Const string }
	}
}

func (d description) digest() string { return d.InputSchema.Properties["_schema"].Const }

func (c client) describe(names ...string) (descriptions []description) {
	c.t.Helper()
	result := c.succeeds("describe_tools", `{"names":`+encoded(c.t, names)+`}`)
	require.NoError(c.t, json.Unmarshal(result.Results, &descriptions))
	require.Len(c.t, descriptions, len(names))
	return descriptions
}

func TestEachModeListsItsShareOfTheSchemaAndAlwaysTheDescription(t *testing.T) {
	f := newFixture(t)
	const closed = `"required":["cust_no"],"additionalProperties":false}`
	for mode, want := range map[discovery.Mode]string{
		"":                  `{"type":"object","properties":{"cust_no":{"type":"string","description":"The customer's number."}},` + closed,
		discovery.Structure: `{"type":"object","properties":{"cust_no":{"type":"string"}},` + closed,
		discovery.Lazy:      `{"type":"object"}`,
	} {
		f.editToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		entry := f.entry("support-get")
		assert.JSONEq(t, want, string(entry.InputSchema), mode)
		assert.Contains(t, entry.Description, "Look up one customer.")
		assert.Equal(t, mode == discovery.Lazy, slices.Contains(f.names(), "describe_tools"))
	}
}

func TestAnEntryCarriesTheOverridesAndTheHintsOverHTTPAndInGo(t *testing.T) {
	f := newFixture(t)
	f.setRules("get", mapping.Rules{Title: "The mapping's", Description: "The mapping's."})
	f.override("get", toolset.Override{Description: "The toolset's."})
	entry := f.entry("support-get")
	assert.Equal(t, map[string]bool{"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true}, entry.Annotations)
	assert.Equal(t, []string{"The mapping's", "The toolset's."}, []string{entry.Title, entry.Description})

	tools, err := f.List(t.Context(), helpdesk, "")
	require.NoError(t, err)
	require.Len(t, tools, 3)
	assert.Equal(t, mcpgov.Tool{
		Name: entry.Name, Title: entry.Title, Description: entry.Description, InputSchema: entry.InputSchema,
		Hints: mapping.Hints{ReadOnly: true, Idempotent: true},
	}, tools[1])
}

func TestALazyCallNeedsTheCurrentDigest(t *testing.T) {
	f := newFixture(t)
	f.override("get", toolset.Override{Discovery: discovery.Lazy})
	described := f.describe("support-get")[0]
	assert.Equal(t, []string{"cust_no", "_schema"}, described.InputSchema.Required)
	digest := `"_schema":"` + described.digest() + `"`

	for _, arguments := range []string{`{"cust_no":"7"}`, `{"cust_no":"7","_schema":"guess"}`, `{"cust_no":"7","_schema":""}`} {
		assert.Contains(t, f.fails("support-get", arguments).text, "describe_tools")
	}
	assert.Contains(t, f.fails("support-get", `{"cust_no":"7",`+digest+`,`+digest+`}`).text, "more than once")
	assert.Equal(t, []string{"cust_no"}, f.fails("support-get", `{"cust_no":7,`+digest+`}`).paths(), "the full schema still applies")
	assert.Empty(t, f.crm.received())

	f.succeeds("support-get", `{`+digest+`,"cust_no":"7"}`)
	assert.Equal(t, "/v2/customers/7", f.crm.last().uri)

	f.setRules("get", mapping.Rules{Request: map[string]mapping.Field{"cust_no": {Description: "Now means another thing."}}})
	assert.Contains(t, f.fails("support-get", `{`+digest+`,"cust_no":"7"}`).text, "describe_tools")
}

func TestAToolThatIsNotLazyToleratesItsDigestAndNoOther(t *testing.T) {
	f := newFixture(t)
	told := f.fails("support-create", `{"full_nm":"A","_schema":"guess"}`)
	assert.Equal(t, []string{"_schema"}, told.paths())
	assert.NotContains(t, told.text, "describe_tools", "this caller has no such tool")

	f.override("create", toolset.Override{Discovery: discovery.Lazy})
	digest := f.describe("support-create")[0].digest()
	f.override("get", toolset.Override{Discovery: discovery.Lazy})
	assert.Empty(t, f.describe("support-create")[0].digest())
	f.succeeds("support-create", `{"full_nm":"A","_schema":"`+digest+`"}`)
	assert.JSONEq(t, `{"full_nm":"A"}`, f.crm.last().body)
}

func TestDescribingAForbiddenToolIsLikeDescribingNone(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	put(t, f.admin.Toolsets(), crmToolset("sales", "get"))
	f.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Lazy })
	f.override("create", toolset.Override{Policy: new("leads")})
	f.quarantine(f.toolID("support-list"))

	d := f.only("support").describe("nothing", "support-create", "sales-get", "support-list", "support-get")
	require.NotEmpty(t, d[0].Error)
	assert.Equal(t, description{Name: "support-create", Error: d[0].Error}, d[1])
	assert.Equal(t, description{Name: "sales-get", Error: d[0].Error}, d[2])
	assert.Contains(t, d[3].Error, "offline")
	assert.Empty(t, d[3].InputSchema)
	assert.NotEmpty(t, d[4].digest())
	assert.Equal(t, "describe_tools", f.lastRecord().Tool)
}

func TestDescribeToolsExistsOnlyForACallerWithALazyTool(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.override("get", toolset.Override{Discovery: discovery.Lazy, Policy: new("leads")})
	f.cannotFind("describe_tools")
	assert.Equal(t, []string{"names"}, f.holding(access.Claims{Roles: []string{"lead"}}).fails("describe_tools", `{}`).paths())
}

func TestAnOutputSchemaIsListedOnlyOnRequestAndResultsMatchIt(t *testing.T) {
	f := newFixture(t)
	f.setRules("get", customerRules())
	assert.Nil(t, f.entry("support-get").OutputSchema)
	f.editToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	listed := f.entry("support-get").OutputSchema
	assert.Contains(t, string(listed), "orderId")
	assert.NotRegexp(t, `full_nm|ord_no|ssn`, string(listed))

	parse := func(data []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:output", parse(listed)))
	schema, err := compiler.Compile("urn:output")
	require.NoError(t, err)
	for status, body := range map[int]string{http.StatusOK: `{"full_nm":"A","orders":[{"ord_no":1}]}`, http.StatusNoContent: ""} {
		f.crm.reply(status, body)
		require.NoError(t, schema.Validate(parse(f.call("support-get", `{"id":"7"}`).Result.StructuredContent)))
	}

	rejected := f.call("support-get", `{}`).Result
	assert.True(t, rejected.IsError)
	assert.Nil(t, rejected.StructuredContent, "a strict client would hold it against the schema")

	f.override("get", toolset.Override{Discovery: discovery.Lazy})
	assert.Nil(t, f.entry("support-get").OutputSchema)
	assert.NotNil(t, f.call("support-get", `{}`).Result.StructuredContent)
}

package discovery_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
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

func describe(c fixture.Client, names ...string) (descriptions []description) {
	c.T.Helper()
	result := c.Succeeds("describe_tools", `{"names":`+fixture.Encoded(c.T, names)+`}`)
	require.NoError(c.T, json.Unmarshal(result.Results, &descriptions))
	require.Len(c.T, descriptions, len(names))
	return descriptions
}

func TestEachModeListsItsShareOfTheSchemaAndAlwaysTheDescription(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const closed = `"required":["cust_no"],"additionalProperties":false}`
	for mode, want := range map[discovery.Mode]string{
		"":                  `{"type":"object","properties":{"cust_no":{"type":"string","description":"The customer's number."}},` + closed,
		discovery.Structure: `{"type":"object","properties":{"cust_no":{"type":"string"}},` + closed,
		discovery.Lazy:      `{"type":"object"}`,
	} {
		f.EditToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		entry := f.Entry("support-get")
		assert.JSONEq(t, want, string(entry.InputSchema), mode)
		assert.Contains(t, entry.Description, "Look up one customer.")
		assert.Equal(t, mode == discovery.Lazy, slices.Contains(f.Names(), "describe_tools"))
	}
}

func TestAnEntryCarriesTheOverridesAndTheHintsOverHTTPAndInGo(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Title: "The mapping's", Description: "The mapping's."})
	f.Override("get", toolset.Override{Description: "The toolset's."})
	entry := f.Entry("support-get")
	assert.Equal(t, map[string]bool{"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true}, entry.Annotations)
	assert.Equal(t, []string{"The mapping's", "The toolset's."}, []string{entry.Title, entry.Description})

	tools, err := f.List(t.Context(), fixture.Helpdesk, "")
	require.NoError(t, err)
	require.Len(t, tools, 3)
	assert.Equal(t, mcpgov.Tool{
		Name: entry.Name, Title: entry.Title, Description: entry.Description, InputSchema: entry.InputSchema,
		Hints: mapping.Hints{ReadOnly: true, Idempotent: true},
	}, tools[1])
}

func TestALazyCallNeedsTheCurrentDigest(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Override("get", toolset.Override{Discovery: discovery.Lazy})
	described := describe(f.Client, "support-get")[0]
	assert.Equal(t, []string{"cust_no", "_schema"}, described.InputSchema.Required)
	digest := `"_schema":"` + described.digest() + `"`

	for _, arguments := range []string{`{"cust_no":"7"}`, `{"cust_no":"7","_schema":"guess"}`, `{"cust_no":"7","_schema":""}`} {
		assert.Contains(t, f.Fails("support-get", arguments).Text, "describe_tools")
	}
	assert.Contains(t, f.Fails("support-get", `{"cust_no":"7",`+digest+`,`+digest+`}`).Text, "more than once")
	assert.Equal(t, []string{"cust_no"}, f.Fails("support-get", `{"cust_no":7,`+digest+`}`).Paths(), "the full schema still applies")
	assert.Empty(t, f.CRM.Received())

	f.Succeeds("support-get", `{`+digest+`,"cust_no":"7"}`)
	assert.Equal(t, "/v2/customers/7", f.CRM.Last().URI)

	f.SetRules("get", mapping.Rules{Request: map[string]mapping.Field{"cust_no": {Description: "Now means another thing."}}})
	assert.Contains(t, f.Fails("support-get", `{`+digest+`,"cust_no":"7"}`).Text, "describe_tools")
}

func TestAToolThatIsNotLazyToleratesItsDigestAndNoOther(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	told := f.Fails("support-create", `{"full_nm":"A","_schema":"guess"}`)
	assert.Equal(t, []string{"_schema"}, told.Paths())
	assert.NotContains(t, told.Text, "describe_tools", "this caller has no such tool")

	f.Override("create", toolset.Override{Discovery: discovery.Lazy})
	digest := describe(f.Client, "support-create")[0].digest()
	f.Override("get", toolset.Override{Discovery: discovery.Lazy})
	assert.Empty(t, describe(f.Client, "support-create")[0].digest())
	f.Succeeds("support-create", `{"full_nm":"A","_schema":"`+digest+`"}`)
	assert.JSONEq(t, `{"full_nm":"A"}`, f.CRM.Last().Body)
}

func TestDescribingAForbiddenToolIsLikeDescribingNone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
	f.EditToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Lazy })
	f.Override("create", toolset.Override{Policy: new("leads")})
	f.Quarantine(f.ToolID("support-list"))

	d := describe(f.Only("support"), "nothing", "support-create", "sales-get", "support-list", "support-get")
	require.NotEmpty(t, d[0].Error)
	assert.Equal(t, description{Name: "support-create", Error: d[0].Error}, d[1])
	assert.Equal(t, description{Name: "sales-get", Error: d[0].Error}, d[2])
	assert.Contains(t, d[3].Error, "offline")
	assert.Empty(t, d[3].InputSchema)
	assert.NotEmpty(t, d[4].digest())
	assert.Equal(t, "describe_tools", f.LastRecord().Tool)
}

func TestDescribeToolsExistsOnlyForACallerWithALazyTool(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.Override("get", toolset.Override{Discovery: discovery.Lazy, Policy: new("leads")})
	f.CannotFind("describe_tools")
	assert.Equal(t, []string{"names"}, f.Holding(access.Claims{Roles: []string{"lead"}}).Fails("describe_tools", `{}`).Paths())
}

func TestAnOutputSchemaIsListedOnlyOnRequestAndResultsMatchIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.CustomerRules())
	assert.Nil(t, f.Entry("support-get").OutputSchema)
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	listed := f.Entry("support-get").OutputSchema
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
		f.CRM.Reply(status, body)
		require.NoError(t, schema.Validate(parse(f.CallTool("support-get", `{"id":"7"}`).Result.StructuredContent)))
	}

	rejected := f.CallTool("support-get", `{}`).Result
	assert.True(t, rejected.IsError)
	assert.Nil(t, rejected.StructuredContent, "a strict client would hold it against the schema")

	f.Override("get", toolset.Override{Discovery: discovery.Lazy})
	assert.Nil(t, f.Entry("support-get").OutputSchema)
	assert.NotNil(t, f.CallTool("support-get", `{}`).Result.StructuredContent)
}

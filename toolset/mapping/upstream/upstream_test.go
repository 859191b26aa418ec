package upstream_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const sound = `{"name":"sound","inputSchema":{"type":"object"}}`

func listOf(tools ...string) string { return `{"tools":[` + strings.Join(tools, ",") + `]}` }
func taking(input string) string    { return `{"name":"t","inputSchema":` + input + `}` }

func imported(t *testing.T, tools ...string) *mapping.API {
	t.Helper()
	api, err := upstream.Import([]byte(listOf(tools...)))
	require.NoError(t, err)
	requirePublishable(t, api)
	return api
}

// meta is built into the library.
var meta = jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")

// requirePublishable has another library judge the schemas that clients would see.
func requirePublishable(t *testing.T, api *mapping.API) {
	t.Helper()
	for _, e := range api.Endpoints {
		s, err := shape.NewLibrary(api.Definitions).Compile(e, mapping.Rules{}, nil)
		require.NoError(t, err)
		listed, err := jsonschema.UnmarshalJSON(bytes.NewReader(s.Input()))
		require.NoError(t, err)
		require.NoError(t, meta.Validate(listed))
	}
}

func TestAListIsReadHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(listOf(sound))
	require.NoError(t, err)
	want := imported(t, sound).Endpoints
	for _, text := range []string{
		utf16,
		`{"jsonrpc":"2.0","id":1,"result":` + listOf(sound) + `}`,
		"\uFEFF{\r\n\"tools\": [" + sound + "],\r\n\"nextCursor\": null}\r\n",
	} {
		api, err := upstream.Import([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, api.Endpoints)
		assert.Equal(t, mapping.MCP, api.Source.Type)
		assert.True(t, json.Valid([]byte(api.Source.Text)), "the text that is kept")
	}
}

func TestASlipInTheTextIsQuotedWithItsLine(t *testing.T) {
	for text, cause := range map[string]string{
		"\n```json\n" + listOf() + "\n```":     "line 2, at \"```json\"",
		"{\n// Saved.\r\n\"tools\": []}":       `line 2, at "// Saved."`,
		"{\"tools\": [\n" + sound + ",\n]}":    `line 2, at ","`,
		"{\n\u00a0\"tools\": []}":              `line 2, at "\u00a0`,
		"{\"tools\": [],\n\"tools\": []}":      `line 2, at "\"tools\": []}": duplicate`,
		"{\"tools\": [],\n\"a\": \"caf\xe9\"}": "line 2 is not UTF-8",
	} {
		_, err := upstream.Import([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func TestADescriptionThatEndsInHalfAnEmojiCostsNoTool(t *testing.T) {
	api := imported(t, `{"name":"t","description":"Cut \ud83d","inputSchema":{}}`, sound)
	require.Len(t, api.Endpoints, 2)
	assert.Equal(t, "Cut \ufffd", api.Endpoints[0].Description)
}

func TestWhatIsNoWholeListIsRefusedWithItsCause(t *testing.T) {
	for cause, text := range map[string]string{
		"it is empty":         "",
		"as JSON":             `{"tools":[`,
		"more text follows":   listOf() + listOf(),
		"has the form":        `[]`,
		`"Not signed in"`:     `{"error":{"code":1,"message":"Not signed in"}}`,
		"one page":            `{"tools":[],"nextCursor":"2"}`,
		"larger than 16 MiB":  strings.Repeat(" ", 16<<20+1),
		"more than 256 deep":  strings.Repeat("[", 300),
		"more than 10000":     listOf(strings.Repeat("{},", 10_000) + "{}"),
		"to more than 64 MiB": listOf(explodingTools(40)...),
	} {
		_, err := upstream.Import([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func explodingTools(n int) (tools []string) {
	definitions := []string{`"d0":{}`}
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i+1, i))
	}
	for i := range n {
		tools = append(tools, fmt.Sprintf(`{"name":"t%d","inputSchema":{"$ref":"#/$defs/d40","$defs":{%s}}}`, i, strings.Join(definitions, ",")))
	}
	return tools
}

func TestABadToolIsSkippedWithItsReason(t *testing.T) {
	for reason, tool := range map[string]string{
		"no name":                 `{"inputSchema":{}}`,
		"must be an object":       `{"name":"t"}`,
		"only as a task":          `{"name":"t","inputSchema":{},"execution":{"taskSupport":"required"}}`,
		"must describe an object": taking(`{"type":"string"}`),
		"not a JSON type":         taking(`{"properties":{"a":{"type":"text"}}}`),
		`"other.json#/a"`:         taking(`{"properties":{"a":{"$ref":"other.json#/a"}}}`),
		`"#/$defs/Gone"`:          taking(`{"properties":{"a":{"$ref":"#/$defs/Gone"}}}`),
		"more than 2 MiB":         explodingTools(1)[0],
	} {
		api := imported(t, sound, tool)
		assert.Len(t, api.Endpoints, 1, reason)
		assert.Empty(t, api.Definitions)
		require.Len(t, api.Skipped, 1, reason)
		assert.Contains(t, api.Skipped[0].Reason, reason)
		assert.Equal(t, "tools[1]", api.Skipped[0].Position)
	}
	twins := imported(t, sound, sound)
	assert.Empty(t, twins.Endpoints)
	assert.Len(t, twins.Skipped, 2)
}

func TestABadOutputSchemaCostsOnlyItself(t *testing.T) {
	api := imported(t, `{"name":"t","inputSchema":{},"outputSchema":{"$ref":"#/gone"}}`)
	assert.Nil(t, api.Endpoints[0].Output)
	require.Len(t, api.Flagged, 1)
	assert.Contains(t, api.Flagged[0].Reason, "outputSchema")
}

func TestHintsHaveTheDefaultsOfMCP(t *testing.T) {
	for annotations, want := range map[string]mapping.Hints{
		`null`:                      {Destructive: true},
		`{"readOnlyHint":"true"}`:   {Destructive: true},
		`{"readOnlyHint":true}`:     {ReadOnly: true, Idempotent: true},
		`{"destructiveHint":false}`: {},
		`{"idempotentHint":true}`:   {Destructive: true, Idempotent: true},
	} {
		assert.Equal(t, want, imported(t, `{"name":"t","inputSchema":{},"annotations":`+annotations+`}`).Endpoints[0].Hints, annotations)
	}
}

func TestOlderDialectsBecomeTheCurrentOne(t *testing.T) {
	for written, want := range map[string]string{
		`{"items":[{"type":"string"}],"additionalItems":false}`:                        `{"prefixItems":[{"type":"string"}],"items":false}`,
		`{"minimum":1,"exclusiveMinimum":true,"maximum":9007199254740993}`:             `{"exclusiveMinimum":1,"maximum":9007199254740993}`,
		`{"dependencies":{"a":["b"],"c":{"required":["d"]}}}`:                          `{"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{"required":["d"]}}}`,
		`{"type":"string","nullable":true,"description":null,"default":null}`:          `{"type":["string","null"],"default":null}`,
		`{"x-mcp-header":"Region","$id":"#/a","properties":{"x-mcp-header":{"id":1}}}`: `{"properties":{"x-mcp-header":{}}}`,
		`{"const":{"$ref":"#/nowhere"}}`:                                               `{"const":{"$ref":"#/nowhere"}}`,
	} {
		api := imported(t, taking(`{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"a":`+written+`}}`))
		assert.Equal(t, `{"type":"object","properties":{"a":`+want+`}}`, string(api.Endpoints[0].Input))
	}
}

func TestEachToolsReferencesMeanItsOwnDefinitions(t *testing.T) {
	tool := `{"name":%q,"inputSchema":{"properties":{"a":{"$ref":"#/definitions/a~1b%%20c"},"b":{"$ref":"#/properties/a"},"c":{"$ref":"#"}},
		"definitions":{"a/b c":{"type":%q}}}}`
	api := imported(t, fmt.Sprintf(tool, "one", "string"), fmt.Sprintf(tool, "two", "integer"))
	for i, accepted := range []string{`"x"`, `7`} {
		s, err := shape.NewLibrary(api.Definitions).Compile(api.Endpoints[i], mapping.Rules{}, nil)
		require.NoError(t, err)
		validator, err := s.Validator()
		require.NoError(t, err)
		for _, value := range []string{`"x"`, `7`} {
			assert.Equal(t, value == accepted, len(validator.Check(t.Context(), []byte(`{"c":{"c":{"b":`+value+`}}}`)).Faults) == 0)
		}
	}
}

func TestASchemaThatRefersToItselfKeepsItsOtherRules(t *testing.T) {
	api := imported(t, taking(`{"properties":{"a":{"$ref":"#/properties/a","type":"string"}}}`))
	s, err := shape.NewLibrary(api.Definitions).Compile(api.Endpoints[0], mapping.Rules{}, nil)
	require.NoError(t, err)
	validator, err := s.Validator()
	require.NoError(t, err)
	assert.NotEmpty(t, validator.Check(t.Context(), []byte(`{"a":1}`)).Faults)
	assert.Empty(t, validator.Check(t.Context(), []byte(`{"a":"x"}`)).Faults)
}

func TestTheRootOfAnInputIsAPlainObject(t *testing.T) {
	for _, c := range []struct {
		written, want string
		flags         int
	}{
		{`{"additionalProperties":false}`, `{}`, 0},
		{`{"additionalProperties":true,"required":["z"]}`, `{"z":{}},"required":["z"],"additionalProperties":true`, 0},
		{
			`{"$ref":"#/$defs/A","allOf":[{"properties":{"z":{"minimum":1}}}],"$defs":{"A":{"properties":{"z":{"type":"integer"},"a":{}},"required":["a"]}}}`,
			`{"z":{"allOf":[{"minimum":1},{"type":"integer"}]},"a":{}},"required":["a"]`, 0,
		},
		{
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"type":"null"},{"properties":{"k":{"const":2},"b":{}},"required":["k"]}]}`,
			`{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{},"b":{}},"required":["k"]`, 1,
		},
		{`{"if":{},"then":{"properties":{"a":{}},"required":["a"]}}`, `{"a":{}}`, 1},
	} {
		api := imported(t, taking(c.written))
		assert.Equal(t, `{"type":"object","properties":`+c.want+`}`, string(api.Endpoints[0].Input))
		assert.Len(t, api.Flagged, c.flags, c.written)
		assert.Empty(t, api.Definitions)
	}
}

func TestAnArgumentThatClientsWouldRefuseGetsAnAlias(t *testing.T) {
	e := imported(t, taking(`{"properties":{"$top":{},"_schema":{},"a b":{"type":"string"},"a_b":{}},"required":["$top"]}`)).Endpoints[0]
	assert.Equal(t, `{"type":"object","properties":{"top":{},"argument__schema":{},"argument_a_b":{"type":"string"},"a_b":{}},"required":["top"]}`, string(e.Input))
	assert.Equal(t, "$top", e.Aliases["top"])
	assert.Len(t, e.Aliases, 3)
}

func TestAnAliasDoesNotDependOnTheOrderOfTheArguments(t *testing.T) {
	one := imported(t, taking(`{"properties":{"$top":{"type":"integer"},"@top":{"type":"string"}}}`))
	other := imported(t, taking(`{"properties":{"@top":{"type":"string"},"$top":{"type":"integer"}}}`))
	assert.Len(t, one.Endpoints[0].Aliases, 2)
	assert.Empty(t, upstream.Drift(one, other))
}

func TestDriftListsEveryDifference(t *testing.T) {
	const tool = `{"name":"t","title":"A","description":"B","annotations":{"readOnlyHint":true},"outputSchema":{"type":"object"},
		"inputSchema":{"properties":{"$a":{"$ref":"#/$defs/N"}},"$defs":{"N":{"type":"integer","maximum":9007199254740992}}}}`
	pinned := imported(t, tool, sound)
	for part, edit := range map[upstream.Part][2]string{
		upstream.Title:       {`"A"`, `"C"`},
		upstream.Description: {`"B"`, `"C"`},
		upstream.Hints:       {`true`, `false`},
		upstream.Input:       {`9007199254740992`, `9007199254740993`},
		upstream.Aliases:     {`"$a"`, `"@a"`},
		upstream.Output:      {`"object"`, `"array"`},
	} {
		drift := upstream.Drift(pinned, imported(t, strings.Replace(tool, edit[0], edit[1], 1), sound))
		require.Len(t, drift, 1, part)
		assert.Equal(t, upstream.Difference{Tool: "t", Change: upstream.Changed, Part: part, Before: drift[0].Before, After: drift[0].After}, drift[0])
		assert.Contains(t, drift[0].Before, strings.Trim(edit[0], `"`))
		assert.NotEqual(t, drift[0].Before, drift[0].After)
	}
	assert.Equal(t, []upstream.Difference{{Tool: "new", Change: upstream.Added}, {Tool: "sound", Change: upstream.Removed}},
		upstream.Drift(pinned, imported(t, `{"name":"new","inputSchema":{}}`, tool)))

	reordered := strings.Replace(tool, `"type":"integer","maximum":9007199254740992`, `"maximum":9007199254740992, "type":"integer"`, 1)
	assert.Empty(t, upstream.Drift(pinned, imported(t, sound, reordered)))
}

func FuzzImport(f *testing.F) {
	f.Add(listOf(sound, taking(`{"anyOf":[{"$ref":"#/definitions/a"},true],"definitions":{"a":{"properties":{"$b":{"items":[{"$ref":"#"}]}}}}}`)))
	f.Add(listOf(`{"name":"t","inputSchema":{"dependencies":{"a":{}},"required":["b"]},"outputSchema":{"type":"string","nullable":true}}`))
	f.Fuzz(func(t *testing.T, text string) {
		api, err := upstream.Import([]byte(text))
		if err != nil {
			return
		}
		requirePublishable(t, api)
		stored, err := json.Marshal(api)
		require.NoError(t, err)
		var loaded mapping.API
		require.NoError(t, json.Unmarshal(stored, &loaded))
		require.Empty(t, upstream.Drift(&loaded, api))
	})
}

package shape_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// definitions are shared by every fixture.
const definitions = `{
	"Address": {"type":"object","properties":{"zip_cd":{"type":"string"},"city":{"type":"string"}}},
	"Person": {"type":"object","properties":{
		"nm":{"type":"string"},"ssn":{"type":"string"},"home":{"$ref":"#/$defs/Address"},"spouse":{"$ref":"#/$defs/Person"}}},
	"Filter": {"type":"object","properties":{
		"op":{"enum":["and","or","eq"]},"org":{"type":"string"},"filters":{"type":"array","items":{"$ref":"#/$defs/Filter"}}}},
	"Comparison": {"type":"object","properties":{"key":{"type":"string"}},"required":["key"]},
	"Compound": {"type":"object","required":["all"],"properties":{
		"all":{"type":"array","items":{"oneOf":[{"$ref":"#/$defs/Comparison"},{"$ref":"#/$defs/Compound"}]}}}},
	"Entity": {"type":"object","properties":{"id":{"type":"integer","readOnly":true},"tag":{"type":"string"}}},
	"Pet": {"type":"object","properties":{"kind":{"type":"string"}},"oneOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}]},
	"Cat": {"allOf":[{"$ref":"#/$defs/Pet"}],"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}},"required":["kind","lives"]},
	"Dog": {"allOf":[{"$ref":"#/$defs/Pet"}],"properties":{"kind":{"const":"dog"},"bark":{"type":"string"}},"required":["kind"]},
	"Twice": {"anyOf":[
		{"properties":{"next":{"$ref":"#/$defs/Twice"}},"required":["a"]},
		{"properties":{"next":{"$ref":"#/$defs/Twice"}},"required":["b"]}]},
	"Broken": {"type":"file"}
}`

// A fixture is an endpoint and its rules, as JSON text.
type fixture struct {
	// args are the properties of the input, and more the rest of its keywords.
	args, more    string
	output, rules string
	aliases       map[string]string
	omit          []string
}

func (f fixture) compile(t testing.TB) (*shape.Shape, error) {
	t.Helper()
	var defs map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(definitions), &defs))
	var rules mapping.Rules
	if f.rules != "" {
		require.NoError(t, json.Unmarshal([]byte(f.rules), &rules))
	}
	if f.more != "" {
		f.more = "," + f.more
	}
	input := `{"type":"object","properties":{` + f.args + `}` + f.more + `}`
	s, fit, err := shape.NewLibrary(defs).Resolve(mapping.Endpoint{Input: []byte(input), Output: []byte(f.output), Aliases: f.aliases}, rules, f.omit)
	var problems problem.List
	for _, gap := range fit.Missing { // A fixture's rules are new.
		problems.Add(gap.Where, gap.Err)
	}
	problems.Add("", err)
	return s, problems.Err()
}

func (f fixture) shape(t testing.TB) *shape.Shape {
	t.Helper()
	s, err := f.compile(t)
	require.NoError(t, err)
	return s
}

func (f fixture) validator(t testing.TB) *shape.Validator {
	t.Helper()
	v, err := f.shape(t).Validator()
	require.NoError(t, err)
	return v
}

// faults returns what is wrong with args, as one line.
func (f fixture) faults(t testing.TB, args string) string {
	t.Helper()
	return f.validator(t).Validate([]byte(args)).Error()
}

// send validates and translates args for a caller whose org is acme.
func (f fixture) send(t testing.TB, args string) string {
	t.Helper()
	require.Empty(t, f.faults(t, args))
	out, err := f.shape(t).Request([]byte(args), map[string]access.Values{"org": {"acme"}})
	require.NoError(t, err)
	return string(out)
}

func (f fixture) receive(t testing.TB, body string) string {
	t.Helper()
	out, _, err := f.shape(t).Response(nil, []byte(body))
	require.NoError(t, err)
	return string(out)
}

// judge compiles a schema with the library's own compiler, which holds it to the 2020-12 meta-schema.
func judge(t testing.TB, schema []byte) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	require.NoError(t, compiler.AddResource("urn:listed", parsed(t, schema)))
	compiled, err := compiler.Compile("urn:listed")
	require.NoError(t, err)
	return compiled
}

func parsed(t testing.TB, text []byte) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	return value
}

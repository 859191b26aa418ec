package shape_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/packed"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEndpointsShareTheirRulesOnlyIfTheyAreEqual(t *testing.T) {
	const (
		members = `"id":{"type":"string"},"n":{"type":"integer"},"home":{"$ref":"#/$defs/Address"},"who":{"$ref":"#/$defs/Person"}`
		hide    = `{"response":{"id":{"hide":true}}}`
	)
	output := `{"properties":{` + members + `}}`
	var distinct []fixture
	for _, rules := range []string{
		`{"request":{"id":{"as":"a"}}}`, `{"request":{"id":{"as":"b"}}}`, `{"request":{"n":{"as":"a"}}}`,
		`{"request":{"id":{"hide":true}}}`, `{"request":{"id":{"fixed":"x"}}}`, `{"request":{"id":{"fixed":"y"}}}`,
		`{"request":{"id":{"fromClaim":"x"}}}`, `{"request":{"id":{"fromClaim":"y"}}}`,
		`{"request":{"id":{"description":"x"}}}`, `{"request":{"id":{"description":"y"}}}`,
		`{"request":{"home.city":{"as":"a"}}}`, `{"request":{"home.city":{"as":"b"}}}`,
		`{"request":{"who.nm":{"as":"a"}}}`, `{"request":{"who.spouse.nm":{"as":"a"}}}`,
		`{"response":{"id":{"as":"a"}}}`, hide, `{"keep":["id"]}`, `{"keep":["n"]}`,
		`{"provenance":{"more":"id"}}`, `{"provenance":{"lastUpdated":"id"}}`,
	} {
		distinct = append(distinct, fixture{args: members, output: output, rules: rules})
	}
	distinct = append(distinct,
		fixture{args: `"id":{"type":"integer"}`, rules: `{"request":{"id":{"fromClaim":"x"}}}`},
		fixture{output: `{"properties":{` + members + `,"data":{"properties":{"id":{}}}}}`, rules: hide}, // data.id is declared
	)

	var defs map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(definitions), &defs))
	library := shape.NewLibrary(defs)
	compile := func(f fixture) *shape.Shape {
		var rules mapping.Rules
		require.NoError(t, json.Unmarshal([]byte(f.rules), &rules))
		s, err := library.Compile(mapping.Endpoint{Input: []byte(`{"properties":{` + f.args + `}}`), Output: []byte(f.output)}, rules, nil)
		require.NoError(t, err)
		return s
	}
	var shapes []*shape.Shape
	for _, f := range distinct {
		shapes = append(shapes, compile(f))
	}
	for i, f := range distinct {
		again := compile(f)
		for j, other := range shapes {
			assert.Equal(t, i == j, again.SharesRulesWith(other), "%s and %s", f.rules, distinct[j].rules)
		}
	}
}

func TestAShapeKeepsAPackedSchemaOnlyIfItIsItsOwn(t *testing.T) {
	stored, other := []byte(`{"properties":{"a":{}}}`), []byte(`{"properties":{"b":{}}}`)
	text := packed.Together([][]byte{stored})[0]
	library := shape.NewLibrary(nil)
	library.UsePackedSchemas(func(string) (_, _ packed.Text) { return text, text })
	keeps := func(input, output []byte) []packed.Text {
		s, err := library.Compile(mapping.Endpoint{Input: input, Output: output}, mapping.Rules{}, nil)
		require.NoError(t, err)
		in, out := s.Schemas()
		return []packed.Text{in, out}
	}
	assert.Equal(t, []packed.Text{text, packed.Alone(other)}, keeps(stored, other))
	assert.Equal(t, []packed.Text{packed.Alone(other), text}, keeps(other, stored))
	assert.Equal(t, []packed.Text{{}, {}}, keeps(nil, nil))
}

package shape_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestTheListingIsInlinedAndPlain(t *testing.T) {
	s := fixture{args: `"addr":{"$ref":"#/$defs/Address","description":"Where."},"any":true,"none":false,"tags":{"type":["array","null"]},
		"format":{"type":"string","x-mcp-header":"F","$id":"f"},"properties":{"$ref":"#/$defs/Entity"}`}.shape(t)
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"properties":{
		"addr":{"type":"object","description":"Where.","properties":{"zip_cd":{"type":"string"},"city":{"type":"string"}},"additionalProperties":false},
		"any":{},"none":{"not":{}},"tags":{"anyOf":[{"type":"array","items":{}},{"type":"null"}]},"format":{"type":"string"},
		"properties":{"type":"object","properties":{"tag":{"type":"string"}},"additionalProperties":false}}}`, string(s.Input()))
	assert.Nil(t, s.Output())
	assert.JSONEq(t, `{"type":"object","properties":{},"additionalProperties":false}`, string(fixture{}.shape(t).Input()))
}

func TestNoSourceNameStaysInTheListing(t *testing.T) {
	const sample = `{"zip_cd":"1","ssn":"2","city":"x"}`
	const addr = `"addr":{"properties":{"zip_cd":{"description":"Old."},"ssn":{},"city":{}},"required":["zip_cd"],
		"dependentRequired":{"zip_cd":["city"],"ssn":["city"]},"propertyNames":{"enum":["zip_cd","ssn","city"]},
		"default":` + sample + `,"examples":[` + sample + `],"enum":[` + sample + `],"const":` + sample + `}`
	const rules = `{"addr.zip_cd":{"as":"postcode","description":"New."},"addr.ssn":{"hide":true}}`
	f := fixture{args: addr, output: `{"properties":{` + addr + `}}`, rules: `{"request":` + rules + `,"response":` + rules + `}`}
	for _, listed := range []string{string(f.shape(t).Input()), string(f.shape(t).Output())} {
		assert.NotRegexp(t, "zip_cd|ssn|Old", listed)
		assert.Contains(t, listed, `"postcode":{"description":"New."}`)
		assert.Contains(t, listed, `"required":["postcode"],"dependentRequired":{"postcode":["city"]}`)
		assert.Equal(t, 4, strings.Count(listed, `{"postcode":"1","city":"x"}`))
	}
	assert.Equal(t, `{"addr":{"zip_cd":"1","city":"x"}}`, f.send(t, `{"addr":{"postcode":"1","city":"x"}}`))
}

func TestTheOutputShowsOnlyWhatIsReturned(t *testing.T) {
	f := fixture{
		output: `{"type":"array","items":{"required":["id","pw","x"],"properties":{"id":{"readOnly":true},"pw":{"writeOnly":true},"x":{}}}}`,
	}
	assert.JSONEq(t, `{"type":"array","items":{"required":["id","x"],"properties":{"id":{"readOnly":true},"x":{}}}}`, string(f.shape(t).Output()))
	f.rules = `{"keep":["[].x"]}`
	assert.JSONEq(t, `{"type":"array","items":{"required":["x"],"properties":{"x":{}}}}`, string(f.shape(t).Output()))
}

func TestACutListingAcceptsWhatTheFullSchemaDoes(t *testing.T) {
	f := fixture{args: `"q":{"$ref":"#/$defs/Compound"}`}
	nest := func(leaf string) string {
		return `{"q":` + strings.Repeat(`{"all":[`, 20) + leaf + strings.Repeat(`]}`, 20) + `}`
	}
	listed := judge(t, f.shape(t).Input())
	require.NoError(t, listed.Validate(parsed(t, []byte(nest(`{"key":"k"}`)))))
	assert.Empty(t, f.faults(t, nest(`{"key":"k"}`)))

	require.NoError(t, listed.Validate(parsed(t, []byte(nest(`{"key":1}`)))), "below the cut")
	assert.Equal(t, "q"+strings.Repeat(".all[0]", 20)+".key: must be a string", f.faults(t, nest(`{"key":1}`)))
}

func TestAnExplodingSchemaIsCutToSize(t *testing.T) {
	for name, layout := range map[string]string{
		"properties": `{"type":"object","properties":{"a":REF,"b":REF,"c":REF,"d":REF,"e":REF,"f":REF}}`,
		"unions":     `{"anyOf":[REF,REF,REF,REF]}`,
		"allOf":      `{"allOf":[REF,REF,REF,REF]}`,
		"tuples":     `{"type":"array","prefixItems":[REF,REF,REF,REF]}`,
	} {
		t.Run(name, func(t *testing.T) {
			defs := map[string]json.RawMessage{"D60": []byte(`{"type":"string"}`)}
			for i := range 60 {
				defs[fmt.Sprint("D", i)] = []byte(strings.ReplaceAll(layout, "REF", fmt.Sprintf(`{"$ref":"#/$defs/D%d"}`, i+1)))
			}
			input := `{"type":"object","properties":{"big":{"$ref":"#/$defs/D0"},"last":{"type":"integer"}}}`
			s, err := shape.NewLibrary(defs).Compile(mapping.Endpoint{Input: []byte(input)}, mapping.Rules{}, nil)
			require.NoError(t, err)
			_, err = s.Validator()
			require.NoError(t, err)
			listed := s.Input()
			judge(t, listed)
			assert.LessOrEqual(t, len(listed), 64_000)
			assert.Contains(t, string(listed), `"last":{"type":"integer"}`)
			assert.Equal(t, listed, s.Input())
		})
	}
}

func TestDescriptionsGoBeforeArguments(t *testing.T) {
	wide := func(count int, description string) fixture {
		args := make([]string, count)
		for i := range args {
			args[i] = fmt.Sprintf(`"argument_%d":{"type":"string","description":%q}`, i, description)
		}
		return fixture{args: strings.Join(args, ","), more: fmt.Sprintf(`"required":["argument_%d"]`, count-1)}
	}
	listed := wide(200, strings.Repeat("é", 5000)).shape(t).Input()
	assert.LessOrEqual(t, len(listed), 64_000)
	assert.Len(t, judge(t, listed).Properties, 200)
	assert.Contains(t, string(listed), "éé…")

	tooMany := wide(3000, "")
	listed = tooMany.shape(t).Input()
	assert.LessOrEqual(t, len(listed), 64_000)
	assert.Contains(t, judge(t, listed).Properties, "argument_2999")
	assert.NotContains(t, string(listed), "additionalProperties")
	assert.Equal(t, "argument_2998: must be a string", tooMany.faults(t, `{"argument_2999":"","argument_2998":1}`))
}

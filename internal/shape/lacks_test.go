package shape_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAShapeLacksThePathsThatNoValidArgumentsCanHave(t *testing.T) {
	library := shape.NewLibrary(map[string]json.RawMessage{
		"Filter": json.RawMessage(`{"type":"object","properties":{"op":{"type":"string"},"and":{"type":"array","items":{"$ref":"#/$defs/Filter"}}}}`),
	})
	var rules mapping.Rules
	require.NoError(t, json.Unmarshal([]byte(`{"request":{"lines[].qty":{"as":"count"},"amt":{"as":"amount"},"note":{"hide":true},"open.zip_cd":{"as":"zip"}}}`), &rules))
	s, err := library.Compile(mapping.Endpoint{Input: json.RawMessage(`{"type":"object","properties":{
		"amt":{"type":"number"}, "note":{"type":"string"}, "key":{"type":"string"}, "free":{"type":"object"}, "anything":{},
		"lines":{"type":"array","items":{"type":"object","properties":{"qty":{"type":"integer"}},"required":["sku"]}},
		"open":{"type":"object","properties":{"zip_cd":{"type":"string"}},"additionalProperties":true},
		"prices":{"type":"object","additionalProperties":{"type":"object","properties":{"net":{"type":"number"}}}},
		"pay":{"oneOf":[{"type":"object","properties":{"card":{"type":"string"}}},{"type":"object","properties":{"iban":{"type":"string"}}}]},
		"filter":{"$ref":"#/$defs/Filter"}}}`)}, rules, []string{"key"})
	require.NoError(t, err)
	lacks := func(path string) bool { return len(s.Lacks([]access.ArgumentPath{strings.Split(path, ".")})) > 0 }

	for path := range strings.FieldsSeq(`[] amount lines.[].count lines.[].sku free.a.b anything.[].a open.zip open.other prices.eur.net prices.[].net pay.card pay.iban filter.and.[].and.[].op`) {
		assert.False(t, lacks(path), path)
	}
	for path := range strings.FieldsSeq(`amt lines.[].qty Amount note key amount.cents open.zip_cd prices.eur.gross pay.cash filter.and.op filter.and.[].opp`) {
		assert.True(t, lacks(path), path)
	}
}

package discovery

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// Fields returns the names of the properties of a schema, at any depth, sorted
// and each once. It fails if schema is not JSON.
func Fields(schema json.RawMessage) ([]string, error) {
	names, dec := fieldSet{}, jsontree.Open(schema, jsontree.Strict)
	defer dec.Close()
	if err := names.collect(dec, subschema, false); err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	return slices.Sorted(maps.Keys(names)), nil
}

type fieldSet map[string]bool

// collect reads one value. If it is the value of "properties", its keys are fields.
func (s fieldSet) collect(dec *jsontree.Decoder, at position, properties bool) error {
	kind := dec.PeekKind()
	if at == data || at == annotation || (kind != '{' && kind != '[') {
		return dec.SkipValue()
	}
	return dec.Each(func(name string) error {
		switch {
		case kind == '{' && properties:
			s[name] = true
		case kind == '{' && at == subschema:
			return s.collect(dec, positionOf(name), name == "properties")
		}
		return s.collect(dec, subschema, false)
	})
}

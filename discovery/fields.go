package discovery

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Fields returns the names of the properties of a schema, at any depth, sorted
// and each once. It fails if schema is not JSON.
func Fields(schema json.RawMessage) ([]string, error) {
	names := fieldSet{}
	if err := names.collect(jsontext.NewDecoder(bytes.NewBuffer(schema)), subschema, false); err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	return slices.Sorted(maps.Keys(names)), nil
}

type fieldSet map[string]bool

// collect reads one value. If it is the value of "properties", its keys are fields.
func (s fieldSet) collect(dec *jsontext.Decoder, at position, properties bool) error {
	kind := dec.PeekKind()
	if at == data || at == annotation || (kind != '{' && kind != '[') {
		return dec.SkipValue()
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		next, keyword := subschema, ""
		if kind == '{' {
			key, err := dec.ReadToken()
			if err != nil {
				return err
			}
			if properties {
				s[key.String()] = true
			} else if at == subschema {
				keyword = key.String()
				next = positionOf(keyword)
			}
		}
		if err := s.collect(dec, next, keyword == "properties"); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

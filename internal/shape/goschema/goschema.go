// Package goschema derives the JSON Schemas of a Go function from its types.
package goschema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"github.com/invopop/jsonschema"
)

// Signature returns the schemas of a function's input and output, and the
// definitions that they refer to. The input's root is the object itself, where
// the reflector would put a reference that MCP clients reject.
func Signature(in, out reflect.Type) (input, output json.RawMessage, definitions map[string]json.RawMessage, err error) {
	defer func() {
		if r := recover(); r != nil { // The reflector panics on a channel, a function and the like.
			err = fmt.Errorf("its types have no JSON Schema: %v", r)
		}
	}()
	r := newReflector(in)
	inSchema, outSchema := r.ReflectFromType(in), r.ReflectFromType(out)
	shared := jsonschema.Definitions{}
	for _, s := range []*jsonschema.Schema{inSchema, outSchema} {
		maps.Copy(shared, s.Definitions)
		s.Definitions, s.Version = nil, ""
	}
	definitions = make(map[string]json.RawMessage, len(shared))
	for name, s := range shared {
		if inSchema.Ref == "#/$defs/"+name {
			inSchema = s
		}
		if definitions[name], err = json.Marshal(s); err != nil {
			return nil, nil, nil, err
		}
	}
	if inSchema.Type != "object" || inSchema.Properties == nil {
		return nil, nil, nil, fmt.Errorf("its input must be a struct, not %s", in)
	}
	if len(inSchema.OneOf)+len(inSchema.AnyOf) > 0 {
		return nil, nil, nil, fmt.Errorf("clients reject oneOf and anyOf at the root of %s; move those fields into a nested struct", in)
	}
	if input, err = json.Marshal(inSchema); err != nil {
		return nil, nil, nil, err
	}
	output, err = json.Marshal(outSchema)
	return input, output, definitions, err
}

func newReflector(in reflect.Type) *jsonschema.Reflector {
	// Types are numbered because the reflector takes two of one name, from
	// different packages, for the same.
	numbers := map[reflect.Type]int{}
	return &jsonschema.Reflector{
		Anonymous: true,
		Namer: func(t reflect.Type) string {
			if t.Name() == "" {
				return ""
			}
			if numbers[t] == 0 {
				numbers[t] = len(numbers) + 1
			}
			return "T" + strconv.Itoa(numbers[t])
		},
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t.Kind() == reflect.Struct && (t == in || reflect.PointerTo(t) == in) {
				return nil // The arguments are its fields, however it would write itself.
			}
			return asEncoded(t)
		},
	}
}

// asEncoded returns the schema of a type that encoding/json treats otherwise than
// the reflector assumes, such as a UUID, which is no array of 16 numbers. For any
// other type it returns nil.
func asEncoded(t reflect.Type) *jsonschema.Schema {
	switch {
	case implements[interface{ JSONSchema() *jsonschema.Schema }](t), t == reflect.TypeFor[time.Time]():
		return nil
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[url.URL]():
		panic("encoding/json does not treat url.URL as text; use a string") // A Mapper has no other way to refuse.
	case implements[json.Marshaler](t):
		return &jsonschema.Schema{}
	case implements[encoding.TextMarshaler](t), implements[encoding.TextUnmarshaler](t):
		return &jsonschema.Schema{Type: "string"}
	}
	return nil
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

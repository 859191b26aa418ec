package discovery

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A position is what a JSON value means where it stands in a schema. The same
// name is a keyword in one position and a field or plain data in another.
type position int

const (
	data       position = iota // copied as it is
	subschema                  // a schema, or an array of schemas
	schemaMap                  // an object whose values are schemas
	annotation                 // removed
)

// positionOf returns the position of a keyword's value. It knows the keywords
// of JSON Schema 2020-12, and their spellings in earlier drafts.
func positionOf(keyword string) position {
	switch keyword {
	case "description", "title", "format", "examples", "$comment":
		return annotation
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
		"prefixItems", "items", "additionalItems", "contains", "unevaluatedItems",
		"additionalProperties", "propertyNames", "unevaluatedProperties", "contentSchema":
		return subschema
	case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions", "dependencies":
		return schemaMap
	}
	return data
}

// strip returns schema without its annotations.
func strip(schema []byte) ([]byte, error) {
	// Unlike a decoder, this also refuses anything after the first value.
	compact, err := jsontext.AppendFormat(nil, schema)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := copyValue(jsontext.NewEncoder(&out), jsontext.NewDecoder(bytes.NewBuffer(compact)), subschema); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func copyValue(enc *jsontext.Encoder, dec *jsontext.Decoder, at position) error {
	kind := dec.PeekKind()
	if at == data || (kind != '{' && kind != '[') {
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		return enc.WriteValue(value)
	}

	if err := copyToken(enc, dec); err != nil {
		return err
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var err error
		if kind == '{' {
			err = copyMember(enc, dec, at)
		} else {
			err = copyValue(enc, dec, subschema)
		}
		if err != nil {
			return err
		}
	}
	return copyToken(enc, dec)
}

func copyMember(enc *jsontext.Encoder, dec *jsontext.Decoder, parent position) error {
	name, err := dec.ReadToken()
	if err != nil {
		return err
	}
	at := subschema
	if parent == subschema {
		at = positionOf(name.String())
	}
	if at == annotation {
		return dec.SkipValue()
	}
	if err := enc.WriteToken(name); err != nil {
		return err
	}
	return copyValue(enc, dec, at)
}

func copyToken(enc *jsontext.Encoder, dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	return enc.WriteToken(token)
}

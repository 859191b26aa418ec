package wsdl

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A schema is a JSON Schema, with the keywords that XML Schema gives rise to.
type schema struct {
	Ref string `json:"$ref,omitempty"`
	// Type is a name or a list of names.
	Type        any    `json:"type,omitempty"`
	Description string `json:"description,omitempty"`

	Const   json.RawMessage   `json:"const,omitempty"`
	Enum    []json.RawMessage `json:"enum,omitempty"`
	Default json.RawMessage   `json:"default,omitempty"`

	Format          string `json:"format,omitempty"`
	ContentEncoding string `json:"contentEncoding,omitempty"`
	Pattern         string `json:"pattern,omitempty"`
	MinLength       int64  `json:"minLength,omitempty"`
	MaxLength       *int64 `json:"maxLength,omitempty"`

	Minimum          json.Number `json:"minimum,omitempty"`
	ExclusiveMinimum json.Number `json:"exclusiveMinimum,omitempty"`
	Maximum          json.Number `json:"maximum,omitempty"`
	ExclusiveMaximum json.Number `json:"exclusiveMaximum,omitempty"`

	Items    *schema `json:"items,omitempty"`
	MinItems int64   `json:"minItems,omitempty"`
	MaxItems *int64  `json:"maxItems,omitempty"`

	Properties *properties `json:"properties,omitempty"`
	Required   []string    `json:"required,omitempty"`
	Additional *bool       `json:"additionalProperties,omitempty"`

	MinProperties int `json:"minProperties,omitempty"`
	MaxProperties int `json:"maxProperties,omitempty"`

	AllOf []*schema `json:"allOf,omitempty"`
	AnyOf []*schema `json:"anyOf,omitempty"`
	OneOf []*schema `json:"oneOf,omitempty"`
	Not   *schema   `json:"not,omitempty"`
}

// properties keep the order of the XML.
type properties []property

type property struct {
	name   string
	schema *schema
}

func (ps properties) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for _, p := range ps {
		value, err := json.Marshal(p.schema)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, `"%s":%s,`, p.name, value) // A member's name needs no escaping.
	}
	return jsontree.AppendClose(out, '}'), nil
}

func (s *schema) add(name string, value *schema, required bool) {
	*s.Properties = append(*s.Properties, property{name, value})
	if required {
		s.Required = append(s.Required, name)
	}
}

func (s *schema) describe(more ...string) *schema {
	s.Description = sentences(append([]string{s.Description}, more...)...)
	return s
}

func (s *schema) orNull() *schema {
	if name, ok := s.Type.(string); ok && s.Const == nil && s.Enum == nil && s.AnyOf == nil {
		s.Type = []string{name, "null"}
		return s
	}
	return &schema{AnyOf: []*schema{s, {Type: "null"}}}
}

// sentences joins texts, and ends each but the last as a sentence.
func sentences(texts ...string) string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	for i := range len(texts) - 1 {
		if !strings.HasSuffix(texts[i], ".") {
			texts[i] += "."
		}
	}
	return strings.Join(texts, " ")
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // Any string can be marshalled.
	return quoted
}

package soap

import (
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// xmlTypes is an API whose definitions stand for XML types. A field rule then also
// covers what may stand in for the element or the type that it names.
type xmlTypes struct {
	*Codec
	hierarchy func() *hierarchy
}

func (a xmlTypes) OfDefinition(name string) *schema.XMLType {
	// A type has a second definition, for where it stands in for a base.
	h, id := a.hierarchy(), strings.TrimSuffix(name, ".derived")
	return &schema.XMLType{Types: append([]string{id}, h.basesOf(id)...), Substitutes: h.substitutes(id)}
}

func (a xmlTypes) OfArguments(e *mapping.Endpoint) *schema.XMLType {
	if e.SOAP == nil {
		return nil
	}
	return &schema.XMLType{Substitutes: a.hierarchy().substitutes(a.hierarchy().argumentsType(e.SOAP))}
}

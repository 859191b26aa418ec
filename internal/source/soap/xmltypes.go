package soap

import (
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// withKin is an API whose definitions stand for XML types. A field rule then also
// covers what may stand in for the element or the type that it names.
type withKin struct {
	*Codec
	families func() *Families
}

func (a withKin) OfDefinition(name string) *schema.Kin {
	// A type has a second definition, for where it stands in for a base.
	f, id := a.families(), strings.TrimSuffix(name, ".derived")
	return &schema.Kin{Types: append([]string{id}, f.Bases(id)...), Substitutes: f.Substitutes(id)}
}

func (a withKin) OfArguments(e *mapping.Endpoint) *schema.Kin {
	if e.SOAP == nil {
		return nil
	}
	return &schema.Kin{Substitutes: a.families().Substitutes(a.families().Arguments(e.SOAP))}
}

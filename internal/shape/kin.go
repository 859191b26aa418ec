package shape

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// NewXMLLibrary is [NewLibrary] for definitions that stand for XML types. A rule
// then also covers what may stand in for the element or the type that it names.
func NewXMLLibrary(definitions map[string]json.RawMessage, codec *soap.Codec, description mapping.Source) *Library {
	l := &Library{families: sync.OnceValue(func() *soap.Families { return codec.Families(description) })}
	l.definitions = schema.NewDefinitions(definitions)
	// A type has a second definition, for where it stands in for a base.
	l.definitions.KinOf = func(name string) *schema.Kin { return l.kinOf(strings.TrimSuffix(name, ".derived")) }
	return l
}

func (l *Library) kinOf(id string) *schema.Kin {
	f := l.families()
	return &schema.Kin{Types: append([]string{id}, f.Bases(id)...), Substitutes: f.Substitutes(id)}
}

// withKin completes the schema of an endpoint's arguments, which is no definition.
func (l *Library) withKin(input *schema.Node, e mapping.Endpoint) *schema.Node {
	if l.families != nil && e.SOAP != nil {
		input.Kin = &schema.Kin{Substitutes: l.families().Substitutes(l.families().Arguments(e.SOAP))}
	}
	return input
}

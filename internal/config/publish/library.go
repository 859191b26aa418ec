package publish

import (
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Library is an API, ready for its endpoints to be compiled. It is safe for
// concurrent use.
type Library struct {
	sources   source.APIs
	shapes    *shape.Library
	endpoints []mapping.Endpoint
	places    map[string]int
}

// NewLibrary keeps api, which must not change afterwards. One with XML types needs
// its Source, which tells what substitutes for an element that has rules.
func NewLibrary(kinds source.Kinds, api *mapping.API) *Library {
	l := &Library{
		sources:   kinds.Open(api),
		shapes:    shape.NewLibrary(api.Definitions),
		endpoints: api.Endpoints,
		places:    make(map[string]int, len(api.Endpoints)),
	}
	for _, opened := range l.sources {
		if types, ok := opened.(shape.XMLTypes); ok {
			l.shapes.UseXMLTypes(types)
		}
	}
	for i, e := range api.Endpoints {
		l.places[e.Key] = i
	}
	return l
}

// UsePackedSchemas is [shape.Library.UsePackedSchemas].
func (l *Library) UsePackedSchemas(f shape.PackedSchemas) { l.shapes.UsePackedSchemas(f) }

// Source returns the source of one of the API's endpoints.
func (l *Library) Source(e *mapping.Endpoint) source.Source { return l.sources.Source(e) }

// Endpoint returns the endpoint with the key, or nil.
func (l *Library) Endpoint(key string) *mapping.Endpoint {
	if i, ok := l.places[key]; ok {
		return &l.endpoints[i]
	}
	return nil
}

// Place returns the index among the API's endpoints of one that it has.
func (l *Library) Place(key string) int { return l.places[key] }

// Shape returns one of the API's endpoints as a model sees it: under its rules,
// and without the arguments that its source says are supplied. Auth may be nil.
func (l *Library) Shape(e *mapping.Endpoint, rules mapping.Rules, auth *mapping.AuthProfile, policy correlation.Policy) (*shape.Shape, error) {
	return l.shapes.Compile(l.served(*e, rules), rules, l.Source(e).Supplied(auth, policy))
}

// served returns an endpoint with the arguments that its source takes under the rules.
func (l *Library) served(e mapping.Endpoint, rules mapping.Rules) mapping.Endpoint {
	e.Input = l.Source(&e).Input(rules)
	return e
}

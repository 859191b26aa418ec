package publish

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Library is an API, ready for its endpoints to be compiled. It is safe for
// concurrent use.
type Library struct {
	Codec *soap.Codec

	definitions map[string]json.RawMessage
	shapes      *shape.Library
	endpoints   map[string]*mapping.Endpoint
}

// NewLibrary keeps api, which must not change afterwards. One with XML types needs
// its Source, which tells what substitutes for an element that has rules.
func NewLibrary(api *mapping.API) *Library {
	l := &Library{
		Codec:       soap.NewCodec(api.XMLTypes),
		definitions: api.Definitions,
		shapes:      shape.NewLibrary(api.Definitions),
		endpoints:   make(map[string]*mapping.Endpoint, len(api.Endpoints)),
	}
	if len(api.XMLTypes) > 0 {
		l.shapes = shape.NewXMLLibrary(api.Definitions, l.Codec, api.Source)
	}
	for i, e := range api.Endpoints {
		l.endpoints[e.Key] = &api.Endpoints[i]
	}
	return l
}

// Endpoint returns the endpoint with the key, or nil.
func (l *Library) Endpoint(key string) *mapping.Endpoint { return l.endpoints[key] }

// Shape returns one of the API's endpoints as a model sees it: under its rules,
// and without the arguments that are [Supplied]. Auth may be nil.
func (l *Library) Shape(e *mapping.Endpoint, rules mapping.Rules, auth *mapping.AuthProfile, policy correlation.Policy) (*shape.Shape, error) {
	return l.shapes.Compile(*e, rules, Supplied(e, auth, policy))
}

// Supplied returns, sorted, the arguments that an auth profile or a correlation
// policy fills, so that a model cannot. Auth may be nil.
func Supplied(e *mapping.Endpoint, auth *mapping.AuthProfile, policy correlation.Policy) (arguments []string) {
	if e.SOAP != nil && auth != nil {
		for path := range auth.SOAPHeaders {
			if argument, _, declared := SOAPHeader(e, path); declared {
				arguments = append(arguments, argument)
			}
		}
	}
	if e.REST != nil {
		headers := policy.Headers()
		for _, p := range e.REST.Parameters {
			correlates := p.In == mapping.InHeader &&
				slices.ContainsFunc(headers, func(name string) bool { return strings.EqualFold(name, p.Name) })
			if correlates || auth != nil && fills(auth, p) {
				arguments = append(arguments, p.Argument)
			}
		}
	}
	slices.Sort(arguments)
	return arguments
}

// SOAPHeader finds the argument of a SOAP endpoint that a path of an auth profile
// lies in. An operation that does not declare the header is not sent it.
func SOAPHeader(e *mapping.Endpoint, path string) (argument string, below []string, declared bool) {
	steps := strings.Split(path, ".")
	for _, h := range e.SOAP.Headers {
		if h.Name == steps[0] {
			return h.Argument, steps[1:], true
		}
	}
	return "", nil, false
}

// fills reports whether the profile sets the parameter, which then is no argument.
func fills(auth *mapping.AuthProfile, p mapping.Parameter) bool {
	return p.In == mapping.InHeader && strings.EqualFold(p.Name, auth.Header) ||
		p.In == mapping.InQuery && p.Name == auth.Query ||
		p.In == mapping.InCookie && p.Name == auth.Cookie
}

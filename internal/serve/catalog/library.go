package catalog

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/packed"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A library is one version of an API, with what has been counted of it.
type library struct {
	*publish.Library
	// stored has endpoints without their Input and Output, which are most of an API's size.
	stored *txn.Object[mapping.API]
	// schemas holds those packed: the Input of each endpoint, and then its Output.
	schemas   []packed.Text
	needed    source.Capabilities
	urls      source.LastURL
	costs     schemaCosts
	addresses lazy[*addressBook]
	tags      lazy[map[string][]string]
}

func (s *Snapshot) compileLibraries() (libraries map[*txn.Object[mapping.API]]*library, needed source.Capabilities) {
	libraries = make(map[*txn.Object[mapping.API]]*library, len(s.apis))
	for _, api := range s.apis {
		l := s.libraries[api]
		if l == nil {
			l = newLibrary(s.tenant.catalog.Sources, api)
		}
		libraries[api], needed = l, needed|l.needed
	}
	return libraries, needed
}

// newLibrary takes over an API that was just loaded.
func newLibrary(kinds source.Kinds, api *txn.Object[mapping.API]) *library {
	endpoints := slices.Clone(api.Value.Endpoints) // Without the room that decoding left.
	schemas := make([][]byte, 0, 2*len(endpoints))
	var needed source.Capabilities
	for i, e := range endpoints {
		schemas, endpoints[i].Input, endpoints[i].Output = append(schemas, e.Input, e.Output), nil, nil
		needed |= source.Relayed(e.Needs) &^ source.ShowsApps
	}
	api.Value.Endpoints = endpoints
	l := &library{Library: publish.NewLibrary(kinds, &api.Value), stored: api, schemas: packed.Together(schemas), needed: needed}
	l.UsePackedSchemas(l.schemasOf)
	return l
}

// Endpoint returns a copy of the endpoint with the key that has its schemas, or nil.
func (l *library) Endpoint(key string) *mapping.Endpoint {
	bare := l.Library.Endpoint(key)
	if bare == nil {
		return nil
	}
	whole := *bare
	input, output := l.schemasOf(key)
	whole.Input, whole.Output = input.Bytes(), output.Bytes()
	return &whole
}

func (l *library) schemasOf(key string) (input, output packed.Text) {
	at := 2 * l.Place(key)
	return l.schemas[at], l.schemas[at+1]
}

// kept returns what a tool keeps of an endpoint: the one without schemas, unless serving it reads them.
func (l *library) kept(whole *mapping.Endpoint) *mapping.Endpoint {
	if whole.Kind != "" || l.Source(whole).ReadsInput() {
		return whole
	}
	return l.Library.Endpoint(whole.Key)
}

// A packedMapping is a mapping whose rules are packed. Decoded they are many times
// the size, and a tool reads its own only once.
type packedMapping struct {
	mapping.Mapping
	// Endpoints is nil once [packedMapping.pack] has moved it to packedRules.
	Endpoints   map[string]json.RawMessage `json:"endpoints"`
	packedRules map[string]packed.Text
}

func (m *packedMapping) pack() {
	keys, texts := make([]string, 0, len(m.Endpoints)), make([][]byte, 0, len(m.Endpoints))
	for key, text := range m.Endpoints {
		keys, texts = append(keys, key), append(texts, text)
	}
	m.Endpoints, m.packedRules = nil, make(map[string]packed.Text, len(keys))
	for i, text := range packed.Together(texts) {
		m.packedRules[keys[i]] = text
	}
	m.Published = slices.Clone(m.Published) // Without the room that decoding left.
}

// rules returns the rules of the endpoint with the key.
func (m *packedMapping) rules(key string) (rules mapping.Rules, err error) {
	if text, ok := m.packedRules[key]; ok {
		if err := json.Unmarshal(text.Bytes(), &rules); err != nil {
			return rules, fmt.Errorf("the stored rules of endpoint %q are unreadable: %w", key, err)
		}
	}
	return rules, nil
}

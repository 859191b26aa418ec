package upstream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// needsKey is the member of an entry's _meta in which discovery lists the capabilities
// without which the server does not offer it.
const needsKey = "mcpgov/needs"

// prompt gives an endpoint the arguments of a prompt, which are all strings.
func (*importer) prompt(e *mapping.Endpoint, entry *node) (flags []string, err error) {
	if entry.Has("arguments") && !entry.Get("arguments").Is(jsontree.Array) {
		return nil, errors.New("arguments must be a list")
	}
	a := newArguments()
	for _, argument := range entry.Get("arguments").Items() {
		name := argument.Get("name").Str()
		if name == "" || a.properties.Has(name) {
			return nil, errors.New("an argument has no name, or that of another")
		}
		schema := stringSchema()
		keep(schema, argument, jsontree.String, "title", "description")
		if a.properties.Set(name, schema); argument.Get("required").IsBool(true) {
			a.required[name] = true
		}
	}
	e.Input, e.Aliases = a.input()
	return nil, nil
}

func (*importer) resource(e *mapping.Endpoint, _ *node) (flags []string, err error) {
	if len(e.Upstream) > uri.MaxLength {
		return nil, fmt.Errorf("the URI is longer than %d bytes", uri.MaxLength)
	}
	e.Input, _ = newArguments().input()
	return nil, nil
}

// template gives an endpoint the variables of its URI template as arguments.
func (*importer) template(e *mapping.Endpoint, _ *node) (flags []string, err error) {
	template, err := uri.ParseTemplate(e.Upstream)
	if err != nil {
		return nil, err
	}
	a := newArguments()
	for _, name := range template.Variables() {
		a.properties.Set(name, stringSchema())
	}
	e.Input, e.Aliases = a.input()
	return nil, nil
}

func stringSchema() *node { return jsontree.NewObject().Set("type", jsontree.NewString("string")) }

// endpointOf returns what the entries of all lists have in common.
func endpointOf(l list, entry *node) (mapping.Endpoint, error) {
	e := mapping.Endpoint{
		Key: l.key(entry), Kind: l.kind, Upstream: entry.Get(l.id).Str(),
		Title: entry.Get("title").Str(), Description: entry.Get("description").Str(),
		Hints: mapping.Hints{ReadOnly: true, Idempotent: true},
	}
	if e.Upstream == "" {
		return e, fmt.Errorf("the %s has no %s", l.kind.Noun(), l.id)
	}
	if l.kind != "" && strings.ContainsFunc(e.Upstream, unicode.IsControl) {
		return e, fmt.Errorf("its %s has a control character", l.id)
	}
	e.Listed = listed(e, entry)
	for _, need := range entry.Get("_meta").Get(needsKey).Items() {
		relay := mapping.Relay(need.Str())
		if err := relay.Validate(); err != nil {
			return e, fmt.Errorf("%s: %w", needsKey, err)
		}
		e.Needs = append(e.Needs, relay)
	}
	e.Needs = slices.Compact(slices.Sorted(slices.Values(e.Needs)))
	return e, nil
}

// listed returns [mapping.Endpoint.Listed]. A member of the wrong type is left
// out, since a client that checks would refuse the whole list for it.
func listed(e mapping.Endpoint, entry *node) json.RawMessage {
	out := jsontree.NewObject()
	if e.Kind.HasURI() {
		out.Set("name", jsontree.NewString(cmp.Or(entry.Get("name").Str(), e.Upstream)))
		keep(out, entry, jsontree.String, "mimeType")
		keep(out, entry, jsontree.Number, "size")
		keep(out, entry, jsontree.Object, "annotations")
	} else if annotations := entry.Get("annotations"); annotations.Get("openWorldHint").IsBool(false) { // True is what clients assume.
		hint := jsontree.NewObject()
		hint.Set("openWorldHint", annotations.Get("openWorldHint"))
		out.Set("annotations", hint)
	}
	keep(out, entry, jsontree.Array, "icons")
	meta := jsontree.NewObject()
	for key, value := range entry.Get("_meta").Members {
		if !strings.HasPrefix(key, "mcpgov/") {
			meta.Set(key, value)
		}
	}
	if len(meta.Keys) > 0 {
		out.Set("_meta", meta)
	}
	if len(out.Keys) == 0 {
		return nil
	}
	return out.JSON()
}

// keep copies the members that are of a kind.
func keep(to, from *node, kind jsontree.Kind, keys ...string) {
	for _, key := range keys {
		if value := from.Get(key); value.Is(kind) {
			to.Set(key, value)
		}
	}
}

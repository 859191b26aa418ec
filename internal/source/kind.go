package source

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Kind makes the sources of one kind of endpoint. It may also be a [Restorer], a [Tagger] or a [Closer].
type Kind interface {
	// Open keeps api, which must not change afterwards.
	Open(api *mapping.API) API
}

// An API is what a kind keeps of one API, such as its XML types.
type API interface {
	// Source returns nil for an endpoint of another kind.
	Source(e *mapping.Endpoint) Source
}

// A Restorer is a [Kind] that needs more of a stored API than its endpoints.
type Restorer interface {
	// Restore completes an API that was just loaded, and removes each endpoint that it cannot.
	Restore(api *mapping.API, stored Description, log *slog.Logger)
}

// A Description reads what an API was imported from. Given words in lower case, it
// spares itself the decoding of one that mentions none of them, and returns the zero Source.
type Description func(words ...string) (mapping.Source, error)

// A Tagger is a [Kind] whose descriptions group their endpoints under tags. These are not stored
// apart from the description, so every stored mapping has them.
type Tagger interface {
	// Tags returns them by endpoint key, or nil for a description of another kind. Digest
	// identifies the API. The result is shared, and must not be changed.
	Tags(digest string, stored Description) (map[string][]string, error)
}

// A Closer is a [Kind] that keeps something open between calls.
type Closer interface {
	Close(ctx context.Context)
}

// Kinds are all that a gateway can serve.
type Kinds []Kind

// Open opens an API for each kind.
func (ks Kinds) Open(api *mapping.API) (apis APIs) {
	for _, k := range ks {
		apis = append(apis, k.Open(api))
	}
	return apis
}

// Tags asks each [Tagger], until one knows the description.
func (ks Kinds) Tags(digest string, stored Description) (tags map[string][]string, err error) {
	for _, k := range ks {
		if t, ok := k.(Tagger); ok && tags == nil && err == nil {
			tags, err = t.Tags(digest, stored)
		}
	}
	return tags, err
}

// APIs are one API, as each kind keeps it.
type APIs []API

// Source returns the endpoint's. Unless exactly one kind has one, it is a source that fails its Check.
func (apis APIs) Source(e *mapping.Endpoint) Source {
	var only Source = unbound{Defaults{e}}
	found := 0
	for _, api := range apis {
		if s := api.Source(e); s != nil {
			only, found = s, found+1
		}
	}
	if found > 1 {
		return unbound{Defaults{e}}
	}
	return only
}

type unbound struct{ Defaults }

var errUnbound = errors.New("the endpoint must have exactly one of REST, SOAP and Upstream")

func (unbound) Operation() (method, path string) { return "", "" }
func (unbound) Check(mapping.Rules) error        { return errUnbound }
func (unbound) Build(context.Context, *Route, json.RawMessage, correlation.IDs) (Request, error) {
	return nil, errUnbound
}

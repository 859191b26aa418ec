// Package openapi imports an API from its OpenAPI description: version 2.0
// (Swagger), 3.0, 3.1 or 3.2, as JSON or YAML, in one file or several.
//
// Each operation becomes an endpoint. Parameters and the properties of the body
// are its arguments, side by side; a body that is no object goes whole into
// "body". Files and other bytes are given in base64. Schemas become JSON Schema
// 2020-12, and those that operations share are stored once.
//
// The importer does not require a description to be strictly valid. An
// operation that it cannot understand is listed in [mapping.API.Skipped], with
// the reason, and the others are imported. Nothing is ever fetched.
//
// A description is refused if its files hold more than 32 MiB, a million values or
// 100,000 operations, if it nests more than 256 deep, or if its aliases or references
// expand to more than 64 MiB. The aliases of a short one get less.
//
// # Operations
//
// An endpoint's title is the operation's summary, and its description is the summary
// and the description together. Its output schema comes from the JSON of the 2xx
// responses, or else of the default response.
//
// An operation is skipped if a $ref dangles or is a URL, if it is a TRACE, or if its body
// must be compressed. It is imported but flagged if it can stream without end, names
// servers of its own, or takes a structured body that a model must write as text.
//
// # Requests
//
// Every style, explode and collectionFormat is written as declared, and numbers keep
// their digits. A query in a path's key, as in "/items?beta=true", is always sent. So is
// a required Accept, Content-Type or Content-Encoding header.
//
// A path value is one escaped segment. It keeps its slashes if the variable is written
// {+name}, or has x-ms-skip-url-encoding or, in 3.2, allowReserved. A call is refused if
// the value would reach another endpoint, as "logout" in /user/{name} does where the API
// also has /user/logout.
//
// The method overrides are X-HTTP-Method-Override, X-HTTP-Method, X-Method-Override,
// _method, _HttpMethod and $httpMethod. As a header, an override is always sent if it is
// required and has one value, is an argument if it is required and has several, and is
// never sent if it is optional. Hints and quarantines take the override for the method.
//
// A field of a multipart body is a file if it has type "file", format "binary", or a media
// type that is not text. Without a filename, its part is named after the field.
//
// # Subtypes
//
// A schema with a discriminator also stands for the schemas that extend it through
// allOf, and for those that its mapping names. A value selects a subtype by a key of
// that mapping, x-ms-discriminator-value or x-discriminator-value; or else by the
// subtype's const; or else by its name. Any other value selects the defaultMapping, or
// the base alone.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/fileset"
)

const (
	maxExpanded   = 64 << 20
	maxOperations = 100_000
)

// Import reads a description that is a single file.
func Import(description []byte) (*mapping.API, error) {
	files := newFiles(nil)
	files.Add("", description)
	return importAPI(files, "")
}

// ImportFS reads the named description, and the files in fsys that its
// operations refer to.
func ImportFS(fsys fs.FS, name string) (*mapping.API, error) {
	return importAPI(newFiles(fsys), name)
}

// An importer holds what the operations of one description share.
type importer struct {
	files *fileset.Set[*file]
	root  *node
	// swagger is version 2.0. Before 3.1, a $ref hides the constraints beside it.
	swagger, refHidesSiblings bool

	// reservesInPath is 3.2, where a path parameter may allow reserved characters.
	reservesInPath bool
	// unevaluatedItems means that the main file has that keyword.
	unevaluatedItems bool

	definitions definitions
	families    families
	// expanded counts roughly the bytes that have been produced.
	expanded int
}

func importAPI(files *fileset.Set[*file], name string) (*mapping.API, error) {
	main, err := files.Open(name)
	if err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	im := &importer{files: files, root: main.root, definitions: newDefinitions(), families: newFamilies(), unevaluatedItems: hasKey(main.root, "unevaluatedItems")}
	if err := im.readVersion(); err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	api := &mapping.API{Title: im.root.Get("info").Get("title").Scalar(), Endpoints: []mapping.Endpoint{}}
	operations, err := im.operations(api)
	if err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}

	var drafts []*draft
	for _, op := range operations {
		d, err := im.draft(op)
		if im.expanded > maxExpanded {
			return nil, fmt.Errorf("openapi: %w", errorAt(op.node, "the references expand to more than %d MiB", maxExpanded>>20))
		}
		if err != nil {
			api.Skipped = append(api.Skipped, op.note(err.Error()))
			continue
		}
		if len(d.flags) > 0 {
			api.Flagged = append(api.Flagged, op.note(strings.Join(d.flags, "; ")))
		}
		drafts = append(drafts, d)
	}
	im.definitions.shareRepeated(drafts)
	im.publishSubtypes()
	for _, d := range drafts {
		api.Endpoints = append(api.Endpoints, d.endpoint())
	}
	api.Definitions = im.definitions.published
	api.Source = files.Source(mapping.OpenAPI, main.name)
	return api, nil
}

func (im *importer) readVersion() error {
	version := cmp.Or(im.root.Get("openapi"), im.root.Get("swagger"))
	if version == nil {
		return errors.New(`this is not an OpenAPI description: it has no "openapi" or "swagger" version at the top level`)
	}
	major, rest, _ := strings.Cut(version.Scalar(), ".")
	minor, _, _ := strings.Cut(rest, ".")
	switch major + "." + minor {
	case "2.", "2.0":
		im.swagger, im.refHidesSiblings = true, true
	case "3.", "3.0":
		im.refHidesSiblings = true
	case "3.1":
	case "3.2":
		im.reservesInPath = true
	default:
		return errorAt(version, "version %.20q is not supported: use 2.0, 3.0, 3.1 or 3.2", version.Scalar())
	}
	return nil
}

// hasKey reports whether an object at or below n has the key. It does not follow YAML's aliases.
func hasKey(n *node, key string) bool {
	return n.Has(key) || slices.ContainsFunc(n.Children, func(child *node) bool { return child.Parent == n && hasKey(child, key) })
}

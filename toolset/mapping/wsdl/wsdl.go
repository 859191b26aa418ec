// Package wsdl imports a SOAP 1.1 or 1.2 service from its WSDL 1.1 description,
// in one file or several. Operations may be document or rpc, and literal or encoded.
//
// Each operation becomes an endpoint with flat arguments: the children and
// attributes of the request's wrapper element, and its header blocks. A wrapper
// of any other kind is the argument "body". XML Schema types become JSON Schema
// 2020-12, each stored once.
//
// The importer does not require a description to be strictly valid. An
// operation that it cannot understand is listed in [mapping.API.Skipped], with
// the reason, and the others are imported. Nothing is ever fetched. The
// entities and default attributes that a DOCTYPE itself declares apply, up to 4 MiB.
//
// A description is refused if its files hold more than 32 MiB, a million
// elements, two million attributes or 100,000 operations, if it nests more than 256
// deep, or if its types expand to more than two million elements and attributes, or to 64 MiB.
//
// # Bindings and policies
//
// One binding serves each port type. The importer prefers one that is literal, has a
// port, has a policy that can be met, needs no WS-Addressing, and is SOAP 1.1, in that
// order. Of a policy's alternatives it takes the first that can be met, and it leaves
// out what is optional.
//
// Under WS-Addressing, each request gets Action, To and a new MessageID. To is the
// target's URL. Action is that of the input, or else the soapAction, or else the
// specification's default. IncludeTimestamp adds a Timestamp that lasts five minutes.
//
// # Encoded messages
//
// Each value is sent with its xsi:type. A SOAP array and Apache's Vector are JSON arrays,
// and Apache's Map is an object. The schemas of these types are built in.
//
// # Responses
//
// An empty element or an absent attribute takes its default or fixed value. A nil element
// with attributes is an object of those, with "value": null or "xsiNil": true. A
// character that XML forbids becomes U+FFFD, and a DOCTYPE is an error.
//
// An attachment is text if its media type is text, XML or JSON, and otherwise base64.
// A field rule takes it as one value; only [mapping.Mapping.Hide] looks inside its text.
//
// # What is left out
//
// Bindings to HTTP GET and POST, anyAttribute, and a port's reference parameters are
// ignored. The order among the different elements of a repeated choice is not kept, nor
// is the place of text among elements. A listed schema cannot always express a choice, so
// a call that breaks one is refused with the names of the arguments.
package wsdl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

const (
	maxExpanded   = 64 << 20
	maxOperations = 100_000
)

// Import reads a description that is a single file.
func Import(description []byte) (*mapping.API, error) {
	files := dom.NewFiles(nil)
	files.Add("", description)
	return importAPI(files, "")
}

// ImportFS reads the named description, and the files in fsys that it imports or includes.
func ImportFS(fsys fs.FS, name string) (*mapping.API, error) {
	return importAPI(dom.NewFiles(fsys), name)
}

func importAPI(files *dom.Files, name string) (*mapping.API, error) {
	main, err := files.Open(name)
	if err != nil {
		return nil, fmt.Errorf("wsdl: %w", err)
	}
	d, err := readDescription(files, main.Root)
	if err != nil {
		return nil, fmt.Errorf("wsdl: %w", err)
	}
	operations, err := d.operations()
	if err != nil {
		return nil, fmt.Errorf("wsdl: %w", err)
	}
	api := &mapping.API{Title: d.title(), Endpoints: []mapping.Endpoint{}}
	types := newTypes(d.schemas)
	for _, op := range operations {
		if call, err := d.readCall(op); err != nil {
			types.spent += len(err.Error())
			api.Skipped = append(api.Skipped, op.note(err.Error()))
		} else {
			api.Endpoints = append(api.Endpoints, types.endpoint(op, call))
			for _, flag := range call.flags {
				types.spent += len(flag)
				api.Flagged = append(api.Flagged, op.note(flag))
			}
		}
		if err := cmp.Or(d.schemas.Err(), types.err()); err != nil {
			return nil, fmt.Errorf("wsdl: %w", op.abstract.Errorf("%w", err))
		}
	}
	api.Definitions, api.XMLTypes = types.definitions, types.encode(types.models)
	api.Source = files.Source(mapping.WSDL, main.Name)
	return api, nil
}

var errNoOperations = errors.New("the description has no SOAP operations")

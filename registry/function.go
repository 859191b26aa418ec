package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/shape/goschema"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Function is Go code that an [Exposure] publishes. Make a tool with [Func], and
// other kinds with [Prompt], [Resource] and [Template].
type Function struct {
	// Key identifies the function across releases. To rename the tool and keep
	// its UUID and rules, change Name and leave Key.
	Key string
	// Kind is empty for a tool. Call then returns a value of its own, and otherwise
	// MCP's result of prompts/get or resources/read.
	Kind mapping.Kind
	// MediaType is that of a resource, or of a template's resources.
	MediaType string
	// Name is the name of the tool or the prompt, or the URI or URI template.
	Name        string
	Title       string
	Description string
	// Keywords are further words by which search_tools finds a tool.
	Keywords discovery.Keywords
	// Hints tell clients how careful to be. Func makes a function destructive,
	// which is what MCP assumes of a tool; ReadOnly overrides that.
	Hints mapping.Hints

	// Input and Output are JSON Schemas, which may refer to Definitions as
	// "#/$defs/Name". Input's root is an object; Output may be nil.
	Input, Output json.RawMessage
	Definitions   map[string]json.RawMessage

	// Call receives validated arguments and returns one JSON value. Its context
	// carries the caller (access.FromContext) and the call's IDs
	// (correlation.FromContext), and serves for [ReportProgress], [Log], [Elicit] and [Ask].
	// Of its errors, the caller sees only an [Error].
	Call func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error)
	// ReturnsContent reports that Call's value is a list of MCP's content blocks, as [Content] is.
	ReturnsContent bool

	// err is why Func could not derive the schemas. Exposing reports it.
	err error
	// typed reports that Func made the function, and so that Hints began as destructive.
	typed bool
}

// EffectiveHints returns the hints that the function's tool is listed with. One that
// [Func] did not make is destructive unless it is read-only, since its false may
// only be the zero value.
func (f Function) EffectiveHints() mapping.Hints {
	f.Hints.Destructive = (f.Hints.Destructive || !f.typed) && !f.Hints.ReadOnly
	return f.Hints
}

// An Error is a function's failure in words meant for the caller. The text of
// any other error goes only to the audit record.
type Error struct {
	Message string
	// Retryable tells the caller that the same call may succeed later. Set it
	// only if the function did nothing, or can safely do it again.
	Retryable bool
}

func (e *Error) Error() string { return e.Message }

// Func makes a [Function] of a typed Go function, with name as its key too. In
// must be a struct. The schemas come from the types, by the rules of
// github.com/invopop/jsonschema: a field is required unless it is omitempty or
// omitzero, and the jsonschema tag adds descriptions, enums and bounds. A pointer
// that may be nil needs omitempty, or the tag jsonschema:"nullable". A type with
// a MarshalText method is a string. One with MarshalJSON may be any value, unless
// it has a JSONSchema method too. An Out of [Content] has no schema.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Function {
	f := Function{Key: name, Name: name, Description: description, Hints: mapping.Hints{Destructive: true}, typed: true}
	f.Input, f.Output, f.Definitions, f.err = goschema.Signature(reflect.TypeFor[In](), reflect.TypeFor[Out]())
	if reflect.TypeFor[Out]() == reflect.TypeFor[Content]() {
		f.Output, f.ReturnsContent = nil, true
	}
	if fn == nil {
		return f // Exposing reports that it has nothing to call.
	}
	f.Call = func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
		var in In
		dec := json.NewDecoder(bytes.NewReader(arguments))
		dec.UseNumber()
		if err := dec.Decode(&in); err != nil {
			return nil, unfit(err)
		}
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		return encode(out)
	}
	return f
}

// encode is json.Marshal, except that a nil slice or map is written as an empty
// one, which is what its schema says.
func encode(v any) (json.RawMessage, error) {
	// This encoder knows only its own Number, and would quote the standard one.
	number := jsonv2.MarshalFunc(func(n json.Number) ([]byte, error) { return json.Marshal(n) })
	return jsonv2.Marshal(v, jsonv1.DefaultOptionsV1(), jsonv2.WithMarshalers(number),
		jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false))
}

// unfit explains arguments that match the schema but not the Go type, such as
// 300 for a uint8, or a malformed time.
func unfit(err error) error {
	message := "an argument does not have the format that its schema describes"
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		message = fmt.Sprintf("%s: does not fit the type %s", mismatch.Field, mismatch.Type.Kind())
	}
	return &Error{Message: message}
}

func validFunctions(functions []Function) error {
	var problems problem.List
	seen := map[string]bool{}
	for i, f := range functions {
		at := fmt.Sprintf("[%d]", i)
		switch {
		case f.Key == "":
			problems.Addf(at+".key", "a function needs a key")
		case seen[f.Key]:
			problems.Addf(at+".key", "%q is the key of an earlier function too", f.Key)
		case f.Call == nil:
			problems.Addf(at+".call", "%q has nothing to call", f.Key)
		case f.err != nil:
			problems.Add(at, f.err)
		default:
			problems.Add(at, cmp.Or(publish.Function(f.Definitions, f.Input, f.Output), f.checkItem()))
			problems.Add(at+".keywords", f.Keywords.Validate())
		}
		seen[f.Key] = true
	}
	return problems.Err()
}

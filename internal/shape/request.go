package shape

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/validate"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const notAnObject = "the arguments must be a JSON object"

// A Validator checks arguments against the full exposed schema, whatever the
// listing left out. It is safe for concurrent use.
type Validator struct{ schema *validate.Schema }

// Validator compiles the schema of the arguments. Its error is a problem.List.
func (s *Shape) Validator() (*Validator, error) {
	var compiled *validate.Schema
	arguments, err := s.arguments()
	if err == nil {
		compiled, err = s.library.compiler.Compile(arguments, s.request)
	}
	if err != nil {
		return nil, problem.List{{Path: "input", Message: err.Error()}}
	}
	return &Validator{schema: compiled}, nil
}

// Validate lists the faults of args by exposed path, in a fixed order and
// without their values. Args that are empty or null mean {}.
func (v *Validator) Validate(args json.RawMessage) problem.List {
	args, ok := asObject(args)
	if !ok {
		return problem.List{{Message: notAnObject}}
	}
	return v.schema.Validate(args)
}

// Request rewrites validated arguments under their source names, with fixed and
// claim-filled fields added. Numbers keep their digits.
//
// An object that holds a claim is sent even if the model leaves it out or
// passes null. So is one that holds a fixed value, unless it requires more than
// can be filled. A list gets the field in each item that it has.
func (s *Shape) Request(args json.RawMessage, claims map[string]access.Values) (json.RawMessage, error) {
	if err := s.CheckClaims(claims); err != nil {
		return nil, err
	}
	args, ok := asObject(args)
	if !ok {
		return nil, errors.New(notAnObject)
	}
	return s.request.ToSource(args, claims)
}

// CheckClaims reports whether claims hold all that Request needs, each in a form
// that its field can take. The error names a claim, never a field or a value.
func (s *Shape) CheckClaims(claims map[string]access.Values) error {
	for _, claim := range s.claims {
		var scratch [64]byte
		if _, err := claim.Append(scratch[:0], claims); err != nil {
			return err
		}
	}
	return nil
}

func asObject(args json.RawMessage) (_ json.RawMessage, ok bool) {
	args = bytes.Trim(args, " \t\r\n")
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}"), true
	}
	return args, args[0] == '{'
}

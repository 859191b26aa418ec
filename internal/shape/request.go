package shape

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/registry/access"
)

const notAnObject = "the arguments must be a JSON object"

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

// Claims returns what fills fields from the caller's claims.
func (s *Shape) Claims() []*fieldmap.Claim { return s.claims }

func asObject(args json.RawMessage) (_ json.RawMessage, ok bool) {
	args = bytes.Trim(args, " \t\r\n")
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}"), true
	}
	return args, args[0] == '{'
}

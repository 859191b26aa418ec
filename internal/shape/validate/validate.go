// Package validate checks arguments against an exposed schema, and says what is
// wrong in words that a model can act on.
//
// The keywords of JSON Schema are left to santhosh-tekuri/jsonschema. Around it,
// this package bounds the work that one call can cause, and refuses unknown
// names, which no keyword can do through allOf and oneOf. A FastPath spares
// most valid arguments all of that, and never refuses anything itself.
//
// A oneOf accepts a value that fits several of its branches, as those of real
// descriptions often overlap, unless the value has members that only different
// branches require.
package validate

import (
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Schema validates documents. It is safe for concurrent use.
type Schema struct {
	root  *check
	rules *fieldmap.ObjectRules
}

// Validate lists what is wrong with a JSON document, ordered by path. No
// message holds a value from the document.
func (s *Schema) Validate(document []byte) problem.List {
	value, problems := decode(document)
	if problems != nil {
		return problems
	}
	faults := s.faults(value)
	if len(faults) == 0 {
		return nil
	}
	return report(faults, s.root.node, value)
}

func (s *Schema) faults(value any) (faults []fault) {
	r := run{steps: maxSteps, path: make([]string, 0, 8)}
	// The library's hooks cannot return an error, and a pattern that merely
	// failed to match would be a success under "not".
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case overLimit:
			faults = []fault{{path: stop.path, text: stop.reason}}
		default:
			panic(stop)
		}
	}()
	if failure, failed := errors.AsType[*jsonschema.ValidationError](r.validate(s.root, value)); failed {
		faults = explain(failure)
	}
	return append(r.unknownNames(value, []applied{{check: s.root}}, s.rules), faults...)
}

// Package validate checks arguments against an exposed schema, and says what is
// wrong in words that a model can act on.
//
// It applies the keywords of JSON Schema 2020-12 itself, to the text in place: the
// libraries need a decoded copy of some sixty times the size, and cannot be stopped
// part way. It also refuses unknown names, which no keyword can do through allOf and
// oneOf. A FastPath spares most valid arguments all of that, and never refuses anything.
//
// A oneOf accepts a value that fits several of its branches, as those of real
// descriptions often overlap, unless the value has members that only different
// branches require.
package validate

import (
	"context"
	"hash/maphash"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Schema validates documents. It is safe for concurrent use.
type Schema struct {
	root  *check
	rules *fieldmap.ObjectRules
	// seed is that of the hashes of its choices.
	seed maphash.Seed
}

// A Report says what is wrong with a document.
type Report struct {
	// Faults are ordered by path, and cut short. No message holds a value from the document.
	Faults problem.List
	// found are the faults, listed or not.
	found []fault
}

// Validate checks a JSON document. It stops when ctx ends, and reports that as a fault.
func (s *Schema) Validate(ctx context.Context, document []byte) Report {
	r := newRun(ctx, s.seed, len(document))
	if problems := r.read(document); problems != nil {
		return Report{Faults: problems}
	}
	found := r.faults(s)
	if len(found.list) == 0 {
		return Report{}
	}
	return report(found, s.root.node)
}

func (r *run) faults(s *Schema) (all faults) {
	var unknown, found faults
	// A limit ends the whole run, since a mere failure would be a success under "not".
	defer func() {
		all = faults{list: append(unknown.list, found.list...), cut: unknown.cut || found.cut}
		switch stop := recover().(type) {
		case nil:
		case overLimit:
			if all.cut = true; !stop.faults || len(all.list) == 0 {
				all = faults{list: []fault{{path: stop.path, text: stop.reason}}}
			}
		default:
			panic(stop)
		}
	}()
	// Cheap checks come first: costly patterns are matched only if all else fits.
	r.hopeful = true
	if r.enter(s.root, r.root, &found) && r.assumed {
		r.hopeful, r.assumed, r.steps = false, false, r.steps+r.spent()
		r.enter(s.root, r.root, &found)
	}
	r.unknownNames(r.root, []applied{{check: s.root}}, s.rules, &unknown)
	return all
}

func typeOf(v jsontree.Value) schema.Types { return schema.TypesOf(v.Kind()) }

package fieldmap

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// undeclaredRules are for members that stand where the description does not
// declare them, as in a body that came wrapped in {"data": …}. No path leads
// there, so they go by name alone.
//
// Where nothing is declared, that would make the rule "owner.id" one for every id. So a
// field on an unchecked path is renamed only there, and hidden only within its parent's name.
type undeclaredRules struct {
	// fields are those that are hidden, then those that are renamed, outer ones
	// first. Only their names and Handling apply.
	fields []*Field
	filter nameFilter
	// Most responses never ask for the description, so it is not kept parsed until one does.
	reparse func() *schema.Node
	parsed  atomic.Pointer[schema.Place]
}

// described returns the place of the whole document.
func (s *undeclaredRules) described() schema.Place {
	if s.parsed.Load() == nil {
		s.parsed.CompareAndSwap(nil, new(schema.Within(s.reparse())))
	}
	return *s.parsed.Load()
}

// newUndeclaredRules returns nil if no field is hidden or renamed.
func newUndeclaredRules(reparse func() *schema.Node, o *ObjectRules) *undeclaredRules {
	var hidden, renamed []*Field
	for f := range o.All() {
		known := func(other *Field) bool {
			return other.Source == f.Source && (other.within() == "" || other.within() == f.within())
		}
		if f.Handling == Hidden && !slices.ContainsFunc(hidden, known) {
			hidden = append(hidden, f)
		} else if f.Renamed() && !f.unchecked && !slices.ContainsFunc(renamed, known) {
			renamed = append(renamed, f)
		}
	}
	if len(hidden)+len(renamed) == 0 {
		return nil
	}
	fields := slices.Concat(hidden, renamed)
	return &undeclaredRules{fields: fields, filter: filterOfFields(fields), reparse: reparse}
}

// match finds the field that has this source name, in any case, and one that is
// renamed to it. An XML attribute that is not declared comes as "@name".
func (s *undeclaredRules) match(name []byte, path documentPath) (rule, renamed *Field) {
	attribute := bytes.TrimPrefix(name, []byte("@"))
	if s.filter&(filterOf(name)|filterOf(attribute)) == 0 {
		return nil, nil
	}
	for _, f := range s.fields {
		if f.within() != "" && (len(path) == 0 || !bytes.EqualFold(path[len(path)-1].name, []byte(f.within()))) {
			continue
		}
		if rule == nil && (f.equalFold(name) || len(attribute) < len(name) && f.equalFold(attribute)) {
			rule = f
		}
		if string(name) == f.Exposed && f.Renamed() {
			renamed = f
		}
	}
	return rule, renamed
}

// A documentPath is the way from the root of a document to the object being read.
// Few keys need to know their place in the description, so that is worked out
// only on demand.
type documentPath []pathElement

type pathElement struct {
	name  []byte
	place schema.Place
	known bool
}

func (t documentPath) place(s *undeclaredRules) schema.Place {
	if len(t) == 0 {
		return s.described()
	}
	last := &t[len(t)-1]
	if !last.known {
		above := t[:len(t)-1].place(s)
		nodes := above.Property(string(last.name))
		if len(nodes) == 0 {
			nodes = above.Rest()
		}
		last.place, last.known = schema.Within(nodes...), true
	}
	return last.place
}

// declares reports whether the description has a member of this name here: a
// property, or an entry of a map whose values are of this kind.
func (t documentPath) declares(s *undeclaredRules, name string, value jsontext.Kind) bool {
	place := t.place(s)
	return len(place.Property(name)) > 0 || schema.At(place.Rest()...).Any(func(n *schema.Node) bool {
		if value == '{' || value == '[' {
			return n.Types&(schema.Object|schema.Array) != 0 || len(schema.Place{n}.Names()) > 0
		}
		return n.Types&scalars != 0
	})
}

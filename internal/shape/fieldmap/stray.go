package fieldmap

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// Strays are the rules for members that stand where the description does not
// declare them, as in a body that came wrapped in {"data": …}. No path leads
// there, so they go by name alone.
type strays struct {
	// fields are those that are hidden, then those that are renamed, outer ones first.
	fields []*Field
	// described is the place of the whole document.
	described schema.Place
}

// newStrays returns nil if no field is hidden or renamed.
func newStrays(root *schema.Node, l *Level) *strays {
	var hidden, renamed []*Field
	for f := range l.All() {
		rule := &Field{Source: f.Source, Exposed: f.Exposed, Fate: f.Fate}
		known := func(other *Field) bool { return other.Source == f.Source }
		if f.Fate == Hidden && !slices.ContainsFunc(hidden, known) {
			hidden = append(hidden, rule)
		} else if f.Renamed() && !slices.ContainsFunc(renamed, known) {
			renamed = append(renamed, rule)
		}
	}
	if len(hidden)+len(renamed) == 0 {
		return nil
	}
	return &strays{fields: append(hidden, renamed...), described: schema.Within(root)}
}

// match finds the field that has this source name, in any case, and one that is
// renamed to it. An XML attribute that is not declared comes as "@name".
func (s *strays) match(name []byte) (rule, namesake *Field) {
	attribute := bytes.TrimPrefix(name, []byte("@"))
	for _, f := range s.fields {
		if rule == nil && (bytes.EqualFold(name, []byte(f.Source)) || bytes.EqualFold(attribute, []byte(f.Source))) {
			rule = f
		}
		if f.Renamed() && string(name) == f.Exposed {
			namesake = f
		}
	}
	return rule, namesake
}

// A trail is the way from the root of a document to the object being read.
// Few keys need to know their place in the description, so that is worked out
// only on demand.
type trail []turn

type turn struct {
	name  []byte
	place schema.Place
	known bool
}

func (t trail) place() schema.Place {
	last := &t[len(t)-1]
	if !last.known {
		above := t[:len(t)-1].place()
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
func (t trail) declares(name string, value jsontext.Kind) bool {
	place := t.place()
	return len(place.Property(name)) > 0 || schema.At(place.Rest()...).Any(func(n *schema.Node) bool {
		if value == '{' || value == '[' {
			return n.Types&(schema.Object|schema.Array) != 0 || len(schema.Place{n}.Names()) > 0
		}
		return n.Types&scalars != 0
	})
}

package fieldmap

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// Strays are the rules for members that stand where the description does not
// declare them, as in a body that came wrapped in {"data": …}. No path leads
// there, so they go by name alone.
type strays struct {
	// fields are those that are hidden, then those that are renamed, outer ones
	// first. Only their names and fates apply to a stray.
	fields []*Field
	ends   ends
	// described returns the place of the whole document. Most responses never
	// ask, so the description is not kept parsed until one does.
	described func() schema.Place
}

// newStrays returns nil if no field is hidden or renamed.
func newStrays(reparse func() *schema.Node, l *Level) *strays {
	var hidden, renamed []*Field
	for f := range l.All() {
		known := func(other *Field) bool { return other.Source == f.Source }
		if f.Fate == Hidden && !slices.ContainsFunc(hidden, known) {
			hidden = append(hidden, f)
		} else if f.Renamed() && !slices.ContainsFunc(renamed, known) {
			renamed = append(renamed, f)
		}
	}
	if len(hidden)+len(renamed) == 0 {
		return nil
	}
	described := sync.OnceValue(func() schema.Place { return schema.Within(reparse()) })
	fields := slices.Concat(hidden, renamed)
	return &strays{fields: fields, ends: endsOfFields(fields), described: described}
}

// match finds the field that has this source name, in any case, and one that is
// renamed to it. An XML attribute that is not declared comes as "@name".
func (s *strays) match(name []byte) (rule, namesake *Field) {
	attribute := bytes.TrimPrefix(name, []byte("@"))
	if s.ends&(endsOf(name)|endsOf(attribute)) == 0 {
		return nil, nil
	}
	for _, f := range s.fields {
		if rule == nil && (f.resembles(name) || len(attribute) < len(name) && f.resembles(attribute)) {
			rule = f
		}
		if string(name) == f.Exposed && f.Renamed() {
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

func (t trail) place(s *strays) schema.Place {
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
func (t trail) declares(s *strays, name string, value jsontext.Kind) bool {
	place := t.place(s)
	return len(place.Property(name)) > 0 || schema.At(place.Rest()...).Any(func(n *schema.Node) bool {
		if value == '{' || value == '[' {
			return n.Types&(schema.Object|schema.Array) != 0 || len(schema.Place{n}.Names()) > 0
		}
		return n.Types&scalars != 0
	})
}

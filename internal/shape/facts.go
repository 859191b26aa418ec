package shape

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// Facts are what the rules' provenance fields say of a response.
type Facts struct {
	// LastUpdated is the field's text or digits; of several, the latest.
	LastUpdated string
	// More is whether a further page exists, and Complete whether none does.
	// Neither is set if that is not known.
	More, Complete bool
	// Next is the value of the field that leads to the next page, or nil.
	Next json.RawMessage
}

// And returns the facts of a body together with those of its headers.
func (f Facts) And(headers Facts) Facts {
	f.LastUpdated, f.More = cmp.Or(f.LastUpdated, headers.LastUpdated), f.More || headers.More
	if f.Complete = !f.More && (f.Complete || headers.Complete); f.Next == nil {
		f.Next = headers.Next
	}
	return f
}

// ReadsFacts reports whether the rules name any provenance field.
func (s *Shape) ReadsFacts() bool { return len(fieldmap.ProvenancePaths(s.provenance)) > 0 }

// factsOf completes what was read of a document, of which a model sees shown. Ended is
// asked whether a document without the sign of a further page is thereby the last.
func (s *Shape) factsOf(read fieldmap.Provenance, shown []byte, ended func() bool) Facts {
	facts := Facts{LastUpdated: read.LastUpdated, More: read.More, Complete: !read.More && (s.provenance.Complete || read.MoreFound || ended())}
	if read.Next != nil {
		facts.Next, _, _ = (*fieldmap.ObjectRules)(nil).ToExposed(nil, read.Next) // This only compacts it.
		if kind := facts.Next[0]; (kind == '{' || kind == '[') && !bytes.Contains(shown, facts.Next) {
			facts.Next = nil // It holds a field that a model must not see as it is.
		}
	}
	return facts
}

// A signPlace is where the description declares the sign of a further page.
type signPlace uint8

const (
	signUndeclared signPlace = iota
	signInBody
	signInHeaders
)

func (s *Shape) findSign(missing []fieldmap.MissingField) signPlace {
	switch path := fieldmap.SignOfMore(s.provenance); {
	case path == "", slices.ContainsFunc(missing, func(m fieldmap.MissingField) bool { return !m.Request && m.Path == path }):
	case !s.onlyHeader(path):
		return signInBody
	case len(schema.At(s.declaredHeaders()).Property(fieldmap.Names(path)[1])) > 0:
		return signInHeaders
	}
	return signUndeclared
}

// lastPage reports whether a body without the sign is as described. Otherwise the sign
// may stand somewhere else in it.
func (s *Shape) lastPage(body []byte) bool {
	if s.sign != signInBody {
		return false
	}
	path := strings.Join(fieldmap.Names(fieldmap.SignOfMore(s.provenance)), ".")
	return asDescribed([]*schema.Node{s.reparseOutput()}, jsontree.Root(body), path)
}

// asDescribed reports whether each object on a path has the members that it must, and no others than it declares.
func asDescribed(nodes []*schema.Node, v jsontree.Value, path string) bool {
	place := schema.At(nodes...)
	switch {
	case len(nodes) == 0, !holds(nodes, v):
		return false
	case v.Kind() == jsontree.Array:
		for _, item := range v.Items {
			if !asDescribed(place.Items(), item, path) {
				return false
			}
		}
		return len(place.Items()) > 0
	case v.Kind() != jsontree.Object:
		return false
	}
	for key, value := range v.Members {
		name := string(key.Chars())
		declared := place.Property(name)
		below, onPath := strings.CutPrefix(path, name+".")
		if len(declared) == 0 || !holds(declared, value) || onPath && value.Kind() != jsontree.Null && !asDescribed(declared, value, below) {
			return false
		}
	}
	return !slices.ContainsFunc(place.Names(), func(name string) bool {
		return schema.Requires(nodes[0], name) && !slices.ContainsFunc(place.Property(name), schema.IsWriteOnly) && !v.Get(name).Exists()
	})
}

// holds reports whether the schemas have room for a value, if it is an object or a list.
func holds(nodes []*schema.Node, v jsontree.Value) bool {
	types := schema.AdmittedBy(nodes)
	return (v.Kind() != jsontree.Object || types&schema.Object != 0) && (v.Kind() != jsontree.Array || types&schema.Array != 0)
}

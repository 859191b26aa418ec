// Package fieldmap applies an endpoint's field rules to JSON documents.
//
// Rules are resolved against a schema into a graph of ObjectRules, one for each
// kind of object that a rule affects. The graph has cycles where the schema is
// recursive. Arrays are transparent: the items of an array have the same
// rules as the array, so a document that has an object where an array was
// described, or the reverse, gets the same rules. A member of a response that
// the schema does not declare is hidden or renamed by its name alone.
package fieldmap

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// ObjectRules are the rules for the members of one kind of object. Nil means that there
// are none, for the object or anything in it.
type ObjectRules struct {
	// Fields are sorted by source name.
	Fields []Field
	// Rest is the rule for every other member, if there is one.
	Rest *Field
	// Only means that nothing but what is listed is kept.
	Only bool

	// hasClaim means that a claim fills one of the members.
	hasClaim bool
	// filter holds the names of Fields.
	filter nameFilter
	// undeclared is set on the root of a response that has fields hidden or renamed.
	undeclared *undeclaredRules
	// hidden is set on the root of a response whose mapping hides names.
	hidden *HiddenNames
}

// A Field is the rule for one member. A large catalog has millions, so it is kept small.
type Field struct {
	Source, Exposed string
	// details is nil if it would be empty.
	details *details
	// Next holds the rules for the member's value.
	Next     *ObjectRules
	Handling Handling
	// Implied means that the member is an object which a request can go
	// without, because it is complete once it has been filled.
	Implied bool

	// holdsClaim means that a claim fills something below, so the member is an
	// object in every request.
	holdsClaim bool
	// tells is what provenance is read from the member, and hasProvenance whether
	// any is, from it or from a member inside it.
	tells         facts
	hasProvenance bool
	// unchecked means that the description leaves open whether there is such a member.
	unchecked bool
	// ruled and named are for VisibleFields: see Member.
	ruled, named bool
}

// details are what few fields have.
type details struct {
	description string
	fixed       json.RawMessage
	claim       *Claim
	// within is the name before an unchecked field's on its path, if any.
	within string
}

func (d *details) orNone() details {
	if d == nil {
		return details{}
	}
	return *d
}

// Description returns the one that the rules give the field, or "".
func (f *Field) Description() string { return f.details.orNone().description }

// Fixed returns the value of a field that is Filled with one, or nil.
func (f *Field) Fixed() json.RawMessage { return f.details.orNone().fixed }

// Claim returns the claim of a field that is Filled with one, or nil.
func (f *Field) Claim() *Claim { return f.details.orNone().claim }

func (f *Field) within() string { return f.details.orNone().within }

// A Handling is what the rules do with a field.
type Handling uint8

// The ways to handle a field. A model sees only a field that is Shown.
const (
	Shown   Handling = iota
	Hidden           // by a rule
	NotKept          // by not being listed
	Filled           // with a fixed value or a claim
	Omitted          // because something other than an argument supplies it
)

// Renamed reports whether a model sees the field under another name.
func (f *Field) Renamed() bool { return f.Handling == Shown && f.Exposed != f.Source }

// masked reports whether the field's source name is kept from a model.
func (f *Field) masked() bool { return f.Handling != Shown || f.Exposed != f.Source }

func (f *Field) hasEffect() bool {
	return f.masked() || f.Description() != "" || f.Next != nil || f.hasProvenance
}

// Field returns the rule for the member with this source name, or nil.
func (o *ObjectRules) Field(source string) *Field {
	if o == nil {
		return nil
	}
	return o.bySource([]byte(source))
}

// bySource searches Fields, as maps would double what a tool's rules take in
// memory. Most objects have few, and the others are halved until few are left.
func (o *ObjectRules) bySource(name []byte) *Field {
	const few = 8
	fields := o.Fields
	for len(fields) > few {
		if half := len(fields) / 2; string(name) < fields[half].Source {
			fields = fields[:half]
		} else {
			fields = fields[half:]
		}
	}
	for i := range fields {
		if fields[i].Source == string(name) {
			return &fields[i]
		}
	}
	return nil
}

// named yields the Fields in place.
func (o *ObjectRules) named(yield func(*Field) bool) {
	for i := range o.Fields {
		if !yield(&o.Fields[i]) {
			return
		}
	}
}

// withRest returns the Fields in place, and then Rest, which may be nil.
func (o *ObjectRules) withRest() []*Field {
	return append(slices.AppendSeq(make([]*Field, 0, len(o.Fields)+1), o.named), o.Rest)
}

// byExposed finds the field that is renamed to name.
func (o *ObjectRules) byExposed(name []byte) *Field {
	for f := range o.named {
		if f.Exposed == string(name) && f.Renamed() {
			return f
		}
	}
	return nil
}

// equalFold reports whether name is the field's source name in any case.
func (f *Field) equalFold(name []byte) bool {
	// Most names are told apart by their first letters.
	if len(name) > 0 && f.Source != "" && name[0]|f.Source[0] < utf8.RuneSelf && name[0]|0x20 != f.Source[0]|0x20 {
		return false
	}
	return bytes.EqualFold(name, []byte(f.Source))
}

// caseVariant finds the field that a name would reach in a back end that ignores case.
func (o *ObjectRules) caseVariant(name []byte) *Field {
	var found *Field
	for f := range o.named {
		if f.equalFold(name) && f.hasEffect() && (found == nil || f.Handling != Shown) {
			found = f
		}
	}
	return found
}

// All yields every named field at or below o, outer ones first.
func (o *ObjectRules) All() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		seen := map[*ObjectRules]bool{nil: true}
		for queue := []*ObjectRules{o}; len(queue) > 0; queue = queue[1:] {
			object := queue[0]
			if seen[object] {
				continue
			}
			seen[object] = true
			for f := range object.named {
				if !yield(f) {
					return
				}
				queue = append(queue, f.Next)
			}
			if object.Rest != nil {
				queue = append(queue, object.Rest.Next)
			}
		}
	}
}

// index drops the fields that make no difference.
func (o *ObjectRules) index() {
	if o.Rest != nil && !o.Rest.hasEffect() && !o.Only {
		o.Rest = nil
	}
	var acting, kept []*Field
	for f := range o.named {
		if f.hasEffect() {
			acting = append(acting, f)
		}
	}
	for f := range o.named {
		// A field without a rule stays if it would otherwise be taken for the
		// rest, or for another's case variant.
		needed := o.Rest != nil
		for _, other := range acting {
			needed = needed || strings.EqualFold(other.Source, f.Source)
		}
		if !needed {
			continue
		}
		kept = append(kept, f)
		o.hasClaim = o.hasClaim || f.Claim() != nil || f.holdsClaim
	}
	o.Fields, o.filter = make([]Field, len(kept)), filterOfFields(kept)
	for i, f := range kept {
		o.Fields[i] = *f
	}
}

// pack copies the rules at and below a root into three allocations: the objects, the fields and
// their names. In a large catalog a call finds its tool in no cache, and scattered rules would
// each be a miss, for the call and for the collector.
func pack(root *ObjectRules) *ObjectRules {
	originals, places, count := []*ObjectRules{root}, map[*ObjectRules]int{root: 0}, 0
	for i := 0; i < len(originals); i++ {
		count += len(originals[i].Fields)
		for _, f := range originals[i].withRest() {
			if f == nil || f.Next == nil {
				continue
			}
			if _, seen := places[f.Next]; !seen {
				places[f.Next], originals = len(originals), append(originals, f.Next)
			}
		}
	}
	objects, fields := make([]ObjectRules, len(originals)), make([]Field, 0, count)
	for i, original := range originals {
		fields = append(fields, original.Fields...)
		objects[i] = *original
		objects[i].Fields = slices.Clip(fields[len(fields)-len(original.Fields):])
		for _, f := range objects[i].withRest() {
			if f != nil && f.Next != nil {
				f.Next = &objects[places[f.Next]]
			}
		}
	}
	packNames(fields)
	return &objects[0]
}

func packNames(fields []Field) {
	var names []byte
	for _, f := range fields {
		if names = append(names, f.Source...); f.Exposed != f.Source {
			names = append(names, f.Exposed...)
		}
	}
	text := string(names)
	take := func(like string) (name string) {
		name, text = text[:len(like)], text[len(like):]
		return name
	}
	for i, f := range fields {
		fields[i].Source = take(f.Source)
		if fields[i].Exposed = fields[i].Source; f.Exposed != f.Source {
			fields[i].Exposed = take(f.Exposed)
		}
	}
}

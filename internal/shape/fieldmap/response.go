package fieldmap

import (
	"bytes"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A match is how well a key fits a field. Of several that fit, the best is shown.
type match uint8

const (
	matchExposed match = iota
	matchUndeclared
	matchVariant
	matchExact
)

// ToExposed appends a document under its exposed names, without what is hidden.
// It keeps the order of members and the digits of numbers.
func (o *ObjectRules) ToExposed(dst, src []byte) ([]byte, Provenance, error) {
	return o.toExposed(dst, src, false)
}

// HeadersToExposed is ToExposed for a document of headers. A rule that goes by name alone
// renames one only in the same case: the field "location" is not the header Location.
func (o *ObjectRules) HeadersToExposed(src []byte) ([]byte, Provenance, error) {
	return o.toExposed(nil, src, true)
}

func (o *ObjectRules) toExposed(dst, src []byte, inHeaders bool) ([]byte, Provenance, error) {
	if o == nil {
		out, err := compact(dst, src)
		return out, Provenance{}, err
	}
	w := responseWriter{stream: openStream(slices.Grow(dst, len(src)), src, jsontree.Lenient), src: src, undeclared: o.undeclared, hidden: o.hidden, inHeaders: inHeaders}
	out, err := w.finish(w.value(o))
	return out, w.provenance, err
}

func (o *ObjectRules) match(name []byte) (*Field, match) {
	if o == nil {
		return nil, matchExact
	}
	if o.filter&filterOf(name) == 0 {
		return o.Rest, matchExact
	}
	if f := o.bySource(name); f != nil {
		return f, matchExact
	}
	mapValues := o.Rest != nil && o.Rest.Handling == Shown
	if f := o.caseVariant(name); f != nil && (f.masked() || !mapValues) {
		return f, matchVariant
	}
	if f := o.byExposed(name); f != nil {
		if o.Rest != nil {
			// It is not the mapped field, and cannot be shown under that field's name.
			return &Field{Handling: Hidden}, matchExact
		}
		return f, matchExposed
	}
	return o.Rest, matchExact
}

type responseWriter struct {
	*stream
	src        []byte
	provenance Provenance
	// undeclared is nil if what no rule covers can be copied unread.
	undeclared *undeclaredRules
	inHeaders  bool
	hidden     *HiddenNames
	// inText is set while reading JSON that a string holds.
	inText bool
}

func (w *responseWriter) value(o *ObjectRules) error {
	switch kind := w.dec.PeekKind(); {
	case o == nil && w.undeclared == nil && w.hidden == nil:
	case kind == '{':
		return w.object(o)
	case kind == '[':
		return w.array(func() error { return w.value(o) })
	case o != nil && o.Only:
		// Only some fields of this value may be seen, and it has no fields.
		w.out = append(w.out, "null"...)
		return w.skip()
	case kind == '"' && w.hidden != nil:
		return w.text()
	}
	return w.copy()
}

func (w *responseWriter) object(o *ObjectRules) error {
	if err := w.delimiter(); err != nil {
		return err
	}
	base := len(w.written)
	for w.dec.PeekKind() != '}' {
		quoted, name, err := w.key()
		if err != nil {
			return err
		}
		// The decoder's copies do not outlast a look at the value.
		end := int(w.dec.InputOffset())
		if quoted = w.src[end-len(quoted) : end]; len(name) == len(quoted)-len(`""`) {
			name = quoted[1 : len(quoted)-1]
		} else {
			name = bytes.Clone(name)
		}
		f, how := o.match(name)
		if w.hidden != nil && w.hidden.has(name) {
			if err := w.hiddenMember(f, how, name); err != nil {
				return err
			}
			continue
		}
		if w.undeclared != nil && (f == nil || f.Handling == Shown && (f == o.Rest || how == matchExposed)) {
			f, how = w.matchByName(name, f, how)
		}
		start := len(w.out)
		if f != nil && f.Renamed() {
			w.name(f.Exposed)
		} else {
			w.out = append(append(w.out, quoted...), ':')
		}
		w.path = append(w.path, pathElement{name: name})
		if err := w.member(f, how); err != nil {
			return err
		}
		w.path = w.path[:len(w.path)-1]
		w.out = append(w.out, ',')
		switch {
		case f == nil:
		case f.Handling != Shown:
			w.out = w.out[:start]
		case f.Renamed():
			w.keepBestMatch(base, member{field: f, match: how, start: start, end: len(w.out)})
		}
	}
	w.written = w.written[:base]
	return w.delimiter()
}

// matchByName looks for a rule by name alone, for a member that has none at its place.
func (w *responseWriter) matchByName(name []byte, f *Field, how match) (*Field, match) {
	rule, renamed := w.undeclared.match(name, w.path)
	if w.inHeaders && rule != nil && rule.Renamed() && rule.Source != string(name) {
		rule = nil
	}
	switch {
	case rule == nil && (renamed == nil || how == matchExposed):
		return f, how
	case w.path.declares(w.undeclared, string(name), w.dec.PeekKind()):
		// It keeps its name, even against an undeclared member that is given the same.
		rule, how = renamed, matchExact
	case rule != nil:
		how = matchUndeclared
	default:
		rule, how = renamed, matchExposed
	}
	if rule == nil {
		return f, how
	}
	var both Field
	if f != nil {
		both = *f
	} else if rule.Next == nil && !rule.hasProvenance {
		return rule, how
	}
	both.Source, both.Exposed, both.Handling = rule.Source, rule.Exposed, rule.Handling
	return &both, how
}

func (w *responseWriter) member(f *Field, how match) error {
	switch {
	case f == nil:
		return w.value(nil)
	case f.Handling != Shown && !f.hasProvenance:
		return w.skip()
	}
	start := w.dec.InputOffset()
	if err := w.value(f.Next); err != nil {
		return err
	}
	if f.tells != 0 && how != matchExposed {
		w.provenance.take(f.tells, bytes.TrimLeft(w.src[start:w.dec.InputOffset()], ": \t\r\n"), w.inHeaders)
	}
	return nil
}

// keepBestMatch leaves one member under a renamed field's name: the best match, and of
// equals the first.
func (w *responseWriter) keepBestMatch(base int, latest member) {
	siblings := w.written[base:]
	i := slices.IndexFunc(siblings, func(m member) bool { return m.field.Exposed == latest.field.Exposed })
	switch {
	case i < 0:
		w.written = append(w.written, latest)
	case siblings[i].match >= latest.match:
		w.out = w.out[:latest.start]
	default:
		old := siblings[i]
		w.out = append(w.out[:old.start], w.out[old.end:]...)
		siblings[i] = latest
		for j := range siblings {
			if siblings[j].start > old.start {
				siblings[j].start -= old.end - old.start
				siblings[j].end -= old.end - old.start
			}
		}
	}
}

package soap

import (
	"bytes"
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// XML that no schema describes has these members in JSON, beside one for each
// kind of child element.
const (
	untypedAttribute = "@"
	untypedText      = "#text"
)

// An envelope can be many times the size of its arguments, since a name is written
// twice for each item of an array.
const (
	maxEnvelope   = 32 << 20
	maxName       = 512
	maxNamespaces = 256
	maxProblems   = 50
)

// A writer writes values as the elements of one envelope.
type writer struct {
	types Types
	out   source.Buffer
	// spaces are the namespaces in use, for the envelope to declare, and prefixes theirs.
	spaces, prefixes []string
	problems         problem.List
	// encoded and inMap report that an encoded element or a map is being written.
	encoding       Encoding
	encoded, inMap bool

	// open are the values whose elements are being written, and taken the keys of those of
	// their members that are not child elements.
	open  []value
	taken []jsontree.Value
	// These are kept so that an element allocates nothing.
	spare       []*contentWriter
	declared    map[*Particle]map[string]*Element
	words, name []byte
	lastName    Name
}

func (w *writer) refuse(v value, format string, args ...any) { w.refuseAbsent(v, "", format, args...) }

// refuseAbsent is refuse for a member that an object was not given.
func (w *writer) refuseAbsent(object value, member, format string, args ...any) {
	if len(w.problems) < maxProblems {
		w.problems.Addf(w.pathTo(object, member), format, args...)
	}
}

// tooLarge reports that there is no use in writing more.
func (w *writer) tooLarge() bool { return w.out.Len() > maxEnvelope || len(w.spaces) > maxNamespaces }

// stopped reports that, or that no more problems would be told.
func (w *writer) stopped() bool { return w.tooLarge() || len(w.problems) >= maxProblems }

func (w *writer) element(name xml.Name, t *Type, v value) {
	if w.stopped() {
		return
	}
	prefix, taken, encoded := w.prefix(name.Space), len(w.taken), w.encoded
	w.open = append(w.open, v)
	w.out.Print("<", prefix, name.Local)
	if t.Encoded && !encoded {
		w.encoded = true
		w.out.Print(` soap:encodingStyle="`, escape(string(w.encoding)), `"`)
	}
	if selector := w.selector(t, v); selector != nil {
		t = selector
		w.attribute(xml.Name{Space: instanceNS, Local: "type"}, w.qualified(t.Name))
	} else if w.encoded && v.Kind() != jsontree.Null {
		t = w.typed(t, v)
	}
	switch {
	case v.Kind() == jsontree.Null:
		w.out.Print(" ", w.prefix(instanceNS), `nil="true">`)
	case t.Dimensions > 0:
		w.array(t, v)
	case t.Value == Any && t.bare() && w.encoded:
		w.accessors(v)
	case t.Value == Any && t.bare() && v.Kind() == jsontree.Object:
		w.untyped(name.Space, v)
	case t.bare():
		w.out.Print(">")
		w.escaped(w.text(t, v))
	case v.Kind() != jsontree.Object:
		w.refuse(v, "must be an object")
	case t.Map:
		w.entries(v)
	default:
		w.object(t, v)
	}
	w.out.Print("</", prefix, name.Local, ">")
	w.open, w.taken, w.encoded = w.open[:len(w.open)-1], w.taken[:taken], encoded
}

// selector returns the derived type that a value names, if it names one.
func (w *writer) selector(t *Type, v value) *Type {
	if len(t.Derived) == 0 {
		return nil
	}
	label, given := w.take(v, TypeMember)
	if !given {
		return nil
	}
	id, ok := t.Derived[string(label.Chars())]
	if !ok && string(label.Chars()) != t.Name.split().Local {
		w.refuse(label, "must be one of %q", slices.Sorted(maps.Keys(t.Derived)))
	}
	return w.types[id]
}

// object writes the attributes of an open start tag, and the element's content.
func (w *writer) object(t *Type, v value) {
	for _, a := range t.Attributes {
		if member, given := w.take(v, a.Member); given {
			w.attribute(a.Name.split(), w.text(w.types[a.Type], member))
		}
	}
	if len(t.Attributes) > 0 && w.takeNil(t, v) {
		w.out.Print(" ", w.prefix(instanceNS), `nil="true">`)
		w.children(nil, v)
		return
	}
	w.out.Print(">")
	if t.Text != "" {
		if member, given := w.take(v, t.Text); given {
			w.escaped(w.text(t, member))
		}
	}
	w.children(t.Content, v)
}

// untyped is object for XML that no schema describes. Its children are in its own
// namespace, unless they name another.
func (w *writer) untyped(space string, v value) {
	seen := map[xml.Name]bool{}
	for key, member := range v.Members {
		if raw, ok := bytes.CutPrefix(key.Chars(), []byte(untypedAttribute)); ok && !w.stopped() && !slices.Contains(w.taken, key) {
			member := value{Value: member, key: key}
			name := w.untypedName(raw, "", member)
			if seen[name] {
				w.refuse(member, "names an attribute that is already given")
			}
			seen[name] = true
			w.attribute(name, w.scalar(Any, member))
		}
	}
	w.out.Print(">")
	for key, member := range v.Members {
		switch member := (value{Value: member, key: key}); {
		case string(key.Chars()) == untypedText:
			w.escaped(w.scalar(Any, member))
		case !bytes.HasPrefix(key.Chars(), []byte(untypedAttribute)) && !slices.Contains(w.taken, key):
			for q := items(member); q.left > 0 && !w.stopped(); {
				w.untypedElement(space, q.take())
			}
		}
	}
}

func (w *writer) untypedElement(space string, v value) {
	w.element(w.untypedName(v.key.Chars(), space, v), w.types[string(Any)], v)
}

// untypedName turns a member's name, which the caller chose, into an XML name.
func (w *writer) untypedName(raw []byte, space string, v value) xml.Name {
	if len(raw) > maxName {
		w.refuse(v, "has a name of more than %d bytes", maxName)
		return xml.Name{}
	}
	if string(raw) != string(w.lastName) { // The items of an array share theirs.
		w.lastName = Name(raw)
	}
	name := w.lastName.split()
	if !strings.HasPrefix(string(w.lastName), "{") {
		name.Space = space
	}
	if !validName(name) {
		w.refuse(v, "is not an XML name; write it as name or {namespace}name")
	}
	return name
}

func (w *writer) attribute(name xml.Name, text []byte) {
	w.out.Print(" ", w.prefix(name.Space), name.Local, `="`)
	w.escaped(text)
	w.out.Print(`"`)
}

// text returns the unescaped text of a value of a simple type. It lasts until the next is read.
func (w *writer) text(t *Type, v value) []byte {
	if !t.List {
		return w.scalar(t.Value, v)
	}
	w.words = slices.Grow(w.words[:0], len(v.Raw()))
	for q := items(v); q.left > 0 && !w.stopped() && len(w.words) <= maxEnvelope; {
		item := q.take()
		word := w.scalar(t.Value, item)
		if w.words = append(append(w.words, word...), ' '); len(word) == 0 || bytes.ContainsAny(word, whiteSpace) {
			w.refuse(item, "must be one word, since the list is sent with spaces between its items")
		}
	}
	return bytes.TrimSuffix(w.words, []byte(" "))
}

func (w *writer) scalar(kind Kind, v value) []byte {
	switch text := v.Chars(); {
	case v.Kind() == jsontree.Object || v.Kind() == jsontree.Array || v.Kind() == jsontree.Null:
		w.refuse(v, "must be a string, a number or a boolean")
		return text[:1]
	case bytes.ContainsFunc(text, unwritable):
		w.refuse(v, "holds a control character, which XML cannot carry")
	case kind == QName:
		name := Name(text)
		if !name.valid() {
			w.refuse(v, "must be an XML name, written as name or {namespace}name")
		}
		return w.qualified(name)
	case v.Kind() == jsontree.Number && (kind == Integer || kind == Decimal):
		if bytes.ContainsAny(text, "eE") {
			plain, ok := withoutExponent(string(text))
			if text = []byte(plain); !ok {
				w.refuse(v, "must have an exponent between -%d and %[1]d", maxExponent)
			}
		}
		if whole, fraction, _ := bytes.Cut(text, []byte(".")); kind == Integer && len(bytes.Trim(fraction, "0")) == 0 {
			return whole
		}
		return text
	}
	return v.Chars()
}

// qualified returns a name as it is written.
func (w *writer) qualified(n Name) []byte {
	name := n.split()
	w.name = append(append(w.name[:0], w.prefix(name.Space)...), name.Local...)
	return w.name
}

// prefix returns what is written before a name in a namespace, and has that declared.
func (w *writer) prefix(space string) string {
	switch space {
	case "":
		return ""
	case xmlNS:
		return "xml:"
	}
	if i := slices.Index(w.spaces, space); i >= 0 {
		return w.prefixes[i]
	}
	prefix := "ns" + strconv.Itoa(len(w.spaces)+1) + ":"
	if space == instanceNS {
		prefix = "xsi:"
	}
	w.spaces, w.prefixes = append(w.spaces, space), append(w.prefixes, prefix)
	return prefix
}

func (w *writer) escaped(text []byte) {
	_ = xml.EscapeText(&w.out, text) // A Buffer does not fail.
}

// escape makes text safe as content and as an attribute's value alike.
func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A Builder does not fail.
	return b.String()
}

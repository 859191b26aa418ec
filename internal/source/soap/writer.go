package soap

import (
	"encoding/xml"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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
	out   []byte
	// spaces are the namespaces in use, for the envelope to declare.
	spaces   []string
	problems problem.List
}

func (w *writer) print(parts ...string) {
	for _, part := range parts {
		w.out = append(w.out, part...)
	}
}

func (w *writer) refuse(v *value, format string, args ...any) {
	if len(w.problems) < maxProblems {
		w.problems.Addf(pathTo(v), format, args...)
	}
}

// tooLarge reports that there is no use in writing more.
func (w *writer) tooLarge() bool { return len(w.out) > maxEnvelope || len(w.spaces) > maxNamespaces }

func (w *writer) element(name Name, t *Type, v *value) {
	if w.tooLarge() {
		return
	}
	tag := w.qualified(name)
	w.print("<", tag)
	if selector := w.selector(t, v); selector != nil {
		t = selector
		w.attribute("{"+instanceNS+"}type", w.qualified(t.Name))
	}
	switch {
	case v.Kind == jsontree.Null:
		w.attribute("{"+instanceNS+"}nil", "true")
		w.print(">")
	case t.Value == Any && t.bare() && v.Kind == jsontree.Object:
		w.untyped(name.split().Space, v)
	case t.bare():
		w.print(">", escape(w.text(t, v)))
	case v.Kind != jsontree.Object:
		w.refuse(v, "must be an object")
	default:
		w.object(t, v)
	}
	w.print("</", tag, ">")
}

// selector returns the derived type that a value names, if it names one.
func (w *writer) selector(t *Type, v *value) *Type {
	if len(t.Derived) == 0 {
		return nil
	}
	label := v.Take(TypeMember)
	if label == nil {
		return nil
	}
	id, ok := t.Derived[label.Text]
	if !ok && label.Text != t.Name.split().Local {
		w.refuse(label, "must be one of %q", slices.Sorted(maps.Keys(t.Derived)))
	}
	return w.types[id]
}

// object writes the attributes of an open start tag, and the element's content.
func (w *writer) object(t *Type, v *value) {
	for _, a := range t.Attributes {
		if given := v.Take(a.Member); given != nil {
			w.attribute(a.Name, w.text(w.types[a.Type], given))
		}
	}
	w.print(">")
	if t.Text != "" {
		if given := v.Take(t.Text); given != nil {
			w.print(escape(w.text(t, given)))
		}
	}
	w.children(t.Content, v)
}

// untyped is object for XML that no schema describes. Its children are in its own
// namespace, unless they name another.
func (w *writer) untyped(space string, v *value) {
	seen := map[Name]bool{}
	for _, member := range v.Children {
		if raw, ok := strings.CutPrefix(member.Key, untypedAttribute); ok {
			name := w.untypedName(raw, "", member)
			if seen[name] {
				w.refuse(member, "names an attribute that is already given")
			}
			seen[name] = true
			w.attribute(name, w.scalar(Any, member))
		}
	}
	w.print(">")
	for _, member := range v.Children {
		if member.Key == untypedText {
			w.print(escape(w.scalar(Any, member)))
		} else if !strings.HasPrefix(member.Key, untypedAttribute) {
			for _, item := range items(member) {
				w.untypedElement(space, item)
			}
		}
	}
}

func (w *writer) untypedElement(space string, v *value) {
	w.element(w.untypedName(keyOf(v), space, v), w.types[string(Any)], v)
}

// untypedName turns a member's name, which the caller chose, into an XML name.
func (w *writer) untypedName(raw, space string, v *value) Name {
	if len(raw) > maxName {
		w.refuse(v, "has a name of more than %d bytes", maxName)
	}
	if len(raw) > maxName || w.tooLarge() {
		return ""
	}
	name := Name(raw).split()
	if !strings.HasPrefix(raw, "{") {
		name.Space = space
	}
	if !nameOf(name).valid() || !IsLocalName(name.Local) {
		w.refuse(v, "is not an XML name; write it as name or {namespace}name")
	}
	return nameOf(name)
}

func (w *writer) attribute(name Name, text string) {
	w.print(" ", w.qualified(name), `="`, escape(text), `"`)
}

// text returns the unescaped text of a value of a simple type.
func (w *writer) text(t *Type, v *value) string {
	if !t.List {
		return w.scalar(t.Value, v)
	}
	var words []string
	for _, item := range items(v) {
		word := w.scalar(t.Value, item)
		if word == "" || strings.ContainsAny(word, whiteSpace) {
			w.refuse(item, "must be one word, since the list is sent with spaces between its items")
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (w *writer) scalar(kind Kind, v *value) string {
	switch {
	case v.Kind == jsontree.Object || v.Kind == jsontree.Array || v.Kind == jsontree.Null:
		w.refuse(v, "must be a string, a number or a boolean")
	case !writable(v.Text):
		w.refuse(v, "holds a control character, which XML cannot carry")
	case kind == QName:
		if !Name(v.Text).valid() {
			w.refuse(v, "must be an XML name, written as name or {namespace}name")
		}
		return w.qualified(Name(v.Text))
	case v.Kind == jsontree.Number && (kind == Integer || kind == Decimal):
		plain, ok := withoutExponent(v.Text)
		if !ok {
			w.refuse(v, "must have an exponent between -%d and %[1]d", maxExponent)
		}
		if whole, fraction, _ := strings.Cut(plain, "."); kind == Integer && strings.Trim(fraction, "0") == "" {
			return whole
		}
		return plain
	}
	return v.Text
}

// qualified returns a name as it is written, and has its namespace declared.
func (w *writer) qualified(n Name) string {
	name := n.split()
	switch name.Space {
	case "":
		return name.Local
	case xmlNS:
		return "xml:" + name.Local
	}
	i := slices.Index(w.spaces, name.Space)
	if i < 0 {
		i, w.spaces = len(w.spaces), append(w.spaces, name.Space)
	}
	return prefix(i, name.Space) + ":" + name.Local
}

func prefix(i int, space string) string {
	if space == instanceNS {
		return "xsi"
	}
	return "ns" + strconv.Itoa(i+1)
}

// escape makes text safe as content and as an attribute's value alike.
func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // A Builder does not fail.
	return b.String()
}

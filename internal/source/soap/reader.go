package soap

import (
	"cmp"
	"encoding/xml"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A reader writes the elements of a response as JSON.
type reader struct {
	types   Types
	aliases func() map[string]string
	out     []byte
	expansion
	// refs is nil for a response that has no references.
	refs *references
	// encoded reports that the operation uses the SOAP encoding.
	encoded    bool
	namedTypes func() map[Name]*Type
	// bundle is nil for a response that is not multipart.
	bundle *bundle
	// members holds each type's elements, by name and by local name.
	members map[*Type]map[xml.Name]*Element
}

// builtIn holds the kinds that xsi:type can give an element that has none.
var builtIn = map[string]Kind{
	"boolean": Boolean, "decimal": Decimal, "float": Float, "double": Float,
	"integer": Integer, "long": Integer, "int": Integer, "short": Integer, "byte": Integer,
	"unsignedLong": Integer, "unsignedInt": Integer, "unsignedShort": Integer, "unsignedByte": Integer,
	"positiveInteger": Integer, "nonPositiveInteger": Integer, "negativeInteger": Integer, "nonNegativeInteger": Integer,
	"QName": QName,
}

// element writes what an element stands for. A nil node is null.
func (r *reader) element(t *Type, n *node) {
	switch {
	case n == nil || r.err != nil:
		r.out = append(r.out, "null"...)
	case r.refs != nil:
		r.linked(t, n)
	default:
		r.value(t, n)
	}
}

// value writes an element that is no reference.
func (r *reader) value(t *Type, n *node) {
	declared := t
	if r.encoded {
		t = r.claimed(t, n)
		n.dropID(t)
	}
	if n.isNil() {
		r.null(t, n)
		return
	}
	t, label := r.actual(t, n)
	t, n = r.attached(t, n)
	switch {
	case (t.Dimensions > 0 || t.Map) && len(n.children) == 0 && n.trimmed() != "":
		r.quote(string(n.text))
	case t.Dimensions > 0:
		r.items(t, n, r.element)
	case t.Map:
		r.entries(declared, n)
	case !t.bare():
		r.object(t, n, label)
	case len(n.children) > 0, t.Value == Any && len(n.data(t)) > 0:
		r.object(r.types[string(Any)], n, "")
	default:
		r.text(t, n, string(n.text))
	}
}

// actual returns the type that an element says it has, and its label if it is derived.
func (r *reader) actual(t *Type, n *node) (_ *Type, label string) {
	name := r.claim(n)
	switch first := r.refs.firstType(n); {
	case name.Local != "":
	case first == nil || first == t:
		return t, ""
	case t.Value == Any && t.bare():
		return first, ""
	default:
		name = first.Name.split()
	}
	if t.Value == Any && t.bare() && !r.encoded {
		if kind, ok := builtIn[name.Local]; ok && name.Space == schemaNS {
			return r.types[string(kind)], ""
		}
		return cmp.Or(r.namedTypes()[nameOf(name)], t), ""
	}
	for label, id := range t.Derived {
		if r.types[id].Name == nameOf(name) {
			return r.types[id], label
		}
	}
	return t, ""
}

// An object is one being written. A member's first value wins.
type object struct {
	*reader
	written map[string]bool
}

// member starts a member, and reports whether its value is to follow.
func (o object) member(name string) bool {
	if o.written[name] {
		return false
	}
	if len(o.written) > 0 {
		o.out = append(o.out, ',')
	}
	o.written[name] = true
	o.quote(name)
	o.out = append(o.out, ':')
	return true
}

// open starts the object, with an element's type and attributes.
func (o object) open(t *Type, n *node, label string) {
	o.out = append(o.out, '{')
	if label != "" && o.member(TypeMember) {
		o.quote(label)
	}
	for _, given := range n.data(t) {
		if a := o.attributeOf(t, given.Name); o.member(a.Member) {
			o.text(o.types[a.Type], n, given.Value)
		}
	}
	o.fillAbsent(t, n)
}

func (r *reader) object(t *Type, n *node, label string) {
	o := object{r, map[string]bool{}}
	o.open(t, n, label)
	if hasText := n.trimmed() != "" || t.Value.isText() && t.Content == nil; hasText && o.member(cmp.Or(t.Text, untypedText)) {
		r.text(t, n, string(n.text))
	}
	for _, g := range r.groups(t, n) {
		if o.member(g.Member) {
			r.group(g)
		}
	}
	r.out = append(r.out, '}')
}

// addMember opens again the object that was last written, and starts a member of it.
func (r *reader) addMember(name string) {
	if r.out = r.out[:len(r.out)-1]; r.out[len(r.out)-1] != '{' {
		r.out = append(r.out, ',')
	}
	r.quote(name)
	r.out = append(r.out, ':')
}

// undeclared returns the member for a name that has no declaration here. It is the
// one that the name has elsewhere, which is what field rules know it by.
func (r *reader) undeclared(name xml.Name) string { return cmp.Or(r.aliases()[name.Local], name.Local) }

func (r *reader) attributeOf(t *Type, name xml.Name) Attribute {
	found := Attribute{Member: untypedAttribute + r.undeclared(name), Type: string(Any)}
	for _, a := range t.Attributes {
		if declared := a.Name.split(); declared == name {
			return a
		} else if declared.Local == name.Local {
			found = a
		}
	}
	return found
}

func (r *reader) array(length int, item func(i int)) {
	r.out = append(r.out, '[')
	for i := range length {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		item(i)
	}
	r.out = append(r.out, ']')
}

// text writes the text of n or of one of its attributes.
func (r *reader) text(t *Type, n *node, text string) {
	if !t.List {
		r.scalar(t.Value, n, text)
		return
	}
	items := words(text)
	r.array(len(items), func(i int) { r.scalar(t.Value, n, items[i]) })
}

// scalar writes text as its kind or, if it is not one of that kind, as a string.
func (r *reader) scalar(kind Kind, n *node, text string) {
	trimmed, literal := strings.Trim(text, whiteSpace), ""
	switch kind {
	case Integer, Decimal, Float:
		literal, _ = jsonNumber(trimmed)
	case Boolean:
		literal = booleans[trimmed]
	case QName:
		if text = trimmed; !strings.HasPrefix(text, "{") { // A default is resolved already.
			text = string(nameOf(n.resolve(text)))
		}
	default:
		if p := r.named(kind, trimmed); p != nil {
			text = string(r.content(kind, p))
		} else {
			text = kind.spaced(text)
		}
	}
	if trimmed == "" && (kind == Integer || kind == Decimal || kind == Float || kind == Boolean) {
		literal = "null"
	}
	if literal == "" {
		r.quote(text)
	}
	r.out = append(r.out, literal...)
}

var booleans = map[string]string{"true": "true", "1": "true", "false": "false", "0": "false"}

func (r *reader) quote(text string) { r.out = jsontree.AppendString(r.out, text) }

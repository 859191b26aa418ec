package soap

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// This file holds what a schema says that an element means, beyond what it spells out.

func (n *node) isNil() bool {
	return booleans[cmp.Or(n.instance("nil"), n.instance("null"))] == "true" // Drafts of XML Schema had the latter.
}

// null writes a nil element, which is null unless it has attributes, such as why it is nil.
func (r *reader) null(t *Type, n *node) {
	if !slices.ContainsFunc(n.data(t), func(a xml.Attr) bool { return IsData(a.Name) }) {
		r.out = append(r.out, "null"...)
		return
	}
	t, label := r.actual(t, n)
	o := object{r, map[string]bool{}}
	o.open(t, n, label)
	if t.hasOnlyText() {
		o.member(t.Text)
		r.out = append(r.out, "null}"...)
	} else {
		o.member(NilMember)
		r.out = append(r.out, "true}"...)
	}
}

// hasOnlyText reports that the type has attributes and text, and no elements.
func (t *Type) hasOnlyText() bool { return t.Text != "" && t.Content == nil }

// takeNil reports whether an object says that its element is nil, in the form that null writes.
func (w *writer) takeNil(t *Type, v value) bool {
	if !t.hasOnlyText() {
		marker, given := w.take(v, NilMember)
		if given && string(marker.Raw()) != "true" {
			w.refuse(marker, "can only be true")
		}
		return given
	}
	text, given := w.take(v, t.Text)
	if given && text.Kind() != jsontree.Null {
		w.taken = w.taken[:len(w.taken)-1]
		return false
	}
	return given
}

// fillEmpty gives an element that is empty the default or fixed value of its declaration.
func (r *reader) fillEmpty(e *Element, n *node) {
	if e.Default == nil || len(n.text)+len(n.children) > 0 {
		return
	}
	if uri, _ := n.href(); uri == "" && r.expand(len(*e.Default)) {
		n.text = []byte(*e.Default)
	}
}

// fillAbsent writes the attributes that are left out and have a default or fixed value.
func (o object) fillAbsent(t *Type, n *node) {
	for _, a := range t.Attributes {
		if a.Default != nil && !o.written[a.Member] && o.expand(len(a.Member)+len(*a.Default)) {
			o.member(a.Member)
			o.text(o.types[a.Type], n, *a.Default)
		}
	}
}

// isText reports that even empty text is a value of the kind.
func (k Kind) isText() bool {
	return k == String || k == Line || k == Token || k == Base64 || k == Hex || k == SwaRef || k == verbatim
}

// spaced returns text with its white space as the kind has it.
func (k Kind) spaced(text string) string {
	if k != Line && k != Token && k != Base64 && k != Hex && k != SwaRef || !strings.ContainsAny(text, whiteSpace) {
		return text
	}
	switch k {
	case Line:
		return strings.Map(func(c rune) rune { return max(c, ' ') }, text)
	case Base64:
		return strings.Join(words(text), "")
	}
	return strings.Join(words(text), " ")
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(whiteSpace, c) })
}

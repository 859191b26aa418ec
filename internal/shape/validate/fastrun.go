package validate

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// stepsPerValue is at least what a run spends on a value for being a member or an item.
const stepsPerValue = 2 + maxInPlace/8

// Passes reports whether the Schema is certain to find nothing wrong with a
// document. It reads the document once, and allocates nothing.
func (s Sieve) Passes(document []byte) bool {
	f := sifter{Decoder: jsontree.Open(document, jsontree.Strict), steps: maxSteps}
	defer f.Close()
	return f.value(s.root, s.level) && f.AtEnd()
}

// A sifter takes one document through a Sieve.
type sifter struct {
	*jsontree.Decoder
	// steps is no more than a run would have left.
	steps int
}

func (f *sifter) value(m *mesh, level *fieldmap.Level) bool {
	if m == nil {
		m = &mesh{types: schema.AnyType}
	}
	if f.steps -= stepsPerValue + int(m.steps); f.steps < 0 {
		return false
	}
	switch f.PeekKind() {
	case '{':
		m, strict := m.form(schema.Object)
		return m != nil && f.bracket() && f.object(m, strict, level) && f.bracket()
	case '[':
		m, _ := m.form(schema.Array)
		return m != nil && f.bracket() && f.array(m, level) && f.bracket()
	}
	text, err := f.ReadValue()
	if err != nil {
		return false
	}
	kind := schema.Boolean
	switch text.Kind() {
	case 'n':
		kind = schema.Null
	case '"':
		kind = schema.String
	case '0':
		if kind = schema.Integer; bytes.ContainsAny(text, ".eE") {
			kind = schema.Number
		}
		if !schema.SaneNumber(text) {
			return false
		}
	}
	return (kind == schema.Null || !level.Scoped()) && f.scalar(m, kind, text)
}

func (f *sifter) bracket() bool {
	_, err := f.ReadToken()
	return err == nil && f.StackDepth() <= jsontree.MaxArgumentDepth
}

func (f *sifter) object(m *mesh, strict bool, level *fieldmap.Level) bool {
	p, count, required := m.parts, 0, 0
	if p == nil {
		p = &parts{}
	}
	// The decoder refuses a name that is given twice, so it is enough to count.
	for ; f.PeekKind() != '}'; count++ {
		quoted, err := f.ReadValue()
		if err != nil {
			return false
		}
		name, below := f.Unquote(quoted), p.rest
		if i := slices.IndexFunc(p.members, func(m member) bool { return m.name == string(name) }); i >= 0 {
			if below = p.members[i].mesh; p.members[i].required {
				required++
			}
		} else if strict {
			return false
		}
		field, allowed := level.Argument(name)
		var next *fieldmap.Level
		if field != nil {
			next = field.Next
		}
		if !allowed || field.Scoping() && f.PeekKind() == '[' || !f.value(below, next) {
			return false
		}
	}
	return required == p.required && m.within(schema.Object, float64(count), true)
}

func (f *sifter) array(m *mesh, level *fieldmap.Level) bool {
	var items *mesh
	if m.parts != nil {
		items = m.parts.items
	}
	count := 0
	for ; f.PeekKind() != ']'; count++ {
		if !f.value(items, level) {
			return false
		}
	}
	return m.within(schema.Array, float64(count), true)
}

func (f *sifter) scalar(m *mesh, kind schema.Types, text []byte) bool {
	if m.types&kind == 0 || m.choices != "" && !m.offers(text) {
		return false
	}
	switch {
	case m.limits == nil && m.pattern == nil:
	case kind == schema.String:
		value := f.Unquote(text)
		if !m.within(kind, float64(utf8.RuneCount(value)), true) || m.pattern != nil && !m.pattern.linear.Match(value) {
			return false
		}
	case kind == schema.Integer || kind == schema.Number:
		if value, exact := approximate(text); !m.within(kind, value, exact) {
			return false
		}
	}
	forms := m.forms()
	return forms == nil || slices.ContainsFunc(forms, func(form *mesh) bool { return f.scalar(form, kind, text) })
}

func (m *mesh) forms() []*mesh {
	if m.parts == nil {
		return nil
	}
	return m.parts.forms
}

// form returns the one mesh that decides on an object or an array, or nil, and
// whether it or any on the way to it is strict.
func (m *mesh) form(kind schema.Types) (_ *mesh, strict bool) {
	admits := func(m *mesh) bool { return m.types&kind != 0 }
	for admits(m) && m.choices == "" {
		strict = strict || m.strict
		forms := m.forms()
		if forms == nil {
			return m, strict
		}
		i := slices.IndexFunc(forms, admits)
		if i < 0 || m.limits != nil || slices.ContainsFunc(forms[i+1:], admits) {
			break
		}
		m = forms[i]
	}
	return nil, false
}

// offers reports whether one of the choices is spelled exactly so.
func (m *mesh) offers(text []byte) bool {
	for line := range strings.Lines(m.choices) {
		if line[:len(line)-1] == string(text) {
			return true
		}
	}
	return false
}

func (m *mesh) within(kind schema.Types, value float64, exact bool) bool {
	for _, l := range m.limits {
		inside := l.upper && value < l.value || !l.upper && value > l.value || value == l.value && l.inclusive && exact
		if l.of&kind != 0 && !inside {
			return false
		}
	}
	return true
}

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

const (
	// maxFastSteps is the most work that a fastRun does, since it cannot be stopped. A run has more.
	maxFastSteps = baseSteps / 2
	// quickSteps take about a millisecond.
	quickSteps = 20_000
	// stepsPerValue is at least what a run spends on a value for being a member or an item.
	stepsPerValue = 2 + maxInPlace/8
	// movesPerStep is how many moves of a pattern take as long as a step.
	movesPerStep = 4
	// Past narrowObject members, the decoder allocates for each. That costs stepsPerWideMember.
	narrowObject       = 64
	stepsPerWideMember = 4000
)

// Passes reports whether the Schema is certain to find nothing wrong with a
// document. It reads the document once, and allocates next to nothing.
func (s FastPath) Passes(document []byte) bool { return s.passesWithin(maxFastSteps, document) }

// PassesQuickly is Passes, if that takes no more than a moment.
func (s FastPath) PassesQuickly(document []byte) bool { return s.passesWithin(quickSteps, document) }

func (s FastPath) passesWithin(steps int, document []byte) bool {
	f := fastRun{Decoder: jsontree.Open(document, jsontree.Strict), steps: steps}
	defer f.Close()
	return f.value(s.root, s.rules) && f.AtEnd()
}

// A fastRun checks one document against a FastPath.
type fastRun struct {
	*jsontree.Decoder
	// steps is no more than a run would have left.
	steps int
}

func (f *fastRun) value(m *fastCheck, rules *fieldmap.ObjectRules) bool {
	if m == nil {
		m = &fastCheck{types: schema.AnyType}
	}
	if !f.afford(stepsPerValue + int(m.steps)) {
		return false
	}
	switch f.PeekKind() {
	case '{':
		m, closed := m.branchFor(schema.Object)
		return m != nil && f.bracket() && f.object(m, closed, rules) && f.bracket()
	case '[':
		m, _ := m.branchFor(schema.Array)
		return m != nil && f.bracket() && f.array(m, rules) && f.bracket()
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
	return (kind == schema.Null || !rules.HasClaim()) && f.scalar(m, kind, text)
}

func (f *fastRun) afford(steps int) bool {
	f.steps -= steps
	return f.steps >= 0
}

func (f *fastRun) bracket() bool {
	_, err := f.ReadToken()
	return err == nil && f.StackDepth() <= jsontree.MaxArgumentDepth
}

func (f *fastRun) object(m *fastCheck, closed bool, rules *fieldmap.ObjectRules) bool {
	p, count, required := m.parts, 0, 0
	if p == nil {
		p = &fastParts{}
	}
	// The decoder refuses a name that is given twice, so it is enough to count.
	for ; f.PeekKind() != '}'; count++ {
		quoted, err := f.ReadValue()
		if err != nil || !f.afford(len(p.members)/16+min(count/narrowObject, 1)*stepsPerWideMember) {
			return false
		}
		name, below := f.Unquote(quoted), p.rest
		if i := slices.IndexFunc(p.members, func(m member) bool { return m.name == string(name) }); i >= 0 {
			if below = p.members[i].check; p.members[i].required {
				required++
			}
		} else if closed {
			return false
		}
		field, allowed := rules.Argument(name)
		var next *fieldmap.ObjectRules
		if field != nil {
			next = field.Next
		}
		if !allowed || field.HoldsClaim() && f.PeekKind() == '[' || !f.value(below, next) {
			return false
		}
	}
	return required == p.required && m.within(schema.Object, float64(count), true)
}

func (f *fastRun) array(m *fastCheck, rules *fieldmap.ObjectRules) bool {
	var items *fastCheck
	if m.parts != nil {
		items = m.parts.items
	}
	count := 0
	for ; f.PeekKind() != ']'; count++ {
		if !f.value(items, rules) {
			return false
		}
	}
	return m.within(schema.Array, float64(count), true)
}

func (f *fastRun) scalar(m *fastCheck, kind schema.Types, text []byte) bool {
	if m.types&kind == 0 || m.choices != "" && !m.hasChoice(text) {
		return false
	}
	switch {
	case m.limits == nil && m.pattern == nil:
	case kind == schema.String:
		if !f.afford(len(text)/bytesPerStep) || !f.text(m, f.Unquote(text)) {
			return false
		}
	case kind == schema.Integer || kind == schema.Number:
		if value, exact := approximate(text); !m.within(kind, value, exact) {
			return false
		}
	}
	branches := m.branches()
	return branches == nil || slices.ContainsFunc(branches, func(branch *fastCheck) bool { return f.scalar(branch, kind, text) })
}

// text matches a pattern last, and only if it can afford the most that the match could take.
func (f *fastRun) text(m *fastCheck, chars []byte) bool {
	p := m.pattern
	return m.within(schema.String, float64(utf8.RuneCount(chars)), true) &&
		(p == nil || f.afford(len(chars)*len(p.program.Inst)/movesPerStep) && p.linear.Match(chars))
}

func (m *fastCheck) branches() []*fastCheck {
	if m.parts == nil {
		return nil
	}
	return m.parts.branches
}

// branchFor returns the one fastCheck that decides on an object or an array, or nil, and
// whether it or any on the way to it is closed.
func (m *fastCheck) branchFor(kind schema.Types) (_ *fastCheck, closed bool) {
	admits := func(m *fastCheck) bool { return m.types&kind != 0 }
	for admits(m) && m.choices == "" {
		closed = closed || m.closed
		branches := m.branches()
		if branches == nil {
			return m, closed
		}
		i := slices.IndexFunc(branches, admits)
		if i < 0 || m.limits != nil || slices.ContainsFunc(branches[i+1:], admits) {
			break
		}
		m = branches[i]
	}
	return nil, false
}

// hasChoice reports whether one of the choices is spelled exactly so.
func (m *fastCheck) hasChoice(text []byte) bool {
	for line := range strings.Lines(m.choices) {
		if line[:len(line)-1] == string(text) {
			return true
		}
	}
	return false
}

func (m *fastCheck) within(kind schema.Types, value float64, exact bool) bool {
	for _, l := range m.limits {
		inside := l.upper && value < l.value || !l.upper && value > l.value || value == l.value && l.inclusive && exact
		if l.of&kind != 0 && !inside {
			return false
		}
	}
	return true
}

package validate

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

func (r *run) hasType(c *check, v jsontree.Value) bool {
	if c.wholeNumbers() && v.Kind() == jsontree.Number {
		return !hasPoint(v.Raw()) || r.number.Set(v.Chars()).Exponent >= 0
	}
	return c.node.Types == 0 || c.node.Types&typeOf(v) != 0
}

func (c *check) wholeNumbers() bool {
	return c.node.Types&(schema.Integer|schema.Number) == schema.Integer
}

// hasPoint reports whether a number is written with a point or an exponent.
func hasPoint(number []byte) bool {
	return slices.ContainsFunc(number, func(b byte) bool { return b == '.' || b > '9' })
}

func (r *run) text(c *check, v jsontree.Value, out *faults) bool {
	ok := c.length == anySize() || r.sized(c.length, utf8.RuneCount(v.Chars()), "character", "", out)
	switch {
	case c.pattern == nil || !ok && (out.done() || r.costly(v)):
	case r.hopeful && r.costly(v):
		r.assumed = true
	case !r.matches(c.pattern, v):
		return r.violates(out, func() string { return "must match the pattern " + clip(c.pattern.source, 300) })
	}
	return ok
}

// A bound is a keyword that holds a number to another.
type bound struct {
	keyword string
	value   jsontree.Decimal
	// digits are those of the value, for multipleOf.
	digits *big.Int
	// text is the number as a message gives it.
	text string
}

func newBound(v schema.Value) bound {
	b := bound{keyword: v.Keyword}
	if b.value.Set(v.JSON); v.Keyword == "multipleOf" {
		b.digits, _ = new(big.Int).SetString(string(b.value.Digits), 10)
	}
	exact, _ := new(big.Rat).SetString(string(v.JSON)) // The parser has checked its form.
	b.text = exact.FloatString(max(-b.value.Exponent, 0))
	return b
}

func (r *run) numeric(c *check, v jsontree.Value, out *faults) bool {
	// 1.0 and 1e3 are refused as integers, since digits go downstream as they are. To a test they are integers.
	ok := !c.wholeNumbers() || r.asking || !hasPoint(v.Chars()) ||
		r.violates(out, func() string { return "must be an integer written in digits alone, with no point or exponent" })
	for i := range c.bounds {
		b, n := &c.bounds[i], r.number.Set(v.Chars())
		var within bool
		var words string
		switch order := n.Compare(&b.value); b.keyword {
		case "minimum":
			within, words = order >= 0, "at least "
		case "maximum":
			within, words = order <= 0, "at most "
		case "exclusiveMinimum":
			within, words = order > 0, "more than "
		case "exclusiveMaximum":
			within, words = order < 0, "less than "
		default:
			within, words = r.divides(b, n), "a multiple of "
		}
		ok = (within || r.violates(out, func() string { return "must be " + words + b.text })) && ok
	}
	return ok
}

// divides does long division, a digit at a time, which needs no number larger than the divisor.
func (r *run) divides(b *bound, n *jsontree.Decimal) bool {
	zeros := n.Exponent - b.value.Exponent
	if len(n.Digits) == 0 || zeros < 0 {
		return len(n.Digits) == 0
	}
	r.remainder.SetInt64(0)
	// A zero brings a 2 and a 5, and the divisor has fewer than four of either for each of its digits.
	for i := range len(n.Digits) + min(zeros, 4*len(b.value.Digits)) {
		r.spend(1 + len(b.value.Digits)/16)
		r.result.Mul(&r.remainder, r.operand.SetInt64(10))
		if i < len(n.Digits) {
			r.result.Add(&r.result, r.operand.SetInt64(int64(n.Digits[i]-'0')))
		}
		r.operand.QuoRem(&r.result, b.digits, &r.remainder)
	}
	return r.remainder.Sign() == 0
}

// A choice is the values that const or enum allows.
type choice struct {
	values []json.RawMessage
	hashes []uint64
	// wants are the values as a message offers them.
	wants func() []string
}

func (r *run) newChoice(values []json.RawMessage) *choice {
	c := &choice{values: values, wants: sync.OnceValue(func() []string { return literals(values) })}
	for _, value := range values {
		c.hashes = append(c.hashes, r.Hash(jsontree.Root(value)))
	}
	return c
}

func (c *choice) fault() fault { return fault{kind: unlisted, wants: c.wants()} }

func (r *run) isAmong(c *choice, v jsontree.Value) bool {
	if r.spend(len(c.hashes) / 64); v.First().Exists() {
		r.spend(len(v.Raw()) / 2) // Hashing takes longer than reading.
	}
	i := slices.Index(c.hashes, r.Hash(v))
	if i < 0 {
		return false
	}
	value := c.values[i]
	if bytes.Equal(value, v.Raw()) {
		return true
	}
	if !r.choices[&value[0]].Exists() { // A Value is not for sharing among runs.
		r.choices = put(r.choices, &value[0], jsontree.Root(value))
	}
	return r.Equal(v, r.choices[&value[0]])
}

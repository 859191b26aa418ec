package celrule

import (
	"math"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A number is one of CEL's three kinds, of which at most one is not zero.
type number struct {
	signed   int64
	unsigned uint64
	fraction float64
}

func (n number) value() ref.Val {
	switch {
	case n.unsigned != 0:
		return types.Uint(n.unsigned)
	case n.fraction != 0:
		return types.Double(n.fraction)
	}
	return types.Int(n.signed)
}

// A numberReader keeps its buffers, since arguments may hold a million numbers.
type numberReader struct {
	given, printed jsontree.Decimal
	text           []byte
}

// exact returns a JSON number as [held] does.
func (r *numberReader) exact(text []byte) (n number, ok bool) {
	if !schema.SaneNumber(text) {
		return n, false
	}
	if r.given.Set(text).Exponent < 0 {
		n.fraction, _ = strconv.ParseFloat(string(text), 64)
		r.text = strconv.AppendFloat(r.text[:0], n.fraction, 'e', -1, 64)
		return n, r.printed.Set(r.text).Compare(&r.given) == 0
	}
	r.text = append(append(r.text[:0], "-0"...), r.given.Digits...)
	for range r.given.Exponent {
		r.text = append(r.text, '0')
	}
	var err error
	if text[0] == '-' {
		n.signed, err = strconv.ParseInt(string(r.text), 10, 64)
	} else if n.unsigned, err = strconv.ParseUint(string(r.text[1:]), 10, 64); n.unsigned <= math.MaxInt64 {
		n = number{signed: int64(n.unsigned)}
	}
	return n, err == nil
}

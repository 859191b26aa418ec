package jsontree

import (
	"bytes"
	"cmp"
	"strconv"
)

// A Decimal is the exact worth of a JSON number: its Digits times ten to its Exponent.
type Decimal struct {
	// Digits have no zero at either end, so zero has none.
	Digits   []byte
	Exponent int
	sign     int
}

// Set makes d a number whose exponent fits an int, reusing d's memory. It returns d.
func (d *Decimal) Set(number []byte) *Decimal {
	*d = Decimal{Digits: d.Digits[:0], sign: 1}
	fraction := false
	for i, b := range number {
		if b == 'e' || b == 'E' {
			exponent, _ := strconv.Atoi(string(number[i+1:]))
			d.Exponent += exponent
			break
		}
		if fraction {
			d.Exponent--
		}
		switch {
		case b == '-':
			d.sign = -1
		case b == '.':
			fraction = true
		case b != '0' || len(d.Digits) > 0:
			d.Digits = append(d.Digits, b)
		}
	}
	if len(d.Digits) == 0 {
		d.Exponent, d.sign = 0, 0
	}
	for n := len(d.Digits); n > 0 && d.Digits[n-1] == '0'; n-- {
		d.Digits, d.Exponent = d.Digits[:n-1], d.Exponent+1
	}
	return d
}

// Compare returns -1, 0 or 1 as d is less than, equal to or more than e.
func (d *Decimal) Compare(e *Decimal) int {
	size := cmp.Or(cmp.Compare(len(d.Digits)+d.Exponent, len(e.Digits)+e.Exponent), bytes.Compare(d.Digits, e.Digits))
	return cmp.Or(cmp.Compare(d.sign, e.sign), d.sign*size)
}

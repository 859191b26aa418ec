package rollup

import (
	"encoding/binary"
	"errors"
)

// A table counts every call once, by one thing. None has a row for each tool and client
// together, which would be nearly as many rows as calls. The values are part of stored keys.
type table string

const (
	tools      table = "tools"
	callers    table = "callers"
	publishers table = "publishers"
)

// A row is what a tally is of. Each has a publisher's ID, which decides who may see it.
type row struct {
	publisher string
	// id is a tool's or a client's, and key a key's.
	id, key string
}

type rows map[row]*tally

func (rs rows) add(r row, t *tally) {
	if sum := rs[r]; sum != nil {
		sum.add(t)
	} else {
		rs[r] = new(*t)
	}
}

// format begins every stored value. The rest is varints and texts with their lengths, since
// a query decodes some hundred thousand rows, of which most sums are zero.
const format = 1

var errFormat = errors.New("it is damaged, or of a later version")

type encoder []byte

func newEncoder() *encoder { return &encoder{format} }

func (e *encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		*e = binary.AppendVarint(*e, n)
	}
}

func (e *encoder) texts(texts ...string) {
	for _, text := range texts {
		e.numbers(int64(len(text)))
		*e = append(*e, text...)
	}
}

func (e *encoder) rows(rs rows) {
	e.numbers(int64(len(rs)))
	for r, t := range rs {
		e.row(r, t)
	}
}

func (e *encoder) row(r row, t *tally) {
	e.texts(r.publisher, r.id, r.key, t.name, t.keyName)
	e.numbers(t.last, t.slowest, t.largest)
	for i, n := range &t.sums {
		if n != 0 {
			e.numbers(n, int64(i))
		}
	}
	e.numbers(0)
}

// A decoder returns zeros after its first error.
type decoder struct {
	data []byte
	// copied is data as a string, from which texts are cut without allocating.
	copied string
	err    error
}

func newDecoder(value []byte) *decoder {
	if len(value) == 0 || value[0] != format {
		return &decoder{err: errFormat}
	}
	return &decoder{data: value[1:], copied: string(value[1:])}
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.data, d.err = nil, errFormat
		return 0
	}
	d.data = d.data[size:]
	return n
}

// below reads a number from zero up to a limit.
func (d *decoder) below(limit int) int {
	n := d.number()
	if n < 0 || n >= int64(limit) {
		d.data, d.err = nil, errFormat
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.below(len(d.data))
	if n > len(d.data) {
		d.data, d.err = nil, errFormat
		return ""
	}
	text := d.copied[len(d.copied)-len(d.data):][:n]
	d.data = d.data[n:]
	return text
}

// rows calls visit with each row, and a tally that it must not keep.
func (d *decoder) rows(visit func(row, *tally)) {
	var t tally
	for range d.below(len(d.data)) {
		r := row{d.text(), d.text(), d.text()}
		t = tally{name: d.text(), keyName: d.text(), last: d.number(), slowest: d.number(), largest: d.number()}
		for n := d.number(); n != 0; n = d.number() {
			t.sums[d.below(len(t.sums))] = n
		}
		if d.err != nil {
			return
		}
		visit(r, &t)
	}
}

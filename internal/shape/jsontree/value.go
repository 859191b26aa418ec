package jsontree

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is a part of a JSON text that is known to be valid. It reads the text in
// place, where a [Node] takes some sixty times the size of a small value. The zero
// Value is an absent one. The Values of one text are not safe for concurrent use.
type Value struct {
	text       *text
	start, end int
}

// A text is what the Values of one text share.
type text struct {
	data []byte
	// ends holds, by where it starts, the end of each value that took long to find.
	ends    map[int]int
	chars   []byte
	scanned int
}

// longScan is how many bytes are worth an entry in ends. The bytes of one entry do not
// count toward another, so ends is a fraction of the size of the text however it nests.
const longScan = 512

// Root returns the value that a valid text consists of.
func Root(data []byte) Value { return (&text{data: data}).from(0) }

// from returns the first value at or after an offset, unless a closing bracket comes first.
func (t *text) from(offset int) Value {
	for start := offset; start < len(t.data); start++ {
		switch t.data[start] {
		case ' ', '\t', '\r', '\n', ',', ':':
		case ']', '}':
			t.scanned += start - offset
			return Value{}
		default:
			end, scanned := t.scan(start)
			t.scanned += start - offset + scanned
			return Value{t, start, end}
		}
	}
	return Value{}
}

// scan returns the end of the value at start, and how many bytes it would take to find it again.
func (t *text) scan(start int) (end, scanned int) {
	data, first := t.data, t.data[start]
	if end = start + 1; first != '"' && first != '[' && first != '{' {
		for end < len(data) && data[end] > ' ' && data[end] != ',' && data[end] != ']' && data[end] != '}' {
			end++
		}
		return end, end - start
	}
	if known, ok := t.ends[start]; ok {
		return known, 1
	}
	for ; first == '"' && data[end] != '"'; end++ {
		if scanned++; data[end] == '\\' {
			end++
		}
	}
	for first != '"' && data[end] != ']' && data[end] != '}' {
		next, more := end+1, 1
		if b := data[end]; b == '"' || b == '[' || b == '{' {
			next, more = t.scan(end)
		}
		end, scanned = next, scanned+more
	}
	if scanned < longScan {
		return end + 1, scanned + 2
	}
	if t.ends == nil {
		t.ends = map[int]int{}
	}
	t.ends[start] = end + 1
	return end + 1, 1
}

// Exists reports whether v is not absent.
func (v Value) Exists() bool { return v.text != nil }

// Raw returns v as it is written.
func (v Value) Raw() []byte { return v.text.data[v.start:v.end:v.end] }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch v.text.data[v.start] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	}
	return Number
}

// Chars returns the characters of a string, and any other value as it is written. They
// last until Chars is next called on a Value of the same text.
func (v Value) Chars() []byte {
	raw := v.Raw()
	if v.text.scanned += len(raw); raw[0] != '"' {
		return raw
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	v.text.chars, _ = jsontext.AppendUnquote(v.text.chars[:0], raw) // It replaces what is not Unicode.
	return v.text.chars
}

// First returns the first item of an array, or the first name of an object.
func (v Value) First() Value {
	if kind := v.Kind(); kind != Array && kind != Object {
		return Value{}
	}
	return v.text.from(v.start + 1)
}

// Next returns what follows v: after an item the next item, after a name its value,
// and after that the next name.
func (v Value) Next() Value { return v.text.from(v.end) }

// Items yields the items of an array, with their indexes.
func (v Value) Items(yield func(int, Value) bool) {
	for i, item := 0, v.First(); item.Exists() && yield(i, item); i++ {
		item = item.Next()
	}
}

// Members yields the names and values of an object.
func (v Value) Members(yield func(name, value Value) bool) {
	for name := v.First(); name.Exists(); {
		value := name.Next()
		if !yield(name, value) {
			return
		}
		name = value.Next()
	}
}

// Len counts the items of an array, or the members of an object.
func (v Value) Len() (n int) {
	for range v.Items {
		n++
	}
	if v.Kind() == Object {
		return n / 2
	}
	return n
}

// Get returns the first member with the name.
func (v Value) Get(name string) Value {
	if v.Exists() && v.Kind() == Object {
		for key, value := range v.Members {
			if string(key.Chars()) == name {
				return value
			}
		}
	}
	return Value{}
}

// Offset returns where v starts in its text, which takes less room than v.
func (v Value) Offset() uint32 { return uint32(v.start) } //nolint:gosec // No text is of 4 GiB.

// At returns the Value of the same text that has the offset.
func (v Value) At(offset uint32) Value { return v.text.from(int(offset)) }

// Scanned returns how many bytes the Values of v's text have read between them.
func (v Value) Scanned() int { return v.text.scanned }

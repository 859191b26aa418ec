// Package cut shortens JSON by its structure, until it fits a number of tokens, and
// picks out the parts that were left.
package cut

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A Gap is the end of a list, a string or an object that has been left out.
type Gap struct {
	Path Path
	Kind jsontree.Kind
	// Offset is the first item, character or member that is missing, of Length in all.
	Offset, Length int
	// partSteps is how many steps of the path lead to the part that was cut.
	partSteps int
}

// AsGap returns the gap that leaving out all of the part makes.
func (p Part) AsGap() Gap { return p.gap(p.value, p.path, p.offset, p.offset+length(p.value)) }

func (p Part) gap(v jsontree.Value, path Path, offset, length int) Gap {
	return Gap{Path: slices.Clone(path), Kind: v.Kind(), Offset: offset, Length: length, partSteps: len(p.path)}
}

// sizes are the most bytes that are kept of each list, string and object.
type sizes struct{ list, text, object int }

const (
	whole = math.MaxInt
	// An object with more members than maxFields is a collection by key, and is cut as a list is.
	maxFields = 200
	// shortText is about the longest ID, name or URL.
	shortText = 256
)

// Fit returns as much of the part as fits, and what is missing, the outermost gap first.
// The largest lists lose whole items, then long strings their ends, and only then do objects
// lose members. So that every part can be reached, something of each is always kept, and
// that may be more than fits. The text is nil if even that is over the meter's bytes.
//
// Frame returns a candidate with all that is sent along with it.
func (p Part) Fit(m *Meter, frame func(text []byte, gaps []Gap) []byte) ([]byte, []Gap) {
	w := writer{Part: p, room: m.maxBytes(), lengths: map[uint32]int{}}
	fits := func(s sizes) bool { return w.write(s) && m.Fits(frame(w.out, w.gaps)) }
	if fits(sizes{whole, whole, whole}) {
		return w.out, nil
	}
	// Lists and strings of this size, about an eighth of the room, give way only after the larger ones.
	modest := m.limit / 2
	steps := []struct {
		least, most int
		sizes       func(n int) sizes
	}{
		{modest, w.room, func(n int) sizes { return sizes{n, whole, whole} }},
		{modest, w.room, func(n int) sizes { return sizes{modest, n, whole} }},
		{min(shortText, modest), modest, func(n int) sizes { return sizes{n, n, whole} }},
		{1, w.room, func(n int) sizes { return sizes{n, n, n} }},
	}
	for _, step := range steps {
		if fits(step.sizes(step.least)) {
			w.write(step.sizes(largest(step.least, step.most, func(n int) bool { return fits(step.sizes(n)) })))
			return w.out, w.gaps
		}
	}
	if len(w.out) > w.room {
		return nil, nil
	}
	return w.out, w.gaps
}

// largest returns, to within a hundredth, the largest n up to most that fits. Least must fit.
func largest(least, most int, fits func(n int) bool) int {
	for most-least > least/100+1 {
		if n := (least + most) / 2; fits(n) {
			least = n
		} else {
			most = n
		}
	}
	return least
}

// A writer writes a part at one set of sizes after another.
type writer struct {
	Part
	sizes
	// room is how many bytes are too many to be worth going on.
	room int
	// lengths remembers those of large values, by where they start.
	lengths map[uint32]int

	out  []byte
	gaps []Gap
}

// write reports whether there was room.
func (w *writer) write(s sizes) bool {
	w.sizes, w.out, w.gaps = s, w.out[:0], w.gaps[:0]
	w.value(w.Part.value, slices.Clip(w.path), w.offset)
	return len(w.out) <= w.room
}

// value writes v, whose first item, character or member has the index first.
func (w *writer) value(v jsontree.Value, path Path, first int) {
	switch kind, size := v.Kind(), len(v.Raw()); {
	case kind == jsontree.String && size > w.text:
		w.shortened(v, path, first)
	case kind != jsontree.Array && kind != jsontree.Object, size <= min(w.list, w.text, w.object):
		w.copy(v.Raw())
	case kind == jsontree.Array || w.length(v) > maxFields:
		w.entries(v, path, first, w.list)
	default:
		w.entries(v, path, first, w.object)
	}
}

func (w *writer) copy(raw []byte) {
	w.out = append(w.out, raw[:min(len(raw), max(0, w.room+1-len(w.out)))]...)
}

// entries writes a list's items or an object's members. At a size, it keeps those that fit
// whole or else the first alone. Without one it keeps all, and each may be cut within.
func (w *writer) entries(v jsontree.Value, path Path, first, size int) {
	raw, kept, gap := v.Raw(), 0, len(w.gaps)
	w.copy(raw[:1])
	for entry := v.First(); entry.Exists() && len(w.out) <= w.room; kept++ {
		value := entry
		if v.Kind() == jsontree.Object {
			value = entry.Next()
		}
		start, end := int(entry.Offset()-v.Offset()), int(value.Offset()-v.Offset())+len(value.Raw())
		if kept > 0 && end > size {
			w.gaps = slices.Insert(w.gaps, gap, w.gap(v, path, first+kept, first+w.length(v)))
			break
		}
		if kept > 0 {
			w.out = append(w.out, ',')
		}
		switch {
		case size != whole && end <= size:
			w.copy(raw[start:end])
		case v.Kind() == jsontree.Object:
			w.copy(raw[start : end-len(value.Raw())])
			w.value(value, append(path, step{name: string(entry.Chars()), index: -1}), 0)
		default:
			w.value(value, append(path, step{index: first + kept}), 0)
		}
		entry = value.Next()
	}
	w.copy(raw[len(raw)-1:])
}

// shortened writes the start of a string. It is marked as cut, unless it is all of the
// part, so that the pieces of one can be joined.
func (w *writer) shortened(v jsontree.Value, path Path, first int) {
	raw := v.Raw()
	end, kept := skipCharacters(raw, whole, w.text)
	w.copy(raw[:end])
	if end < len(raw)-1 {
		if w.gaps = append(w.gaps, w.gap(v, path, first+kept, first+w.length(v))); v != w.Part.value {
			w.out = append(w.out, "…"...)
		}
	}
	w.out = append(w.out, '"')
}

func (w *writer) length(v jsontree.Value) int {
	n, known := w.lengths[v.Offset()]
	if !known {
		n = length(v)
		w.lengths[v.Offset()] = n
	}
	return n
}

// length counts items, members or characters.
func length(v jsontree.Value) int {
	if v.Kind() == jsontree.String {
		_, n := skipCharacters(v.Raw(), whole, whole)
		return n
	}
	return v.Len()
}

// skipCharacters goes through a quoted string until it has passed so many characters or
// so many bytes. It returns the index that it has reached, and how many characters it passed.
func skipCharacters(quoted []byte, characters, bytes int) (end, passed int) {
	const escape = len(`\u0000`)
	for end = 1; passed < characters && end <= bytes && end < len(quoted)-1; passed++ {
		switch rest := quoted[end:]; {
		case rest[0] != '\\':
			_, size := utf8.DecodeRune(rest)
			end += size
		case rest[1] != 'u':
			end += 2
		case rest[2]|0x20 == 'd' && rest[3] >= '8' && rest[3]|0x20 <= 'b' && rest[escape] == '\\' && rest[escape+1] == 'u':
			end += 2 * escape // A surrogate pair.
		default:
			end += escape
		}
	}
	return end, passed
}

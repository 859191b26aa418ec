package jsontree

import (
	"bytes"
	"hash/maphash"
)

// A Comparer compares Values as JSON Schema does: numbers by what they are worth, and
// objects whatever the order of their members. It keeps its buffers from one use to the next.
type Comparer struct {
	seed  maphash.Seed
	chars []byte
	a, b  Decimal
	// slots is a hash table of the offsets of entries, none of which is zero.
	slots []uint32
}

// NewComparer returns a Comparer whose hashes are those of any other with the seed.
func NewComparer(seed maphash.Seed) Comparer { return Comparer{seed: seed} }

// Hash returns the same for values that are equal.
func (c *Comparer) Hash(v Value) (sum uint64) {
	mix := func(a, b uint64) uint64 { return maphash.Comparable(c.seed, [2]uint64{a, b}) }
	switch v.Kind() {
	case Object:
		for name, member := range v.Members {
			sum += mix(c.Hash(name), c.Hash(member))
		}
	case Array:
		for _, item := range v.Items {
			sum = mix(sum, c.Hash(item))
		}
	case Number:
		c.a.Set(v.Chars())
		sum = mix(maphash.Bytes(c.seed, c.a.Digits), uint64(4*c.a.Exponent+c.a.sign)) //nolint:gosec // Any bits will do.
	default:
		sum = maphash.Bytes(c.seed, v.Chars())
	}
	return mix(sum, uint64(v.Kind()))
}

// Equal reports whether two values, neither with a repeated name, are the same.
func (c *Comparer) Equal(a, b Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == Number:
		return c.a.Set(a.Chars()).Compare(c.b.Set(b.Chars())) == 0
	case kind == Array:
		for a, b = a.First(), b.First(); a.Exists() && b.Exists(); a, b = a.Next(), b.Next() {
			if !c.Equal(a, b) {
				return false
			}
		}
		return a.Exists() == b.Exists()
	case kind == Object:
		return a.Len() == b.Len() && c.within(a, b)
	}
	c.chars = append(c.chars[:0], a.Chars()...)
	return bytes.Equal(c.chars, b.Chars())
}

// within reports whether each member of a is one of b too.
func (c *Comparer) within(a, b Value) bool {
	names, _, _ := c.index(b, nil)
	for name, member := range a.Members {
		slot := c.find(names, b, name)
		if *slot == 0 || !c.Equal(member, b.At(*slot).Next()) {
			return false
		}
	}
	return true
}

// Repeat finds the first item of an array, or name of an object, that equals an earlier one.
// It takes eight bytes for each. Both results are absent if there is none.
func (c *Comparer) Repeat(v Value) (earlier, later Value) {
	c.slots, earlier, later = c.index(v, c.slots)
	return earlier, later
}

// HasRepeat reports whether an array has an item twice, or an object a name.
func (v Value) HasRepeat() bool {
	c := NewComparer(maphash.MakeSeed())
	_, later := c.Repeat(v)
	return later.Exists()
}

// index puts the items or names of v into a hash table, as far as the first repeat.
func (c *Comparer) index(v Value, slots []uint32) (_ []uint32, earlier, later Value) {
	size := 2 * v.Len()
	if cap(slots) < size {
		slots = make([]uint32, size)
	}
	slots = slots[:size]
	clear(slots)
	for i, entry := range v.Items {
		if v.Kind() == Object && i%2 == 1 {
			continue
		}
		slot := c.find(slots, v, entry)
		if *slot != 0 {
			return slots, v.At(*slot), entry
		}
		*slot = entry.Offset()
	}
	return slots, Value{}, Value{}
}

// find returns the slot of the entry of v that equals the one wanted, or else an empty one.
func (c *Comparer) find(slots []uint32, v, wanted Value) *uint32 {
	hash, size := c.Hash(wanted), uint64(len(slots))
	for i := hash % size; ; i = (i + 1) % size {
		if slots[i] == 0 {
			return &slots[i]
		}
		if entry := v.At(slots[i]); c.Hash(entry) == hash && c.Equal(entry, wanted) {
			return &slots[i]
		}
	}
}

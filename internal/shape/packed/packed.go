// Package packed keeps many JSON texts in little memory, if they have much in common,
// as the schemas of one API have. Unlike a general compressor it costs next to nothing
// to start, and unpacks any one text at the speed of a copy.
package packed

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// A Text is packed JSON. It never changes, and the zero Text is empty.
type Text struct {
	// pool is nil if spans is the text itself.
	pool *[]byte
	// spans are the parts of the pool that make the text, each as two varints: its offset and its length.
	spans string
}

// Alone returns a text that shares nothing.
func Alone(text []byte) Text { return Text{spans: string(text)} }

// IsEmpty reports whether the text has no bytes.
func (t Text) IsEmpty() bool { return t.spans == "" }

// Bytes returns a copy of the text, or nil if it is empty.
func (t Text) Bytes() []byte {
	if t.IsEmpty() {
		return nil
	}
	if t.pool == nil {
		return []byte(t.spans)
	}
	size := 0
	for part := range t.parts {
		size += len(part)
	}
	text := make([]byte, 0, size)
	for part := range t.parts {
		text = append(text, part...)
	}
	return text
}

func (t Text) parts(yield func([]byte) bool) {
	for spans := []byte(t.spans); len(spans) > 0; {
		offset, n := binary.Uvarint(spans)
		length, m := binary.Uvarint(spans[n:])
		if spans = spans[n+m:]; !yield((*t.pool)[offset : offset+length]) {
			return
		}
	}
}

// Together packs texts, and keeps once each piece that they repeat. A piece ends with a comma or a colon.
func Together(texts [][]byte) []Text {
	p, pool, all := packer{seed: maphash.MakeSeed(), offsets: make(map[uint64]int, 4*len(texts))}, new([]byte), make([]Text, len(texts))
	for i, text := range texts {
		all[i] = Text{pool, p.pack(text)}
	}
	*pool = bytes.Clone(p.pool) // Without the room to grow.
	return all
}

type packer struct {
	pool []byte
	// offsets says where in the pool each piece is, by its hash.
	offsets map[uint64]int
	seed    maphash.Seed
}

func (p *packer) pack(text []byte) string {
	spans := make([]byte, 0, 256)
	for len(text) > 0 {
		start := p.offset(firstPiece(text))
		end := start
		for piece := firstPiece(text); len(piece) > 0 && p.goesOn(end, piece); piece = firstPiece(text) {
			end, text = end+len(piece), text[len(piece):]
		}
		spans = binary.AppendUvarint(binary.AppendUvarint(spans, uint64(start)), uint64(end-start)) //nolint:gosec // Neither is negative.
	}
	return string(spans)
}

// goesOn reports whether a piece is at an offset, if need be by adding it there.
func (p *packer) goesOn(offset int, piece []byte) bool {
	return bytes.HasPrefix(p.pool[offset:], piece) || offset == len(p.pool) && p.offset(piece) == offset
}

// offset returns where a piece is in the pool, to which it adds a new one.
func (p *packer) offset(piece []byte) int {
	hash := maphash.Bytes(p.seed, piece)
	offset := p.offsets[hash]
	if !bytes.HasPrefix(p.pool[offset:], piece) {
		offset, p.pool = len(p.pool), append(p.pool, piece...)
		p.offsets[hash] = offset
	}
	return offset
}

func firstPiece(text []byte) []byte {
	for i, c := range text {
		if c == ',' || c == ':' {
			return text[:i+1]
		}
	}
	return text
}

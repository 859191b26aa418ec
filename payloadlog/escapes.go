package payloadlog

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxLayers bounds how often a text is unescaped. What is still escaped after
// that cannot be checked, so it is hidden whole.
const maxLayers = 8

// An escaping is a set of escape sequences. They are decoded one at a time,
// rather than by a library, because each secret must be traced back to the bytes
// that spelled it, and because a malformed sequence must not stop the rest.
type escaping int

const (
	xmlEscape  escaping = iota // those of XML
	jsonEscape                 // those of a JSON string
	urlEscape                  // those of URLs and forms
)

// outermost returns the kind of escape to undo first in a text. Undoing two kinds
// at once would take a quote inside a secret for its end. A URL's come last, since
// they would have hidden the others.
func outermost(b []byte) (e escaping, found bool) {
	var buf [2 * utf8.UTFMax]byte
	for e = xmlEscape; e <= urlEscape; e++ {
		for i, c := range b {
			if !is(c, escape) {
				continue
			}
			if char, size := e.next(buf[:0], b[i:]); size > 1 || char[0] != c {
				return e, true
			}
		}
	}
	return e, false
}

// unescaped scans the text that data spells, if that differs from data, and
// hides the bytes of data that spell its secrets.
func (s *scanner) unescaped(e escaping) {
	decoded, changed := e.decode(s.data)
	switch {
	case !changed:
		s.text() // its backslashes are only backslashes
		return
	case s.layer == maxLayers:
		s.hide(0, len(s.data))
		return
	}

	// The inner spans are collected after the others, and then moved in place.
	outer := len(*s.found)
	below := scanner{Redactor: s.Redactor, data: decoded, found: s.found, finder: s.finder, layer: s.layer + 1}
	below.document()
	inner := (*s.found)[outer:].merged()
	*s.found = (*s.found)[:outer+len(inner)]

	var buf [2 * utf8.UTFMax]byte
	source, reached := 0, 0 // the same place in data and in decoded
	advance := func(to int, roundUp bool) int {
		for reached < to {
			char, size := e.next(buf[:0], s.data[source:])
			if reached+len(char) > to && !roundUp {
				break
			}
			source, reached = source+size, reached+len(char)
		}
		return s.base + source
	}
	for i, sp := range inner {
		inner[i] = span{advance(sp.start, false), advance(sp.end, true), e.escapeQuote(sp.quote)}
	}
}

// escapeQuote returns a span's quote as it must be written one layer further out.
func (e escaping) escapeQuote(quote string) string {
	if quote == "" || e != jsonEscape {
		return "" // only JSON has to stay valid
	}
	return strings.Repeat(`\`, 2*len(quote)-1) + `"`
}

// decode returns the text that b spells, and whether that differs from b.
func (e escaping) decode(b []byte) (decoded []byte, changed bool) {
	var buf [2 * utf8.UTFMax]byte
	done := 0
	for i := 0; i < len(b); i++ {
		if !is(b[i], escape) {
			continue
		}
		char, size := e.next(buf[:0], b[i:])
		if size == 1 && char[0] == b[i] {
			continue
		}
		if decoded == nil {
			decoded = make([]byte, 0, len(b))
		}
		decoded = append(append(decoded, b[done:i]...), char...)
		done = i + size
		i = done - 1
	}
	if decoded == nil {
		return b, false
	}
	return append(decoded, b[done:]...), true
}

// next appends to dst what the start of b spells, and returns how many bytes of
// b that took. A byte that starts no escape spells itself.
func (e escaping) next(dst, b []byte) (char []byte, size int) {
	switch c := b[0]; {
	case c == '\\' && e == jsonEscape:
		if n := strings.IndexByte(`"\/bfnrt`, at(b, 1)); n >= 0 {
			return append(dst, "\"\\/\b\f\n\r\t"[n]), 2
		}
		if r, ok := codeUnit(b); ok {
			low, _ := codeUnit(b[6:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				return utf8.AppendRune(dst, pair), 12
			}
			return utf8.AppendRune(dst, r), 6
		}
	case c == '+' && e == urlEscape:
		return append(dst, ' '), 1
	case c == '%' && e == urlEscape && len(b) >= 3:
		if char, err := hex.AppendDecode(dst, b[1:3]); err == nil {
			return char, 3
		}
	case c == '&' && e == xmlEscape:
		const longest = len("&#x0010FFFF;")
		if entity := b[:bytes.IndexByte(b[:min(longest, len(b))], ';')+1]; len(entity) > 0 {
			if text := html.UnescapeString(string(entity)); utf8.RuneCountInString(text) == 1 {
				return append(dst, text...), len(entity)
			}
		}
	}
	return append(dst, b[0]), 1
}

// codeUnit reads a \uXXXX at the start of b.
func codeUnit(b []byte) (r rune, ok bool) {
	if len(b) < 6 || !hasPrefix(b, `\u`) {
		return 0, false
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return 0, false
	}
	return rune(binary.BigEndian.Uint16(unit[:])), true
}

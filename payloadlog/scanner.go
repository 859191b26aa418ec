package payloadlog

import (
	"bytes"
	"strings"
)

// A scanner finds the secrets in one stretch of a payload. It never rewrites
// anything: it only collects spans, so whatever is not secret stays exact.
//
// Each method that looks ahead either consumes what it read or is bounded, which
// keeps a scan linear however the input is malformed.
type scanner struct {
	Redactor
	data  []byte
	base  int // of data, within the bytes that found refers to
	found *spans
	// finder is nil unless the secrets themselves are wanted.
	finder *finder
	// layer counts the times that data has been unescaped.
	layer int
	// enclosed is set within a text that will be unescaped as a whole, so that
	// its parts need not be.
	enclosed bool
	// inName is set within the name of a JSON member.
	inName bool
}

// part returns a scanner for data[start:end].
func (s *scanner) part(start, end int) *scanner {
	part := *s
	part.data, part.base = s.data[start:end], s.base+start
	return &part
}

func (s *scanner) hide(start, end int) {
	s.finder.hidden(s.data, start, end)
	*s.found = append(*s.found, span{start: s.base + start, end: s.base + end})
}

// document scans a whole payload: as JSON for as long as it is JSON, and from
// there on as text.
func (s *scanner) document() {
	end, ok := s.jsonValue(skip(s.data, 0, space), 0)
	if !ok || skip(s.data, end, space) < len(s.data) {
		s.part(end, len(s.data)).text()
	} else if s.layer == 0 {
		return // a match across JSON's punctuation would be chance, and would break it
	}
	if end > 0 {
		s.addedValues()
	}
}

// text scans anything that is not known to be JSON.
func (s *scanner) text() {
	var holds class
	for _, c := range s.data {
		holds |= classes[c]
	}
	s.addedValues()
	s.shapes()
	if holds&escape != 0 && !s.enclosed {
		if e, found := outermost(s.data); found {
			s.unescaped(e)
		}
	}
	if holds&opener != 0 {
		whole := *s
		whole.enclosed = true
		whole.fields()
	}
}

// A class is a set of the roles that a byte can play.
type class uint8

const (
	alnum       class = 1 << iota // an ASCII letter or digit
	word                          // in a name or a key
	blank                         // white space within a line
	space                         // any white space
	opener                        // may begin a field's value, a tag or an object
	escape                        // may begin an escape sequence
	base64Char                    // in either base64 alphabet
	xmlNameChar                   // in the name of an XML element or attribute
)

var classes = func() (table [256]class) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	for members, c := range map[string]class{
		letters + strings.ToUpper(letters) + "0123456789": alnum | word | base64Char | xmlNameChar,

		"_-":     word | base64Char | xmlNameChar,
		"+/":     base64Char,
		".:":     xmlNameChar,
		"\x20\t": blank | space,
		"\r\n":   space,
		":=<{":   opener,
		`\%&+`:   escape,
	} {
		for i := range len(members) {
			table[members[i]] |= c
		}
	}
	for c := 0x80; c < len(table); c++ {
		table[c] = xmlNameChar
	}
	return table
}()

func is(c byte, k class) bool { return classes[c]&k != 0 }
func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isUpper(c byte) bool     { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool     { return 'a' <= c && c <= 'z' }

// at returns b[i], or zero if there is no such byte.
func at(b []byte, i int) byte {
	if i < 0 || i >= len(b) {
		return 0
	}
	return b[i]
}

// skip returns the end of the run of bytes of class k that starts at i.
func skip(b []byte, i int, k class) int {
	for i < len(b) && is(b[i], k) {
		i++
	}
	return i
}

// skipBack returns the start of the run of bytes of class k that ends at i.
func skipBack(b []byte, i int, k class) int {
	for i > 0 && is(b[i-1], k) {
		i--
	}
	return i
}

// past returns the end of the first s in b from i on, or else the end of b.
func past(b []byte, i int, s string) int {
	if n := bytes.Index(b[i:], []byte(s)); n >= 0 {
		return i + n + len(s)
	}
	return len(b)
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

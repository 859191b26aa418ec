package payloadlog

import (
	"bytes"
	"encoding/base64"
	"slices"
	"sort"
)

const (
	// minFragment is the shortest piece of base64 that is unlikely to occur by chance.
	minFragment = 6
	// minValue is the same for a value. A shorter one is found only as a word: to
	// take "a" out of every word would spoil a text, and show what was taken.
	minValue = 5
	// minPart is how much of a long value's beginning is hidden without the rest.
	// It also bounds the bytes that a failed match compares at one position.
	minPart = 64
	// maxSpellings bounds what a value that is made of escapes can turn into.
	maxSpellings = 64
)

// A needle is one spelling of a secret value.
type needle struct {
	text     []byte
	boundary boundary
}

// A boundary says what may stand on either side of a needle.
type boundary uint8

const (
	asWord   boundary = iota // no letter or digit
	anywhere                 // anything
	inBase64                 // the rest of a run of base64, all of which goes
)

// needles are searched for in one pass, since a payload may hold thousands of secrets.
type needles struct {
	sorted   []needle
	starts   [256]bool // their first bytes
	shortest int       // of what may be found
}

// with returns n and the spellings of the values. Nil is no needles.
func (n *needles) with(values []string) *needles {
	var all []needle
	for _, value := range values {
		all = append(all, spellings(value)...)
	}
	if len(all) == 0 {
		return n
	}
	if n != nil {
		all = append(all, n.sorted...)
	}
	// Of needles with one text, the last is found, so that is the one which hides most.
	slices.SortFunc(all, func(a, b needle) int {
		if order := bytes.Compare(a.text, b.text); order != 0 {
			return order
		}
		return int(a.boundary) - int(b.boundary)
	})
	more := &needles{sorted: all, shortest: minPart}
	for _, n := range all {
		more.starts[n.text[0]], more.shortest = true, min(more.shortest, len(n.text))
	}
	return more
}

// spellings returns those of value that unescaping a payload would not reveal.
func spellings(value string) []needle {
	if value == "" {
		return nil
	}
	whole := anywhere
	if len(value) < minValue {
		whole = asWord
	}
	needles := appendNeedle(nil, needle{[]byte(value), whole}, maxLayers)

	// Inside a longer text, such as user:password, a value can start at any of
	// three places in a base64 group. The characters at its edges also depend on
	// its neighbours, so only those between them are searched for.
	padded := append(make([]byte, 2, 2+len(value)), value...)
	for offset := range 3 {
		source := padded[2-offset:]
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.AppendEncode(nil, source)
			if middle := encoded[(offset*8+5)/6 : len(source)*8/6]; len(middle) >= minFragment {
				needles = appendNeedle(needles, needle{middle, inBase64}, maxLayers)
			} else if offset == 0 {
				needles = appendNeedle(needles, needle{encoded, whole}, maxLayers)
			}
		}
	}
	return needles
}

// appendNeedle adds n and, since a payload is unescaped without knowing which of
// its bytes only look like escapes, whatever n turns into on the way.
func appendNeedle(needles []needle, n needle, layers int) []needle {
	if slices.ContainsFunc(needles, func(known needle) bool { return bytes.Equal(known.text, n.text) }) {
		return needles
	}
	needles = append(needles, n)
	for e := xmlEscape; e <= urlEscape && layers > 0 && len(needles) < maxSpellings; e++ {
		if decoded, changed := e.decode(n.text); changed {
			needles = appendNeedle(needles, needle{decoded, n.boundary}, layers-1)
		}
	}
	return needles
}

// longest returns the longest needle that text begins with, or else the beginning
// of a long one, or else a needle with no text.
func (n *needles) longest(text []byte) needle {
	for len(text) > 0 {
		after := sort.Search(len(n.sorted), func(i int) bool { return bytes.Compare(n.sorted[i].text, text) > 0 })
		if after < len(n.sorted) {
			if next := n.sorted[after]; len(next.text) > minPart && bytes.HasPrefix(text, next.text[:minPart]) {
				part := commonPrefix(next.text, text)
				if after == 0 || len(commonPrefix(n.sorted[after-1].text, text)) < len(part) {
					return needle{part, next.boundary}
				}
			}
		}
		if after == 0 {
			break
		}
		// Any needle that text begins with also begins the one that sorts just before text.
		before := n.sorted[after-1]
		if text = commonPrefix(before.text, text); len(text) >= min(len(before.text), minPart) {
			return needle{text, before.boundary}
		}
	}
	return needle{}
}

func commonPrefix(a, b []byte) []byte {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// addedValues finds the host's values and patterns.
func (s *scanner) addedValues() {
	if s.added == nil {
		return
	}
	if s.added.needles != nil {
		s.values(s.added.needles)
	}
	for _, pattern := range s.added.patterns {
		for _, match := range pattern.FindAllIndex(s.data, -1) {
			if match[1] > match[0] {
				s.hide(match[0], match[1])
			}
		}
	}
}

func (s *scanner) values(needles *needles) {
	b := s.data
	hidden := 0 // the end of the last span that was hidden
	for i := 0; i+needles.shortest <= len(b); i++ {
		if !needles.starts[b[i]] {
			continue
		}
		n := needles.longest(b[i:])
		for len(n.text) > 0 && n.boundary == asWord && (s.inName || !standsAlone(b, i, i+len(n.text))) {
			n = needles.longest(n.text[:len(n.text)-1])
		}
		start, end := i, i+len(n.text)
		i = max(i, end-minPart) // Not to its end, since values may overlap.
		if len(n.text) == 0 || end <= hidden {
			continue
		}
		if n.boundary == inBase64 {
			if start > hidden {
				start = hidden + skipBack(b[hidden:], start-hidden, base64Char)
			}
			end = skip(b, end, base64Char)
			for padding := 0; padding < 2 && at(b, end) == '='; padding++ {
				end++
			}
		}
		s.hide(start, end)
		hidden = end
	}
}

// standsAlone reports whether b[start:end] is a word of its own. One or two
// characters are not if they are part of something like a date or a decimal.
func standsAlone(b []byte, start, end int) bool {
	joins := func(next, beyond byte) bool {
		return is(next, alnum) || end-start <= 2 && (next == '.' || next == '-' || next == '_') && is(beyond, alnum)
	}
	return !joins(at(b, start-1), at(b, start-2)) && !joins(at(b, end), at(b, end+1))
}

package payloadlog

import (
	"bytes"
	"encoding/base64"
	"slices"
)

// minFragment is the shortest piece of base64 that is unlikely to occur by chance.
const minFragment = 6

// A needle is one spelling of a secret value.
type needle struct {
	text []byte
	// fragment is set if text is the middle of a run of base64, all of which goes.
	fragment bool
}

// appendNeedles adds the spellings of value that unescaping a payload would not reveal.
func appendNeedles(needles []needle, value string) []needle {
	if value == "" {
		return needles
	}
	needles = appendNeedle(needles, needle{text: []byte(value)}, maxLayers)

	// Inside a longer text, such as user:password, a value can start at any of
	// three places in a base64 group. The characters at its edges also depend on
	// its neighbours, so only those between them are searched for.
	padded := append(make([]byte, 2, 2+len(value)), value...)
	for offset := range 3 {
		source := padded[2-offset:]
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			whole := encoding.AppendEncode(nil, source)
			if middle := whole[(offset*8+5)/6 : len(source)*8/6]; len(middle) >= minFragment {
				needles = appendNeedle(needles, needle{middle, true}, maxLayers)
			} else if offset == 0 {
				needles = appendNeedle(needles, needle{text: whole}, maxLayers)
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
	for e := xmlEscape; e <= urlEscape && layers > 0; e++ {
		if decoded, changed := e.decode(n.text); changed {
			needles = appendNeedle(needles, needle{decoded, n.fragment}, layers-1)
		}
	}
	return needles
}

// addedValues finds the host's values and patterns.
func (s *scanner) addedValues() {
	if s.added == nil {
		return
	}
	b := s.data
	for _, n := range s.added.needles {
		for i := 0; len(b)-i >= len(n.text); {
			offset := bytes.Index(b[i:], n.text)
			if offset < 0 {
				break
			}
			start, end := i+offset, i+offset+len(n.text)
			if n.fragment {
				start, end = i+skipBack(b[i:], offset, radix), skip(b, end, radix)
				for padding := 0; padding < 2 && at(b, end) == '='; padding++ {
					end++
				}
			}
			s.hide(start, end)
			i = end
		}
	}
	for _, pattern := range s.added.patterns {
		for _, match := range pattern.FindAllIndex(b, -1) {
			if match[1] > match[0] {
				s.hide(match[0], match[1])
			}
		}
	}
}

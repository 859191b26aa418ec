package payloadlog

import "bytes"

// A tag is an XML start or end tag.
type tag struct {
	name       []byte
	attributes []attribute
	hasContent bool // it is a start tag that needs an end tag
	end        int
}

type attribute struct {
	name       []byte
	start, end int // of the value, within its quotes
}

// element scans the tag at i, hides the element's content if it is secret, and
// returns where to carry on. Anything but a well-formed tag is left to be read
// as text.
func (s *scanner) element(i int, labelled *bool) int {
	b := s.data
	t, ok := readTag(b, i)
	if !ok {
		return i
	}
	name := localName(t.name)
	secret := s.secret(name) || *labelled && pairValues.endsWithWord(name)
	if t.hasContent && pairLabels.endsWithWord(name) {
		*labelled = s.secret(nameAfter(bytes.TrimPrefix(b[t.end:], []byte("<![CDATA[")), 0))
	}

	// <add key="password" value="…"/>, or <param name="password">…</param>
	var namesSecret, hasValue bool
	for _, a := range t.attributes {
		namesSecret = namesSecret || pairLabels.endsWithWord(a.name) && !hasPrefix(a.name, "xmlns") && s.secret(localName(b[a.start:a.end]))
		hasValue = hasValue || pairValues.endsWithWord(a.name)
	}
	for _, a := range t.attributes {
		switch local := localName(a.name); {
		case hasPrefix(a.name, "xmlns"):
		case s.secret(local), namesSecret && pairValues.endsWithWord(local), secret && !descriptions.endsWithWord(local):
			s.hide(a.start, a.end)
		default:
			s.part(a.start, a.end).text()
		}
	}

	if !t.hasContent || !secret && (!namesSecret || hasValue) {
		return t.end
	}
	end := contentEnd(b, t)
	if end > t.end {
		s.hide(t.end, end)
	}
	return end
}

// readTag reads the tag at i. It never reads past the next "<".
func readTag(b []byte, i int) (t tag, ok bool) {
	i++
	isEnd := at(b, i) == '/'
	if isEnd {
		i++
	}
	t.name = b[i:skip(b, i, xmlNameChar)]
	if len(t.name) == 0 {
		return t, false
	}
	for i += len(t.name); ; {
		i = skip(b, i, space)
		switch {
		case at(b, i) == '>':
			t.hasContent, t.end = !isEnd, i+1
			return t, true
		case hasPrefix(b[i:], "/>"):
			t.end = i + 2
			return t, true
		}

		name := b[i:skip(b, i, xmlNameChar)]
		equals := skip(b, i+len(name), space)
		quote := skip(b, equals+1, space)
		if at(b, equals) != '=' || !isQuote(at(b, quote)) {
			return t, false
		}
		for i = quote + 1; at(b, i) != b[quote]; i++ {
			if i == len(b) || b[i] == '<' {
				return t, false
			}
		}
		t.attributes = append(t.attributes, attribute{name, quote + 1, i})
		i++
	}
}

// contentEnd returns where the element's end tag starts, or len(b).
func contentEnd(b []byte, start tag) int {
	depth := 1
	for i := start.end; i < len(b); i++ {
		switch {
		case b[i] != '<':
		case hasPrefix(b[i:], "<![CDATA["):
			i = past(b, i, "]]>") - 1
		case hasPrefix(b[i:], "<!--"):
			i = past(b, i, "-->") - 1
		default:
			t, ok := readTag(b, i)
			switch {
			case !ok || !bytes.EqualFold(t.name, start.name):
			case t.hasContent:
				depth++
			case b[i+1] == '/':
				if depth--; depth == 0 {
					return i
				}
			}
		}
	}
	return len(b)
}

func localName(name []byte) []byte {
	return name[bytes.LastIndexByte(name, ':')+1:]
}

package payloadlog

import "bytes"

// JSON is read here by hand because a payload that a decoder would refuse, such
// as one cut off inside a string, holds secrets all the same.

// maxNesting bounds the stack. A value nested deeper is hidden whole.
const maxNesting = 512

// jsonValue scans the value at i and returns its end. If what is there stops
// being JSON, ok is false and end is where to carry on reading it as text.
func (s *scanner) jsonValue(i, depth int) (end int, ok bool) {
	b := s.data
	switch c := at(b, i); {
	case (c == '{' || c == '[') && depth == maxNesting:
		return s.hideJSON(i), true
	case c == '{':
		return s.jsonObject(i, depth)
	case c == '[':
		return s.jsonArray(i, depth)
	case c == '"':
		closing := closingQuote(b, i)
		end = min(closing+1, len(b))
		if !endsValue(b, end) {
			return i, false
		}
		s.jsonString(i+1, closing)
		return end, true
	}

	end = literalEnd(b, i)
	if end == i || !endsValue(b, end) {
		return i, false
	}
	before := len(*s.found)
	if s.part(i, end).addedValues(); len(*s.found) > before {
		s.hideJSON(i)
	}
	return end, true
}

func (s *scanner) jsonArray(i, depth int) (end int, ok bool) {
	for i++; ; {
		switch i = skip(s.data, i, space); at(s.data, i) {
		case ']':
			return i + 1, true
		case ',':
			i++
		default:
			if i, ok = s.jsonValue(i, depth+1); !ok {
				return i, false
			}
		}
	}
}

func (s *scanner) jsonObject(i, depth int) (end int, ok bool) {
	b := s.data
	var (
		labelled bool     // a member has named a secret, as "name":"password" does
		values   [][2]int // the bounds of the members like "value" that came before it
	)
	for i++; ; i = end {
		switch i = skip(b, i, space); at(b, i) {
		case '}':
			return i + 1, true
		case ',':
			end = i + 1
			continue
		case '"':
		default:
			return i, false
		}

		closing := closingQuote(b, i)
		colon := skip(b, closing+1, space)
		if at(b, colon) != ':' {
			return i, false
		}
		s.inName = true
		s.jsonString(i+1, closing)
		s.inName = false
		name, value := unquote(b[i+1:closing]), skip(b, colon+1, space)
		if s.secret(name) || labelled && pairValues.endsWithWord(name) {
			end = s.hideJSON(value)
			continue
		}
		if end, ok = s.jsonValue(value, depth+1); !ok {
			if end == value {
				end = i // so that the text includes the name
			}
			return end, false
		}

		if pairValues.endsWithWord(name) {
			values = append(values, [2]int{value, end})
		} else if b[value] == '"' && pairLabels.endsWithWord(name) && s.secret(unquote(b[value:end])) {
			labelled = true
			for _, v := range values {
				s.hideValue(v[0], v[1])
			}
			values = nil
		}
	}
}

// jsonString scans the contents of a string.
func (s *scanner) jsonString(start, end int) {
	contents := s.part(start, end)
	if s.enclosed || bytes.IndexByte(contents.data, '\\') < 0 {
		contents.text()
	} else {
		contents.unescaped(jsonEscape)
	}
}

// hideJSON hides the whole of the value at i, well formed or not, and returns its end.
func (s *scanner) hideJSON(i int) (end int) {
	b := s.data
	switch at(b, i) {
	case '"', '\'':
		return s.hideQuoted(i)
	case '{', '[':
		end = closingBracket(b, i)
	default:
		end = i + len(upTo(b[i:], ",]}\r\n"))
		end = max(i, skipBack(b, end, space))
	}
	if end > i {
		s.hideValue(i, end)
	}
	return end
}

// hideValue turns a whole value into a redacted string.
func (s *scanner) hideValue(start, end int) {
	if end-start >= 2 && s.data[start] == '"' && s.data[end-1] == '"' {
		s.hide(start+1, end-1)
		return
	}
	s.finder.hidden(s.data, start, end)
	*s.found = append(*s.found, span{s.base + start, s.base + end, `"`})
}

// closingQuote returns the index of the quote that closes the one at i, or len(b).
func closingQuote(b []byte, i int) int {
	quote := b[i]
	for i++; i < len(b); i++ {
		switch b[i] {
		case quote:
			return i
		case '\\':
			i++
		}
	}
	return len(b)
}

// closingBracket returns the end of the object or array at i, or len(b).
func closingBracket(b []byte, i int) int {
	for depth := 0; i < len(b); i++ {
		switch b[i] {
		case '"', '\'':
			i = closingQuote(b, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(b)
}

// literalEnd returns the end of the number, boolean or null at i, or else i.
func literalEnd(b []byte, i int) int {
	if c := at(b, i); c == '-' || isDigit(c) {
		for ; isDigit(c) || c == '-' || c == '+' || c == '.' || toLower(c) == 'e'; c = at(b, i) {
			i++
		}
		return i
	}
	for _, literal := range []string{"true", "false", "null"} {
		if hasPrefix(b[i:], literal) {
			return i + len(literal)
		}
	}
	return i
}

// endsValue reports whether what is at i may follow a value.
func endsValue(b []byte, i int) bool {
	i = skip(b, i, space)
	return i == len(b) || b[i] == ',' || b[i] == '}' || b[i] == ']'
}

func unquote(contents []byte) []byte {
	if bytes.IndexByte(contents, '\\') < 0 {
		return contents
	}
	decoded, _ := jsonEscape.decode(contents)
	return decoded
}

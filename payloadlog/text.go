package payloadlog

import "bytes"

// maxName is how far from a separator a name is looked for.
const maxName = 96

// fields finds secrets by name in text: name=value, name: value, and any XML or
// JSON that the text contains.
func (s *scanner) fields() {
	b := s.data
	labelled := false // the last label named a secret, as name=password does
	for i := 0; i < len(b); {
		next := i
		switch b[i] {
		case '{':
			if at(b, skip(b, i+1, space)) == '"' {
				next, _ = s.jsonObject(i, 0)
			}
		case '<':
			next = s.element(i, &labelled)
		case ':', '=':
			next = s.assignment(i, &labelled)
		}
		i = max(next, i+1)
	}
}

// assignment hides what follows the separator at sep if the name before it is
// secret, and returns where to carry on.
func (s *scanner) assignment(sep int, labelled *bool) int {
	b := s.data
	start, end := nameBefore(b, sep)
	name := b[start:end]
	if !s.secretPhrase(start, end) && (!*labelled || !pairValues.endsWithWord(name)) {
		if pairLabels.endsWithWord(name) {
			*labelled = s.secret(nameAfter(b, sep+1))
		}
		return sep
	}

	i := sep + 1
	if op := string(b[sep:min(sep+3, len(b))]); op == "=> " || op == ":= " || op == `=>"` || op == "=>'" {
		i++
	}
	if isQuote(b[end]) {
		return s.hideJSON(skip(b, i, space))
	}
	// In a query, white space ends the value and so cannot precede it.
	inQuery := b[sep] == '=' && (at(b, start-1) == '?' || at(b, start-1) == '&')
	if !inQuery {
		i = skip(b, i, blank)
	}

	switch c := at(b, i); {
	case isQuote(c):
		return s.hideQuoted(i)
	case c == '{' || c == '[':
		end = closingBracket(b, i)
	default:
		end = i
	}
	if end = lineValueEnd(b, end, b[sep] == '=', inQuery); b[sep] == ':' {
		end = blockEnd(b, end)
	}
	if end > i {
		s.hide(i, end)
	}
	return end
}

// nameBefore returns the bounds of the name before a separator, such as
// db.password or user[api_key].
func nameBefore(b []byte, sep int) (start, end int) {
	end = skipBack(b, sep, space)
	if isQuote(at(b, end-1)) {
		end--
	}
	for start = end; start > max(0, end-maxName); start-- {
		if c := b[start-1]; c == ':' || !is(c, xmlNameChar) && c != '[' && c != ']' {
			break
		}
	}
	return start, end
}

// secretPhrase reports whether the name at b[start:end] is secret, alone or with
// the word before it, as in "API key".
func (s *scanner) secretPhrase(start, end int) bool {
	b := s.data
	if s.secret(b[start:end]) {
		return true
	}
	if start == end || at(b, start-1) != ' ' {
		return false
	}
	// If that word is secret by itself, this is a sentence about one: "password rejected".
	before := skipBack(b, start-1, alnum)
	return s.secret(b[before:end]) && (!s.secret(b[before:start]) || formSuffixes.endsWithWord(b[start:end]))
}

// nameAfter returns the name that is the value of a label.
func nameAfter(b []byte, i int) []byte {
	b = b[i:min(i+maxName, len(b))]
	b = bytes.TrimLeft(b, " \t\r\n\"'")
	return b[:skip(b, 0, xmlNameChar)]
}

// hideQuoted hides the contents of the quotes that open at i, and returns their end.
func (s *scanner) hideQuoted(i int) int {
	b := s.data
	closing := closingQuote(b, i)
	// A quote that is doubled, or is in the middle of a word, is part of the secret.
	for {
		if next := at(b, closing+1); next == b[i] {
			closing = closingQuote(b, closing+1)
		} else if is(next, alnum) {
			closing = closingQuote(b, closing)
		} else {
			break
		}
	}
	s.hide(i+1, closing)
	return min(closing+1, len(b))
}

// lineValueEnd returns the end of an unquoted value. A password may contain any
// punctuation, so the value runs to the end of the line or the XML element or,
// in a list of name=value, to the next name.
func lineValueEnd(b []byte, i int, inList, inQuery bool) int {
	for ; i < len(b); i++ {
		switch c := b[i]; {
		case c == '\r' || c == '\n' || inQuery && is(c, blank):
			return i
		case c == '<' && hasPrefix(b[i:], "<![CDATA["):
			i = past(b, i, "]]>") - 1
		case c == '<' && at(b, i+1) == '/' && at(b, skip(b, i+2, xmlNameChar)) == '>', c == ']' && hasPrefix(b[i:], "]]></"):
			return i
		case inList && (c == '&' || c == ';' || c == ',' || c == ' ') && startsAssignment(b[i+1:]):
			return i
		}
	}
	return i
}

func startsAssignment(b []byte) bool {
	b = bytes.TrimPrefix(b, []byte("amp;"))
	i := 0
	if at(b, 0) == ' ' {
		i++
	}
	start := i
	for c := at(b, i); is(c, word) || c == '.' || c == '[' || c == ']' || c == '%'; c = at(b, i) {
		i++
	}
	// What ends in = and has nothing after it is more likely base64.
	return i > start && at(b, i) == '=' && i+1 < len(b) && b[i+1] != '=' && !is(b[i+1], space)
}

// blockEnd extends a value that ends its line at i over the lines that are
// indented further, as in YAML and folded headers.
func blockEnd(b []byte, i int) int {
	if c := at(b, i); c != '\r' && c != '\n' {
		return i
	}
	line := bytes.LastIndexAny(b[:i], "\r\n") + 1
	indent := skip(b, line, blank) - line
	if hasPrefix(b[line+indent:], "- ") {
		indent += 2
	}
	for {
		text := skip(b, i, space)
		if text == len(b) || text-skipBack(b, text, blank) <= indent {
			return i
		}
		i = text + len(upTo(b[text:], "\r\n"))
	}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

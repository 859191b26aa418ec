package scrub

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// distinctive is the length from which a value is masked even inside a word.
const distinctive = 6

// namesHidden reports whether text has a hidden name as a word, or as part of
// one such as invalid_ssn or customerSsn.
func (s *scrubber) namesHidden(text string) bool {
	if strings.Contains(text, `\u`) { // It may be JSON, whose keys are escaped.
		text = string(jsontree.Unescape([]byte(text)))
	}
	for at := range text {
		if !partEdge(text, at) {
			continue
		}
		for _, name := range s.Hidden {
			if end, ok := matchAt(text, at, name); ok && partEdge(text, end) {
				return true
			}
		}
	}
	return false
}

// rewrite masks values and renames words in one pass, so that swapped names stay swapped.
func (s *scrubber) rewrite(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		to, end := s.replacement(text, at)
		out.WriteString(to)
		at = end
	}
	return out.String()
}

func (s *scrubber) replacement(text string, at int) (to string, end int) {
	for _, v := range s.values {
		end := at + len(v.From)
		if strings.HasPrefix(text[at:], v.From) && (len(v.From) >= distinctive || partEdge(text, at) && partEdge(text, end)) {
			return v.To, end
		}
	}
	for _, r := range s.Renames {
		end, ok := matchAt(text, at, r.From)
		if !ok {
			continue
		}
		// The id in request_id is not the field id, but the cust_no in bad_cust_no is cust_no.
		edge := wordEdge
		if strings.Contains(r.From, "_") {
			edge = partEdge
		}
		if edge(text, at) && edge(text, end) {
			return r.To, end
		}
	}
	_, size := utf8.DecodeRuneInString(text[at:])
	return text[at : at+size], at + size
}

// matchAt reports whether name, in any case, stands at an offset of text, and where it ends.
func matchAt(text string, at int, name string) (end int, ok bool) {
	end = at
	for _, want := range name {
		got, size := utf8.DecodeRuneInString(text[end:])
		if size == 0 || got != want && !strings.EqualFold(string(got), string(want)) {
			return 0, false
		}
		end += size
	}
	return end, end > at
}

func wordEdge(text string, at int) bool {
	before, after := around(text, at)
	inWord := func(r rune) bool { return r == '_' || alphanumeric(r) }
	return !inWord(before) || !inWord(after)
}

func partEdge(text string, at int) bool {
	before, after := around(text, at)
	return !alphanumeric(before) || !alphanumeric(after) || !unicode.IsUpper(before) && unicode.IsUpper(after)
}

func around(text string, at int) (before, after rune) {
	before, _ = utf8.DecodeLastRuneInString(text[:at])
	after, _ = utf8.DecodeRuneInString(text[at:])
	return before, after
}

// alphanumeric leaves out the letters of scripts that are written without
// spaces, where a field's name touches the words beside it.
func alphanumeric(r rune) bool {
	return unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r)
}

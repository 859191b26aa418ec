package fieldmap

import (
	"bytes"
	"unicode"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const (
	whiteSpace = " \t\r\n"
	textMask   = "[hidden]"
)

// text copies a string, without the hidden fields of any JSON or XML that it holds.
func (w *responseWriter) text() error {
	quoted, err := w.dec.ReadValue()
	if err != nil {
		return errSyntax
	}
	// A field is written with quotes or as a tag.
	if bytes.IndexByte(quoted, '\\') >= 0 || bytes.IndexByte(quoted, '\'') >= 0 || bytes.IndexByte(quoted, '<') >= 0 {
		if text, changed := w.hidden.removeFrom(w.dec.Unquote(quoted), !w.inText); changed {
			w.out = jsontree.AppendString(w.out, text)
			return nil
		}
	}
	w.out = append(w.out, quoted...)
	return nil
}

// removeFrom returns a text without hidden fields, and whether it had any. If parse is
// set, a text that is JSON loses them as a response does. In any other their values are
// masked, and where the end of one is not certain, so is the rest of the text.
func (h *HiddenNames) removeFrom(text []byte, parse bool) (_ []byte, changed bool) {
	plain := jsontree.Unescape(text)
	isXML := bytes.HasPrefix(bytes.TrimLeft(plain, whiteSpace), []byte("<"))
	isField := func(start, end int) bool {
		return isKey(plain[:start], plain[end:]) || isXML && isXMLName(plain[:start], plain[end:])
	}
	end := h.find(plain, 0, isField)
	if end < 0 {
		return nil, false
	}
	if parse {
		w := responseWriter{stream: openStream(make([]byte, 0, len(text)), text, jsontree.Lenient), src: text, hidden: h, inText: true}
		if out, err := w.finish(w.value(nil)); err == nil {
			return out, true
		}
	}
	var out []byte
	from := 0
	for ; end >= 0; end = h.find(plain, from, isField) {
		size := memberSize(plain[end:])
		if size == 0 {
			return append(append(out, plain[from:end]...), " "+textMask...), true
		}
		out, from = append(append(out, plain[from:end]...), `":"`+textMask+`"`...), end+size
	}
	return append(out, plain[from:]...), true
}

// isKey reports whether a name stands in quotes before a colon, however often those are escaped.
func isKey(before, after []byte) bool {
	before, after = bytes.TrimRight(before, `\@`), bytes.TrimLeft(after, `\`)
	return len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[0] && (after[0] == '"' || after[0] == '\'') &&
		bytes.HasPrefix(bytes.TrimLeft(after[1:], whiteSpace), []byte(":"))
}

// isXMLName reports whether a name is that of an element or an attribute.
func isXMLName(before, after []byte) bool {
	if prefixed, ok := bytes.CutSuffix(before, []byte(":")); ok {
		before = bytes.TrimRightFunc(prefixed, func(r rune) bool {
			return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.'
		})
	}
	rest := bytes.TrimLeft(after, whiteSpace)
	if bytes.HasSuffix(before, []byte("<")) {
		return len(rest) < len(after) || bytes.HasPrefix(rest, []byte(">"))
	}
	return len(bytes.TrimRight(before, whiteSpace)) < len(before) && bytes.HasPrefix(rest, []byte("="))
}

// memberSize returns the length of a JSON member from the end of its name on, or zero if that is not one.
func memberSize(text []byte) int {
	rest, quoted := bytes.CutPrefix(text, []byte(`"`))
	rest, colon := bytes.CutPrefix(bytes.TrimLeft(rest, whiteSpace), []byte(":"))
	dec := jsontree.Open(rest, jsontree.Lenient)
	defer dec.Close()
	// Only a delimiter shows that the 123 of 123-45-6789 is not the whole value.
	if !quoted || !colon || dec.SkipValue() != nil {
		return 0
	}
	after := rest[dec.InputOffset():]
	if next := bytes.TrimLeft(after, whiteSpace); len(next) > 0 && next[0] != ',' && next[0] != '}' {
		return 0
	}
	return len(text) - len(after)
}

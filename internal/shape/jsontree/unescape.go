package jsontree

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape spells out the \u escapes of a text that could stand in a name, and those of quotes as \".
// It is for finding names in what may be JSON, whole or broken. A text without any is not copied.
func Unescape(text []byte) []byte {
	const size = len(`\u0000`)
	var out []byte
	from := 0
	for at := 0; ; at++ {
		i := bytes.Index(text[at:], []byte(`\u`))
		if at += i; i < 0 || at+size > len(text) {
			break
		}
		code, err := strconv.ParseUint(string(text[at+len(`\u`):at+size]), 16, 16)
		switch r := rune(code); {
		case err != nil, r < ' ', r == '\\', utf16.IsSurrogate(r):
		case r == '"':
			out, from = append(append(out, text[from:at]...), `\"`...), at+size
		default:
			out, from = utf8.AppendRune(append(out, text[from:at]...), r), at+size
		}
	}
	if from == 0 {
		return text
	}
	return append(out, text[from:]...)
}

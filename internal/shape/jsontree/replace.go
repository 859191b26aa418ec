package jsontree

import "fmt"

// ReplaceText applies replace to each name, string and number of a text, and keeps the
// bytes of all that it leaves unchanged. Given only, it applies it just to the strings
// under the names or indexes that only picks. It stops at a fault in the text.
func ReplaceText(text []byte, replace func(string) string, only func(name string) bool) []byte {
	d := Open(text, Lenient)
	defer d.Close()
	var out []byte
	copied := 0
	// Names that are replaced alike are numbered, so that they stay apart.
	numbers, counts := map[string]int{}, map[string]int{}
	for {
		kind := d.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := d.ReadToken(); err != nil {
				return append(out, text[copied:]...)
			}
			continue
		}
		value, err := d.ReadValue()
		if err != nil {
			return append(out, text[copied:]...)
		}
		end := int(d.InputOffset())
		start := end - len(value)
		if kind == '"' {
			value = d.Unquote(value)
		}
		was := string(value)
		within, read := d.StackIndex(d.StackDepth())
		isName := within == '{' && read%2 == 1
		if only != nil && (isName || kind != '"' || !only(d.StackPointer().LastToken())) {
			continue
		}
		if is := replace(was); is != was {
			if isName && numbers[was] == 0 {
				counts[is]++
				numbers[was] = counts[is]
			}
			if isName && numbers[was] > 1 {
				is = fmt.Sprintf("%s (%d)", is, numbers[was])
			}
			out, copied = AppendString(append(out, text[copied:start]...), is), end
		}
	}
}

package rest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A pairWriter takes one name=text of a query, cookie or form. Only its text is escaped.
type pairWriter func(name, text string) error

// expandPairs writes a value in one of the styles that name it.
func expandPairs(name string, enc mapping.Encoding, v value, esc func(string) string, write pairWriter) error {
	switch {
	case isJSON(enc.ContentType):
		return write(name, esc(v.json()))
	case v.isNull():
		return errNull
	case !v.composite():
		return write(name, esc(v.text()))
	case enc.Style == mapping.StyleDeepObject:
		return expandDeep(name, v, esc, write)
	case enc.Explode:
		return explode(name, v, esc, write)
	}
	text, err := delimit(v, enc.Style, esc)
	if err != nil {
		return err
	}
	return write(name, text)
}

// expand writes a value as one piece of text, for a path or a header.
func expand(name string, enc mapping.Encoding, v value, esc func(string) string) (string, error) {
	prefix, separator := "", ","
	switch enc.Style {
	case mapping.StyleLabel:
		prefix, separator = ".", "."
	case mapping.StyleMatrix:
		prefix, separator = ";", ";"
	}
	var out source.Buffer
	err := expandPairs(name, enc, v, esc, func(name, text string) error {
		switch {
		case enc.Style == mapping.StyleMatrix && text == "":
			out.Print(prefix, esc(name))
		case enc.Style == mapping.StyleMatrix, enc.Explode && v.isObject() && !isJSON(enc.ContentType):
			out.Print(prefix, esc(name), "=", text)
		default:
			out.Print(prefix, text)
		}
		prefix = separator
		return checkLine(&out)
	})
	if err != nil {
		return "", err
	}
	return out.String(), nil
}

// explode gives each item of an array, or each member of an object, a pair.
func explode(name string, v value, esc func(string) string, write pairWriter) error {
	each := func(m member) error {
		return m.value.items(func(item value) error {
			if item.isNull() {
				return errNull
			}
			return write(m.name, esc(item.text()))
		})
	}
	if v.isObject() {
		return v.entries(each)
	}
	return each(member{name, v})
}

// delimit joins the items of an array, or the keys and values of an object in turn,
// unless the server could not split them again.
func delimit(v value, style mapping.Style, esc func(string) string) (string, error) {
	delimiter, called := ",", "a comma"
	switch style {
	case mapping.StyleSpaceDelimited:
		delimiter, called = esc(" "), "a space"
	case mapping.StylePipeDelimited:
		delimiter, called = esc("|"), "a |"
	case mapping.StyleTabDelimited:
		delimiter, called = esc("\t"), "a tab"
	}
	var out source.Buffer
	before, ambiguous := "", false
	add := func(text string) {
		text = esc(text)
		out.Print(before, text)
		before, ambiguous = delimiter, ambiguous || strings.Contains(text, delimiter)
	}
	err := v.entries(func(m member) error {
		if m.value.isNull() {
			return errNull
		}
		if v.isObject() {
			add(m.name)
		}
		add(m.value.text())
		return nil
	})
	if err == nil && ambiguous {
		err = fmt.Errorf("must not have %s inside an item, because that is what separates the items", called)
	}
	return out.String(), err
}

// expandDeep writes name[key]=text. OpenAPI leaves deeper values undefined;
// name[key][0] is what the frameworks that use this style read.
func expandDeep(name string, v value, esc func(string) string, write pairWriter) error {
	path := []byte(name)
	var below func(value) error
	below = func(v value) error {
		if v.isNull() {
			return errNull
		}
		if !v.composite() {
			return write(string(path), esc(v.text()))
		}
		end, index := len(path), int64(0)
		return v.entries(func(m member) error {
			if strings.ContainsAny(m.name, "[]") {
				return errBracket
			}
			if path = append(append(path[:end], '['), m.name...); v.isArray() {
				path = strconv.AppendInt(path, index, 10)
			}
			path, index = append(path, ']'), index+1
			return below(m.value)
		})
	}
	return below(v)
}

var errBracket = errors.New("must not have [ or ] in a key")

func escaper(enc mapping.Encoding) func(string) string {
	switch {
	case enc.Style == mapping.StyleCookie:
		return verbatim
	case enc.AllowReserved:
		return func(s string) string { return escapeExcept(s, ":/?@!$'()*,") }
	}
	return escape
}

func verbatim(s string) string { return s }

// escape percent-encodes all but the unreserved characters. A space becomes
// %20, which unlike + means a space in every part of a URL.
func escape(s string) string { return escapeExcept(s, "") }

// escapeLiteral makes the fixed text of a path template fit for a URL.
func escapeLiteral(s string) string { return escapeExcept(s, ":/?@!$&'()*+,;=") }

// escapeExcept is escape, but keeps the given characters and, if there are any, existing escapes.
func escapeExcept(s, keep string) string {
	const upperHex = "0123456789ABCDEF"
	kept := func(i int) bool {
		c := s[i]
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0 ||
			keep != "" && (strings.IndexByte(keep, c) >= 0 || c == '%' && i+2 < len(s) && isHex(s[i+1]) && isHex(s[i+2]))
	}
	size := len(s)
	for i := range len(s) {
		if !kept(i) {
			size += len("XX")
		}
	}
	if size == len(s) {
		return s
	}
	var out strings.Builder
	out.Grow(size)
	for i := range len(s) {
		if kept(i) {
			out.WriteByte(s[i])
		} else {
			out.Write([]byte{'%', upperHex[s[i]>>4], upperHex[s[i]&0xf]})
		}
	}
	return out.String()
}

func isHex(c byte) bool { return strings.IndexByte("0123456789ABCDEFabcdef", c) >= 0 }

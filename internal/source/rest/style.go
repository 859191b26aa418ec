package rest

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A pair is one name=text of a query, cookie or form. Only its text is escaped.
type pair struct{ name, text string }

// expandPairs writes a value in one of the styles that name it.
func expandPairs(name string, enc mapping.Encoding, v value, esc func(string) string) ([]pair, error) {
	switch {
	case isJSON(enc.ContentType):
		return []pair{{name, esc(v.json())}}, nil
	case v.isNull():
		return nil, errNull
	case !v.composite():
		return []pair{{name, esc(v.text())}}, nil
	case enc.Style == mapping.StyleDeepObject:
		return appendDeep(nil, name, v, esc)
	case enc.Explode:
		return explode(name, v, esc)
	}
	texts, err := flatten(v, esc)
	if err != nil {
		return nil, err
	}
	text, err := delimit(texts, enc.Style, esc)
	return []pair{{name, text}}, err
}

// expand writes a value as one piece of text, for a path or a header.
func expand(name string, enc mapping.Encoding, v value, esc func(string) string) (string, error) {
	pairs, err := expandPairs(name, enc, v, esc)
	if err != nil {
		return "", err
	}
	prefix, separator := "", ","
	switch enc.Style {
	case mapping.StyleLabel:
		prefix, separator = ".", "."
	case mapping.StyleMatrix:
		prefix, separator = ";", ";"
	}
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		switch {
		case enc.Style == mapping.StyleMatrix && p.text == "":
			texts[i] = esc(p.name)
		case enc.Style == mapping.StyleMatrix, enc.Explode && v.isObject() && !isJSON(enc.ContentType):
			texts[i] = esc(p.name) + "=" + p.text
		default:
			texts[i] = p.text
		}
	}
	return prefix + strings.Join(texts, separator), nil
}

// explode gives each item of an array, or each member of an object, a pair.
func explode(name string, v value, esc func(string) string) ([]pair, error) {
	members := []member{{name, v}}
	if v.isObject() {
		var err error
		if members, err = v.entries(); err != nil {
			return nil, err
		}
	}
	var pairs []pair
	for _, m := range members {
		items, err := m.value.items()
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if item.value.isNull() {
				return nil, errNull
			}
			pairs = append(pairs, pair{m.name, esc(item.value.text())})
		}
	}
	return pairs, nil
}

// flatten lists the items of an array, or the keys and values of an object in turn.
func flatten(v value, esc func(string) string) ([]string, error) {
	members, err := v.entries()
	var texts []string
	for _, m := range members {
		if m.value.isNull() {
			return nil, errNull
		}
		if v.isObject() {
			texts = append(texts, esc(m.name))
		}
		texts = append(texts, esc(m.value.text()))
	}
	return texts, err
}

// delimit joins escaped texts, unless the server could not split them again.
func delimit(texts []string, style mapping.Style, esc func(string) string) (string, error) {
	delimiter, called := ",", "a comma"
	switch style {
	case mapping.StyleSpaceDelimited:
		delimiter, called = esc(" "), "a space"
	case mapping.StylePipeDelimited:
		delimiter, called = esc("|"), "a |"
	case mapping.StyleTabDelimited:
		delimiter, called = esc("\t"), "a tab"
	}
	for _, text := range texts {
		if strings.Contains(text, delimiter) {
			return "", fmt.Errorf("must not have %s inside an item, because that is what separates the items", called)
		}
	}
	return strings.Join(texts, delimiter), nil
}

// appendDeep writes name[key]=text. OpenAPI leaves deeper values undefined;
// name[key][0] is what the frameworks that use this style read.
func appendDeep(pairs []pair, name string, v value, esc func(string) string) ([]pair, error) {
	if v.isNull() {
		return nil, errNull
	}
	if !v.composite() {
		return append(pairs, pair{name, esc(v.text())}), nil
	}
	members, err := v.entries()
	if err != nil {
		return nil, err
	}
	for i, m := range members {
		if v.isArray() {
			m.name = strconv.Itoa(i)
		}
		if strings.ContainsAny(m.name, "[]") {
			return nil, errBracket
		}
		if pairs, err = appendDeep(pairs, name+"["+m.name+"]", m.value, esc); err != nil {
			return nil, err
		}
	}
	return pairs, nil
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
func escape(s string) string {
	return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
}

// escapeLiteral makes the fixed text of a path template fit for a URL.
func escapeLiteral(s string) string { return escapeExcept(s, ":/?@!$&'()*+,;=") }

// escapeExcept is escape, but keeps the given characters and existing escapes.
func escapeExcept(s, keep string) string {
	const upperHex = "0123456789ABCDEF"
	var out []byte // It stays nil while s needs no change.
	for i := range len(s) {
		c := s[i]
		unreserved := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
		escaped := c == '%' && i+2 < len(s) && isHex(s[i+1]) && isHex(s[i+2])
		switch {
		case !unreserved && !escaped && strings.IndexByte(keep, c) < 0:
			if out == nil {
				out = []byte(s[:i])
			}
			out = append(out, '%', upperHex[c>>4], upperHex[c&0xf])
		case out != nil:
			out = append(out, c)
		}
	}
	if out == nil {
		return s
	}
	return string(out)
}

func isHex(c byte) bool { return strings.IndexByte("0123456789ABCDEFabcdef", c) >= 0 }

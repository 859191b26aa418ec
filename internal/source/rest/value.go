package rest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A value is valid JSON with no space around it. It is taken apart only as far
// as a style needs, so numbers keep their digits and bodies are copied whole.
type value []byte

// A member is one entry of an object or, with no name, of an array.
type member struct {
	name  string
	value value
}

func (v value) isNull() bool    { return len(v) > 0 && v[0] == 'n' }
func (v value) isString() bool  { return len(v) > 0 && v[0] == '"' }
func (v value) isArray() bool   { return len(v) > 0 && v[0] == '[' }
func (v value) isObject() bool  { return len(v) > 0 && v[0] == '{' }
func (v value) composite() bool { return v.isArray() || v.isObject() }

// text returns the characters of a string, and the JSON of anything else.
func (v value) text() string {
	if !v.isString() {
		return v.json()
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, v) // The decoder has checked it.
	return string(text)
}

// json returns v on one line, however the caller laid it out.
func (v value) json() string {
	if !v.composite() || !bytes.ContainsAny(v, " \t\r\n") {
		return string(v)
	}
	compact, _ := jsontext.AppendFormat(nil, v, jsontext.PreserveRawStrings(true)) // The decoder has checked it.
	return string(compact)
}

// bytes decodes a string of base64, padded or not.
func (v value) bytes() ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(v.text(), "=\r\n"))
	if err != nil {
		return nil, errors.New("must be the content in base64")
	}
	return data, nil
}

// members yields the entries of an object or an array, as slices of v.
func (v value) members(yield func(member) bool) {
	root := jsontree.Root(v)
	for entry := root.First(); entry.Exists(); entry = entry.Next() {
		var m member
		if v.isObject() {
			m.name, entry = string(entry.Chars()), entry.Next()
		}
		if m.value = entry.Raw(); !yield(m) {
			return
		}
	}
}

// isEmpty reports whether an object or an array has no entries.
func (v value) isEmpty() bool { return v.composite() && len(bytes.TrimSpace(v[1:])) == 1 }

// Outside JSON, null and an empty list or object have no text of their own. Left out,
// or sent as "", they would ask for something else: often for everything.
var (
	errNull  = errors.New("is or holds null, which this request has no way to say; give a value, or leave it out if it is optional")
	errEmpty = errors.New("is or holds an empty list or object, which this request has no way to say; fill it, since leaving it out may mean \"all\" and not \"none\"")
)

// entries visits the members of a value that is written entry by entry, and so needs one.
func (v value) entries(visit func(member) error) error {
	if v.isEmpty() {
		return errEmpty
	}
	for m := range v.members {
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

// items visits the entries of an array, or else v alone.
func (v value) items(visit func(value) error) error {
	if v.isArray() {
		return v.entries(func(m member) error { return visit(m.value) })
	}
	return visit(v)
}

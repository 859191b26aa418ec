package soap

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is a part of the arguments, with its order and digits kept.
type value struct {
	parent *value
	// name is that of a member, or of the array that an item is in.
	name  string
	index int
	kind  jsontext.Kind
	// text is a string's characters, or another scalar's JSON.
	text string
	// parts are an object's members or an array's items.
	parts []*value
}

func readValue(dec *jsontext.Decoder, parent *value, name string) (*value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	v := &value{parent: parent, name: name, kind: token.Kind()}
	if v.kind != '{' && v.kind != '[' {
		v.text = token.String()
		return v, nil
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		name := v.name
		if v.kind == '{' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name = token.String()
		}
		part, err := readValue(dec, v, name)
		if err != nil {
			return nil, err
		}
		part.index, v.parts = len(v.parts), append(v.parts, part)
	}
	_, err = dec.ReadToken()
	return v, err
}

// path returns where a fault in the value is reported.
func (v *value) path() string {
	switch {
	case v.parent == nil:
		return ""
	case v.parent.kind == '[':
		return fmt.Sprintf("%s[%d]", v.parent.path(), v.index)
	case v.parent.parent == nil:
		return fmt.Sprintf("%.100s", v.name)
	}
	return fmt.Sprintf("%s.%.100s", v.parent.path(), v.name)
}

// absent stands for a member that was not given.
func (v *value) absent(name string) *value { return &value{parent: v, name: name} }

// take removes a member and returns it, or nil if there is none.
func (v *value) take(name string) *value {
	for i, part := range v.parts {
		if v.kind == '{' && part.name == name {
			v.parts = append(v.parts[:i], v.parts[i+1:]...)
			return part
		}
	}
	return nil
}

// items returns the items of an array, or else v alone.
func (v *value) items() []*value {
	if v.kind == '[' {
		return v.parts
	}
	return []*value{v}
}

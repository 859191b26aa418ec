package soap

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is a part of the arguments, with its order and digits kept.
type value struct {
	// name is set for a member of an object. path is where a fault in it is reported.
	name, path string
	kind       jsontext.Kind
	// text is a string's characters, or another scalar's JSON.
	text string
	// parts are an object's members or an array's items.
	parts []*value
}

func readValue(dec *jsontext.Decoder, name, path string) (*value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	v := &value{name: name, path: path, kind: token.Kind()}
	if v.kind != '{' && v.kind != '[' {
		v.text = token.String()
		return v, nil
	}
	for dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		name, path := v.name, fmt.Sprintf("%s[%d]", v.path, len(v.parts))
		if v.kind == '{' {
			if token, err = dec.ReadToken(); err != nil {
				return nil, err
			}
			name, path = token.String(), v.below(token.String())
		}
		part, err := readValue(dec, name, path)
		if err != nil {
			return nil, err
		}
		v.parts = append(v.parts, part)
	}
	_, err = dec.ReadToken()
	return v, err
}

// below returns the path of a member.
func (v *value) below(name string) string {
	if v.path == "" {
		return name
	}
	return v.path + "." + name
}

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

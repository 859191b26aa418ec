package scrub

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is a JSON value that keeps its order, its digits and repeated keys.
type value struct {
	key     string // in its object
	kind    jsontext.Kind
	text    string
	members []value
}

func parse(text []byte) (value, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := read(dec)
	if err != nil {
		return v, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return v, errors.New("text follows the value")
	}
	return v, nil
}

func read(dec *jsontext.Decoder) (value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return value{}, err
	}
	v := value{kind: token.Kind()}
	if v.kind != '{' && v.kind != '[' {
		v.text = token.String()
		return v, nil
	}
	for kind := dec.PeekKind(); kind != '}' && kind != ']'; kind = dec.PeekKind() {
		var key value
		if v.kind == '{' {
			if key, err = read(dec); err != nil {
				return v, err
			}
		}
		member, err := read(dec)
		if err != nil {
			return v, err
		}
		member.key = key.text
		v.members = append(v.members, member)
	}
	_, err = dec.ReadToken()
	return v, err
}

package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A reference is a $ref that waits to be linked.
type reference struct {
	from *Node
	sub  int
	name string
}

// A parser refuses an assertion that is malformed, since it could not be
// enforced, and drops an annotation that is.
type parser struct {
	dec         *jsontree.Decoder
	definitions map[string]json.RawMessage
	refs        []reference
}

func (d *Definitions) parse(text []byte, into *Node) ([]reference, error) {
	p := parser{dec: jsontree.Open(text, jsontree.Strict), definitions: d.source}
	defer p.dec.Close()
	if err := p.node(into); err != nil {
		return nil, fmt.Errorf("at %q: %w", p.dec.StackPointer(), err)
	}
	if !p.dec.AtEnd() {
		return nil, errors.New("text follows the schema")
	}
	return p.refs, nil
}

func (p *parser) node(n *Node) error {
	if p.dec.StackDepth() > jsontree.MaxSchemaDepth {
		return fmt.Errorf("nested more than %d deep", jsontree.MaxSchemaDepth)
	}
	if kind := p.dec.PeekKind(); kind == 't' || kind == 'f' {
		n.Never = kind == 'f'
		return p.dec.SkipValue()
	}
	return p.each('{', "a schema", func(keyword string) error { return p.keyword(n, keyword) })
}

// each calls read for every member of an object or item of an array.
func (p *parser) each(open jsontext.Kind, what string, read func(key string) error) error {
	token, err := p.dec.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != open {
		return fmt.Errorf("must be %s", what)
	}
	return p.dec.Rest(read)
}

func (p *parser) keyword(n *Node, keyword string) (err error) {
	k := Keyword(keyword)
	sub := func(key string) error {
		child := &Node{}
		n.Subs = append(n.Subs, Sub{Keyword: k, Key: key, Node: child})
		return p.node(child)
	}
	switch {
	case k.IsMap():
		return p.each('{', "an object of schemas", sub)
	case k.IsList():
		return p.each('[', "a list of schemas", sub)
	case k.InPlace() || k.OnItems() || k.OnRest() || k == PropertyNames:
		return sub("")
	}

	switch keyword {
	case "$ref":
		return p.reference(n)
	case "$dynamicRef", "$recursiveRef":
		return errors.New("dynamic references are not supported")
	case "type":
		return p.types(n)
	case "required":
		n.Required, err = p.names()
		return err
	case "dependentRequired":
		return p.each('{', "an object of lists of names", func(name string) error {
			needs, err := p.names()
			n.Dependents = append(n.Dependents, Dependent{Name: name, Needs: needs})
			return err
		})
	case "description":
		if p.dec.PeekKind() == '"' {
			n.Description, err = p.text()
			return err
		}
	}
	return p.value(n, keyword)
}

func (p *parser) value(n *Node, keyword string) error {
	value, err := p.dec.ReadValue()
	if err != nil {
		return err
	}
	kind := value.Kind()
	isBool := kind == 't' || kind == 'f'
	keep, want := false, ""
	switch keyword {
	case "const", "default":
		keep = true
	case "title", "format", "$comment", "contentEncoding", "contentMediaType":
		keep = kind == '"'
		n.Password = n.Password || keyword == "format" && string(value) == `"password"`
	case "examples":
		keep = kind == '['
	case SubtypesKeyword, SelectorKeyword:
		keep = kind == 't'
	case "deprecated":
		keep = isBool
	case "readOnly":
		keep, n.ReadOnly = isBool, kind == 't'
	case "writeOnly":
		keep, n.WriteOnly = isBool, kind == 't'
	case "enum":
		keep, want = kind == '[', "a list"
	case "pattern":
		keep, want = kind == '"', "a string"
	case "uniqueItems":
		keep, want = isBool, "true or false"
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		keep, want = kind == '0' && SaneNumber(value), "a number of ordinary size"
	case "multipleOf":
		number, err := strconv.ParseFloat(string(value), 64)
		keep, want = err == nil && number > 0 && SaneNumber(value), "a number above zero"
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		number, err := strconv.ParseFloat(string(value), 64)
		keep, want = err == nil && number >= 0 && number == math.Trunc(number), "a whole number, zero or more"
	}
	if !keep {
		if want != "" {
			return fmt.Errorf("must be %s", want)
		}
		return nil
	}
	value = value.Clone()
	if kind == '{' || kind == '[' {
		err = value.Compact()
	}
	n.Values = append(n.Values, Value{Keyword: keyword, JSON: json.RawMessage(value)})
	return err
}

func (p *parser) reference(n *Node) error {
	ref, err := p.text()
	if err != nil {
		return err
	}
	name, local := strings.CutPrefix(ref, "#/$defs/")
	if !local || name == "" || p.definitions[name] == nil {
		return fmt.Errorf("%.200q is not one of the API's definitions", ref)
	}
	p.refs = append(p.refs, reference{from: n, sub: len(n.Subs), name: name})
	n.Subs = append(n.Subs, Sub{Keyword: AllOf})
	return nil
}

func (p *parser) types(n *Node) error {
	add := func(string) error {
		name, err := p.text()
		if err == nil && typeNamed(name) == 0 {
			return fmt.Errorf("%.40q is not a JSON type", name)
		}
		n.Types |= typeNamed(name)
		return err
	}
	if p.dec.PeekKind() == '[' {
		return p.each('[', "a list of types", add)
	}
	return add("")
}

func (p *parser) names() (names []string, err error) {
	err = p.each('[', "a list of names", func(string) error {
		name, err := p.text()
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func (p *parser) text() (string, error) {
	token, err := p.dec.ReadToken()
	if err != nil {
		return "", err
	}
	if token.Kind() != '"' {
		return "", errors.New("must be a string")
	}
	return token.String(), nil
}

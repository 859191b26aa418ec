package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// parse reads a file's text as JSON or YAML.
func parse(f *file) (*node, error) {
	if !strings.HasPrefix(strings.TrimSpace(f.text), "{") {
		return parseYAML(f)
	}
	// JSON has a parser of its own, which is several times faster and takes the
	// tabs, long keys and surrogate pairs that trip YAML's.
	root, err := parseJSON(f)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// YAML would take a comment for a part of the next key.
		if slip := findSlip(f, 1+strings.Count(f.text[:min(int(syntax.ByteOffset), len(f.text))], "\n"), jsonSlips); slip != nil {
			return nil, slip
		}
		if root, yamlErr := parseYAML(f); yamlErr == nil {
			return root, nil
		}
	}
	return root, err
}

// add puts a member into a parsed object. To repeat a key with the same value
// is harmless; with another, nobody can say which was meant.
func (n *node) add(key string, value *node) error {
	if first := n.get(key); first != nil && first.json() != value.json() {
		return value.errorf("the key %.100q is also on line %d, with another value: remove one", key, first.line)
	}
	value.key = key
	n.set(key, value)
	return nil
}

func tooDeep(at *node) error { return at.errorf("values nest more than %d deep", maxDepth) }

type jsonParser struct {
	file *file
	dec  *jsontext.Decoder
	// line is the line on which the byte at offset stands.
	line, offset int
}

func parseJSON(f *file) (*node, error) {
	p := jsonParser{file: f, line: 1, dec: jsontext.NewDecoder(bytes.NewBufferString(f.text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	root, err := p.value(nil)
	if err != nil {
		return nil, err
	}
	if _, err := p.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, p.at(p.dec.InputOffset()).errorf("there is more text after the end of the JSON")
	}
	return root, nil
}

func (p *jsonParser) at(offset int64) *node {
	if end := min(int(offset), len(p.file.text)); end > p.offset {
		p.line += strings.Count(p.file.text[p.offset:end], "\n")
		p.offset = end
	}
	return &node{file: p.file, line: p.line}
}

func (p *jsonParser) token() (jsontext.Token, error) {
	token, err := p.dec.ReadToken()
	if err == nil {
		return token, nil
	}
	offset := p.dec.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = syntax.ByteOffset
	}
	return token, p.at(offset).errorf("invalid JSON: %w", err)
}

func (p *jsonParser) value(parent *node) (*node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := p.at(p.dec.InputOffset())
	n.parent = parent
	switch token.Kind() {
	case '{':
		n.kind = object
		return n, p.children(n)
	case '[':
		n.kind = array
		return n, p.children(n)
	case '"':
		n.kind = text
	case '0':
		n.kind = number
	case 't', 'f':
		n.kind = boolean
	}
	n.text = token.String()
	return n, nil
}

func (p *jsonParser) children(n *node) error {
	if p.dec.StackDepth() > maxDepth {
		return tooDeep(n)
	}
	for p.dec.PeekKind() != '}' && p.dec.PeekKind() != ']' {
		var key string
		if n.kind == object {
			token, err := p.token()
			if err != nil {
				return err
			}
			key = token.String()
		}
		value, err := p.value(n)
		if err != nil {
			return err
		}
		if n.kind == array {
			n.values = append(n.values, value)
		} else if err := n.add(key, value); err != nil {
			return err
		}
	}
	_, err := p.token()
	return err
}

// A yamlParser copies what an alias stands for, so that the rest of the package
// sees a plain tree, and counts the copies against a limit.
type yamlParser struct {
	file   *file
	copied int
}

// nodeSize is about what a node takes in memory.
const nodeSize = 128

func parseYAML(f *file) (*node, error) {
	start := &node{file: f, line: 1}
	var document *yaml.Node
	for dec := yaml.NewDecoder(strings.NewReader(f.text)); ; {
		var next yaml.Node
		err := dec.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && document == nil:
			return nil, start.errorf("the description is empty")
		case errors.Is(err, io.EOF):
			return (&yamlParser{file: f}).value(document, nil, 1, false)
		case err != nil:
			if load, ok := errors.AsType[*yaml.LoadError](err); ok && load.Mark.Line > 0 {
				start.line, err = load.Mark.Line, errors.New(load.Message)
			}
			return nil, cmp.Or(findSlip(f, start.line, yamlSlips), start.errorf("invalid YAML: %w", err))
		case len(next.Content) == 0 || next.Content[0].ShortTag() == "!!null":
		case document != nil:
			start.line = next.Line
			return nil, start.errorf("a second YAML document starts here: a file holds one description")
		default:
			document = next.Content[0]
		}
	}
}

func (p *yamlParser) value(y *yaml.Node, parent *node, depth int, aliased bool) (*node, error) {
	n := &node{parent: parent, file: p.file, line: y.Line}
	if y.Kind == yaml.AliasNode {
		y, aliased = y.Alias, true
	}
	if aliased {
		if p.copied += nodeSize + len(y.Value); p.copied > maxExpanded {
			return nil, n.errorf("the YAML aliases expand to more than %d MiB", maxExpanded>>20)
		}
	}
	if depth > maxDepth {
		return nil, tooDeep(n)
	}
	switch y.Kind {
	case yaml.MappingNode:
		n.kind = object
		return n, p.members(n, y, depth, aliased)
	case yaml.SequenceNode:
		n.kind = array
		for _, child := range y.Content {
			item, err := p.value(child, n, depth+1, aliased)
			if err != nil {
				return nil, err
			}
			n.values = append(n.values, item)
		}
	default:
		n.kind, n.text = scalarKind(y), y.Value
	}
	return n, nil
}

func (p *yamlParser) members(n *node, y *yaml.Node, depth int, aliased bool) error {
	var merged []*node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, err := p.value(y.Content[i], n, depth+1, aliased)
		if err != nil {
			return err
		}
		value, err := p.value(y.Content[i+1], n, depth+1, aliased)
		if err != nil {
			return err
		}
		if err := checkSpaces(p.file, y.Content[i], y.Content[i+1]); err != nil {
			return err
		}
		// People look for a value on the line of its key.
		value.line = key.line
		if y.Content[i].ShortTag() == "!!merge" {
			merged = append(append(merged, value), value.items()...)
		} else if err := n.add(key.text, value); err != nil {
			return err
		}
	}
	for _, source := range merged {
		for key, value := range source.members() {
			if n.get(key) == nil {
				n.set(key, value)
			}
		}
	}
	return nil
}

// scalarKind keeps to JSON's types, as OpenAPI asks: a date is a string.
func scalarKind(y *yaml.Node) kind {
	switch y.ShortTag() {
	case "!!null":
		return null
	case "!!bool":
		return boolean
	case "!!int", "!!float":
		if _, ok := jsonNumber(y.Value); ok {
			return number
		}
	}
	return text
}

var decimal = regexp.MustCompile(`^(?:\+|(-))?0*([0-9]*)(?:(\.[0-9]+)|\.)?([eE][-+]?[0-9]+)?$`)

// jsonNumber respells a YAML number, such as +1, .5 or 0x1F, without rounding it.
func jsonNumber(s string) (string, bool) {
	s = strings.ReplaceAll(s, "_", "")
	mantissa, _, _ := strings.Cut(strings.ToLower(s), "e")
	if m := decimal.FindStringSubmatch(s); m != nil && strings.ContainsAny(mantissa, "0123456789") {
		return m[1] + cmp.Or(m[2], "0") + m[3] + m[4], true
	}
	if i, ok := new(big.Int).SetString(s, 0); ok {
		return i.String(), true
	}
	return "", false
}

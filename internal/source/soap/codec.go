package soap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Codec writes and reads the messages of one API. It is safe for concurrent use.
type Codec struct {
	types   func() (Types, error)
	aliases func() map[string]string
	// encoded and literal return the types of such messages, by name.
	encoded, literal func() map[Name]*Type
	layouts          sync.Map // *mapping.SOAP to *Layout
}

// NewCodec returns the codec for an API's XMLTypes, which it reads on first use.
func NewCodec(xmlTypes json.RawMessage) *Codec {
	c := &Codec{types: sync.OnceValues(func() (Types, error) { return readTypes(xmlTypes) })}
	c.aliases = sync.OnceValue(func() map[string]string {
		types, _ := c.types() // Nothing is read with damaged ones.
		return types.aliases()
	})
	named := func(encoded bool) func() map[Name]*Type {
		return sync.OnceValue(func() map[Name]*Type {
			types, _ := c.types()
			return types.named(encoded)
		})
	}
	c.encoded, c.literal = named(true), named(false)
	return c
}

// Check returns an error unless the operation's messages can be written and read.
func (c *Codec) Check(op *mapping.SOAP) error {
	_, _, err := c.load(op)
	return err
}

// load returns a model in which every ID resolves and every name can be written.
func (c *Codec) load(op *mapping.SOAP) (Types, *Layout, error) {
	types, err := c.types()
	if err != nil {
		return nil, nil, fmt.Errorf("the API's XML types are damaged: %w", err)
	}
	if layout, ok := c.layouts.Load(op); ok {
		return types, layout.(*Layout), nil
	}
	if envelopes[op.Version] == "" {
		return nil, nil, fmt.Errorf("SOAP version %q is neither 1.1 nor 1.2", op.Version)
	}
	if !httpguts.ValidHeaderFieldValue(op.Action) {
		return nil, nil, errors.New("the SOAP action holds a control character")
	}
	layout := new(Layout)
	if err = decodeKnown(op.Layout, layout); err == nil {
		err = types.checkLayout(layout)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the operation's XML layout is damaged: %w", err)
	}
	for _, block := range layout.Headers {
		layout.Addressing = cmp.Or(layout.Addressing, Routing(block.Name))
	}
	c.layouts.Store(op, layout)
	return types, layout, nil
}

// decodeKnown refuses a member that this version does not know, since a message
// would be written or read without it.
func decodeKnown[T any](data json.RawMessage, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func readTypes(data json.RawMessage) (Types, error) {
	types := Types{}
	if len(data) > 0 && string(data) != "null" {
		if err := decodeKnown(data, &types); err != nil {
			return nil, err
		}
	}
	for _, kind := range Kinds() {
		types[string(kind)] = &Type{Value: kind}
	}
	for _, id := range slices.Sorted(maps.Keys(types)) {
		if err := types.checkType(types[id]); err != nil {
			return nil, fmt.Errorf("type %q: %w", id, err)
		}
	}
	return types, nil
}

func (types Types) checkType(t *Type) (err error) {
	if t == nil {
		return errors.New("it is null")
	}
	if t.Dimensions < 0 || t.Dimensions > MaxDimensions || t.Dimensions > 0 && (t.Content == nil || t.Content.Element == nil) {
		return errors.New("it is an array without items, or of too many dimensions")
	}
	if t.Encoded && t.Name != "" && !t.Name.valid() {
		return fmt.Errorf("%q is not an XML name", t.Name)
	}
	for _, a := range t.Attributes {
		err = errors.Join(err, types.checkUse(a.Name, a.Type))
	}
	for e := range t.Content.elements() {
		err = errors.Join(err, types.checkUse(e.Name, e.Type))
	}
	for _, id := range t.Derived {
		if types[id] == nil || !types[id].Name.valid() {
			err = errors.Join(err, fmt.Errorf("the derived type %q is missing or has no name", id))
		}
	}
	return err
}

func (types Types) checkLayout(l *Layout) (err error) {
	for _, m := range []*Message{&l.Request, l.Response} {
		switch {
		case m == nil:
		case m.Wrapper == "":
			err = errors.Join(err, types.checkUse("Body", m.Type))
		default:
			err = errors.Join(err, types.checkUse(m.Wrapper, m.Type))
		}
	}
	for _, e := range slices.Concat(l.Headers, l.ResponseHeaders, l.Faults) {
		err = errors.Join(err, types.checkUse(e.Name, e.Type))
	}
	return err
}

func (types Types) checkUse(name Name, id string) error {
	switch {
	case !name.valid():
		return fmt.Errorf("%q is not an XML name", name)
	case types[id] == nil:
		return fmt.Errorf("the type %q of %s is missing", id, name)
	}
	return nil
}

// aliases returns the members that stand for local names which are not legal as one.
func (types Types) aliases() map[string]string {
	aliases := map[string]string{}
	add := func(name Name, member string) {
		if local := name.split().Local; aliases[local] == "" && names.Identifier(local) != nil {
			aliases[local] = member
		}
	}
	for _, id := range slices.Sorted(maps.Keys(types)) {
		for _, a := range types[id].Attributes {
			add(a.Name, a.Member)
		}
		for e := range types[id].Content.elements() {
			add(e.Name, e.Member)
		}
	}
	return aliases
}

// bare reports that the type's JSON form is its text, and not an object.
func (t *Type) bare() bool { return t.Value != "" && t.Text == "" }

// leaves yields the elements and wildcards of a content model, which may be nil.
func (p *Particle) leaves(yield func(*Particle) bool) {
	if p != nil {
		p.walk(yield)
	}
}

func (p *Particle) walk(yield func(*Particle) bool) bool {
	if p.Element != nil || p.Wildcard != nil {
		return yield(p)
	}
	for _, group := range [][]Particle{p.Sequence, p.Choice} {
		for i := range group {
			if !group[i].walk(yield) {
				return false
			}
		}
	}
	return true
}

func (p *Particle) elements() iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		for leaf := range p.leaves {
			if leaf.Element != nil && !yield(leaf.Element) {
				return
			}
		}
	}
}

// allOf returns the type of an element that may hold each of some others, in order.
func allOf(elements []Element) *Type {
	content := &Particle{Max: 1}
	for i, e := range elements {
		p := Particle{Max: 1, Element: &elements[i]}
		if e.Repeated {
			p.Max = Unbounded
		}
		content.Sequence = append(content.Sequence, p)
	}
	return &Type{Content: content}
}

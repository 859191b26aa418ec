package soap

import (
	"encoding/xml"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// xmlTypes is an API whose definitions stand for XML types. A field rule then also
// covers what may stand in for the element or the type that it names.
type xmlTypes struct {
	*Codec
	endpoints []mapping.Endpoint
	hierarchy func() *hierarchy
}

func (a xmlTypes) OfDefinition(name string) *schema.XMLType {
	// A type has a second definition, for where it stands in for a base.
	h, id := a.hierarchy(), strings.TrimSuffix(name, ".derived")
	return &schema.XMLType{Types: append([]string{id}, h.bases[id]...), Substitutes: h.substitutes(id)}
}

func (a xmlTypes) OfArguments(e *mapping.Endpoint) *schema.XMLType {
	if e.SOAP == nil {
		return nil
	}
	return &schema.XMLType{Substitutes: a.hierarchy().substitutes(a.hierarchy().argumentsType(e.SOAP))}
}

// A hierarchy tells which of an API's types and elements may stand in for which.
type hierarchy struct {
	codec *Codec
	// bases holds the IDs of the types that a type derives from, however distantly.
	bases map[string][]string
	// heads holds the element that each substitutes for directly, by local name.
	heads map[string][]string
}

// hierarchy reads the substitution groups from the API's description, because in
// the model one looks like any other choice.
func (c *Codec) hierarchy(description mapping.Source) *hierarchy {
	h := &hierarchy{codec: c, bases: map[string][]string{}, heads: map[string][]string{}}
	types, _ := c.types() // Nothing is served with damaged ones.
	for id, t := range types {
		for _, derived := range t.Derived {
			h.bases[derived] = append(h.bases[derived], id)
		}
	}
	for _, text := range withGroups(description) {
		h.readGroups(text)
	}
	return h
}

const groupAttribute = "substitutionGroup"

func withGroups(description mapping.Source) []string {
	texts := slices.AppendSeq([]string{description.Text}, maps.Values(description.Files))
	return slices.DeleteFunc(texts, func(text string) bool { return !strings.Contains(text, groupAttribute) })
}

func (h *hierarchy) readGroups(text string) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The importer has made the text UTF-8, and found it well formed.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for token, err := decoder.RawToken(); err == nil; token, err = decoder.RawToken() {
		start, _ := token.(xml.StartElement)
		var name, heads string
		for _, a := range start.Attr {
			switch a.Name {
			case xml.Name{Local: "name"}:
				name = strings.TrimSpace(a.Value)
			case xml.Name{Local: groupAttribute}:
				heads = a.Value
			}
		}
		for head := range strings.FieldsSeq(heads) {
			h.heads[name] = append(h.heads[name], head[strings.IndexByte(head, ':')+1:])
		}
	}
}

// substitutes returns, for members of a type, the members that each stands in for,
// nearest first. An inherited attribute or text that has had to take another name
// stands in for the one that it has in its base.
func (h *hierarchy) substitutes(id string) map[string][]string {
	types, _ := h.codec.types()
	t := types[id]
	if t == nil {
		return nil
	}
	members, substitutes := map[string][]string{}, map[string][]string{}
	add := func(member, head string) {
		if member != head && member != "" && head != "" && !slices.Contains(substitutes[member], head) {
			substitutes[member] = append(substitutes[member], head)
		}
	}
	for e := range t.Content.elements() {
		local := e.Name.split().Local
		members[local] = append(members[local], e.Member)
	}
	for e := range t.Content.elements() {
		for _, head := range h.allHeads(e.Name.split().Local) {
			for _, member := range members[head] {
				add(e.Member, member)
			}
		}
	}
	for _, id := range h.bases[id] {
		add(t.Text, types[id].Text)
		for _, inherited := range types[id].Attributes {
			if i := slices.IndexFunc(t.Attributes, func(a Attribute) bool { return a.Name == inherited.Name }); i >= 0 {
				add(t.Attributes[i].Member, inherited.Member)
			}
		}
	}
	return substitutes
}

// allHeads returns the elements that one substitutes for, however indirectly.
func (h *hierarchy) allHeads(local string) []string {
	all := slices.Clone(h.heads[local])
	for i := 0; i < len(all); i++ {
		for _, head := range h.heads[all[i]] {
			if !slices.Contains(all, head) {
				all = append(all, head)
			}
		}
	}
	return all
}

// argumentsType returns the ID of the type whose members are an operation's arguments, or "".
func (h *hierarchy) argumentsType(op *mapping.SOAP) string {
	if _, layout, err := h.codec.load(op); err == nil && layout.Request.Member == "" {
		return layout.Request.Type
	}
	return ""
}

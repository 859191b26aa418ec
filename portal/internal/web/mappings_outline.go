package web

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

const (
	// An outline shows as many whole levels as fit these limits, and always the first.
	outlineFields = 60
	outlineLevels = 4
	// outlineNesting bounds lists and maps within each other, which may be recursive.
	outlineNesting = 4
)

// A describedField is a field that a description has, or the whole of a request or response.
type describedField struct {
	// Path is the source path, by which a rule names the field.
	Path  string
	nodes []*schema.Node
}

// describedFields returns the root of a schema. One that is missing or broken has no fields.
func describedFields(definitions *schema.Definitions, text json.RawMessage) describedField {
	root, err := definitions.Parse(text)
	if err != nil {
		return describedField{}
	}
	return describedField{nodes: []*schema.Node{root}}
}

// members returns the fields directly inside f, or inside its items or its map's values.
func (f describedField) members(side fieldSide) []describedField {
	if side == responseSide {
		return f.named(schema.IsWriteOnly, outlineNesting)
	}
	return f.named(schema.IsReadOnly, outlineNesting)
}

func (f describedField) named(absent func(*schema.Node) bool, nesting int) (members []describedField) {
	if nesting == 0 || len(f.nodes) == 0 {
		return nil
	}
	place, prefix := schema.At(f.nodes...), f.Path
	if prefix != "" {
		prefix += "."
	}
	for _, name := range place.Names() {
		nodes := place.Property(name)
		if name != "" && slices.ContainsFunc(nodes, func(n *schema.Node) bool { return !absent(n) }) {
			members = append(members, describedField{prefix + name, nodes})
		}
	}
	items, values := describedField{f.Path + "[]", place.Items()}, describedField{prefix + "*", place.Rest()}
	return slices.Concat(members, items.named(absent, nesting-1), values.named(absent, nesting-1))
}

// holds reports whether a source path lies inside the field.
func (f describedField) holds(path string) bool {
	return strings.HasPrefix(path, f.Path+".") || strings.HasPrefix(path, f.Path+"[]")
}

// levels returns how many levels of fields an outline shows unasked.
func (f describedField) levels(side fieldSide) int {
	level, shown := []describedField{f}, 0
	for depth := range outlineLevels {
		var next []describedField
		for _, field := range level {
			next = append(next, field.members(side)...)
		}
		if shown += len(next); shown > outlineFields {
			return max(depth, 1)
		}
		level = next
	}
	return outlineLevels
}

// Type returns the JSON types that the field may have, or "" for any.
func (f describedField) Type() string {
	var types schema.Types
	typing := schema.Typing{}
	for _, n := range f.nodes {
		types |= typing.Of(n)
	}
	if types == schema.AnyType {
		return ""
	}
	return strings.Join((types &^ schema.Null).Names(), " or ")
}

// About returns the API's own description of the field.
func (f describedField) About() string {
	for _, n := range schema.At(f.nodes...) {
		if n.Description != "" {
			return n.Description
		}
	}
	return ""
}

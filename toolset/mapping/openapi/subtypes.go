package openapi

import (
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A value that is described by a schema with a discriminator may be any of its subtypes.
// So a reference to such a base leads to a further definition, the union of them all.

// referTo returns the reference by which a schema means the target.
func (c *converter) referTo(target, referrer *node) *node {
	var suffix string
	switch f := c.familyOf(c.unaliased(target)); {
	case f == nil || f.listsSubtypes():
	case slices.Contains(f.subtypes, wholeOf(referrer)): // It extends the base alone.
		target = f.base
	case target == f.base:
		suffix = schema.SubtypesSuffix
	}
	d := c.definitions.of(c.inherited(target, referrer))
	c.uses = append(c.uses, d)
	if c.inside == 0 {
		c.inPlace = append(c.inPlace, d)
	}
	return reference(d.name + suffix)
}

// publishSubtypes publishes the union of each base that is published. A subtype that
// is not valid is left out, and may lead to further bases if it is.
func (im *importer) publishSubtypes() {
	for more := true; more; {
		more = false
		for _, f := range im.families.found {
			published := im.definitions.published
			if d := im.definitions.bySource[f.base]; d != nil && published[d.name] != nil && published[d.name+schema.SubtypesSuffix] == nil {
				published[d.name+schema.SubtypesSuffix], more = json.RawMessage(im.encode(im.union(f))), true
			}
		}
	}
}

func (im *importer) union(f *family) *node {
	variants := im.variants(f, func(subtype *node) bool {
		return im.expanded <= maxExpanded && im.publish([]*definition{im.definitions.of(subtype)}) == nil
	})
	refer := func(source *node, suffix string) *node {
		return jsontree.NewObject().Set("$ref", reference(im.definitions.of(source).name+suffix))
	}
	branches := jsontree.NewArray()
	for _, v := range variants {
		parts := jsontree.NewArray(refer(v.schema, ""))
		if v.family != nil && !v.family.listsSubtypes() {
			parts.Children[0] = refer(v.schema, schema.SubtypesSuffix)
		}
		if !slices.Contains(im.lineage(v.schema), f.base) {
			parts.Children = slices.Insert(parts.Children, 0, refer(f.base, ""))
		}
		branches.Children = append(branches.Children, im.selecting(f, v, variants, f.property).Set("allOf", parts))
	}
	return asSubtypes(jsontree.NewObject(), branches)
}

func asSubtypes(object, branches *node) *node {
	return object.Set(schema.SubtypesKeyword, newBool(true)).Set("anyOf", branches)
}

// tieBranches holds each branch of a converted union to the values that its discriminator
// maps to that branch, unless the branch does so itself.
func (c *converter) tieBranches(converted, written, discriminator *node) {
	property := propertyOf(discriminator)
	for i, branch := range written.Items() {
		target := c.unaliased(branch)
		if target == nil || property == "" {
			continue
		}
		values := c.mappedValues(discriminator, target)
		if pinned := c.choicesOf(c.lineage(target), property); values == nil || pinned != nil && len(pinned) <= len(values) {
			continue
		}
		selector := jsontree.NewObject().Set("enum", c.typedValues(target, property, values))
		converted.Children[i] = jsontree.NewObject().Set("properties", jsontree.NewObject().Set(property, selector)).
			Set("allOf", jsontree.NewArray(converted.Children[i]))
	}
}

// familyIn returns the family that the parts of a schema stand for, or nil. A subtype
// has its base among its parts, but does not stand for the base's other subtypes.
func (im *importer) familyIn(o flatSchema) *family {
	for _, part := range slices.Backward(o.parts) {
		f := im.familyOf(part)
		if f != nil && !f.listsSubtypes() && !slices.ContainsFunc(o.parts, func(other *node) bool { return slices.Contains(f.subtypes, other) }) {
			return f
		}
	}
	return nil
}

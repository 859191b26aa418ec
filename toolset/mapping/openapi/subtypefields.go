package openapi

import (
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
)

// Where a body's fields are the arguments, those of its subtypes are too. They stand
// in the branches of a union at the root of the input.

// bindSubtypes returns that union's branches, or nil if the body has no subtypes. The
// other arguments have their names already, so that a new subtype renames none of them.
func (d *draft) bindSubtypes(taken map[string]bool) *node {
	f := d.familyIn(d.fields)
	if f == nil {
		return nil
	}
	// Each endpoint has its own copy of them, which must not cost the whole import.
	if d.expanded > maxExpanded/2 {
		d.flags = append(d.flags, "the fields of its body's subtypes are left out, since the description is too large")
		return nil
	}
	names, further := map[string]*string{}, map[string]bool{f.property: true}
	for _, a := range d.arguments {
		if a.in == inBody {
			names[a.wire] = &a.name
		}
	}
	for _, subtype := range f.subtypes {
		all := d.scratch().alternatives(subtype, false)
		for _, name := range slices.Concat(all.properties().Keys, all.required()) {
			further[name] = true
		}
		if own := d.familyOf(subtype); own != nil {
			further[own.property] = true
		}
	}
	var claims []alias.Claim
	for _, wire := range slices.Sorted(maps.Keys(further)) {
		if names[wire] == nil {
			names[wire] = new(string)
			claims = append(claims, alias.Claim{Wire: wire, Place: string(inBody), Name: names[wire]})
		}
	}
	aliases := alias.Assign(claims, taken)
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		if d.aliases == nil {
			d.aliases = map[string]string{}
		}
		d.aliases[name], bodyField(d.binding.Body, aliases[name]).Argument = aliases[name], name
	}
	return d.subtypeBranches(f, d.fields.parts, names)
}

// scratch returns a converter whose faults do not cost the operation.
func (im *importer) scratch() *converter { return &converter{importer: im} }

// subtypeBranches returns a branch for each variant of a family, with what it adds to the known parts.
func (im *importer) subtypeBranches(f *family, known []*node, names map[string]*string) *node {
	variants := im.variants(f, func(subtype *node) bool {
		c := im.scratch()
		c.schema(subtype)
		return c.err == nil && im.expanded <= maxExpanded && im.publish(c.uses) == nil
	})
	isKnown := func(part *node) bool { return slices.Contains(known, part) }
	branches := jsontree.NewArray()
	for _, v := range variants {
		c, branch := im.scratch(), im.selecting(f, v, variants, *names[f.property])
		own := flatSchema{parts: slices.DeleteFunc(c.flatten(v.schema).parts, isKnown)}
		properties, required := branch.Get("properties"), stringsOf(branch.Get("required"))
		for _, field := range c.fieldsOf(own) {
			if name := names[field.name]; name != nil && field.name != f.property {
				if field.declared {
					properties.Set(*name, field.schema)
				}
				if field.required {
					required = append(required, *name)
				}
			}
		}
		// Of a union within the subtype, only the fields are kept.
		for _, part := range own.parts {
			for wire, sources := range c.alternatives(part.Without("$ref", "allOf", "properties"), false).properties().Members {
				if name := names[wire]; name != nil && !properties.Has(*name) {
					properties.Set(*name, c.combined("anyOf", sources))
				}
			}
		}
		if im.publish(c.uses) != nil {
			continue
		}
		if required != nil {
			branch.Set("required", newStrings(required))
		}
		if own.isOpen() {
			branch.Set("additionalProperties", newBool(true))
		}
		if v.family != nil && !v.family.listsSubtypes() && !isKnown(v.schema) {
			inner := im.subtypeBranches(v.family, slices.Concat(known, own.parts), names)
			branch.Set("allOf", jsontree.NewArray(asSubtypes(jsontree.NewObject(), inner)))
		}
		branches.Children = append(branches.Children, branch)
	}
	return branches
}

package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A family is a schema that has or inherits a discriminator, with the schemas that
// its values may also be.
type family struct {
	base *node
	// property is the one whose value says which of them a value is.
	property string
	subtypes []*node
	// fallback is the subtype for a value that names none, or nil for the base.
	fallback *node
}

// families finds them as references meet their bases.
type families struct {
	byBase map[*node]*family
	found  []*family
	// extenders are the schemas that extend each one directly, of those that have been noted.
	extenders map[*node][]*node
	noted     map[*node]bool
	// mapped holds, for a discriminator, the values that it maps to each schema.
	mapped map[*node]map[*node][]string
}

func newFamilies() families {
	return families{byBase: map[*node]*family{}, extenders: map[*node][]*node{}, noted: map[*node]bool{}, mapped: map[*node]map[*node][]string{}}
}

// familyOf returns nil for a schema that has no subtypes.
func (im *importer) familyOf(base *node) *family {
	f, known := im.families.byBase[base]
	if !known {
		if f = im.findFamily(base); f != nil {
			im.families.found = append(im.families.found, f)
		}
		im.families.byBase[base] = f
	}
	return f
}

func (im *importer) findFamily(base *node) *family {
	discriminator := im.discriminatorOf(base)
	if discriminator == nil {
		return nil
	}
	// Nothing refers to a subtype, so it is sought among the named schemas, and beside its base.
	for _, schemas := range []*node{im.namedSchemas(), base.Parent, wholeOf(discriminator.Parent).Parent} {
		if holdsNamedSchemas(schemas) && !im.families.noted[schemas] {
			im.families.noted[schemas] = true
			for _, schema := range schemas.Members {
				im.noteParents(schema)
			}
		}
	}
	found := []*node{base}
	for _, written := range slices.Concat(valuesOf(discriminator.Get("mapping")), []*node{discriminator.Get("defaultMapping")}) {
		if target := im.mappedSchema(written); target != nil {
			// A schema that extends nothing is a subtype if the base itself says so.
			if im.noteParents(target); wholeOf(discriminator.Parent) == base && im.discriminatorOf(target) == nil && !slices.Contains(found, target) {
				found = append(found, target)
			}
		}
	}
	for i := 0; i < len(found); i++ {
		for _, subtype := range im.families.extenders[found[i]] {
			if !slices.Contains(found, subtype) {
				found = append(found, subtype)
			}
		}
	}
	if im.expanded += len(found); len(found) == 1 {
		return nil
	}
	f := &family{base: base, property: propertyOf(discriminator), subtypes: found[1:]}
	if fallback := im.mappedSchema(discriminator.Get("defaultMapping")); slices.Contains(f.subtypes, fallback) {
		f.fallback = fallback
	}
	return f
}

// holdsNamedSchemas is also true of a file's root, since a file may hold nothing else.
func holdsNamedSchemas(n *node) bool {
	return n != nil && (n.Parent == nil || n.Key == "schemas" || n.Key == "definitions" || n.Key == "$defs")
}

func valuesOf(object *node) []*node {
	if !object.Is(jsontree.Object) {
		return nil
	}
	return object.Children
}

func (im *importer) namedSchemas() *node {
	if im.swagger {
		return im.root.Get("definitions")
	}
	return im.root.Get("components").Get("schemas")
}

// mappedSchema returns the schema that a discriminator gives by its name or by a reference, or nil.
func (im *importer) mappedSchema(written *node) *node {
	if !written.Is(jsontree.String) {
		return nil
	}
	target := im.namedSchemas().Get(written.Text)
	if target == nil {
		target, _ = im.lookUp(written) // One that dangles maps nothing.
	}
	return im.unaliased(target)
}

// mappedValues returns the values that a discriminator's mapping gives to a schema.
func (im *importer) mappedValues(discriminator, schema *node) []string {
	if im.families.mapped[discriminator] == nil {
		values := map[*node][]string{}
		for value, written := range discriminator.Get("mapping").Members {
			target := im.mappedSchema(written)
			values[target] = append(values[target], value)
		}
		im.families.mapped[discriminator] = values
	}
	return im.families.mapped[discriminator][schema]
}

func (im *importer) noteParents(schema *node) {
	for queue := []*node{schema}; len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !im.families.noted[next] {
			im.families.noted[next] = true
			for _, parent := range im.parents(next) {
				im.families.extenders[parent], queue = append(im.families.extenders[parent], next), append(queue, parent)
			}
		}
	}
}

// isAlias reports whether a schema is only another name for the one that it refers to.
func (im *importer) isAlias(schema *node) bool {
	return schema.Has("$ref") && (im.refHidesSiblings || !schema.Has("properties") && !schema.Has("allOf"))
}

// unaliased returns nil where a reference dangles.
func (im *importer) unaliased(schema *node) *node {
	for hops := 0; im.isAlias(schema) && hops < jsontree.MaxDocumentDepth; hops++ {
		schema, _ = im.lookUp(schema.Get("$ref"))
	}
	return schema
}

// ownParts returns a schema and the parts of its allOf, at any depth, following no reference.
func ownParts(schema *node) []*node {
	parts := []*node{schema}
	for i := 0; i < len(parts); i++ {
		for _, part := range parts[i].Get("allOf").Items() {
			if !slices.Contains(parts, part) { // YAML can repeat one.
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// parents returns the schemas that one extends.
func (im *importer) parents(schema *node) (parents []*node) {
	if im.isAlias(schema) {
		return nil
	}
	for _, part := range ownParts(schema) {
		if part.Has("$ref") {
			target, _ := im.lookUp(part.Get("$ref")) // Converting the schema reports one that dangles.
			if target = im.unaliased(target); target != nil {
				parents = append(parents, target)
			}
		}
	}
	return parents
}

// lineage returns the parts of a schema and of all that it extends, the nearest first.
func (im *importer) lineage(schema *node) (parts []*node) {
	for line, i := []*node{schema}, 0; i < len(line) && i < jsontree.MaxDocumentDepth; i++ {
		parts = append(parts, ownParts(line[i])...)
		for _, parent := range im.parents(line[i]) {
			if !slices.Contains(line, parent) {
				line = append(line, parent)
			}
		}
	}
	im.expanded += len(parts)
	return parts
}

// discriminatorOf returns the nearest discriminator that a schema has or inherits, or nil.
func (im *importer) discriminatorOf(schema *node) *node {
	for _, part := range im.lineage(schema) {
		if discriminator := part.Get("discriminator"); propertyOf(discriminator) != "" {
			return discriminator
		}
	}
	return nil
}

// propertyOf reads a discriminator, which in 2.0 is just the property's name.
func propertyOf(discriminator *node) string {
	return cmp.Or(discriminator.Get("propertyName").Str(), discriminator.Str())
}

// listsSubtypes reports whether the base names its subtypes in a union, and so stands for them as it is.
func (f *family) listsSubtypes() bool {
	return slices.ContainsFunc(branches(f.base), func(branch *node) bool { return branch.Has("$ref") })
}

// inFamily reports whether a part of a schema belongs to one that has or inherits a discriminator.
func (im *importer) inFamily(part *node) bool { return im.discriminatorOf(wholeOf(part)) != nil }

// wholeOf returns the schema of which one is among the [ownParts].
func wholeOf(part *node) *node {
	for part.Parent != nil && part.Parent.Parent.Get("allOf") == part.Parent {
		part = part.Parent.Parent
	}
	return part
}

// spellings returns a schema's name as values are often written.
func spellings(name string) []string {
	if name == "" {
		return nil
	}
	return unique([]string{name, strings.ToLower(name[:1]) + name[1:], strings.ToLower(name), strings.ToUpper(name)})
}

package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A variant is one of the schemas that a value of a family may be.
type variant struct {
	schema *node
	// values are those of the discriminator that select it, and stated those of them that
	// a model is told. The last variant has none: it takes any value that no other has to itself.
	values, stated []string
	// shared means that its values are a guess, and select other variants too.
	shared bool
	// family is set if it has subtypes that another property tells apart.
	family *family
}

// variants returns those of a family's subtypes that are sound and that some value
// selects, and then the fallback.
func (im *importer) variants(f *family, sound func(subtype *node) bool) (variants []variant) {
	allowed, taken := im.choicesOf(im.lineage(f.base), f.property), map[string]bool{}
	for _, subtype := range f.subtypes {
		v := variant{schema: subtype, stated: im.statedValues(f, subtype)}
		if propertyOf(im.discriminatorOf(subtype)) != f.property {
			v.family = im.familyOf(subtype)
		}
		if v.stated == nil && slices.ContainsFunc(variants, func(other variant) bool {
			return other.family != nil && slices.Contains(other.family.subtypes, subtype)
		}) || !sound(subtype) {
			continue
		}
		v.values = v.stated
		variants = append(variants, v)
		for _, value := range v.stated {
			taken[value] = true
		}
	}
	isTaken := func(value string) bool { return taken[value] }
	for i := range variants {
		if v := &variants[i]; v.stated == nil {
			v.values = slices.DeleteFunc(impliedValues(nameOf(v.schema), allowed), isTaken)
			v.stated = v.values[:min(len(v.values), 1)]
		}
	}
	for _, v := range variants {
		for _, value := range v.values {
			taken[value] = true
		}
	}
	// Where nothing ties the base's own choices to the subtypes, any of them may mean any subtype that is left.
	free := slices.DeleteFunc(allowed, isTaken)
	for i := range variants {
		if v := &variants[i]; len(v.values) == 0 {
			v.values, v.stated, v.shared = free, free, true
		}
	}
	fallback := variant{schema: f.base}
	if f.fallback != nil && sound(f.fallback) {
		fallback.schema = f.fallback
	}
	return append(slices.DeleteFunc(variants, func(v variant) bool { return len(v.values) == 0 }), fallback)
}

// statedValues returns the values that the description gives a subtype, in any of its ways.
func (im *importer) statedValues(f *family, subtype *node) (values []string) {
	for _, part := range slices.Concat(im.lineage(subtype), im.lineage(f.base)) {
		if discriminator := part.Get("discriminator"); propertyOf(discriminator) == f.property {
			values = append(values, im.mappedValues(discriminator, subtype)...)
		}
	}
	own := ownParts(subtype)
	for _, part := range own {
		if value := cmp.Or(part.Get("x-ms-discriminator-value").Scalar(), part.Get("x-discriminator-value").Scalar()); value != "" {
			values = append(values, value)
		}
	}
	if pinned := im.choicesOf(own, f.property); values == nil && len(pinned) == 1 {
		return pinned
	}
	return unique(values)
}

// impliedValues returns those of a subtype that goes by its name, which descriptions
// often write in another case than their APIs do.
func impliedValues(name string, allowed []string) []string {
	if allowed == nil {
		return spellings(name)
	}
	letters := strings.NewReplacer("_", "", "-", "").Replace
	return slices.DeleteFunc(slices.Clone(allowed), func(value string) bool { return !strings.EqualFold(letters(value), letters(name)) })
}

// declarations returns the parts of the schemas that some parts give a property.
func (im *importer) declarations(parts []*node, property string) (declarations []*node) {
	for _, part := range parts {
		if declared := im.unaliased(part.Get("properties").Get(property)); declared != nil {
			declarations = append(declarations, im.lineage(declared)...)
		}
	}
	return declarations
}

// choicesOf returns the values that the first of the parts to limit a property allows, or nil.
func (im *importer) choicesOf(parts []*node, property string) []string {
	for _, declared := range im.declarations(parts, property) {
		if declared.Has("const") {
			return []string{declared.Get("const").Scalar()}
		} else if declared.Has("enum") {
			return stringsOf(declared.Get("enum"))
		}
	}
	return nil
}

// typedValues returns values of a discriminator in the type that a schema gives its property.
func (im *importer) typedValues(schema *node, property string, values []string) *node {
	list, declarations := newStrings(values), im.declarations(im.lineage(schema), property)
	if i := slices.IndexFunc(declarations, func(n *node) bool { return n.Has("type") }); i >= 0 {
		for j, value := range list.Children {
			list.Children[j] = retype(value, declarations[i])
		}
	}
	return list
}

// selecting returns the schema of the objects in which the discriminator, under a name, selects a variant.
func (im *importer) selecting(f *family, v variant, all []variant, name string) *node {
	selector, out := jsontree.NewObject().Set(schema.SelectorKeyword, newBool(true)), jsontree.NewObject()
	out.Set("properties", jsontree.NewObject().Set(name, selector))
	if v.values != nil {
		selector.Set("enum", im.typedValues(f.base, f.property, v.values)).Set("examples", im.typedValues(f.base, f.property, v.stated))
		return out.Set("required", newStrings([]string{name}))
	}
	var others []string
	for _, other := range all {
		if !other.shared {
			others = append(others, other.values...)
		}
	}
	if others != nil {
		selector.Set("not", jsontree.NewObject().Set("enum", im.typedValues(f.base, f.property, unique(others))))
	}
	return out
}

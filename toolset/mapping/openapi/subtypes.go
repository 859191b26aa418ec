package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// publishSubtypes lists, beside each published schema that has a discriminator, the
// schemas that extend it. A response may be any of them though nothing refers to them,
// so field rules must know their fields. One that is not valid is left out.
func (im *importer) publishSubtypes() {
	schemas := im.root.Get("components").Get("schemas")
	if im.swagger {
		schemas = im.root.Get("definitions")
	}
	subtypes := map[*node][]*node{}
	for _, subtype := range schemas.Members {
		for _, part := range subtype.Get("allOf").Items() {
			if ref := part.Get("$ref"); strings.HasPrefix(ref.Scalar(), "#") {
				base, _ := im.resolve(ref)
				subtypes[base] = append(subtypes[base], subtype)
			}
		}
	}
	// A subtype may lead to another schema with a discriminator.
	for done, more := map[*node]bool{}, true; more && im.expanded <= maxExpanded; {
		more = false
		for _, base := range schemas.Members {
			d := im.definitions.bySource[base]
			if d != nil && !done[base] && base.Has("discriminator") && im.definitions.published[d.name] != nil {
				done[base], more = true, true
				im.listSubtypes(d, subtypes)
			}
		}
	}
}

func (im *importer) listSubtypes(base *definition, subtypes map[*node][]*node) {
	var references []*node
	for found, i := []*node{base.source}, 0; i < len(found); i++ {
		for _, subtype := range subtypes[found[i]] {
			if slices.Contains(found, subtype) {
				continue
			}
			found = append(found, subtype)
			if d := im.definitions.of(subtype); im.publish([]*definition{d}) == nil {
				references = append(references, jsontree.NewObject().Set("$ref", reference(d.name)))
			}
		}
	}
	if len(references) > 0 {
		im.definitions.published[base.name+schema.SubtypesSuffix] = json.RawMessage(im.encode(jsontree.NewObject().Set("anyOf", jsontree.NewArray(references...))))
	}
}

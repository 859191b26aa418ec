package shape

import (
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/shape/view"
)

const (
	// outlineDepth is how many objects deep an outline goes. A list is often one, around the items.
	outlineDepth = 2
	// outlineFields is the most fields that an outline takes from one depth of a schema.
	outlineFields = 100
)

// Outline yields, for a search, the names, descriptions and allowed values of the outer fields
// of the arguments and of a response, as a model sees them: none that is hidden, no source
// name, and no description that a rule replaces or rules out. The outermost come first.
func (s *Shape) Outline(yield func(text string) bool) {
	var levels [2][]*schema.Node
	if input, err := s.arguments(); err == nil {
		levels[0] = []*schema.Node{input}
	}
	if !s.output.IsEmpty() {
		levels[1] = s.responseOutline()
	}
	for range outlineDepth {
		for side, nodes := range levels {
			var texts []string
			texts, levels[side] = fieldTexts(nodes)
			if slices.ContainsFunc(texts, func(text string) bool { return !yield(text) }) {
				return
			}
		}
	}
}

// A responseCache holds the definitions that responses reach. An outline may be all that ever
// needs them, and they are most of what it would leave in the library, so they are kept apart.
type responseCache struct {
	definitions *schema.Definitions
	views       view.Cache
}

// responseOutline returns the exposed schema of a response, unless it is broken.
func (s *Shape) responseOutline() []*schema.Node {
	cache, ok := s.library.outlining.Get().(*responseCache)
	if !ok {
		cache = &responseCache{definitions: s.library.definitions.Unparsed()}
	}
	defer s.library.outlining.Put(cache)
	output, err := cache.definitions.Parse(s.output.Bytes())
	if err != nil {
		return nil
	}
	return []*schema.Node{cache.views.Of(output, view.Response, s.response)}
}

// fieldTexts returns what the schemas of some objects say of their fields, and the fields' schemas.
func fieldTexts(objects []*schema.Node) (texts []string, fields []*schema.Node) {
	for _, object := range schema.Within(objects...) {
		for name, field := range object.Each(schema.Properties) {
			if field.Never || len(fields) == outlineFields {
				continue
			}
			texts, fields = append(texts, name), append(fields, field)
			for _, part := range schema.Within(field) {
				if part.Description != "" && !part.Never && (part == field || !field.Reworded) {
					texts = append(texts, part.Description)
				}
				for _, choice := range part.Choices() {
					if text := ""; json.Unmarshal(choice, &text) == nil {
						texts = append(texts, text)
					}
				}
			}
		}
	}
	return texts, fields
}

package web

import (
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An editorTag is a tag of a mapping, with how many of its endpoints the draft includes.
type editorTag struct {
	Name          string
	Included, All int
}

// tagsOf returns a mapping's tags. One that has gone, or whose description is unreadable, has none.
func (v *visit) tagsOf(a *toolset.Admin, mappingName string) ([]mapping.Tag, error) {
	tags, err := a.Tags(v.ctx(), mappingName)
	if _, unreadable := errors.AsType[problem.List](err); unreadable || errors.Is(err, problem.ErrNotFound) {
		return nil, nil
	}
	return tags, err
}

// loadTags reads those of the mappings in view.
func (e *editor) loadTags(v *visit, a *toolset.Admin) (err error) {
	e.tags = map[string][]mapping.Tag{}
	for _, name := range within(e.MappingWindow, e.mappingNames()) {
		if e.tags[name], err = v.tagsOf(a, name); err != nil {
			return err
		}
	}
	return nil
}

// chooseTag ticks the endpoints that have a tag, or unticks them. The draft holds only
// keys, so a save exposes exactly what the page showed.
func (e *editor) chooseTag(v *visit, mappingName, tagName string, include bool) error {
	i := slices.Index(e.mappingNames(), mappingName)
	if i < 0 || !e.hasTenant() {
		return nil
	}
	tags, err := v.tagsOf(e.admin(v), mappingName)
	j := slices.IndexFunc(tags, func(t mapping.Tag) bool { return t.Name == tagName })
	if j < 0 {
		e.Problems.Addf(bindingAt(mappingName)+".include", "the mapping no longer has the tag %.100q, so the endpoints are ticked as before", tagName)
		return err
	}
	b, tagged := &e.Draft.Mappings[i], sets.Of(tags[j].Endpoints)
	b.Include = slices.DeleteFunc(b.Include, func(key string) bool { return tagged[key] })
	if include {
		b.Include = append(b.Include, tags[j].Endpoints...)
	}
	return nil
}

// withTags completes a binding and its rows with the mapping's tags.
func (b editorBinding) withTags(tags []mapping.Tag) editorBinding {
	included, byKey := sets.Of(b.Include), map[string][]string{}
	for _, tag := range tags {
		counted := editorTag{Name: tag.Name, All: len(tag.Endpoints)}
		for _, key := range tag.Endpoints {
			if byKey[key] = append(byKey[key], tag.Name); included[key] {
				counted.Included++
			}
		}
		b.Tags = append(b.Tags, counted)
	}
	for i, row := range b.Endpoints {
		b.Endpoints[i].Tags = byKey[row.Key]
	}
	return b
}

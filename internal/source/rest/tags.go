package rest

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxTagged is the most APIs whose tags are remembered.
const maxTagged = 512

// A tagCache holds the tags of each endpoint key, by the digest of an API. Reading
// them takes a parse of the whole description, and an editor asks after every change.
type tagCache struct {
	mu       sync.Mutex
	byDigest map[string]map[string][]string
}

// Tags implements [source.Tagger].
func (c *tagCache) Tags(digest string, stored source.Description) (map[string][]string, error) {
	c.mu.Lock()
	tags, known := c.byDigest[digest]
	c.mu.Unlock()
	if known {
		return tags, nil
	}
	text, err := stored()
	if err != nil {
		return nil, err
	}
	if text.Type == mapping.OpenAPI {
		d, err := readDescription(text)
		if err != nil {
			return nil, err
		}
		tags = d.tags()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byDigest == nil || len(c.byDigest) == maxTagged {
		c.byDigest = map[string]map[string][]string{}
	}
	c.byDigest[digest] = tags
	return tags, nil
}

// tags returns those of each operation, under both keys that it may have.
func (d description) tags() map[string][]string {
	byID, byRoute := map[string][]string{}, map[string][]string{}
	for op := range d.operations {
		var tags []string
		members := d.members(op.place)
		for _, tag := range d.members(members["tags"]) {
			if tag.text() != "" {
				tags = append(tags, tag.text())
			}
		}
		slices.Sort(tags)
		tags = slices.Compact(tags)
		byID[members["operationId"].text()], byRoute[op.method+" "+op.route] = tags, tags
	}
	maps.Copy(byID, byRoute)
	return byID
}

// A describedOperation is one method of one path of a description.
type describedOperation struct {
	place
	pathItem      place
	method, route string
}

// operations also yields what else a path holds, such as its parameters, which has no key of an endpoint.
func (d description) operations(yield func(describedOperation) bool) {
	for route, item := range d.members(d.get(d[""], "paths")) {
		for _, methods := range []place{item, d.get(item, "additionalOperations")} {
			for method, operation := range d.members(methods) {
				if !yield(describedOperation{operation, item, strings.ToUpper(method), route}) {
					return
				}
			}
		}
	}
}

package publish

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const tagPrefix = "tag:"

// A Selection chooses among a mapping's endpoints, by keys, tags and patterns.
type Selection struct {
	Include, Exclude []string
	// Stored are the keys that were chosen before. One stays a key though a republish has dropped it.
	Stored []string
}

// ByKeysAlone reports whether the selection needs no resolving: it has only keys, or "*".
func (s Selection) ByKeysAlone() bool {
	return len(s.Exclude) == 0 && !slices.ContainsFunc(s.Include, func(entry string) bool { return entry != "*" && !onlyKey(entry) })
}

func onlyKey(entry string) bool {
	return !strings.Contains(entry, "*") && !strings.HasPrefix(entry, tagPrefix)
}

// Keys returns those that are chosen, sorted and each once. An entry that matches nothing
// is a problem, at a path such as "exclude[0]": a mistyped one would expose what it was meant to leave out.
func (s Selection) Keys(tx *txn.Tx, m txn.Object[mapping.Mapping]) (keys []string, problems problem.List, _ error) {
	c := chooser{Mapping: m.Value, published: make(map[string]bool, len(m.Value.Published))}
	c.Name, c.tags = m.Name, sync.OnceValues(func() ([]mapping.Tag, error) { return Tags(tx, m) })
	for _, l := range c.Published {
		c.published[l.Key] = true
	}
	if len(s.Exclude) > 0 && len(s.Include) == 0 {
		problems.Addf("exclude", `it takes endpoints out of include, which is empty; for all but these, add include: ["*"]`)
	}
	chosen := map[string]bool{}
	for i, entry := range s.Include {
		if entry != "*" && !c.published[entry] && slices.Contains(s.Stored, entry) {
			chosen[entry] = true
			continue
		}
		matched, err := c.match(entry)
		problems.Add(fmt.Sprintf("include[%d]", i), err)
		for _, key := range matched {
			chosen[key] = true
		}
	}
	for i, entry := range s.Exclude {
		matched, err := c.match(entry)
		if !c.skips(entry) { // It may be published one day, and is rightly left out then.
			problems.Add(fmt.Sprintf("exclude[%d]", i), err)
		}
		for _, key := range matched {
			delete(chosen, key)
		}
	}
	return slices.Sorted(maps.Keys(chosen)), problems, c.failed
}

// A chooser finds the endpoints that the entries of a selection stand for.
type chooser struct {
	mapping.Mapping
	published map[string]bool
	tags      func() ([]mapping.Tag, error)
	// failed is an error of the store.
	failed error
	// suggested counts the patterns for which a nearest one was looked for.
	suggested int
}

func (c *chooser) skips(key string) bool {
	return slices.ContainsFunc(c.Skipped, func(n mapping.Note) bool { return n.Key == key })
}

func (c *chooser) isTag(name string) bool {
	tags, _ := c.tags() // It only improves a message.
	return slices.ContainsFunc(tags, func(t mapping.Tag) bool { return t.Name == name })
}

func (c *chooser) match(entry string) (keys []string, err error) {
	switch tag, isTag := strings.CutPrefix(entry, tagPrefix); {
	case entry == "*":
		return slices.Collect(maps.Keys(c.published)), nil
	case c.published[entry]:
		return []string{entry}, nil
	case onlyKey(entry) && c.isTag(entry):
		return nil, fmt.Errorf("mapping %q has no endpoint %q; did you mean %q?", c.Name, entry, tagPrefix+entry)
	case onlyKey(entry), c.skips(entry):
		return nil, UnknownEndpoint(c.Name, c.Publication, entry)
	case isTag:
		return c.matchTag(strings.TrimSpace(tag))
	}
	return c.matchPattern(entry)
}

// matchPattern holds a pattern against keys and, if it has a space as "DELETE *" does, against methods with paths too.
func (c *chooser) matchPattern(pattern string) (keys []string, err error) {
	var known []string
	for _, l := range c.Published {
		from := len(known)
		if known = append(known, l.Key); strings.Contains(pattern, " ") {
			known = append(known, l.Method+" "+l.Path)
		}
		if slices.ContainsFunc(known[from:], func(name string) bool { return names.Match(pattern, name) }) {
			keys = append(keys, l.Key)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("no endpoint of mapping %q matches %.100q%s", c.Name, pattern, c.suggest("", pattern, known))
	}
	return keys, nil
}

func (c *chooser) matchTag(pattern string) (keys []string, err error) {
	tags, err := c.tags()
	if _, unreadable := errors.AsType[problem.List](err); err != nil {
		if !unreadable {
			c.failed = err
		}
		return nil, err
	}
	var known []string
	for _, tag := range tags {
		if tag.Name == pattern {
			return tag.Endpoints, nil
		}
		if known = append(known, tag.Name); names.Match(pattern, tag.Name) {
			keys = append(keys, tag.Endpoints...)
		}
	}
	switch {
	case len(known) == 0:
		return nil, fmt.Errorf("mapping %q has no tags; choose its endpoints by key, or by a pattern such as \"get*\"", c.Name)
	case len(keys) > 0:
		return keys, nil
	}
	hint := c.suggest(tagPrefix, pattern, known)
	if hint == "" {
		hint = "; it has " + abridged(known)
	}
	return nil, fmt.Errorf("mapping %q has no tag %.100q%s", c.Name, pattern, hint)
}

// suggest looks for only a few patterns, since each takes a pass over every part of every name.
func (c *chooser) suggest(prefix, pattern string, known []string) string {
	const few = 10
	if c.suggested++; c.suggested > few {
		return ""
	}
	return strings.Replace(names.Suggest(pattern, names.PatternsLike(pattern, known)), `"`, `"`+prefix, 1)
}

// Tags returns those of a mapping's published endpoints, by name. They are read from its stored
// description. The error is a [problem.List] if that cannot be done.
func Tags(tx *txn.Tx, m txn.Object[mapping.Mapping]) ([]mapping.Tag, error) {
	var failed error
	byKey, err := tx.Sources.Tags(m.Value.Digest, func(...string) (mapping.Source, error) {
		stored, err := txn.Table[mapping.Source]{Kind: txn.Source}.Get(tx, m.ID)
		if txn.Failed(err) {
			failed = err
		}
		return stored.Value, err
	})
	switch {
	case failed != nil:
		return nil, failed
	case err != nil:
		return nil, problem.List{{Message: fmt.Sprintf("the tags of mapping %q cannot be read from its description: %v", m.Name, err)}}
	}
	keys := map[string][]string{}
	for _, l := range m.Value.Published {
		for _, name := range byKey[l.Key] {
			keys[name] = append(keys[name], l.Key)
		}
	}
	var tags []mapping.Tag
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		tags = append(tags, mapping.Tag{Name: name, Endpoints: keys[name]})
	}
	return tags, nil
}

// Withhold returns what saving stores as a binding's Withhold: its own entries, and the
// resources that it excludes. The entry "resource:*" only chooses among kinds, and adds nothing.
func Withhold(withhold, exclude []string, m mapping.Mapping) []string {
	withhold = slices.Clone(withhold)
	if slices.ContainsFunc(m.Published, func(l mapping.Listing) bool { return l.Kind.HasURI() }) { // Or else they are the names of tools.
		for _, entry := range exclude {
			if glob, ok := strings.CutPrefix(entry, string(mapping.Resource)+":"); ok && glob != "*" {
				withhold = append(withhold, strings.ReplaceAll(glob, "{", "%7B"))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(withhold)))
}

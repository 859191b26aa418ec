package shape

import (
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// Secrets returns, sorted, the field names to redact in a capture beyond those
// that secret knows: fields with format password or writeOnly, under every name
// that they have, and the exposed names of fields whose source name is secret.
func (s *Shape) Secrets(secret func(name string) bool) []string {
	found := map[string]bool{}
	for _, parse := range [...]func() (*schema.Node, error){s.parseInput, s.parseOutput} {
		if root, err := parse(); err == nil {
			for _, name := range secretProperties(root) {
				found[name] = true
			}
		}
	}
	for _, name := range secretProperties(s.declaredHeaders()) {
		found[name] = true
	}
	isSecret := func(name string) bool { return found[name] || secret != nil && secret(name) }

	// Collected apart, so that an exposed name is never taken for a source name.
	var others []string
	for alias, original := range s.aliases {
		if found[alias] {
			others = append(others, original)
		} else if isSecret(original) {
			others = append(others, alias)
		}
	}
	for _, name := range others {
		found[name] = true
	}
	for _, object := range [...]*fieldmap.ObjectRules{s.request, s.response} {
		for f := range object.All() {
			if f.Renamed() && isSecret(f.Source) {
				others = append(others, f.Exposed)
			}
		}
	}
	others = slices.AppendSeq(others, maps.Keys(found))
	slices.Sort(others)
	return slices.Compact(others)
}

func secretProperties(root *schema.Node) (names []string) {
	marked := func(n *schema.Node) bool { return n.Password || n.WriteOnly }
	var owners []*schema.Node
	anyMarked := false
	for n := range root.Walk() {
		anyMarked = anyMarked || marked(n)
		if len(n.Subs) > 0 {
			owners = append(owners, n)
		}
	}
	if !anyMarked {
		return nil
	}
	for _, owner := range owners {
		for name, property := range owner.Each(schema.Properties) {
			// A list or a map of secrets is redacted by its own name.
			if place := schema.Within(property); place.Any(marked) || schema.Within(place.Rest()...).Any(marked) {
				names = append(names, name)
			}
		}
	}
	return names
}

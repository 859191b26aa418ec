package catalog

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/prompt"
)

// A Section is the prompt of one toolset in view.
type Section struct {
	prompt.Section
	Title string
}

// IsListed reports whether the toolset has a prompt of its own in prompts/list. A server's
// instructions alone make none, so that a client gets no prompt that the server lacks.
func (s Section) IsListed() bool {
	s.Layers.Instructions = ""
	return prompt.Compose(s.Layers) != ""
}

// Sections returns the prompt layers of each toolset in view, in name order.
func (v *View) Sections() (sections []Section) {
	for _, p := range v.snapshot.ordered {
		if p.toolset != nil && v.reaches(p) == nil {
			layers := p.toolset.Layers(p.clients[v.client.ID], v.client.Value.Prompt)
			layers.Instructions = v.instructions(p)
			sections = append(sections, Section{Section: prompt.Section{Name: p.name, Layers: layers}, Title: p.toolset.Title})
		}
	}
	return sections
}

// instructions returns those of a toolset's servers. They tell of what a server offers, so a
// caller who may use none of that is not given them.
func (v *View) instructions(p *publisher) string {
	var texts []string
	for _, b := range p.toolset.Mappings {
		m := v.snapshot.mappings[b.Mapping]
		if m == nil || m.Value.Instructions == "" {
			continue
		}
		var last lastVerdict
		usable := func(t *Tool) bool { return t.row.Value.Mapping == b.Mapping && v.allows(t, &last) == nil }
		if text := b.InstructionsOf(m.Value.Mapping); text != "" && (slices.ContainsFunc(p.tools, usable) || slices.ContainsFunc(p.items, usable)) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

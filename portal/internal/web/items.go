package web

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file has what pages need for the prompts, resources and instructions of MCP servers.

// toolsAndItems words a count of rows, of which some are no tools.
func toolsAndItems(all, items int) string {
	tools := count(all-items, "tool")
	if items == 0 {
		return tools
	}
	return tools + " and " + countOfItems(items)
}

func countOfItems(n int) string {
	return count(n, "prompt") + either(n == 1, " or resource", " or resources")
}

// countItems counts the endpoints that a binding includes and that are no tools.
func countItems(b toolset.Binding, m mapping.Mapping) (n int) {
	listings := listingsOf(m)
	for _, key := range b.Include {
		if listings[key].Kind != "" {
			n++
		}
	}
	return n
}

// instructionsOf returns the servers' instructions that a toolset uses, given its mappings by name.
func instructionsOf(t toolset.Toolset, mappings map[string]mapping.Mapping) string {
	var texts []string
	for _, b := range t.Mappings {
		if text := b.InstructionsOf(mappings[b.Mapping]); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// usedInstructions is [instructionsOf] for a stored toolset.
func (v *visit) usedInstructions(a *toolset.Admin, t toolset.Toolset) (string, error) {
	var names []string
	for _, b := range t.Mappings {
		if b.Instructions != nil {
			names = append(names, b.Mapping)
		}
	}
	mappings, err := existing(v, a.Mappings(), names...)
	return instructionsOf(t, mappings), err
}

// forKind drops the controls that only a tool has, and the name of what keeps its URI.
func forKind(kind mapping.Kind, prefix string, settings []setting) []setting {
	return slices.DeleteFunc(settings, func(s setting) bool {
		name := strings.TrimPrefix(s.Name, prefix)
		return kind.HasURI() && name == "name" || kind != "" && (name == "discovery" || name == "resultLimit" || name == "keywords")
	})
}

func relaySetting(relay *[]mapping.Relay) setting {
	var ticked []string
	for _, r := range *relay {
		ticked = append(ticked, string(r))
	}
	s := listSetting("relay", "An MCP server may ask the client for", &ticked)
	s.Widget, s.control = "ticks", s.Option(string(mapping.Elicitation), "Input from the user (elicitation)").
		Option(string(mapping.Sampling), "A model's answer (sampling)").Option(string(mapping.Roots), "Its folders (roots)")
	s.set = func(typed string) error {
		*relay = nil
		for _, line := range filledLines(typed) {
			*relay = append(*relay, mapping.Relay(line))
		}
		return nil
	}
	return s.hint("A tool that the server offers only with one of these is skipped without it. Other tools may ask when they are called.")
}

// addKinds says what a record is about, if that does not say so itself, as far as its registry row still tells.
func (v *visit) addKinds(tenant string, records []auditRow) error {
	return txn.Of(v.Gateway.Admin(v.actor, tenant)).View(v.ctx(), access.Viewer, func(tx *txn.Tx) error {
		for i, r := range records {
			if r.ToolID == "" || r.Kind != "" {
				continue
			}
			row, err := toolrows.Rows().Get(tx, r.ToolID)
			if txn.Failed(err) {
				return err
			}
			records[i].Kind = row.Value.Kind
		}
		return nil
	})
}

package manifest

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Result is what a manifest, a rollback or a function changes, or would.
type Result struct {
	// Changes are those to objects, in the order made, and then those to tools, by name.
	Changes []Change `json:"changes"`
	// Warnings are limited in number, each kind by itself: see [Warning.More].
	Warnings []Warning `json:"warnings"`
	// Costs are those that change, by toolset.
	Costs []CostChange `json:"costs"`
	// Tokenizer is the name of what counted them. Estimated reports that the
	// gateway has none, and estimated them.
	Tokenizer string `json:"tokenizer"`
	Estimated bool   `json:"estimated"`
	// Replay is set by a plan that has [Options.Replay].
	Replay *mcpgov.Replay `json:"replay,omitempty"`
	// From is the revision that a rollback starts from: see [Restore.From].
	From int64 `json:"from,omitempty"`
}

// A Change is what happens to one object, or for some clients to one tool, prompt, resource or
// template. One to a server's instructions is named after the toolset that uses them.
type Change struct {
	// Action is create, update, rename or delete. A tool is created when it appears
	// for Clients, and deleted when it vanishes for them; its identity and rules
	// outlast both.
	Action      toolset.Action `json:"action"`
	Kind        toolset.Kind   `json:"kind"`
	Name        string         `json:"name"`
	RenamedFrom string         `json:"renamedFrom,omitempty"`
	// Toolset is the one that serves a tool, prompt, resource or template.
	Toolset string `json:"toolset,omitempty"`
	// Details say what differs, for people to read.
	Details []string `json:"details,omitempty"`
	// Clients are the active clients that are assigned the tool. Its policies may
	// admit only some of their keys.
	Clients []string `json:"clients,omitempty"`
	// Breaking reports that a call which works now may fail afterwards, or lose
	// a field of its result.
	Breaking bool `json:"breaking,omitempty"`
	// Loosens says how the change may allow more than is allowed now. What cannot be shown
	// to allow no more, such as another condition, is listed too. Creating an object is not.
	Loosens []string `json:"loosens,omitempty"`
}

// String returns the result for a terminal, a change or a warning to a line.
func (r *Result) String() string {
	var out strings.Builder
	line := func(text string) {
		// Descriptions are others' text, which must not steer a terminal or forge a line.
		out.WriteString(strings.Map(func(c rune) rune {
			if unicode.In(c, unicode.Cc, unicode.Bidi_Control) {
				return ' '
			}
			return c
		}, text) + "\n")
	}
	var breaking, loosening int
	for _, c := range r.Changes {
		line(c.headline())
		for _, detail := range missing(c.Details, c.Loosens) {
			line("    " + detail)
		}
		for _, how := range c.Loosens {
			line("    loosens: " + how)
		}
		if c.Breaking {
			breaking++
		}
		if len(c.Loosens) > 0 {
			loosening++
		}
	}
	for _, c := range r.Costs {
		line(fmt.Sprintf("tokens (%s): toolset %s%s: %d → %d (%+d)", r.Tokenizer, c.Toolset, forClients(c.Clients), c.Before, c.After, c.After-c.Before))
	}
	for _, w := range r.Warnings {
		line("warning: " + w.Message)
	}
	switch {
	case len(r.Changes) == 0:
		line("No changes.")
	case loosening > 0:
		line(fmt.Sprintf("Changes: %d, of which breaking: %d, and loosening: %d.", len(r.Changes), breaking, loosening))
	default:
		line(fmt.Sprintf("Changes: %d, of which breaking: %d.", len(r.Changes), breaking))
	}
	writeReplay(r.Replay, line)
	return out.String()
}

func (c Change) headline() string {
	sign := map[toolset.Action]string{toolset.ActionCreate: "+", toolset.ActionUpdate: "~", toolset.ActionRename: "~", toolset.ActionDelete: "-"}[c.Action]
	text := fmt.Sprintf("%s %s %s", sign, c.Kind, c.Name)
	if c.RenamedFrom != "" {
		text += " (was " + c.RenamedFrom + ")"
	}
	if mapping.Kind(c.Kind).HasURI() && c.Toolset != "" { // A tool's name says which.
		text += " of toolset " + c.Toolset
	}
	text += forClients(c.Clients)
	if c.Breaking {
		text += "  BREAKING"
	}
	if len(c.Loosens) > 0 {
		text += "  LOOSENS"
	}
	return text
}

func forClients(clients []string) string {
	if len(clients) == 0 {
		return ""
	}
	return " for " + strings.Join(clients, ", ")
}

// renames returns a function from an object's old name to its present one.
func (r *Result) renames() func(toolset.Kind, string) string {
	renamed := map[subject]string{}
	for _, c := range r.Changes {
		if c.Action == toolset.ActionRename {
			renamed[subject{c.Kind, c.RenamedFrom}] = c.Name
		}
	}
	return func(kind toolset.Kind, name string) string { return cmp.Or(renamed[subject{kind, name}], name) }
}

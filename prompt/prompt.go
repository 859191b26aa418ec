// Package prompt composes the instructions that an AI client receives from
// three layers: the toolset's prompt, the client's own, and a custom prompt for
// that client on that toolset.
package prompt

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Mode is how a custom prompt meets the other layers. The zero value is [Append].
type Mode string

// The modes of a custom prompt.
const (
	Append   Mode = "append"   // after the other layers
	Override Mode = "override" // in place of the other layers
)

// Validate returns a [problem.List] if the mode is neither empty nor known.
func (m Mode) Validate() error {
	var problems problem.List
	if m != "" && m != Append && m != Override {
		problems.Addf("", "%q is not a prompt mode; use %s or %s", m, Append, Override)
	}
	return problems.Err()
}

// Custom is a prompt for one client on one toolset. The zero value adds nothing.
type Custom struct {
	Mode Mode   `json:"mode,omitempty"`
	Text string `json:"text,omitempty"`
	// Enabled set to false keeps the text unused. Nil means enabled.
	Enabled *bool `json:"enabled,omitempty"`
}

// Validate returns a [problem.List] if the mode is unknown.
func (c Custom) Validate() error {
	var problems problem.List
	problems.Add("mode", c.Mode.Validate())
	return problems.Err()
}

// Layers are the prompts that bear on one client's use of one toolset.
type Layers struct {
	// Toolset is the prompt that every client of the toolset receives.
	Toolset string
	// Client is the client's own prompt. It is used only if UseClient is set.
	Client    string
	UseClient bool
	Custom    Custom
	// Instructions are those of the MCP servers behind the toolset. They open its layer.
	Instructions string
}

// inForce returns the text that each layer contributes.
func (l Layers) inForce() (toolset, client, custom string) {
	if l.Custom.Enabled == nil || *l.Custom.Enabled {
		custom = strings.TrimSpace(l.Custom.Text)
		if l.Custom.Mode == Override {
			return "", "", custom
		}
	}
	if l.UseClient {
		client = strings.TrimSpace(l.Client)
	}
	return join(strings.TrimSpace(l.Instructions), strings.TrimSpace(l.Toolset)), client, custom
}

// Compose makes one paragraph of each layer, in the order toolset, client,
// custom. It trims them and skips those with no text. An enabled [Override]
// replaces the other layers, so an empty one silences them.
func Compose(l Layers) string {
	return join(l.inForce())
}

// A Section is one toolset's part in a combined prompt.
type Section struct {
	// Name is the toolset's name.
	Name   string
	Layers Layers
}

// Combine returns one prompt for a client that reaches several toolsets at
// once. Each toolset's prompt stands under a Markdown heading with its name, in
// name order. A client prompt that several of them use is written once, at the
// end, under all of their names, so that it does not seem to cover a toolset
// that left it out. A single section is just its [Compose], with no heading.
func Combine(sections []Section) string {
	if len(sections) == 1 {
		return Compose(sections[0].Layers)
	}
	sections = slices.SortedStableFunc(slices.Values(sections), func(a, b Section) int {
		return strings.Compare(a.Name, b.Name)
	})

	users := map[string][]string{} // by client prompt, the toolsets that use it
	for _, s := range sections {
		_, client, _ := s.Layers.inForce()
		users[client] = append(users[client], s.Name)
	}

	var own, shared []string
	for _, s := range sections {
		toolset, client, custom := s.Layers.inForce()
		if names := users[client]; len(names) > 1 {
			if block := under(strings.Join(names, ", "), client); !slices.Contains(shared, block) {
				shared = append(shared, block)
			}
			client = ""
		}
		own = append(own, under(s.Name, join(toolset, client, custom)))
	}
	return join(append(own, shared...)...)
}

func under(heading, text string) string {
	if text == "" {
		return ""
	}
	return join("## "+heading, text)
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n")
}

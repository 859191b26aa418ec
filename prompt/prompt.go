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

// paragraphs are the texts that the layers contribute.
type paragraphs struct{ instructions, toolset, client, custom string }

func (l Layers) inForce() (p paragraphs) {
	if l.Custom.Enabled == nil || *l.Custom.Enabled {
		p.custom = strings.TrimSpace(l.Custom.Text)
		if l.Custom.Mode == Override {
			return p
		}
	}
	if l.UseClient {
		p.client = strings.TrimSpace(l.Client)
	}
	p.instructions, p.toolset = strings.TrimSpace(l.Instructions), strings.TrimSpace(l.Toolset)
	return p
}

// Compose makes one paragraph of each layer, in the order toolset, client,
// custom. It trims them and skips those with no text. An enabled [Override]
// replaces the other layers, so an empty one silences them.
func Compose(l Layers) string {
	p := l.inForce()
	return join(p.instructions, p.toolset, p.client, p.custom)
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
// that left it out. So are instructions that several use, at the start. A single
// section is just its [Compose], with no heading.
func Combine(sections []Section) string {
	if len(sections) == 1 {
		return Compose(sections[0].Layers)
	}
	sections = slices.SortedStableFunc(slices.Values(sections), func(a, b Section) int {
		return strings.Compare(a.Name, b.Name)
	})

	var instructions, clients repeated
	for _, s := range sections {
		p := s.Layers.inForce()
		instructions.add(p.instructions, s.Name)
		clients.add(p.client, s.Name)
	}

	blocks := instructions.blocks()
	for _, s := range sections {
		p := s.Layers.inForce()
		blocks = append(blocks, under(s.Name, join(instructions.own(p.instructions), p.toolset, clients.own(p.client), p.custom)))
	}
	return join(append(blocks, clients.blocks()...)...)
}

// repeated finds the texts of one layer that several toolsets use.
type repeated struct {
	texts []string
	users map[string][]string // by text
}

func (r *repeated) add(text, toolset string) {
	if r.users == nil {
		r.users = map[string][]string{}
	}
	if r.users[text] = append(r.users[text], toolset); len(r.users[text]) == 1 {
		r.texts = append(r.texts, text)
	}
}

// own returns a text that only one toolset uses, and "" for any other.
func (r *repeated) own(text string) string {
	if len(r.users[text]) > 1 {
		return ""
	}
	return text
}

// blocks returns each text that several use, under all of their names.
func (r *repeated) blocks() (blocks []string) {
	for _, text := range r.texts {
		if names := r.users[text]; len(names) > 1 {
			blocks = append(blocks, under(strings.Join(names, ", "), text))
		}
	}
	return blocks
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

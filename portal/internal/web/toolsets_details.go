package web

import (
	"cmp"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
)

// toolsetDetails is the read-only view of a toolset.
type toolsetDetails struct {
	toolsetRow
	toolsetWords
	Tools  []toolset.Tool
	Badges endpointBadges
	// Prompts are what each client is given, by its name.
	Prompts     map[string]string
	DefaultMode discovery.Mode
	// Costs is nil if they cannot be counted.
	Costs     *tokenCosts
	Book      policyBook
	CanViewAs bool
}

func (v *visit) showToolset() error {
	admin := v.admin()
	t, err := admin.Toolsets().Get(v.ctx(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	d := toolsetDetails{
		toolsetRow: v.toolsetRow(v.tenant(), t, ""), Badges: badgesOf(t.Warnings), Prompts: map[string]string{},
		DefaultMode: defaultMode(t),
		Costs:       v.costsOf(v.tenant(), t), CanViewAs: v.explainsToolset(t.Name),
	}
	if d.Book, err = v.policyBook(); err != nil {
		return err
	}
	if d.Tools, err = admin.Tools(v.ctx(), t.Name); err != nil {
		return err
	}
	for _, a := range t.Clients {
		client, err := admin.Clients().Get(v.ctx(), a.Client)
		if err != nil {
			return err
		}
		d.Prompts[a.Client] = prompt.Compose(t.Layers(a, client.Prompt))
	}
	return v.render(page{Template: "toolset", Title: t.Name, Unknown: t.Unknown}, d)
}

// Facts words the toolset's per-tool settings.
func (d toolsetDetails) Facts() (facts []fact) {
	for _, s := range toolSettings() {
		if s.fact != nil {
			facts = append(facts, s.fact(d.Toolset))
		}
	}
	return facts
}

// Notes words how a tool departs from them. Some notes are empty.
func (d toolsetDetails) Notes(t toolset.Tool) (notes []string) {
	for _, s := range toolSettings() {
		if s.note != nil {
			notes = append(notes, s.note(t.Settings, d.Toolset))
		}
	}
	return notes
}

// defaultMode returns the mode of an endpoint that has none of its own.
func defaultMode(t toolset.Toolset) discovery.Mode { return cmp.Or(t.Discovery, discovery.Modes()[0]) }

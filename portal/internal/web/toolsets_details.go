package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
)

// toolsetDetails is the read-only view of a toolset.
type toolsetDetails struct {
	toolsetRow
	toolsetWords
	// Tools are those that ToolWindow shows, and likewise the next two.
	Tools                                   []toolset.Tool
	Bindings                                []toolset.Binding
	Assignments                             []toolset.Assignment
	ToolWindow, MappingWindow, ClientWindow window
	// Counted words how many it has of all pages.
	Counted string
	Badges  endpointBadges
	// Prompts are what each client is given, by its name.
	Prompts     map[string]string
	DefaultMode discovery.Mode
	// Costs and Usage are nil if they cannot be counted.
	Costs     *tokenCosts
	Usage     *toolsetUsage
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
		toolsetRow: v.toolsetRow(admin, v.tenant(), t, ""), Badges: badgesOf(t.Warnings), Prompts: map[string]string{},
		DefaultMode: defaultMode(t), Book: v.policyBook(),
		Costs: v.costsOf(v.tenant(), t), Usage: v.toolsetUsage(t.Name), CanViewAs: v.explainsToolset(t.Name),
	}
	tools, err := admin.Tools(v.ctx(), t.Name)
	if err != nil {
		return err
	}
	instructions, err := v.usedInstructions(admin, t)
	if err != nil {
		return err
	}
	d.Counted = toolsAndItems(len(tools), len(slices.DeleteFunc(slices.Clone(tools), func(t toolset.Tool) bool { return t.Kind == "" })))
	self := link("toolsets", d.Tenant, t.Name)
	d.ToolWindow = v.window("tools", self, rowsPerPage).over(len(tools), func(i int) string { return d.Text(tools[i]) })
	d.MappingWindow = v.window("mappings", self, objectsPerPage).over(len(t.Mappings), func(i int) string { return t.Mappings[i].Mapping })
	d.ClientWindow = v.window("clients", self, objectsPerPage).over(len(t.Clients), func(i int) string { return t.Clients[i].Client })
	d.Tools, d.Bindings, d.Assignments = within(d.ToolWindow, tools), within(d.MappingWindow, t.Mappings), within(d.ClientWindow, t.Clients)
	for _, a := range d.Assignments {
		client, err := admin.Clients().Get(v.ctx(), a.Client)
		if err != nil {
			return err
		}
		layers := t.Layers(a, client.Prompt)
		layers.Instructions = instructions
		d.Prompts[a.Client] = prompt.Compose(layers)
	}
	return v.render(page{Template: "toolset", Title: t.Name, Unknown: t.Unknown}, d)
}

// Text returns what a search finds a tool by.
func (d toolsetDetails) Text(t toolset.Tool) string {
	words := []string{t.Name, t.Title, t.Key, t.Mapping, d.Mode(t.Discovery), t.Policy, t.Auth}
	for _, kind := range d.Badges[t.EndpointRef] {
		words = append(words, d.Kind(kind))
	}
	if tool := d.Usage.Of(t.EndpointRef); tool != nil && tool.Unused {
		words = append(words, "Unused")
	}
	return strings.Join(words, " ")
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
	if t.Kind != "" {
		t.ResultLimit = d.ResultLimit // It has none to depart with.
	}
	for _, s := range toolSettings() {
		if s.note != nil {
			notes = append(notes, s.note(t.Settings, d.Toolset))
		}
	}
	return notes
}

// defaultMode returns the mode of an endpoint that has none of its own.
func defaultMode(t toolset.Toolset) discovery.Mode { return cmp.Or(t.Discovery, discovery.Modes()[0]) }

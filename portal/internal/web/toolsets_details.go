package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
)

// toolsetDetails is the read-only view of a toolset.
type toolsetDetails struct {
	toolsetRow
	toolsetWords
	// Tools are those that ToolWindow shows, and likewise the next two.
	Tools                                   []includedTool
	Bindings                                []toolset.Binding
	Assignments                             []toolset.Assignment
	ToolWindow, MappingWindow, ClientWindow window
	Badges                                  endpointBadges
	status                                  mcpgov.ToolsetStatus
	// Prompts are what each client is given, by its name.
	Prompts     map[string]string
	DefaultMode discovery.Mode
	// Costs and Usage are nil if they cannot be counted.
	Costs     *tokenCosts
	Usage     *toolsetUsage
	Book      policyBook
	CanViewAs bool
	Config    clientConfig
}

// An includedTool is an endpoint that a toolset includes.
type includedTool struct {
	toolset.Tool
	// Configured is false for one that a republish has turned off, which has no settings.
	Configured bool
	Status     mcpgov.ToolStatus
}

// includedTools joins the tools' settings to their status, in name order.
func includedTools(tools []toolset.Tool, status mcpgov.ToolsetStatus) []includedTool {
	included, at := make([]includedTool, len(tools)), make(map[toolset.EndpointRef]int, len(tools))
	for i, t := range tools {
		included[i], at[t.EndpointRef] = includedTool{Tool: t, Configured: true}, i
	}
	for _, s := range status.Tools {
		if i, configured := at[s.EndpointRef]; configured {
			included[i].Status = s
		} else {
			included = append(included, includedTool{Tool: toolset.Tool{Name: s.Name, Kind: s.Kind, EndpointRef: s.EndpointRef}, Status: s})
		}
	}
	slices.SortStableFunc(included, func(a, b includedTool) int { return cmp.Compare(a.Name, b.Name) })
	return included
}

func (v *visit) showToolset() error {
	admin := v.admin()
	t, err := admin.Toolsets().Get(v.ctx(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	d := toolsetDetails{
		toolsetRow: v.toolsetRow(v.tenant(), t, ""), Badges: badgesOf(t.Warnings), Prompts: map[string]string{},
		DefaultMode: defaultMode(t), Book: v.policyBook(), status: v.statuses(v.tenant(), t.Name)[t.Name],
		Costs: v.worded(v.Gateway.ListedCosts(v.ctx(), v.actor, v.tenant(), t.Name)), Usage: v.toolsetUsage(t.Name), CanViewAs: v.explainsToolset(t.Name), Config: v.clientConfig(t.Name, ""),
	}
	configured, err := admin.Tools(v.ctx(), t.Name)
	if err != nil {
		return err
	}
	instructions, err := v.usedInstructions(admin, t)
	if err != nil {
		return err
	}
	d.Count = d.CountOf("")
	tools, self := includedTools(configured, d.status), link("toolsets", d.Tenant, t.Name)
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

// CountOf returns the count of one mapping's tools, or of all if that is "".
func (d toolsetDetails) CountOf(mappingName string) *servedCount {
	return countServed(d.status, mappingName)
}

// Quarantined names the tools that Security has set offline, whatever else stops them.
func (d toolsetDetails) Quarantined() (names []string) {
	for _, t := range d.status.Tools {
		if t.Quarantine != nil && !t.Quarantine.Partial {
			names = append(names, t.Name)
		}
	}
	return names
}

// BadgesOf returns the kinds of a tool's warnings, less those that its status says.
func (d toolsetDetails) BadgesOf(t includedTool) []toolset.WarningKind {
	off := t.Status.State == mcpgov.ToolGone || t.Status.State == mcpgov.ToolBlocked
	return slices.DeleteFunc(slices.Clone(d.Badges[t.EndpointRef]), func(k toolset.WarningKind) bool {
		return off && (k == toolset.MissingEndpoint || k == toolset.MethodChanged || k == toolset.Blocked)
	})
}

// Text returns what a search finds a tool by.
func (d toolsetDetails) Text(t includedTool) string {
	words := []string{t.Name, string(t.Status.State), t.Title, t.Key, t.Mapping, d.Mode(t.Discovery), t.Policy, t.Auth}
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

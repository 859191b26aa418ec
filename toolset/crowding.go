package toolset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxListed is the most tools that many models and clients accept.
const maxListed = 128

// modeCounts counts tools by their discovery mode.
type modeCounts map[discovery.Mode]int

// listed returns how many of the tools a list carries.
func (c modeCounts) listed() (n int) {
	for mode, tools := range c {
		if mode != discovery.Search {
			n += tools
		}
	}
	return n
}

// tooManyTools returns a warning for each active client of a stored toolset whose
// list would be too long, if the toolset has any tool. It takes every policy to pass.
func tooManyTools(tx *txn.Tx, o txn.Object[Toolset]) ([]Warning, error) {
	if o.Value.Status != Active || len(o.Value.Clients) == 0 {
		return nil, nil
	}
	byPublisher, byClient, err := countModes(tx)
	share := byPublisher[o.ID].listed()
	if err != nil || len(byPublisher[o.ID]) == 0 {
		return nil, err
	}
	var warnings []Warning
	for _, a := range o.Value.Clients {
		tools := byClient[a.Client]
		listed := tools.listed() + len(metatool.For(slices.Collect(maps.Keys(tools))...))
		if listed <= maxListed {
			continue
		}
		client, err := clients().Get(tx, a.Client)
		if err != nil {
			return nil, err
		}
		if active := client.Value.Active; active != nil && *active {
			warnings = append(warnings, Warning{Kind: TooManyTools, Message: fmt.Sprintf(
				"Client %q would see up to %d tools, %d of them from this toolset, and many models accept no more than %d. "+
					"Include fewer, or put some in search mode.", client.Name, listed, share, maxListed)})
		}
	}
	return warnings, nil
}

// countModes counts the active tools of each toolset and exposure, and of each client.
func countModes(tx *txn.Tx) (byPublisher, byClient map[string]modeCounts, err error) {
	rows, err := toolrows.Rows().All(tx)
	if err != nil {
		return nil, nil, err
	}
	sets, err := toolsets().All(tx)
	if err != nil {
		return nil, nil, err
	}
	exposures, err := txn.Table[registry.Exposure]{Kind: txn.Exposure}.All(tx)
	if err != nil {
		return nil, nil, err
	}
	active := map[string][]toolrows.Origin{}
	for _, row := range rows {
		if row.Value.Active {
			active[row.Value.Publisher.ID] = append(active[row.Value.Publisher.ID], row.Value.Origin)
		}
	}
	byPublisher, byClient = map[string]modeCounts{}, map[string]modeCounts{}
	assign := func(client string, tools modeCounts) {
		if byClient[client] == nil {
			byClient[client] = modeCounts{}
		}
		for mode, n := range tools {
			byClient[client][mode] += n
		}
	}
	for _, t := range sets {
		tools := modeCounts{}
		for _, origin := range active[t.ID] {
			override := t.Value.binding(origin.Mapping).Overrides[origin.Endpoint]
			tools[t.Value.Effective(override, mapping.Rules{}, mapping.Endpoint{}).Discovery]++
		}
		byPublisher[t.ID] = tools
		for _, a := range t.Value.Clients {
			assign(a.Client, tools)
		}
	}
	for _, e := range exposures {
		tools := modeCounts{}
		for range active[e.ID] {
			tools[e.Value.Discovery]++
		}
		for _, client := range e.Value.Clients {
			assign(client, tools)
		}
	}
	return byPublisher, byClient, nil
}

package toolset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// maxListed is the most tools that many models and clients accept.
	maxListed = 128
	// maxCounted is where counting a client's tools stops.
	maxCounted = 1000
)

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
	c, ids := counter{tx, map[string]modeCounts{}, len(metatool.For(discovery.Search))}, o.Value.clientIDs()
	own, err := c.publisher(txn.Toolset, o.ID)
	if err = cmp.Or(err, tx.PrefetchReferrers(ids)); err != nil || len(own) == 0 {
		return nil, err
	}
	var warnings []Warning
	for i, id := range ids {
		listed, err := c.client(id)
		if err != nil {
			return nil, err
		}
		if listed <= maxListed {
			continue
		}
		client, err := clients().Get(tx, id)
		if err != nil {
			return nil, err
		}
		if active := client.Value.Active; active == nil || !*active {
			continue
		}
		if len(warnings) == maxAlike {
			return append(warnings, Warning{Kind: TooManyTools, Message: fmt.Sprintf(
				"Up to %d more clients would see over %d tools, starting with %q.", len(ids)-i, maxListed, client.Name)}), nil
		}
		howMany := fmt.Sprintf("up to %d", listed)
		if listed > maxCounted {
			howMany = fmt.Sprintf("over %d", maxCounted)
		}
		warnings = append(warnings, Warning{Kind: TooManyTools, Message: fmt.Sprintf(
			"Client %q would see %s tools, %d of them from this toolset, and many models accept no more than %d. "+
				"Include fewer, or put some in search mode.", client.Name, howMany, own.listed(), maxListed)})
	}
	return warnings, nil
}

// A counter counts active tools, those of each publisher once.
type counter struct {
	tx          *txn.Tx
	byPublisher map[string]modeCounts
	// metaTools is the most that a list has.
	metaTools int
}

// client returns the length of a client's list. For one that is within maxListed, or
// past maxCounted, it may return another such number.
func (c counter) client(id string) (int, error) {
	// Most clients have too few tools for it to matter how they are listed.
	if most, err := c.tx.CountToolsReferringTo(id, maxListed); err != nil || most+c.metaTools <= maxListed {
		return most, err
	}
	tools := modeCounts{}
	for _, kind := range []txn.Kind{txn.Toolset, txn.Exposure} {
		publishers, err := c.tx.Referrers(id, kind)
		if err != nil {
			return 0, err
		}
		for i := 0; i < len(publishers) && tools.listed() <= maxCounted; i++ {
			counts, err := c.publisher(kind, publishers[i].ID)
			if err != nil {
				return 0, err
			}
			for mode, n := range counts {
				tools[mode] += n
			}
		}
	}
	return tools.listed() + len(metatool.For(slices.Collect(maps.Keys(tools))...)), nil
}

func (c counter) publisher(kind txn.Kind, id string) (modeCounts, error) {
	if tools, counted := c.byPublisher[id]; counted {
		return tools, nil
	}
	active, err := originsOf(c.tx, id, txn.ToolActive)
	tools := modeCounts{}
	if c.byPublisher[id] = tools; err != nil || len(active) == 0 {
		return tools, err
	}
	if kind == txn.Exposure {
		e, err := txn.Table[registry.Exposure]{Kind: kind}.Get(c.tx, id)
		tools[e.Value.Discovery] = len(active)
		return tools, err
	}
	t, err := toolsets().Get(c.tx, id)
	for origin := range active {
		override := t.Value.binding(origin.Mapping).Overrides[origin.Endpoint]
		tools[t.Value.Effective(override, mapping.Rules{}, mapping.Endpoint{}).Discovery]++
	}
	return tools, err
}

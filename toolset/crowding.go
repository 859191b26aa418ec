package toolset

import (
	"cmp"
	"fmt"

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

// A toolCount is what some tools add to a list.
type toolCount struct {
	// listed leaves out the tools that are found by search, and the meta-tools.
	all, listed int
	metas       metatool.Set
}

func (c *toolCount) add(tools int, mode discovery.Mode, resultLimit int) {
	c.all, c.metas = c.all+tools, c.metas|metatool.For(mode, resultLimit)
	if mode != discovery.Search {
		c.listed += tools
	}
}

// tooManyTools returns a warning for each active client of a stored toolset whose
// list would be too long, if the toolset has any tool. It takes every policy to pass.
func tooManyTools(tx *txn.Tx, o txn.Object[Toolset]) ([]Warning, error) {
	if o.Value.Status != Active || len(o.Value.Clients) == 0 {
		return nil, nil
	}
	c, ids := counter{tx, map[string]toolCount{}, len(metatool.All.Definitions())}, o.Value.clientIDs()
	own, err := c.publisher(txn.Toolset, o.ID)
	if err = cmp.Or(err, tx.PrefetchReferrers(ids)); err != nil || own.all == 0 {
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
				"Include fewer, or put some in search mode.", client.Name, howMany, own.listed, maxListed)})
	}
	return warnings, nil
}

// A counter counts active tools, those of each publisher once.
type counter struct {
	tx          *txn.Tx
	byPublisher map[string]toolCount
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
	var tools toolCount
	for _, kind := range []txn.Kind{txn.Toolset, txn.Exposure} {
		publishers, err := c.tx.Referrers(id, kind)
		if err != nil {
			return 0, err
		}
		for i := 0; i < len(publishers) && tools.listed <= maxCounted; i++ {
			counts, err := c.publisher(kind, publishers[i].ID)
			if err != nil {
				return 0, err
			}
			tools.listed, tools.metas = tools.listed+counts.listed, tools.metas|counts.metas
		}
	}
	return tools.listed + len(tools.metas.Definitions()), nil
}

func (c counter) publisher(kind txn.Kind, id string) (tools toolCount, _ error) {
	if tools, counted := c.byPublisher[id]; counted {
		return tools, nil
	}
	defer func() { c.byPublisher[id] = tools }()
	active, err := originsOf(c.tx, id, txn.ToolActive)
	if err != nil || len(active) == 0 {
		return tools, err
	}
	if kind == txn.Exposure {
		e, err := txn.Table[registry.Exposure]{Kind: kind}.Get(c.tx, id)
		tools.add(len(active), e.Value.Discovery, e.Value.ResultLimit)
		return tools, err
	}
	t, err := toolsets().Get(c.tx, id)
	for origin := range active {
		s := t.Value.Effective(t.Value.binding(origin.Mapping).Overrides[origin.Endpoint], mapping.Rules{}, mapping.Endpoint{})
		tools.add(1, s.Discovery, s.ResultLimit)
	}
	return tools, err
}

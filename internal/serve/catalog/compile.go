package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An index holds a snapshot's tools and their publishers.
type index struct {
	// tools are by the name that clients call them.
	tools map[string]*Tool
	// publishers are by ID, and ordered lists them by name.
	publishers map[string]*publisher
	ordered    []*publisher
	libraries  map[*txn.Object[mapping.API]]*library
	gates      map[string]*throttle.Gate
}

// A publisher is a toolset or an exposure.
type publisher struct {
	name   string
	active bool
	// toolset is nil for an exposure.
	toolset *toolset.Toolset
	// clients holds the assignments by client ID.
	clients map[string]toolset.Assignment
	// unknown says, by client ID, which content that this version does not know denies it the publisher.
	unknown map[string]error
	tools   []*Tool
}

// A library is one version of an API, with what has been counted of it.
type library struct {
	*publish.Library
	stored *txn.Object[mapping.API]
	costs  schemaCosts
}

// inputs are everything that a tool is compiled from. While they stay the same,
// so does the tool.
type inputs struct {
	listedName string
	row        *toolrows.StoredRow
	toolset    *txn.Object[toolset.Toolset]
	mapping    *txn.Object[packedMapping]
	library    *library
	target     *txn.Object[mapping.Target]
	gate       *throttle.Gate
	profile    *txn.Object[mapping.AuthProfile]
	exposure   *txn.Object[registry.Exposure]
	function   *registry.Function
}

// compile returns the index of the snapshot's documents, reusing the tools of
// its present one.
func (s *Snapshot) compile() index {
	next := index{
		tools:      make(map[string]*Tool, len(s.rows)),
		publishers: s.compilePublishers(),
		libraries:  s.compileLibraries(),
		gates:      s.compileGates(),
	}
	rows := make([]toolrows.StoredRow, 0, len(s.rows))
	for _, row := range s.rows {
		rows = append(rows, *row)
	}
	byName := toolrows.IndexByName(rows)
	for _, row := range s.rows {
		p := next.publishers[row.Value.Publisher.ID]
		if !row.Value.Selected || p == nil {
			continue
		}
		in := inputs{
			listedName: byName.ListedName(*row),
			row:        row,
			toolset:    s.toolsets[row.Value.Publisher.ID],
			mapping:    s.mappings[row.Value.Mapping],
			library:    next.libraries[s.apis[row.Value.Mapping]],
			target:     s.targets[row.Value.Target],
			gate:       next.gates[row.Value.Target],
			profile:    s.profiles[row.Value.InForce().Auth],
			exposure:   s.exposures[row.Value.Publisher.ID],
			function:   s.functions[functionKey{p.name, row.Value.Endpoint}],
		}
		t := s.tools[in.listedName]
		if t == nil || t.inputs != in {
			t = newTool(s.tenant, in)
		}
		next.tools[in.listedName], p.tools = t, append(p.tools, t)
	}
	next.ordered = slices.SortedFunc(maps.Values(next.publishers), func(a, b *publisher) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.kind(), b.kind()))
	})
	for _, p := range next.ordered {
		slices.SortFunc(p.tools, func(a, b *Tool) int { return cmp.Compare(a.Name(), b.Name()) })
	}
	return next
}

func (p *publisher) kind() txn.Kind {
	if p.toolset == nil {
		return txn.Exposure
	}
	return txn.Toolset
}

func (s *Snapshot) compilePublishers() map[string]*publisher {
	publishers := make(map[string]*publisher, len(s.toolsets)+len(s.exposures))
	for id, o := range s.toolsets {
		p := &publisher{name: o.Name, active: o.Value.Status == toolset.Active, toolset: &o.Value, clients: map[string]toolset.Assignment{}}
		p.unknown = map[string]error{}
		for i, a := range o.Value.Clients {
			p.clients[a.Client] = a
			if err := o.Unknown.Item(-1, "mappings").Item(i, "clients").Err(txn.Toolset, o.Name); err != nil {
				p.unknown[a.Client] = deny(RuleBroken, err)
			}
		}
		publishers[id] = p
	}
	for id, o := range s.exposures {
		p := &publisher{name: o.Name, active: isTrue(o.Value.Active), clients: map[string]toolset.Assignment{}}
		for _, client := range o.Value.Clients {
			p.clients[client] = toolset.Assignment{Client: client}
		}
		publishers[id] = p
	}
	return publishers
}

func (s *Snapshot) compileLibraries() map[*txn.Object[mapping.API]]*library {
	libraries := make(map[*txn.Object[mapping.API]]*library, len(s.apis))
	for _, api := range s.apis {
		l := s.libraries[api]
		if l == nil {
			l = &library{Library: publish.NewLibrary(s.tenant.catalog.Sources, &api.Value), stored: api}
		}
		libraries[api] = l
	}
	return libraries
}

func isTrue(b *bool) bool { return b != nil && *b }

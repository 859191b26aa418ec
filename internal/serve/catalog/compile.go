package catalog

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An index holds a snapshot's tools and their publishers.
type index struct {
	// publishers are by ID, and ordered lists them by name.
	publishers map[string]*publisher
	ordered    []*publisher
	libraries  map[*txn.Object[mapping.API]]*library
	// needed is what the libraries' endpoints need of a client, all together.
	needed source.Capabilities
	gates  map[string]*throttle.Gate
	// secretClaims has the answers of [View.SecretClaims] for these publishers, by client ID.
	secretClaims *sync.Map
}

// A publisher is a toolset or an exposure.
type publisher struct {
	id, name string
	active   bool
	// toolset is nil for an exposure.
	toolset *toolset.Toolset
	// clients holds the assignments by client ID.
	clients map[string]toolset.Assignment
	// unknown says, by client ID, which content that this version does not know denies it the publisher.
	unknown map[string]error
	// tools are in the order of the names that clients call them by.
	tools []*Tool
	runs  lazy[[]*run]
	// items are in the order of their keys.
	items     []*Tool
	itemsByID map[string]*Tool
	// addresses holds, by mapping, those that its description may not have: all of an exposure's, also if
	// withdrawn, and those with a policy of their own, which outlasts a republish that drops them.
	addresses map[string]*addressBook
	// withheld holds, by mapping, the patterns of [toolset.Binding.Withhold].
	withheld map[string][]uri.Pattern
	// parts are the IDs of the mappings, targets and auth profiles that the tools are made of.
	parts        []string
	secretClaims lazy[[]string]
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

// compilePublishers compiles again each publisher that has one of the IDs, or a part that has.
func (s *Snapshot) compilePublishers(changed []string) {
	next := make(map[string]*publisher, len(changed))
	for _, id := range changed {
		next[id] = nil
	}
	for id, p := range s.publishers {
		if slices.ContainsFunc(p.parts, func(part string) bool { _, ok := next[part]; return ok }) {
			next[id] = nil
		}
	}
	replaced := make(map[*publisher]bool, len(next))
	for id := range next {
		replaced[s.publishers[id]] = true
	}
	s.ordered = slices.DeleteFunc(slices.Clone(s.ordered), func(p *publisher) bool { return replaced[p] })
	for id := range next {
		if p := s.newPublisher(id); p != nil {
			s.compileTools(p, id)
			at, _ := slices.BinarySearchFunc(s.ordered, p, func(a, b *publisher) int {
				return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.kind(), b.kind()))
			})
			next[id], s.ordered = p, slices.Insert(s.ordered, at, p)
		}
	}
	s.publishers, s.secretClaims = updated(s.publishers, next), new(sync.Map)
}

// compileTools gives a new publisher its tools, reusing those of the one that it replaces.
func (s *Snapshot) compileTools(p *publisher, id string) {
	p.compileWithheld()
	for _, row := range s.rows.ofPublisher(id) {
		p.noteAddress(row)
		if !row.Value.Selected {
			continue
		}
		in := inputs{
			listedName: s.rows.listedName(row),
			row:        row,
			toolset:    s.toolsets[id],
			mapping:    s.mappings[row.Value.Mapping],
			library:    s.libraries[s.apis[row.Value.Mapping]],
			target:     s.targets[row.Value.Target],
			gate:       s.gates[row.Value.Target],
			profile:    s.profiles[row.Value.InForce().Auth],
			exposure:   s.exposures[id],
			function:   s.functions[functionKey{p.name, row.Value.Endpoint}],
		}
		t := cmp.Or(s.publishers[id].item(row.ID), s.publishers[id].tool(in.listedName))
		if replaced := t; t == nil || t.inputs != in {
			t = newTool(s.tenant, in)
			t.earlier = replaced.documentFor(in)
		}
		p.add(t)
		for _, part := range [...]string{row.Value.Mapping, row.Value.Target, row.Value.InForce().Auth} {
			if !slices.Contains(p.parts, part) {
				p.parts = append(p.parts, part)
			}
		}
	}
	slices.SortFunc(p.tools, func(a, b *Tool) int { return cmp.Compare(a.Name(), b.Name()) })
	slices.SortFunc(p.items, func(a, b *Tool) int { return cmp.Or(a.key().compare(b.key()), bySeniority(a, b)) })
}

func (p *publisher) add(t *Tool) {
	if t.Kind() == "" {
		p.tools = append(p.tools, t)
		return
	}
	if p.itemsByID == nil {
		p.itemsByID = map[string]*Tool{}
	}
	p.items, p.itemsByID[t.ID()] = append(p.items, t), t
}

// tool returns the tool that clients call by the name, which may be its UUID, or nil.
func (s *Snapshot) tool(name string) *Tool {
	if row := s.rows.byID.get(name); row != nil {
		if t := s.publishers[row.Value.Publisher.ID].tool(name); t != nil {
			return t
		}
	}
	for _, row := range group(s.rows.byName, name) {
		if t := s.publishers[row.Value.Publisher.ID].tool(name); t != nil {
			return t
		}
	}
	return nil
}

// tool is [Snapshot.tool] for one publisher, which may be nil.
func (p *publisher) tool(name string) *Tool {
	if p == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(p.tools, name, func(t *Tool, name string) int { return cmp.Compare(t.Name(), name) }); found {
		return p.tools[i]
	}
	return nil
}

func (p *publisher) kind() txn.Kind {
	if p.toolset == nil {
		return txn.Exposure
	}
	return txn.Toolset
}

// newPublisher returns the exposure or toolset with the ID, without its tools, or nil.
func (s *Snapshot) newPublisher(id string) *publisher {
	if o := s.exposures[id]; o != nil {
		p := &publisher{id: id, name: o.Name, active: isTrue(o.Value.Active), clients: map[string]toolset.Assignment{}}
		for _, client := range o.Value.Clients {
			p.clients[client] = toolset.Assignment{Client: client}
		}
		return p
	}
	o := s.toolsets[id]
	if o == nil {
		return nil
	}
	p := &publisher{id: id, name: o.Name, active: o.Value.Status == toolset.Active, toolset: &o.Value, clients: map[string]toolset.Assignment{}}
	p.unknown = map[string]error{}
	for i, a := range o.Value.Clients {
		p.clients[a.Client] = a
		if err := o.Unknown.Item(-1, "mappings").Item(i, "clients").Err(txn.Toolset, o.Name); err != nil {
			p.unknown[a.Client] = deny(RuleBroken, err)
		}
	}
	return p
}

func isTrue(b *bool) bool { return b != nil && *b }

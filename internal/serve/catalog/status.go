package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Standing is the part of [View.Decide] that is the same for every caller, on one
// endpoint that a toolset includes.
type Standing struct {
	Name string
	Kind mapping.Kind
	toolset.EndpointRef
	// Gone reports that the mapping no longer has the endpoint, and Held that it has it with another method.
	Gone, Held bool
	// Denied says why the tool can be served to nobody.
	Denied error
	// Covers are the quarantines that stop the tool, or some of its calls.
	Covers []toolrows.Cover
	// Inactive reports that the toolset is switched off.
	Inactive bool
}

// Standings returns one for each endpoint that a toolset includes. It compiles the toolset's tools.
func (s *Snapshot) Standings(ctx context.Context, name string, hosts *operation.Hosts) (standings []Standing, found bool) {
	set := s.toolsets.named(name)
	if set == nil {
		return nil, false
	}
	p, rows, tools := s.publishers[set.ID], map[toolrows.Origin]*toolrows.StoredRow{}, map[toolrows.Origin]*Tool{}
	for _, row := range s.rows.ofPublisher(set.ID) {
		rows[row.Value.Origin] = row
	}
	for _, t := range slices.Concat(p.tools, p.items) {
		tools[t.row.Value.Origin] = t
	}
	for _, b := range set.Value.Mappings {
		m := s.mappings[b.Mapping]
		for _, key := range b.Include {
			origin := toolrows.Origin{Mapping: b.Mapping, Endpoint: key}
			st, row := Standing{Name: key, EndpointRef: toolset.EndpointRef{Key: key}, Inactive: !p.active}, rows[origin]
			if m != nil {
				st.Mapping = m.Name
			}
			switch t := tools[origin]; {
			case t != nil:
				st.Denied = s.servable(t)
			case m != nil && !slices.ContainsFunc(m.Value.Published, func(l mapping.Listing) bool { return l.Key == key }):
				st.Gone = true
			case row != nil && row.Value.Held:
				st.Held = true
			default:
				st.Denied = toolrows.ErrIncomplete
			}
			if row != nil {
				if st.Name, st.Kind = row.Name, row.Value.Kind; s.coverage != nil {
					st.Covers = s.coverage.Covers(ctx, *row, hosts)
				}
			}
			standings = append(standings, st)
		}
	}
	return standings, true
}

// Offered returns the endpoints of a toolset that a caller who passes their policies gets.
// That includes one whose quarantine shows only when two host names have one address: each
// call of it is refused. It compiles the toolset's tools.
func (s *Snapshot) Offered(name string) map[toolset.EndpointRef]bool {
	offered, set := map[toolset.EndpointRef]bool{}, s.toolsets.named(name)
	if set == nil || !s.publishers[set.ID].active {
		return offered
	}
	p := s.publishers[set.ID]
	for _, t := range slices.Concat(p.tools, p.items) {
		if s.servable(t) == nil && !s.offline(t) {
			offered[toolset.EndpointRef{Mapping: t.mapping.Name, Key: t.row.Value.Endpoint}] = true
		}
	}
	return offered
}

// Blocked is the Blocked of a txn.Host. A function that only this replica lacks is not blocked.
func (c *Catalog) Blocked(ctx context.Context, tenant string, publishers map[string]string) (map[string]error, error) {
	s, err := c.Latest(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("the gateway cannot load the tenant: %w", err)
	}
	reasons := map[string]error{}
	for _, id := range slices.Compact(slices.Sorted(maps.Values(publishers))) {
		p := s.publishers[id]
		if p == nil {
			continue
		}
		for _, t := range slices.Concat(p.tools, p.items) {
			if _, asked := publishers[t.ID()]; !asked {
				continue
			}
			if err := s.servable(t); err != nil && !errors.Is(err, errNoFunction) {
				reasons[t.ID()] = err
			}
		}
	}
	return reasons, nil
}

// servable returns why a tool is denied to every caller, quarantines aside, or nil.
func (s *Snapshot) servable(t *Tool) error {
	for _, id := range t.policies {
		if id == "" {
			continue
		}
		policy := s.policies[id]
		_, err := toolrows.CheckPolicy(policy)
		if err == nil && policy.Value.HasCondition() {
			_, err = s.rule(policy, t)
		}
		if err != nil {
			return deny(RulePolicy, err)
		}
	}
	_, err := t.Compiled()
	return err
}

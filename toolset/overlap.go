package toolset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// overlaps returns a warning for each other active toolset that gives one of the
// toolset's clients one of its endpoints. The toolset may be an unsaved draft.
func overlaps(tx *txn.Tx, o txn.Object[Toolset]) ([]Warning, error) {
	if o.Value.Status != Active {
		return nil, nil
	}
	others, err := toolsets().All(tx)
	if err != nil {
		return nil, err
	}
	held, err := heldTools(tx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(others, func(a, b txn.Object[Toolset]) int { return cmp.Compare(a.Name, b.Name) })
	var warnings []Warning
	for _, other := range others {
		clients := sharedClients(o.Value, other.Value)
		if other.ID == o.ID || other.Value.Status != Active || len(clients) == 0 {
			continue
		}
		endpoints, err := sharedEndpoints(tx, o, other, held)
		if err != nil {
			return nil, err
		}
		if len(endpoints) == 0 {
			continue
		}
		if err := tx.Unresolve(txn.Each(txn.Client, "", clients)); err != nil {
			return nil, err
		}
		what := fmt.Sprintf("endpoint %q of mapping %q", endpoints[0].Key, endpoints[0].Mapping)
		if len(endpoints) > 1 {
			what += fmt.Sprintf(" and %d more", len(endpoints)-1)
		}
		warnings = append(warnings, Warning{
			Kind: Overlap, Endpoints: endpoints, Toolsets: []string{other.Name},
			Message: fmt.Sprintf("Toolset %q also exposes %s to %s. Where both policies pass, the client sees two tools for one endpoint.",
				other.Name, what, strings.Join(clients, ", ")),
		})
	}
	return warnings, nil
}

// A heldTool is included, but off since its method changed, so it reaches no one.
type heldTool struct {
	toolsetID string
	origin    toolrows.Origin
}

func heldTools(tx *txn.Tx) (map[heldTool]bool, error) {
	all, err := toolrows.Rows().All(tx)
	held := map[heldTool]bool{}
	for _, t := range all {
		if t.Value.Held {
			held[heldTool{t.Value.Publisher.ID, t.Value.Origin}] = true
		}
	}
	return held, err
}

func sharedClients(t, other Toolset) (ids []string) {
	for _, a := range t.Clients {
		if slices.ContainsFunc(other.Clients, func(b Assignment) bool { return a.Client == b.Client }) {
			ids = append(ids, a.Client)
		}
	}
	return ids
}

func sharedEndpoints(tx *txn.Tx, t, other txn.Object[Toolset], held map[heldTool]bool) (shared []EndpointRef, err error) {
	for _, b := range t.Value.Mappings {
		theirs := other.Value.binding(b.Mapping).Include
		if len(theirs) == 0 {
			continue
		}
		m, err := mappings().Get(tx, b.Mapping)
		if err != nil {
			return nil, err
		}
		for _, l := range m.Value.Published {
			_, inOurs := slices.BinarySearch(b.Include, l.Key)
			_, inTheirs := slices.BinarySearch(theirs, l.Key)
			origin := toolrows.Origin{Mapping: b.Mapping, Endpoint: l.Key}
			if inOurs && inTheirs && !held[heldTool{t.ID, origin}] && !held[heldTool{other.ID, origin}] {
				shared = append(shared, EndpointRef{Mapping: m.Name, Key: l.Key})
			}
		}
	}
	return shared, nil
}

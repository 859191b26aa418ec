package toolset

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// A neighbour is another toolset that has some of a toolset's clients.
type neighbour struct {
	txn.Referrer
	clients []string
}

// overlaps returns a warning for each other active toolset that gives one of the
// toolset's clients one of its endpoints. The toolset may be an unsaved draft.
func overlaps(tx *txn.Tx, o txn.Object[Toolset]) ([]Warning, error) {
	if o.Value.Status != Active {
		return nil, nil
	}
	others, err := neighbours(tx, o)
	if err != nil || len(others) == 0 {
		return nil, err
	}
	held, err := originsOf(tx, o.ID, txn.ToolHeld)
	if err != nil {
		return nil, err
	}
	var warnings []Warning
	for i, other := range others {
		endpoints, err := sharedEndpoints(tx, o.Value, held, other.ID)
		switch {
		case err != nil:
			return nil, err
		case len(endpoints) == 0:
			continue
		case len(warnings) == maxAlike:
			return append(warnings, Warning{Kind: Overlap, Toolsets: []string{other.Name}, Message: fmt.Sprintf(
				"Up to %d more toolsets overlap with this one, starting with %q. Only the first %d are compared in full.",
				len(others)-i, other.Name, maxAlike)}), nil
		}
		if err := tx.Unresolve(txn.Each(txn.Client, "", other.clients[:min(len(other.clients), maxAlike)])); err != nil {
			return nil, err
		}
		what := fmt.Sprintf("endpoint %q of mapping %q", endpoints[0].Key, endpoints[0].Mapping)
		if len(endpoints) > 1 {
			what += fmt.Sprintf(" and %d more", len(endpoints)-1)
		}
		warnings = append(warnings, Warning{
			Kind: Overlap, Endpoints: endpoints, Toolsets: []string{other.Name},
			Message: fmt.Sprintf("Toolset %q also exposes %s to %s. Where both policies pass, the client sees two tools for one endpoint.",
				other.Name, what, txn.Few(other.clients, maxAlike)),
		})
	}
	return warnings, nil
}

// neighbours returns those that also draw on one of the toolset's mappings, in name order.
func neighbours(tx *txn.Tx, o txn.Object[Toolset]) ([]*neighbour, error) {
	drawing := map[string]*neighbour{}
	for _, b := range o.Value.Mappings {
		referrers, err := tx.Referrers(b.Mapping, txn.Toolset)
		if err != nil {
			return nil, err
		}
		for _, r := range referrers {
			drawing[r.ID] = &neighbour{Referrer: r}
		}
	}
	if delete(drawing, o.ID); len(drawing) == 0 {
		return nil, nil
	}
	clients := o.Value.clientIDs()
	if err := tx.PrefetchReferrers(clients); err != nil {
		return nil, err
	}
	var found []*neighbour
	for _, client := range clients {
		referrers, err := tx.Referrers(client, txn.Toolset)
		if err != nil {
			return nil, err
		}
		for _, r := range referrers {
			if n := drawing[r.ID]; n != nil {
				if n.clients = append(n.clients, client); len(n.clients) == 1 {
					found = append(found, n)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *neighbour) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}

// clientIDs returns the clients of a stored toolset.
func (t Toolset) clientIDs() []string {
	ids := make([]string, len(t.Clients))
	for i, a := range t.Clients {
		ids[i] = a.Client
	}
	return ids
}

// originsOf returns where those of a publisher's tools come from that are in a state.
// It leaves out prompts and resources, which crowd no list of tools.
func originsOf(tx *txn.Tx, publisherID string, state txn.ToolState) (map[toolrows.Origin]bool, error) {
	tools, err := tx.ToolsOf(publisherID)
	origins := make(map[toolrows.Origin]bool, len(tools))
	for _, t := range tools {
		if t.State == state && t.Kind == "" {
			origins[toolrows.Origin{Mapping: t.Mapping, Endpoint: t.Endpoint}] = true
		}
	}
	return origins, err
}

// sharedEndpoints returns those of t's that another toolset serves. The held ones reach no one.
func sharedEndpoints(tx *txn.Tx, t Toolset, held map[toolrows.Origin]bool, otherID string) (shared []EndpointRef, err error) {
	theirs, err := originsOf(tx, otherID, txn.ToolActive)
	if err != nil {
		return nil, err
	}
	for _, b := range t.Mappings {
		m, err := mappings().Get(tx, b.Mapping)
		if txn.Failed(err) { // A draft may name a mapping that does not exist.
			return nil, err
		}
		for _, l := range m.Value.Published {
			origin := toolrows.Origin{Mapping: b.Mapping, Endpoint: l.Key}
			if _, included := slices.BinarySearch(b.Include, l.Key); included && theirs[origin] && !held[origin] {
				shared = append(shared, EndpointRef{Mapping: m.Name, Key: l.Key})
			}
		}
	}
	return shared, nil
}

package mcp

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// needsKey is the member of an entry's _meta that names the relays without which a server does not list it.
const needsKey = "mcpgov/needs"

var (
	listKinds = []listKind{toolList, promptList, resourceList, templateList}
	allRelays = []mapping.Relay{mapping.Elicitation, mapping.Sampling, mapping.Roots}
)

// ListRoute returns the route for discovering a server. The profile may be nil.
func ListRoute(tenant string, target *mapping.Target, auth *mapping.AuthProfile) *source.Route {
	return &source.Route{Source: tool{}, Tenant: tenant, Target: target, Auth: auth, Hints: mapping.Hints{ReadOnly: true, Idempotent: true}}
}

// A Connector is [source.Call.Connect], for no call.
type Connector func(ctx context.Context, use func(context.Context, source.Doer) error) error

// Discover returns the lists and the instructions of the server at a URL, as one object.
// A server may list more for a client that can do more, so it is asked as several clients,
// each in a session of its own.
func Discover(ctx context.Context, url string, connect Connector) (json.RawMessage, error) {
	ask := func(relays []mapping.Relay) (o offer, _ error) {
		err := connect(ctx, func(ctx context.Context, do source.Doer) (err error) {
			o, err = offerOf(ctx, Server{URL: url, Do: do, Client: source.Client{Can: source.Relayed(relays)}})
			if status := statusOf(err); status != 0 || codeOf(err) != 0 {
				return &source.Error{Reason: err.Error(), Status: status}
			}
			return err
		})
		return o, err
	}
	most, err := ask(allRelays)
	if err != nil {
		return nil, err
	}
	least, err := ask(nil)
	if err != nil {
		return nil, err
	}
	needs := map[entryID][]mapping.Relay{}
	if extra := most.beyond(least); len(extra) > 0 {
		for i, relay := range allRelays {
			without, err := ask(slices.Delete(slices.Clone(allRelays), i, i+1))
			if err != nil {
				return nil, err
			}
			for _, e := range most.beyond(without) {
				if !least.has[e.id] {
					needs[e.id] = append(needs[e.id], relay)
				}
			}
		}
	}
	most.entries = append(most.entries, least.beyond(most)...)
	return most.encode(needs)
}

// An offer is what a server shows to one client.
type offer struct {
	instructions string
	entries      []entry
	has          map[entryID]bool
}

type entry struct {
	id  entryID
	raw json.RawMessage
}

type entryID struct {
	kind listKind
	name string
}

func offerOf(ctx context.Context, server Server) (offer, error) {
	c := conn{Server: server, session: new(session), pool: NewPool()}
	defer c.pool.Close(ctx)
	defer withTimeout(context.WithoutCancel(ctx), c.discard)
	about, err := c.start(ctx)
	if err != nil {
		return offer{}, err
	}
	o := offer{instructions: about.Instructions, has: map[entryID]bool{}}
	for _, kind := range listKinds {
		var listed []json.RawMessage
		switch has := about.Capabilities; {
		case kind == toolList:
			listed, err = c.tools(ctx, about)
		case kind == promptList && has.Prompts != nil, kind != promptList && has.Resources != nil:
			if listed, err = c.list(ctx, kind); codeOf(err) == methodNotFound { // Many have resources and no templates.
				err = nil
			}
		}
		if err != nil {
			return offer{}, err
		}
		for _, raw := range listed {
			var members map[string]json.RawMessage
			_ = json.Unmarshal(raw, &members) // The importer reports one that is no object.
			id := entryID{kind, string(members[kind.id])}
			o.entries, o.has[id] = append(o.entries, entry{id, raw}), true
		}
	}
	return o, nil
}

// beyond returns the entries that another offer lacks.
func (o offer) beyond(other offer) []entry {
	return slices.DeleteFunc(slices.Clone(o.entries), func(e entry) bool { return other.has[e.id] })
}

func (o offer) encode(needs map[entryID][]mapping.Relay) (json.RawMessage, error) {
	lists := map[listKind][]json.RawMessage{toolList: {}}
	for _, e := range o.entries {
		lists[e.id.kind] = append(lists[e.id.kind], withNeeds(e.raw, needs[e.id]))
	}
	return jsontree.Marshal(struct {
		Tools        []json.RawMessage `json:"tools"`
		Prompts      []json.RawMessage `json:"prompts,omitempty"`
		Resources    []json.RawMessage `json:"resources,omitempty"`
		Templates    []json.RawMessage `json:"resourceTemplates,omitempty"`
		Instructions string            `json:"instructions,omitempty"`
	}{lists[toolList], lists[promptList], lists[resourceList], lists[templateList], o.instructions})
}

func withNeeds(raw json.RawMessage, needs []mapping.Relay) json.RawMessage {
	var members, meta map[string]json.RawMessage
	if len(needs) == 0 || json.Unmarshal(raw, &members) != nil || members == nil {
		return raw
	}
	if json.Unmarshal(members["_meta"], &meta) != nil || meta == nil {
		meta = map[string]json.RawMessage{}
	}
	// Nothing here can fail to encode.
	meta[needsKey], _ = jsontree.Marshal(needs)
	members["_meta"], _ = jsontree.Marshal(meta)
	raw, _ = jsontree.Marshal(members)
	return raw
}

package toolset

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// ToolName returns the name of an endpoint's tool or prompt, given its override in the toolset.
// A resource or a template keeps its URI.
func (t Toolset) ToolName(o Override, l mapping.Listing) string {
	if l.Kind.HasURI() {
		return l.Name
	}
	return t.Name + "-" + cmp.Or(o.Name, l.Name, l.Key)
}

// A Tool is an included endpoint with the values in effect for it.
type Tool struct {
	Name string `json:"name"`
	// Kind is empty for a tool. The Name of a resource or a template is its URI.
	Kind mapping.Kind `json:"kind,omitempty"`
	EndpointRef
	Settings
	// Policy and Auth are the rules in force. They are shown only to an actor
	// who manages the toolset.
	Policy string `json:"policy,omitempty"`
	Auth   string `json:"auth,omitempty"`
	// Blocked reports that the tool is denied to everyone, because something that it
	// is made of is deleted, is limited to others, or holds unknown content. A gateway's
	// Status method knows further reasons, which show only when the tool is compiled.
	Blocked bool `json:"blocked,omitempty"`
}

// An EndpointRef names an endpoint of a mapping.
type EndpointRef struct {
	Mapping string `json:"mapping"`
	Key     string `json:"endpoint"`
}

// Tools returns what a toolset publishes while it is active, in name order.
func (a *Admin) Tools(ctx context.Context, toolset string) ([]Tool, error) {
	return txn.Read(ctx, a.scope(), access.Viewer, func(tx *txn.Tx) ([]Tool, error) {
		stored, err := toolsets().Find(tx, toolset)
		if err != nil {
			return nil, err
		}
		rows, err := rowsOf(tx, stored.ID)
		if err != nil {
			return nil, err
		}
		var tools []Tool
		for _, b := range stored.Value.Mappings {
			bound, err := boundTools(tx, stored, b, rows)
			if err != nil {
				return nil, err
			}
			tools = append(tools, bound...)
		}
		slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
		return tools, nil
	})
}

func boundTools(tx *txn.Tx, t txn.Object[Toolset], b Binding, rows map[toolrows.Origin]toolrows.StoredRow) (tools []Tool, err error) {
	m, err := mappings().Get(tx, b.Mapping)
	if err != nil {
		return nil, err
	}
	api, err := apis().Get(tx, b.Mapping)
	if err != nil {
		return nil, err
	}
	for _, e := range api.Value.Endpoints {
		row := rows[toolrows.Origin{Mapping: b.Mapping, Endpoint: e.Key}]
		if !row.Value.Selected {
			continue
		}
		var rules toolrows.AccessRules
		if tx.Manages(txn.Toolset, t.Name) {
			if rules, err = row.Value.InForce().Named(tx); err != nil {
				return nil, err
			}
		}
		parts, err := partsOf(tx, t, row)
		if err != nil {
			return nil, err
		}
		parts.API = &api
		_, denied := parts.Check()
		tools = append(tools, Tool{
			Name:        row.Name,
			Kind:        e.Kind,
			EndpointRef: EndpointRef{Mapping: m.Name, Key: e.Key},
			Settings:    t.Value.Effective(b.Overrides[e.Key], m.Value.Endpoints[e.Key], e),
			Policy:      rules.Policy,
			Auth:        rules.Auth,
			Blocked:     denied != nil,
		})
	}
	return tools, nil
}

// partsOf reads all that one of a stored toolset's tools is made of, except its API.
func partsOf(tx *txn.Tx, t txn.Object[Toolset], row toolrows.StoredRow) (toolrows.Parts, error) {
	p, err := toolrows.PartsOf(tx, row)
	p.Toolset, p.Unknown = t.Name, t.Unknown
	p.Binding = slices.IndexFunc(t.Value.Mappings, func(b Binding) bool { return b.Mapping == row.Value.Mapping })
	return p, err
}

// ResetOverrides returns an included endpoint to the toolset's settings. That
// clears the tool's own rules too.
func (a *Admin) ResetOverrides(ctx context.Context, toolset string, e EndpointRef) (Toolset, error) {
	return txn.Write(ctx, a.scope(), access.Publisher, func(tx *txn.Tx) (Toolset, error) {
		if err := tx.RequireManages(txn.Toolset, toolset); err != nil {
			return Toolset{}, err
		}
		t, err := toolsets().Read(tx, toolset)
		if err != nil {
			return t, err
		}
		for i, b := range t.Mappings {
			if b.Mapping == e.Mapping && slices.Contains(b.Include, e.Key) {
				t.Mappings[i].override(e.Key, Override{Policy: new(""), Auth: new("")})
				return toolsets().Save(tx, toolset, t, txn.MustExist)
			}
		}
		return t, txn.NotFound("included endpoint", e.Key)
	})
}

package oversight

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Tool is a registry row, as Security sees it.
type Tool struct {
	Tenant    string             `json:"tenant"`
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Publisher registry.Publisher `json:"publisher"`
	// Kind is empty for a tool. The Name of a resource or a template is its URI.
	Kind mapping.Kind `json:"kind,omitempty"`
	// Mapping is empty for an exposed function.
	Mapping string `json:"mapping,omitempty"`
	// Endpoint is the key of the endpoint or the function.
	Endpoint string `json:"endpoint"`
	// Operation is what the tool reaches, in the form that quarantines compare.
	Operation string `json:"operation"`
	// Rules are those in force: the tool's own, else its publisher's defaults.
	Rules registry.Rules `json:"rules"`
	// RequiredPolicy is the mapping's, which must pass as well.
	RequiredPolicy string `json:"requiredPolicy,omitempty"`

	Active bool `json:"active"`
	// Blocked says why a tool that should be served is denied to everyone, as when
	// its auth profile may no longer be sent to its target.
	Blocked string `json:"blocked,omitempty"`
	// Duplicate marks each of the rows that share a name, or a URI that is not one resource's.
	Duplicate bool `json:"duplicate"`
	// Orphan marks a row whose publisher no longer exists.
	Orphan      bool `json:"orphan"`
	Quarantined bool `json:"quarantined"`
	// Quarantine is the first of those that cover a quarantined tool.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
	// Quarantines counts those that stop the tool, or some of its calls.
	// [Admin.QuarantinesOf] returns them.
	Quarantines int `json:"quarantines,omitempty"`
	// Unknown names any content of the row that this version does not know, and that so denies the tool.
	Unknown string `json:"unknown,omitempty"`
}

// A Query selects tools.
type Query struct {
	// Search keeps the tools that have every one of its words somewhere in their
	// name, tenant, publisher, origin or rules, in any letter case. A word of eight
	// characters or more may be in their UUID. It reads every row of each tenant,
	// unless it is a tool's whole UUID.
	Search string
	// State keeps the tools that are in it. [Blocked] may read and compile every tool.
	// [Offline] and [PartlyOffline] may read every row of a tenant that has a quarantine.
	State State
	// After is the cursor returned with the previous page.
	After string
	// Limit is the most tools to return. Zero means no limit.
	Limit int
}

// Tools returns a page of tools, ordered by tenant and name, and the cursor of
// the next page, which is empty on the last.
func (a *Admin) Tools(ctx context.Context, q Query) (tools []Tool, next string, err error) {
	tenants := []string{a.scope().Tenant}
	if a.scope().Tenant == access.All {
		tenants, err = txn.Tenants(ctx, a.scope().Store, a.scope().Actor, access.Security)
	} else {
		err = a.scope().Actor.Require(access.Security, a.scope().Tenant)
	}
	if err != nil {
		return nil, "", err
	}
	if err := q.State.Validate(); err != nil {
		return nil, "", problem.List{{Path: "state", Message: err.Error()}}
	}
	after, err := base64.RawURLEncoding.DecodeString(q.After)
	if err != nil {
		return nil, "", problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}
	}
	firstTenant, rest, _ := strings.Cut(string(after), " ")
	name, id, _ := strings.Cut(rest, " ")
	page := txn.Pager[Tool]{Limit: q.Limit}
	for _, tenant := range tenants {
		if tenant < firstTenant {
			continue
		}
		var from place
		if tenant == firstTenant {
			from = place{name, id}
		}
		var limit int
		if q.Limit > 0 {
			limit = q.Limit - len(page.Items) + 1 // One more shows that there is a next page.
		}
		for t, err := range a.found(ctx, tenant, from, limit, q) {
			if err != nil {
				return nil, "", err
			}
			if !page.Add(base64.RawURLEncoding.EncodeToString([]byte(t.Tenant+" "+t.Name+" "+t.ID)), t) {
				return page.Items, page.Next, nil
			}
		}
	}
	return page.Items, "", nil
}

// Lookup returns the tools with the UUIDs, in name order. It leaves out any that has no row.
func (a *Admin) Lookup(ctx context.Context, toolIDs ...string) ([]Tool, error) {
	return a.overseen(ctx, a.scope().Tenant, func(tx *txn.Tx) (rows []toolrows.StoredRow, _ error) {
		for _, id := range toolIDs {
			row, err := toolrows.Rows().Get(tx, id)
			if txn.Failed(err) {
				return nil, err
			}
			if err == nil {
				rows = append(rows, row)
			}
		}
		slices.SortFunc(rows, byName)
		return rows, nil
	})
}

// Peers returns the other active tools that reach the same operation as the
// given one. Setting it offline leaves them online, unless they are included.
func (a *Admin) Peers(ctx context.Context, toolID string) ([]Tool, error) {
	return a.overseen(ctx, a.scope().Tenant, func(tx *txn.Tx) ([]toolrows.StoredRow, error) {
		tool, err := toolrows.Rows().Get(tx, toolID)
		if err != nil {
			return nil, err
		}
		return peersOf(tx, tool)
	})
}

// PeersInOtherTenants is [Admin.Peers] for the other tenants in the actor's scope, ordered by tenant
// and name. A quarantine holds in one tenant, so each of those tenants needs its own.
func (a *Admin) PeersInOtherTenants(ctx context.Context, toolID string) (tools []Tool, _ error) {
	tool, err := txn.Read(ctx, a.scope(), access.Security, func(tx *txn.Tx) (toolrows.StoredRow, error) {
		return toolrows.Rows().Get(tx, toolID)
	})
	if err != nil {
		return nil, err
	}
	tenants, err := txn.Tenants(ctx, a.scope().Store, a.scope().Actor, access.Security)
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		if tenant == a.scope().Tenant {
			continue
		}
		peers, err := a.overseen(ctx, tenant, func(tx *txn.Tx) ([]toolrows.StoredRow, error) { return peersOf(tx, tool) })
		if err != nil {
			return nil, err
		}
		tools = append(tools, peers...)
	}
	return tools, nil
}

func peersOf(tx *txn.Tx, tool toolrows.StoredRow) ([]toolrows.StoredRow, error) {
	rows, err := toolrows.Reaching(tx, tool.Value.Operation)
	slices.SortFunc(rows, byName)
	return slices.DeleteFunc(rows, func(t toolrows.StoredRow) bool { return t.ID == tool.ID || !t.Value.Active }), err
}

// QuarantinesWithoutTools returns those of [Admin.Quarantines] whose tools were all orphans that have been
// cleared. No tool of [Admin.Tools] leads to them, but they still stop any new tool with their operations.
func (a *Admin) QuarantinesWithoutTools(ctx context.Context) ([]Quarantine, error) {
	return txn.Read(ctx, a.scope(), access.Security, func(tx *txn.Tx) (cleared []Quarantine, _ error) {
		records, err := toolrows.Quarantines().All(tx)
		for i := range records {
			hasRow := func(id string) bool {
				name, failed := tx.Name(txn.Tool, id)
				err = cmp.Or(err, failed)
				return name != txn.Deleted
			}
			if tools := records[i].Value.Tools; len(tools) > 0 && !slices.ContainsFunc(tools, hasRow) {
				cleared = append(cleared, presentCover(toolrows.Cover{Record: &records[i]}))
			}
		}
		return cleared, err
	})
}

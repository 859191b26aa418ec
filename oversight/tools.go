package oversight

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Tool is a registry row, as Security sees it.
type Tool struct {
	Tenant    string             `json:"tenant"`
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Publisher registry.Publisher `json:"publisher"`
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
	// Duplicate marks each of the tools that share a name.
	Duplicate bool `json:"duplicate"`
	// Orphan marks a row whose publisher no longer exists.
	Orphan      bool `json:"orphan"`
	Quarantined bool `json:"quarantined"`
	// Quarantine is the first of those that cover a quarantined tool.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
	// Quarantines counts those that stop the tool, or some of its calls.
	// [Admin.Covering] returns them.
	Quarantines int `json:"quarantines,omitempty"`
	// Unknown names any content of the row that this version does not know, and that so denies the tool.
	Unknown string `json:"unknown,omitempty"`
}

// A Query selects tools.
type Query struct {
	// Search keeps the tools that have every one of its words somewhere in their
	// name, UUID, tenant, publisher, origin or rules, in any letter case.
	Search string
	// After is the cursor returned with the previous page.
	After string
	// Limit is the most tools to return. Zero means no limit.
	Limit int
}

// Tools returns a page of tools, ordered by tenant and name, and the cursor of
// the next page, which is empty on the last.
func (a *Admin) Tools(ctx context.Context, q Query) (tools []Tool, next string, err error) {
	tenants := []string{a.scope.Tenant}
	if a.scope.Tenant == access.All {
		tenants, err = txn.Tenants(ctx, a.scope.Store, a.scope.Actor, access.Security)
	} else {
		err = a.scope.Actor.Require(access.Security, a.scope.Tenant)
	}
	if err != nil {
		return nil, "", err
	}
	after, err := base64.RawURLEncoding.DecodeString(q.After)
	if err != nil {
		return nil, "", problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}
	}
	firstTenant, _, _ := strings.Cut(string(after), " ")
	words := strings.Fields(strings.ToLower(q.Search))
	page := txn.Pager[Tool]{Limit: q.Limit}
	for _, tenant := range tenants {
		if tenant < firstTenant {
			continue
		}
		all, err := a.allTools(ctx, tenant)
		if err != nil {
			return nil, "", err
		}
		for _, t := range all {
			at := t.position()
			if at > string(after) && t.matches(words) && !page.Add(base64.RawURLEncoding.EncodeToString([]byte(at)), t) {
				return page.Items, page.Next, nil
			}
		}
	}
	return page.Items, "", nil
}

// Peers returns the other active tools that reach the same operation as the
// given one. Setting it offline leaves them online, unless they are included.
func (a *Admin) Peers(ctx context.Context, toolID string) ([]Tool, error) {
	all, err := a.allTools(ctx, a.scope.Tenant)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(t Tool) bool { return t.ID == toolID })
	if i < 0 {
		return nil, txn.NotFound(txn.Tool, toolID)
	}
	reached := all[i].Operation
	return slices.DeleteFunc(all, func(t Tool) bool { return t.ID == toolID || !t.Active || t.Operation != reached }), nil
}

// allTools returns all of a tenant's tools, in order.
func (a *Admin) allTools(ctx context.Context, tenant string) ([]Tool, error) {
	var rows []toolrows.StoredRow
	var coverage *toolrows.Coverage
	scope := a.scope
	scope.Tenant = tenant
	tools, err := txn.Read(ctx, scope, access.Security, func(tx *txn.Tx) (_ []Tool, err error) {
		if rows, err = toolrows.Rows().All(tx); err != nil {
			return nil, err
		}
		byName, tools := toolrows.IndexByName(rows), make([]Tool, len(rows))
		for i, row := range rows {
			if tools[i], err = present(tx, row); err != nil {
				return nil, err
			}
			tools[i].Duplicate = byName.Duplicate(row)
		}
		coverage, err = toolrows.ReadCoverage(tx)
		return tools, err
	})
	if err != nil {
		return nil, err
	}
	hosts := &operation.Hosts{Resolver: a.resolver}
	for i, row := range rows {
		covering := a.covering(ctx, coverage, row, hosts)
		if tools[i].Quarantines = len(covering); len(covering) > 0 && !covering[0].Partial {
			tools[i].Quarantine, tools[i].Quarantined = &covering[0], true
		}
	}
	slices.SortFunc(tools, func(a, b Tool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return tools, nil
}

func present(tx *txn.Tx, stored toolrows.StoredRow) (Tool, error) {
	row := stored.Value
	t := Tool{
		Tenant: tx.Tenant, ID: stored.ID, Name: stored.Name,
		Publisher: registry.Publisher{Kind: registry.PublisherKind(row.Publisher.Kind), Name: row.PublisherName},
		Mapping:   row.Mapping, Endpoint: row.Endpoint, Operation: row.Operation,
		Rules: registry.Rules(row.InForce()), RequiredPolicy: row.Required, Active: row.Active, Unknown: stored.Unknown.String(),
	}
	publisher := row.Publisher.ID
	err := tx.Unresolve([]txn.Ref{
		{Kind: row.Publisher.Kind, Field: &publisher},
		{Kind: txn.Mapping, Field: &t.Mapping},
		{Kind: txn.Policy, Field: &t.Rules.Policy},
		{Kind: txn.AuthProfile, Field: &t.Rules.Auth},
		{Kind: txn.Policy, Field: &t.RequiredPolicy},
	})
	t.Orphan = publisher == txn.Deleted
	return t, err
}

// position orders the tools of all tenants. A space sorts before any character of a name.
func (t Tool) position() string { return t.Tenant + " " + t.Name + " " + t.ID }

func (t Tool) matches(words []string) bool {
	text := strings.ToLower(strings.Join([]string{
		t.position(), t.Publisher.Name, t.Mapping, t.Endpoint, t.Operation, t.Rules.Policy, t.Rules.Auth, t.RequiredPolicy,
	}, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

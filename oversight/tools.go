package oversight

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/roster"
	"github.com/mcpgov/mcpgov/internal/txn"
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
	// Quarantine is the record that covers a quarantined tool.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
}

// A Quarantine is Security's decision to keep an operation offline.
type Quarantine struct {
	Reason string    `json:"reason"`
	Actor  string    `json:"actor"`
	Since  time.Time `json:"since"`
	// Tools are the UUIDs that it covers. The first is the tool that was set offline.
	Tools []string `json:"tools"`
	// Operations are all that its endpoint has reached since, as targets and paths changed.
	Operations []string `json:"operations"`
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
		scope := a.scope
		scope.Tenant = tenant
		all, err := txn.Read(ctx, scope, access.Security, survey)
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
	return txn.Read(ctx, a.scope, access.Security, func(tx *txn.Tx) ([]Tool, error) {
		tool, err := roster.Tools().Get(tx, toolID)
		if err != nil {
			return nil, err
		}
		all, err := survey(tx)
		return slices.DeleteFunc(all, func(t Tool) bool {
			return t.ID == toolID || !t.Active || t.Operation != tool.Value.Operation
		}), err
	})
}

// Quarantines returns the tenant's quarantines, oldest first. That includes
// those whose rows have all been cleared.
func (a *Admin) Quarantines(ctx context.Context) ([]Quarantine, error) {
	return txn.Read(ctx, a.scope, access.Security, quarantines)
}

func quarantines(tx *txn.Tx) ([]Quarantine, error) {
	stored, err := roster.Quarantines().All(tx)
	all := make([]Quarantine, len(stored))
	for i, q := range stored {
		v := q.Value
		all[i] = Quarantine{Reason: v.Reason, Actor: v.Actor, Since: v.Since, Tools: v.Tools, Operations: v.Operations}
	}
	return all, err
}

// survey returns all of a tenant's tools, in order.
func survey(tx *txn.Tx) ([]Tool, error) {
	rows, err := roster.Tools().All(tx)
	if err != nil {
		return nil, err
	}
	records, err := quarantines(tx)
	if err != nil {
		return nil, err
	}
	covering := map[string]*Quarantine{}
	for i, q := range records {
		for _, id := range q.Tools {
			covering[id] = cmp.Or(covering[id], &records[i])
		}
	}
	holders := roster.HoldersOf(rows)
	tools := make([]Tool, len(rows))
	for i, row := range rows {
		if tools[i], err = present(tx, row); err != nil {
			return nil, err
		}
		tools[i].Duplicate = holders.Duplicate(row)
		tools[i].Quarantine, tools[i].Quarantined = covering[row.ID], covering[row.ID] != nil
	}
	slices.SortFunc(tools, func(a, b Tool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return tools, nil
}

func present(tx *txn.Tx, stored roster.Tool) (Tool, error) {
	row := stored.Value
	t := Tool{
		Tenant: tx.Tenant, ID: stored.ID, Name: stored.Name,
		Publisher: registry.Publisher{Kind: registry.PublisherKind(row.Publisher.Kind), Name: row.PublisherName},
		Mapping:   row.Mapping, Endpoint: row.Endpoint, Operation: row.Operation,
		Rules: registry.Rules(row.InForce()), RequiredPolicy: row.Required, Active: row.Active,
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

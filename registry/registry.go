// Package registry holds the identities of tools and the rules attached to them.
//
// Every tool is a row with a UUID, which it keeps when it is renamed, or
// deselected and selected again. A row is reached only through the toolset or
// exposure that publishes it; the view across publishers is package oversight.
// Saving a toolset registers its tools, and [Admin.Expose] registers Go functions.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An Admin is an actor at work on one tenant's registry. Its methods refuse with
// the errors of package problem. It is safe for concurrent use.
type Admin struct {
	scope txn.Scope
}

// NewAdmin returns the registry of a tenant, as the actor may see and change it.
func NewAdmin(st store.Store, actor access.Actor, tenant string) *Admin {
	return &Admin{scope: txn.Scope{Store: st, Actor: actor, Tenant: tenant, Sources: kinds.New()}}
}

// WithConditions returns a copy of the Admin that compiles policies' conditions
// with the engine. Without one, a policy that has a condition cannot be bound
// to a tool.
func (a *Admin) WithConditions(engine access.Engine) *Admin {
	scope := a.scope
	scope.Conditions = engine
	return &Admin{scope: scope}
}

// WithRedactor returns a copy of the Admin whose history holds nothing that the
// redactor finds. Without one, the built-in rules apply.
func (a *Admin) WithRedactor(r payloadlog.Redactor) *Admin {
	with := *a
	with.scope.Redactor = r
	return &with
}

// A Publisher names a toolset or an exposure.
type Publisher struct {
	Kind PublisherKind `json:"kind"`
	Name string        `json:"name"`
}

// A PublisherKind tells a toolset from an exposure.
type PublisherKind string

// The kinds of publisher.
const (
	ByToolset  PublisherKind = "toolset"
	ByExposure PublisherKind = "exposure"
)

// Rules name a tool's access policy and auth profile. A name is "(deleted)" if
// its object is gone, and the tool is then denied to everyone.
type Rules struct {
	Policy string `json:"policy,omitempty"`
	Auth   string `json:"auth,omitempty"`
}

// A Tool is a registry row, as its publisher sees it.
type Tool struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Kind is empty for a tool. The Name of a resource or a template is its URI.
	Kind mapping.Kind `json:"kind,omitempty"`
	// Mapping is empty for an exposed function.
	Mapping string `json:"mapping,omitempty"`
	// Endpoint is the key of the endpoint or the function.
	Endpoint string `json:"endpoint"`
	// Active is false while the tool is deselected, or its publisher is inactive.
	Active bool `json:"active"`
	// Quarantined is true while Security has the tool offline.
	Quarantined bool `json:"quarantined"`
	// Rules are the tool's own. Where one is empty, the publisher's default applies.
	Rules Rules `json:"rules"`
}

// Tools returns a publisher's rows in name order, inactive ones included.
func (a *Admin) Tools(ctx context.Context, p Publisher) ([]Tool, error) {
	return txn.Read(ctx, a.scope, access.Publisher, func(tx *txn.Tx) ([]Tool, error) {
		id, err := publisherID(tx, p)
		if err != nil {
			return nil, err
		}
		rows, err := toolrows.Owned(tx, id)
		if err != nil {
			return nil, err
		}
		tools, err := present(tx, rows...)
		slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
		return tools, err
	})
}

// SetRules replaces the rules of one of a publisher's tools, which makes a new
// version of the publisher. Another publisher's tool is not found.
func (a *Admin) SetRules(ctx context.Context, p Publisher, toolID string, rules Rules) (Tool, error) {
	return txn.Write(ctx, a.scope, access.Publisher, func(tx *txn.Tx) (Tool, error) {
		id, err := publisherID(tx, p)
		if err != nil {
			return Tool{}, err
		}
		row, err := toolrows.Rows().Get(tx, toolID)
		if err != nil {
			return Tool{}, err
		}
		if row.Value.Publisher.ID != id {
			return Tool{}, txn.NotFound(txn.Tool, toolID)
		}
		if err := toolrows.SetRules(tx, row, toolrows.AccessRules(rules)); err != nil {
			return Tool{}, err
		}
		if row, err = toolrows.Rows().Get(tx, toolID); err != nil {
			return Tool{}, err
		}
		tools, err := present(tx, row)
		if err != nil {
			return Tool{}, err
		}
		return tools[0], nil
	})
}

// publisherID finds a publisher that the actor manages.
func publisherID(tx *txn.Tx, p Publisher) (string, error) {
	if p.Kind != ByToolset && p.Kind != ByExposure {
		return "", fmt.Errorf("%w: %.40q is not a kind of publisher", problem.ErrForbidden, p.Kind)
	}
	if err := tx.RequireManages(txn.Kind(p.Kind), p.Name); err != nil {
		return "", err
	}
	return tx.ID(txn.Kind(p.Kind), p.Name)
}

func present(tx *txn.Tx, rows ...toolrows.StoredRow) ([]Tool, error) {
	coverage, err := toolrows.ReadCoverage(tx)
	if err != nil {
		return nil, err
	}
	tools := make([]Tool, len(rows))
	for i, row := range rows {
		rules, err := row.Value.Rules.Named(tx)
		if err != nil {
			return nil, err
		}
		mappingName, err := tx.Name(txn.Mapping, row.Value.Mapping)
		if err != nil {
			return nil, err
		}
		tools[i] = Tool{
			ID: row.ID, Name: row.Name, Kind: row.Value.Kind, Mapping: mappingName, Endpoint: row.Value.Endpoint,
			Active: row.Value.Active, Quarantined: coverage.Offline(row), Rules: Rules(rules),
		}
	}
	return tools, nil
}

package oversight

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
)

// overseen returns the rows of a tenant that pick gives, as Security sees them.
func (a *Admin) overseen(ctx context.Context, tenant string, pick func(*txn.Tx) ([]toolrows.StoredRow, error)) ([]Tool, error) {
	var rows []toolrows.StoredRow
	var coverage *toolrows.Coverage
	scope := a.scope()
	scope.Tenant = tenant
	tools, err := txn.Read(ctx, scope, access.Security, func(tx *txn.Tx) (_ []Tool, err error) {
		if rows, err = pick(tx); err != nil || len(rows) == 0 {
			return nil, err
		}
		tools := make([]Tool, len(rows))
		for i, row := range rows {
			if tools[i], err = present(tx, row); err != nil {
				return nil, err
			}
			if tools[i].Blocked, err = blocked(tx, row); err != nil {
				return nil, err
			}
			if tools[i].Duplicate, err = duplicate(tx, row); err != nil {
				return nil, err
			}
		}
		coverage, err = toolrows.ReadCoverage(tx)
		return tools, err
	})
	if err != nil {
		return nil, err
	}
	if err := askGateway(ctx, scope, rows, tools); err != nil {
		return nil, err
	}
	hosts := &operation.Hosts{Resolver: a.scope().Resolver}
	for i, row := range rows {
		covering := a.covering(ctx, coverage, row, hosts)
		if tools[i].Quarantines = len(covering); len(covering) > 0 && !covering[0].Partial {
			tools[i].Quarantine, tools[i].Quarantined = &covering[0], true
		}
	}
	return tools, nil
}

// askGateway marks the tools that are blocked for a reason that only compiling them shows,
// such as a policy that reads an argument which the tool has lost.
func askGateway(ctx context.Context, scope txn.Scope, rows []toolrows.StoredRow, tools []Tool) error {
	publishers := map[string]string{}
	for i, row := range rows {
		if row.Value.Active && tools[i].Blocked == "" {
			publishers[row.ID] = row.Value.Publisher.ID
		}
	}
	if scope.Blocked == nil || len(publishers) == 0 {
		return nil
	}
	reasons, err := scope.Blocked(ctx, scope.Tenant, publishers)
	for i, t := range tools {
		if why := cmp.Or(err, reasons[t.ID]); why != nil && publishers[t.ID] != "" {
			tools[i].Blocked = why.Error() // A gateway that cannot load the tenant serves none of it, and Security must still see the rows.
		}
	}
	return ctx.Err()
}

// blocked returns [Tool.Blocked], as far as the stored configuration shows it.
func blocked(tx *txn.Tx, row toolrows.StoredRow) (reason string, _ error) {
	if row.Value.Held {
		return "a republish changed its HTTP method", nil
	}
	if !row.Value.Active || row.Value.Publisher.Kind != txn.Toolset {
		return "", nil
	}
	parts, err := toolrows.PartsOf(tx, row)
	if errors.Is(err, txn.ErrUnreadable) {
		return toolrows.ErrIncomplete.Error(), nil
	}
	if err != nil {
		return "", err
	}
	parts.Toolset = row.Value.PublisherName
	if _, denied := parts.Check(); denied != nil {
		reason = denied.Error()
	}
	return reason, nil
}

func duplicate(tx *txn.Tx, row toolrows.StoredRow) (bool, error) {
	holders, err := toolrows.Clashing(tx, row)
	return len(holders) > 0, err
}

// toolOf returns a row as a Tool, with IDs for its [Tool.refs].
func toolOf(tenant string, stored toolrows.StoredRow) Tool {
	row := stored.Value
	return Tool{
		Tenant: tenant, ID: stored.ID, Name: stored.Name, Kind: row.Kind,
		Publisher: registry.Publisher{Kind: registry.PublisherKind(row.Publisher.Kind), Name: row.PublisherName},
		Mapping:   row.Mapping, Endpoint: row.Endpoint, Operation: row.Operation,
		Rules: registry.Rules(row.InForce()), RequiredPolicy: row.Required, Active: row.Active, Unknown: stored.Unknown.String(),
	}
}

func (t *Tool) refs() []txn.Ref {
	return []txn.Ref{
		{Kind: txn.Mapping, Field: &t.Mapping},
		{Kind: txn.Policy, Field: &t.Rules.Policy},
		{Kind: txn.AuthProfile, Field: &t.Rules.Auth},
		{Kind: txn.Policy, Field: &t.RequiredPolicy},
	}
}

func present(tx *txn.Tx, stored toolrows.StoredRow) (Tool, error) {
	t, publisher := toolOf(tx.Tenant, stored), stored.Value.Publisher
	err := tx.Unresolve(append(t.refs(), txn.Ref{Kind: publisher.Kind, Field: &publisher.ID}))
	t.Orphan = publisher.ID == txn.Deleted
	return t, err
}

func byName(a, b toolrows.StoredRow) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

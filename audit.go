package mcpgov

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/auditsearch"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// Audit returns a page of the audit records of q.Tenant, newest first, and the
// cursor of the next page, which is empty on the last. Security reads them all,
// and a publisher those of the toolsets and exposures that it manages. The
// records of a deleted one stay with whoever manages all of its kind.
//
// A client is given by its ID or its present name, and its calls under earlier
// names match too. A name or an ID that nothing has had matches nothing.
func (g *Gateway) Audit(ctx context.Context, actor access.Actor, q payloadlog.Query) (records []payloadlog.Record, next string, err error) {
	if records, next, err = g.auditPage(ctx, actor, q); err == nil && slices.ContainsFunc(records, lacksKeyName) {
		err = g.nameKeys(ctx, actor, q.Tenant, records)
	}
	if err != nil {
		return nil, "", err
	}
	return records, next, nil
}

// auditPage is [Gateway.Audit] with the records exactly as they are stored.
func (g *Gateway) auditPage(ctx context.Context, actor access.Actor, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	role := reviewerRole(actor)
	scope := txn.Scope{Store: g.store, Actor: actor, Tenant: q.Tenant}
	search, err := txn.Read(ctx, scope, role, func(tx *txn.Tx) (*auditsearch.Search, error) {
		return auditsearch.New(tx, q, role == access.Security)
	})
	if err != nil {
		return nil, "", err
	}
	return search.Page(ctx, g.audit)
}

// lacksKeyName reports whether a record has a key, and is from before records named them.
func lacksKeyName(r payloadlog.Record) bool {
	return r.KeyID != "" && r.KeyName == "" && r.Claims == nil
}

// nameKeys gives such records the names that their keys have now.
func (g *Gateway) nameKeys(ctx context.Context, actor access.Actor, tenant string, records []payloadlog.Record) error {
	scope := txn.Scope{Store: g.store, Actor: actor, Tenant: tenant}
	return scope.View(ctx, reviewerRole(actor), func(tx *txn.Tx) error {
		for i, r := range records {
			if !lacksKeyName(r) {
				continue
			}
			name, err := tx.Name(txn.Key, r.KeyID)
			if err != nil {
				return fmt.Errorf("naming the key of record %s: %w", r.ExecutionID, err)
			}
			if name != txn.Deleted {
				records[i].KeyName = string(g.redactor.Redact([]byte(name)))
			}
		}
		return nil
	})
}

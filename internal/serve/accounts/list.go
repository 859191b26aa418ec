package accounts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// scanSize is how many entries are read at once.
const scanSize = 256

var idForm = regexp.MustCompile(`^[0-9a-f-]{36}(\.[a-z2-7]{32}){2}$`)

// scanned is an entry, with a snapshot that is no older than it.
type scanned struct {
	store.Entry
	snapshot *catalog.Snapshot
}

// scan yields the entries under a prefix, after a key.
func (s *Service) scan(ctx context.Context, tenant, prefix, after string) iter.Seq2[scanned, error] {
	return func(yield func(scanned, error) bool) {
		for more := s.State != nil; more; {
			var snapshot *catalog.Snapshot
			entries, err := s.State.Scan(ctx, tenant, prefix, store.Page{After: after, Limit: scanSize})
			if err == nil && len(entries) > 0 {
				snapshot, err = s.Catalog.Latest(ctx, tenant)
			}
			if err != nil {
				yield(scanned{}, err)
				return
			}
			for _, entry := range entries {
				if after = entry.Key; !yield(scanned{entry, snapshot}, nil) {
					return
				}
			}
			more = len(entries) == scanSize
		}
	}
}

// connections yields those that have not ended, of the IDs with a prefix and after another.
func (s *Service) connections(ctx context.Context, tenant, prefix, after string) iter.Seq2[account.Connection, error] {
	return func(yield func(account.Connection, error) bool) {
		for entry, err := range s.scan(ctx, tenant, connectionPrefix+prefix, connectionPrefix+after) {
			if err != nil {
				yield(account.Connection{}, err)
				return
			}
			var r record
			if json.Unmarshal(entry.Value, &r) != nil {
				continue
			}
			if t, ok := r.terms(tenant, entry.snapshot); ok && connectionPrefix+t.id == entry.Key && !yield(r.present(t), nil) {
				return
			}
		}
	}
}

func (s *Service) find(ctx context.Context, tenant, id string) (account.Connection, error) {
	if idForm.MatchString(id) {
		for c, err := range s.connections(ctx, tenant, id, "") {
			return c, err
		}
	}
	return account.Connection{}, txn.NotFound(txn.Connection, id)
}

// List returns a page of a tenant's connections, to an admin.
func (s *Service) List(ctx context.Context, scope txn.Scope, q account.Query) (_ []account.Connection, next string, _ error) {
	prefix, err := txn.Read(ctx, scope, access.Admin, func(tx *txn.Tx) (string, error) {
		if q.Profile == "" {
			return "", nil
		}
		return tx.ID(txn.AuthProfile, q.Profile)
	})
	if err != nil {
		return nil, "", err
	}
	if q.After != "" && !idForm.MatchString(q.After) {
		return nil, "", problem.List{{Path: "after", Message: "must be the cursor that came with the previous page"}}
	}
	page := txn.Pager[account.Connection]{Limit: q.Limit}
	for c, err := range s.connections(ctx, scope.Tenant, prefix, q.After) {
		if err != nil {
			return nil, "", err
		}
		if !page.Add(c.ID, c) {
			break
		}
	}
	return page.Items, page.Next, nil
}

// Disconnect ends a connection for an admin. The state cannot be written within an update,
// so the history follows: ending access matters more than the note of it.
func (s *Service) Disconnect(ctx context.Context, scope txn.Scope, id string) error {
	if err := scope.View(ctx, access.Admin, func(*txn.Tx) error { return nil }); err != nil {
		return err
	}
	c, err := s.find(ctx, scope.Tenant, id)
	if err != nil {
		return err
	}
	if err := s.remove(ctx, scope.Tenant, id); err != nil {
		return err
	}
	err = scope.Update(context.WithoutCancel(ctx), access.Admin, func(tx *txn.Tx) error {
		return txn.Record(tx, txn.Change{Action: "delete", Kind: txn.Connection, Name: c.Profile + "/" + holderName(c.Holder)}, &c, nil)
	})
	if err != nil {
		return fmt.Errorf("the account is disconnected, but the history does not say so: %w", err)
	}
	return nil
}

func holderName(h account.Holder) string {
	if h.Subject != "" {
		return h.Subject
	}
	return h.TokenSubject + h.KeyID
}

// Own returns a caller's connections.
func (s *Service) Own(ctx context.Context, caller access.Caller) (own []account.Connection, _ error) {
	snapshot, err := s.Catalog.Latest(ctx, caller.Tenant)
	if err != nil {
		return nil, err
	}
	for _, profileID := range snapshot.ConnectingProfiles() {
		for c, err := range s.connections(ctx, caller.Tenant, holderPrefix(profileID, account.HolderOf(caller)), "") {
			if err != nil {
				return nil, err
			}
			if c.HeldBy(caller) {
				own = append(own, c)
			}
		}
	}
	return own, nil
}

// DisconnectOwn ends one of a caller's connections.
func (s *Service) DisconnectOwn(ctx context.Context, caller access.Caller, id string) error {
	own, err := s.Own(ctx, caller)
	if err != nil {
		return err
	}
	for _, c := range own {
		if c.ID == id {
			s.log(c.Parties).Info("mcpgov: an account was disconnected by its holder")
			return s.remove(ctx, caller.Tenant, id)
		}
	}
	return txn.NotFound(txn.Connection, id)
}

// Sweep deletes what changes to the configuration have ended, and returns how many entries
// that was. It passes over a tenant that has not changed. It is for one goroutine.
func (s *Service) Sweep(ctx context.Context) (deleted int, _ error) {
	tenants, err := s.Catalog.Store.Tenants(ctx)
	if err != nil {
		return 0, err
	}
	swept := make(map[string]store.Revision, len(tenants))
	var failures []error
	for _, tenant := range tenants {
		revision, err := s.Catalog.Store.Revision(ctx, tenant)
		for _, prefix := range []string{connectionPrefix, issuerPrefix} {
			if err == nil && revision != s.swept[tenant] {
				var n int
				n, err = s.sweep(ctx, tenant, prefix)
				deleted += n
			}
		}
		if failures = append(failures, err); err == nil {
			swept[tenant] = revision
		}
	}
	s.swept = swept
	return deleted, errors.Join(failures...)
}

func (s *Service) sweep(ctx context.Context, tenant, prefix string) (deleted int, _ error) {
	for entry, err := range s.scan(ctx, tenant, prefix, "") {
		if err == nil && ended(tenant, entry) {
			err = sealed.Remove(ctx, s.State, tenant, entry.Key)
			deleted++
		}
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}

// ended reports whether a connection or a pin is known to be of no more use.
// What this version cannot read is left to one that can.
func ended(tenant string, entry scanned) bool {
	var p party
	if json.Unmarshal(entry.Value, &p) != nil {
		return false
	}
	if server, pinned := strings.CutPrefix(entry.Key, issuerPrefix); pinned {
		connectable, ok := entry.snapshot.Connectable(p.ProfileID, p.TargetID)
		return !ok || !connectable.Unknown && p.server(connectable) != server
	}
	t, ok := p.terms(tenant, entry.snapshot)
	return !ok || !t.connectable.Unknown && connectionPrefix+t.id != entry.Key
}

package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/apikey"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A View is a snapshot as one authenticated caller sees it.
type View struct {
	Caller access.Caller

	snapshot *Snapshot
	client   *txn.Object[clientapp.Client]
	// only is the name of the one publisher in view, or "" for all.
	only string
	// expires is when the caller's key does, or zero.
	expires   time.Time
	withItems lazy[[]*publisher]
}

// Identify returns the caller that an API key's secret stands for, or the zero
// Caller. Whether the key still works is for [Snapshot.View] to say.
func (s *Snapshot) Identify(secret string) access.Caller {
	hash := apikey.HashOf(secret)
	key := s.keysByHash.get(hash.Index())
	if key == nil || !key.Value.Hash.Equal(hash) {
		return access.Caller{}
	}
	return access.Caller{Tenant: s.tenant.name, KeyID: key.ID}
}

// View returns the caller's view of one publisher, or of all if only is "". It
// returns nil for a caller whose client or key is unknown or does not work.
func (s *Snapshot) View(caller access.Caller, only string) *View {
	v := &View{Caller: caller, snapshot: s, client: s.clientsByName.get(caller.Client), only: only}
	if caller.KeyID != "" {
		key := s.keys.get(caller.KeyID)
		if key == nil || key.Unknown != nil || key.Value.Key.Status(time.Now()) != clientapp.Valid {
			return nil
		}
		v.client, v.Caller.Claims, v.expires = s.clients.get(key.Value.ClientID), key.Value.Key.Claims, key.Value.Key.ExpiresAt
	}
	if v.client == nil || v.client.Unknown != nil || !isTrue(v.client.Value.Active) || caller.Tenant != s.tenant.name {
		return nil
	}
	v.Caller.Client = v.client.Name
	return v
}

// Current confirms the configuration with the store again, and returns the caller's
// view of it, which is nil if the caller is no longer let in.
func (v *View) Current(ctx context.Context) (*View, error) {
	t := v.snapshot.tenant
	s, err := t.current(ctx, t.catalog.MaxStaleness)
	if err != nil {
		return nil, err
	}
	return s.View(v.Caller, v.only), nil
}

// SameAs reports whether two views of one caller show the same configuration.
func (v *View) SameAs(other *View) bool { return v.snapshot == other.snapshot }

// Revision returns the revision of the configuration in view.
func (v *View) Revision() int64 { return int64(v.snapshot.checkpoint.Revision) }

// Lookup returns the tool that is called by the name, whether or not the caller
// may use it, or nil.
func (v *View) Lookup(name string) *Tool { return v.snapshot.tool(name) }

// Wait returns nil once the view may be out of date: the configuration has
// changed, or the caller's key has expired.
func (v *View) Wait(ctx context.Context) error {
	waiting := ctx
	if !v.expires.IsZero() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, v.expires)
		defer cancel()
	}
	err := v.snapshot.tenant.wait(waiting, v.snapshot)
	if errors.Is(err, context.DeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

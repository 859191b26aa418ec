package serve

import (
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
)

// KeepSessions has the sessions with upstream servers shared among replicas, and ended
// with their owners' access. It must come before the first call.
func (p *Pipeline) KeepSessions(c *catalog.Catalog) {
	keeper := p.Sources.Keeper()
	keeper.Keep(source.KeeperOptions{
		State: p.Shared, Private: p.State == nil, Cipher: p.Cipher, Logger: p.Logger,
		Tenants: c.Store.Tenants, Reach: p.reach(c, accounts.Token{}),
		Allowed: func(ctx context.Context, tenant string) (func(source.Owner) bool, error) {
			snapshot, err := c.Latest(ctx, tenant)
			return snapshot.Allows, err
		},
	})
	p.Accounts.Disconnected = func(ctx context.Context, tenant string, last accounts.Token) {
		if err := keeper.EndAccount(ctx, tenant, last.Connection, p.reach(c, last)); err != nil {
			p.Logger.Warn("mcpgov: a disconnected account's sessions with MCP servers are left to expire", "tenant", tenant, "error", err)
		}
	}
}

// reach returns a [source.Reach] that sends what a call of the owner's would. For an
// account, that is the token given, or else the one that is stored.
func (p *Pipeline) reach(c *catalog.Catalog, given accounts.Token) source.Reach {
	return func(ctx context.Context, as source.Source, o source.Owner) (kept source.Doer, _ error) {
		snapshot, err := c.Latest(ctx, o.Tenant)
		if err != nil {
			return nil, err
		}
		route := snapshot.RouteOf(o)
		if route == nil {
			return nil, errors.New("the target or the auth profile has changed")
		}
		route.Source = as
		credential, err := p.Sender.Credential(ctx, route)
		if token := given; err == nil && o.Account != "" {
			if token.Connection != o.Account {
				token, err = p.Accounts.TokenOf(ctx, snapshot, o)
			}
			credential = credential.ForUser(token.Value)
		}
		if err != nil {
			return nil, err
		}
		err = p.Sender.Connect(ctx, route, credential, correlation.IDs{Execution: txn.NewID()}, func(_ context.Context, do source.Doer) error {
			kept = do
			return nil
		})
		return kept, err
	}
}

func (c *call) Owner() source.Owner {
	o := c.view.OwnerOf(c.tool)
	o.Account = c.userToken.Connection
	return o
}

// EndConnection ends the caller's sessions with upstream servers that belong to one of
// its connections, which is a [source.Client]'s Session.
func (s Session) EndConnection(ctx context.Context, connection string) error {
	return s.Pipeline.Sources.Keeper().EndConnection(ctx, s.View.ClientID(), s.View.Caller, connection)
}

// AnnounceRoots tells the upstream servers of a connection that its roots have changed.
func (s Session) AnnounceRoots(ctx context.Context, connection string) error {
	return s.Pipeline.Sources.Keeper().AnnounceRoots(ctx, s.View.ClientID(), s.View.Caller, connection)
}

package mcpgov

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// Accounts lets users connect their own accounts, for the auth profiles of the type
// authorizationCode. Package portal/connect has pages for it. Each step may run on
// another replica. A refusal wraps one of the errors of package account.
//
// The host vouches for each caller that it passes, as from [Gateway.Authenticate] or its own
// sign-in. [account.Parties.HeldBy] says what such a caller must have.
type Accounts struct{ accountsHandle }

// accountsHandle lets package portal/connect reach the service, and keeps the embedded field unexported.
type accountsHandle = txn.Handle[*accounts.Service]

// Accounts returns the users' side of connections. [Gateway.Connections] is the admins'.
func (g *Gateway) Accounts() Accounts { return Accounts{txn.NewHandle(g.pipeline.Accounts)} }

// RedirectURL returns the redirect URI to register with an auth profile's provider, or ""
// if there is none. Each profile has its own, so that no provider is sent another's code.
func (a Accounts) RedirectURL(tenant, profile string) string {
	return txn.Of(a).RedirectURL(tenant, profile)
}

// Link says what the link with the ID is for, and changes nothing. Anyone may have
// opened it, so show its names only to the holder.
func (a Accounts) Link(ctx context.Context, id string) (account.Link, error) {
	return txn.Of(a).Link(ctx, id)
}

// Begin starts the authorization that a link invites, if the caller is its holder. It
// replaces one that was begun before. The link lasts until one has succeeded.
func (a Accounts) Begin(ctx context.Context, id string, caller access.Caller) (account.Authorization, error) {
	return txn.Of(a).Begin(ctx, id, caller)
}

// Finish takes the query with which a browser came back to a profile's [Accounts.RedirectURL],
// and the [account.Authorization.Binding] that this browser has kept. It works once.
func (a Accounts) Finish(ctx context.Context, tenant, profile string, query url.Values, binding string) (account.Connection, error) {
	return txn.Of(a).Finish(ctx, a.RedirectURL(tenant, profile), query, binding)
}

// List returns the connections that the caller holds in its tenant.
func (a Accounts) List(ctx context.Context, caller access.Caller) ([]account.Connection, error) {
	return txn.Of(a).Own(ctx, caller)
}

// Disconnect deletes one of the caller's connections. Any other is problem.ErrNotFound.
func (a Accounts) Disconnect(ctx context.Context, caller access.Caller, id string) error {
	return txn.Of(a).DisconnectOwn(ctx, caller, id)
}

// Connections is an admin's view of the accounts that a tenant's users have connected. Only an admin
// may list or disconnect them, and nobody can read their tokens.
type Connections struct {
	service *accounts.Service
	scope   txn.Scope
}

// Connections returns a tenant's connections, for the actor.
func (g *Gateway) Connections(actor access.Actor, tenant string) Connections {
	return Connections{g.pipeline.Accounts, txn.Scope{Store: g.store, Actor: actor, Tenant: tenant, Redactor: g.redactor}}
}

// List returns a page of connections, and the cursor of the next page, which is empty on the last.
func (c Connections) List(ctx context.Context, q account.Query) (items []account.Connection, next string, err error) {
	return c.service.List(ctx, c.scope, q)
}

// Disconnect deletes a connection, and notes that in the history. The holder's next call gets a link.
func (c Connections) Disconnect(ctx context.Context, id string) error {
	return c.service.Disconnect(ctx, c.scope, id)
}

func validConnectURL(address string) error {
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(address, "?# ")) {
		return errors.New("must be an absolute http or https URL with no query, such as https://gateway.example/connect")
	}
	return nil
}

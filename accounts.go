package mcpgov

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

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
type Accounts struct{ service *accounts.Service }

// Accounts returns the users' side of connections. [Gateway.Connections] is the admins'.
func (g *Gateway) Accounts() Accounts { return Accounts{g.pipeline.Accounts} }

// URL returns [Options.ConnectURL] without a final slash, or "" if there is none.
func (a Accounts) URL() string { return a.service.URL }

// RedirectURL returns the redirect URI to register with an auth profile's provider, or ""
// if there is none. Each profile has its own, so that no provider is sent another's code.
func (a Accounts) RedirectURL(tenant, profile string) string {
	return a.service.RedirectURL(tenant, profile)
}

// Link says what the link with the ID is for, and changes nothing. Anyone may have
// opened it, so show its names only to the holder.
func (a Accounts) Link(ctx context.Context, id string) (account.Link, error) {
	return a.service.Link(ctx, id)
}

// Begin starts the authorization that a link invites, if the caller is its holder. It
// replaces one that was begun before. The link lasts until one has succeeded.
func (a Accounts) Begin(ctx context.Context, id string, caller access.Caller) (account.Authorization, error) {
	return a.service.Begin(ctx, id, caller)
}

// Finish takes the query with which a browser came back to a profile's [Accounts.RedirectURL],
// and the [account.Authorization.Binding] that this browser has kept. It works once.
func (a Accounts) Finish(ctx context.Context, tenant, profile string, query url.Values, binding string) (account.Connection, error) {
	return a.service.Finish(ctx, a.RedirectURL(tenant, profile), query, binding)
}

// List returns the connections that the caller holds in its tenant.
func (a Accounts) List(ctx context.Context, caller access.Caller) ([]account.Connection, error) {
	return a.service.Own(ctx, caller)
}

// Disconnect deletes one of the caller's connections. Any other is problem.ErrNotFound.
func (a Accounts) Disconnect(ctx context.Context, caller access.Caller, id string) error {
	return a.service.DisconnectOwn(ctx, caller, id)
}

// Remember returns a text for a browser to keep, as in a cookie, so that a user who has
// presented a key need not do so on every page. It is encrypted, holds no credential,
// and is good for nothing but Recall, on any replica, until the time given.
func (a Accounts) Remember(ctx context.Context, caller access.Caller, until time.Time) (string, error) {
	return a.service.Remember(ctx, caller, until)
}

// Recall returns as much of a remembered caller as the methods of Accounts need, and no
// claims. A text that is too old, or not one of the tenant's, is [ErrUnauthenticated].
func (a Accounts) Recall(ctx context.Context, tenant, text string) (access.Caller, error) {
	return a.service.Recall(ctx, tenant, text)
}

// Connections are the accounts that a tenant's users have connected. Only an admin
// may see or end them, and nobody can read their tokens.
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

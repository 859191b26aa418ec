// Package accounts keeps the accounts that users connect for an authorizationCode profile.
// A call without one gets a link (link.go), which leads to an authorization (flow.go), whose
// tokens later calls use and refresh (token.go), until the connection ends (list.go).
//
// All of it is in the store's state, so any replica can take any step.
package accounts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// The prefixes of the keys in the state.
const (
	connectionPrefix = "account/"
	issuerPrefix     = "account-issuer/"
	leasePrefix      = "account-lease/"
	linkPrefix       = "account-link/"
	visitPrefix      = "account-visit/"
)

// A Service keeps connections. It is safe for concurrent use.
type Service struct {
	// URL is where the pages are, without a final slash.
	// Unless it, State and Cipher are all set, no account can be connected.
	URL     string
	State   store.State
	Cipher  store.Cipher
	Catalog *catalog.Catalog
	Sender  *downstream.Sender
	Logger  *slog.Logger
	// Disconnected, if set, is given the last token of each connection to an MCP server that someone ends.
	Disconnected func(ctx context.Context, tenant string, last Token)

	refreshing sync.WaitGroup
	// swept is the revision at which [Service.Sweep] last went through each tenant.
	swept map[string]store.Revision
}

// Wait returns once the refreshes under way have stored their tokens. No call may be running.
func (s *Service) Wait() { s.refreshing.Wait() }

// RedirectURL returns where a profile's provider sends browsers back to, or "".
func (s *Service) RedirectURL(tenant, profile string) string {
	if s.URL == "" {
		return ""
	}
	return s.URL + account.CallbackPath + url.PathEscape(tenant) + "/" + url.PathEscape(profile)
}

// Check returns what the gateway lacks to connect accounts, if anything.
func (s *Service) Check() error {
	switch {
	case s.State == nil:
		return errors.New("users' tokens are kept in the store, and this one does not implement store.State")
	case s.Cipher == nil:
		return errors.New("users' tokens are kept encrypted, and the gateway has no cipher (Options.Cipher, or a master key)")
	case s.URL == "":
		return errors.New("the gateway has no pages at which to connect an account (Options.ConnectURL)")
	}
	return nil
}

// A pairing is an auth profile and a target, by their IDs.
type pairing struct {
	ProfileID string `json:"profile"`
	TargetID  string `json:"target"`
	// MCP reports that the target is an MCP server, whose URL is the resource that tokens are for.
	MCP bool `json:"mcp,omitempty"`
}

// A party is whom and what a connection is for. It is stored, and so holds no name.
type party struct {
	pairing
	ClientID string         `json:"client"`
	Holder   account.Holder `json:"holder"`
}

// terms are what a party comes to in one snapshot.
type terms struct {
	party
	names       account.Parties
	connectable catalog.Connectable
	// id is that of the party's connection. It is another after any change that ends
	// one, so a connection that has ended is never found, even before it is deleted.
	id string
}

// terms reports false if the party can have no connection.
func (p party) terms(tenant string, snapshot *catalog.Snapshot) (terms, bool) {
	connectable, ok := snapshot.Connectable(p.ProfileID, p.TargetID)
	client, key, held := snapshot.Holders(p.ClientID, p.Holder.KeyID)
	if !ok || !held {
		return terms{}, false
	}
	target := connectable.Target
	return terms{
		party: p, connectable: connectable, id: p.connectionID(connectable, snapshot.Life(p.ClientID)),
		names: account.Parties{
			Tenant: tenant, Holder: p.Holder, KeyName: key, Client: client,
			Profile: connectable.Profile.Name, Target: target.Name, Service: cmp.Or(target.Label, target.Name),
		},
	}, true
}

func (p party) connectionID(connectable catalog.Connectable, clientLife string) string {
	return holderPrefix(p.ProfileID, p.Holder) + digest(p.ClientID+clientLife, p.server(connectable))
}

// server sums up where tokens come from and go. The epoch alone would do, if
// an earlier version of the gateway, which keeps none, could not change a target.
func (p pairing) server(connectable catalog.Connectable) string {
	a, epoch, target := connectable.Profile, connectable.Epoch.Server, source.Origin(connectable.Target.URL)
	if p.MCP {
		epoch, target = epoch+" "+connectable.Epoch.URL, connectable.Target.URL
	}
	return digest(p.ProfileID, p.TargetID, epoch, target, a.Issuer, a.AuthURL, a.TokenURL, a.ClientID, a.Resource)
}

func (p pairing) resource(connectable catalog.Connectable) string {
	if p.MCP {
		return cmp.Or(connectable.Profile.Resource, connectable.Target.URL)
	}
	return connectable.Profile.Resource
}

func (t terms) tenant() string { return t.names.Tenant }

func (t terms) route() *source.Route {
	return &source.Route{Tenant: t.tenant(), Target: t.connectable.Target, Auth: t.connectable.Profile}
}

func (s *Service) log(n account.Parties) *slog.Logger {
	return s.Logger.With("tenant", n.Tenant, "client", n.Client, "subject", n.Subject, "keyId", n.KeyID, "profile", n.Profile, "target", n.Target)
}

// holderPrefix begins the IDs of a holder's connections by a profile.
func holderPrefix(profileID string, h account.Holder) string {
	return profileID + "." + digest(h.Issuer, h.TokenSubject, h.Subject, h.KeyID) + "."
}

// digest returns 160 bits, as 32 small letters and digits.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20]))
}

// A record is a stored connection. Only its grant is encrypted, so that it can be
// listed and ended even if the key is lost.
type record struct {
	party
	Scopes      []string  `json:"scopes,omitempty"`
	ConnectedAt time.Time `json:"connectedAt"`
	RefreshedAt time.Time `json:"refreshedAt,omitzero"`
	Grant       []byte    `json:"grant"`
}

// Tokens returns where the grants are, for a change of key. Whatever else is sealed soon expires.
func Tokens() sealed.Place { return sealed.Place{Prefix: connectionPrefix, Member: "grant"} }

func (r record) present(t terms) account.Connection {
	return account.Connection{ID: t.id, Parties: t.names, Scopes: r.Scopes, ConnectedAt: r.ConnectedAt, RefreshedAt: r.RefreshedAt}
}

// A connection is a record with its grant decrypted.
type connection struct {
	record
	grant
	version store.Version
}

// load returns [store.ErrNotFound] if there is no connection.
func (s *Service) load(ctx context.Context, t terms) (c connection, err error) {
	key := connectionPrefix + t.id
	entry, err := s.State.Load(ctx, t.tenant(), key)
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(entry.Value, &c.record); err != nil {
		return c, fmt.Errorf("the stored connection is unreadable: %w", err)
	}
	c.version = entry.Version
	c.grant, err = open[grant](ctx, s.Cipher, t.tenant(), key, c.Grant)
	return c, err
}

// save writes a connection over its version.
func (s *Service) save(ctx context.Context, t terms, c connection) (err error) {
	key := connectionPrefix + t.id
	if c.Grant, err = seal(ctx, s.Cipher, t.tenant(), key, c.grant); err != nil {
		return err
	}
	var expires time.Time
	if c.RefreshToken == "" {
		expires = c.Expiry
	}
	return s.put(ctx, t.tenant(), key, c.version, c.record, expires)
}

func (s *Service) put(ctx context.Context, tenant, key string, old store.Version, value any, expires time.Time) error {
	data, err := json.Marshal(value)
	if err == nil {
		_, err = s.State.Swap(ctx, tenant, key, old, data, expires)
	}
	return err
}

func seal[T any](ctx context.Context, cipher store.Cipher, tenant, key string, value T) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return sealed.Seal(ctx, cipher, tenant, key, data)
}

func open[T any](ctx context.Context, cipher store.Cipher, tenant, key string, stored []byte) (value T, err error) {
	data, err := sealed.Open(ctx, cipher, tenant, key, stored)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

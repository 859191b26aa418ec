// Package account describes the accounts that users connect for an auth profile of the
// type authorizationCode. These are plain values, and none holds a token. A gateway's
// Accounts and Connections methods work with them, and package portal/connect has the pages.
package account

import (
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
)

// The paths of the pages, below the gateway's ConnectURL.
const (
	// LinkPath is followed by a link's ID.
	LinkPath = "/link/"
	// CallbackPath is followed by a tenant, a slash and the name of an auth profile.
	CallbackPath = "/callback/"
)

// The ways in which connecting an account is refused. Their own texts are fit to show
// to a user. An error that wraps one may say more, which is for operators.
var (
	// ErrExpired is for a link or an authorization that is unknown, used or too old, and
	// for one whose client, key or auth profile has gone or changed.
	ErrExpired = errors.New("this link has expired or has been used; call the tool again for a new one")
	// ErrWrongCaller means that someone else has opened a caller's link.
	ErrWrongCaller = errors.New("this link is for someone else")
	// ErrWrongBrowser means that the provider's answer came without the [Authorization.Binding].
	ErrWrongBrowser = errors.New("connecting was begun in another browser")
	// ErrDenied means that the user, or the provider, has declined.
	ErrDenied = errors.New("access was not granted")
	// ErrProvider means that the provider could not be found or reached, or gave no usable answer.
	ErrProvider = errors.New("the provider could not complete the connection")
)

// A Holder is the user to whom a connection belongs: the caller's subject or, for a caller without
// one, its API key.
type Holder struct {
	// Subject is the caller's. Issuer and TokenSubject are those of its token, if it has one.
	Subject      string `json:"subject,omitempty"`
	Issuer       string `json:"issuer,omitempty"`
	TokenSubject string `json:"tokenSubject,omitempty"`
	// KeyID is set only if the others are not.
	KeyID string `json:"keyId,omitempty"`
}

// HolderOf returns the holder of a caller's connections. It is the zero Holder, which can
// have none, if nothing tells the caller from the other users of its client.
func HolderOf(c access.Caller) Holder {
	if c.Subject != "" || c.Token.Issuer != "" && c.Token.Subject != "" {
		return Holder{Subject: c.Subject, Issuer: c.Token.Issuer, TokenSubject: c.Token.Subject}
	}
	return Holder{KeyID: c.KeyID}
}

// Parties say whose account is connected, and to what.
type Parties struct {
	Tenant string `json:"tenant"`
	Holder
	// KeyName is the name of the key with KeyID, if it has one.
	KeyName string `json:"keyName,omitempty"`
	// Client, Profile and Target are names. Service is the target's label, or else its name.
	Client  string `json:"client"`
	Profile string `json:"profile"`
	Target  string `json:"target"`
	Service string `json:"service"`
}

// HeldBy reports whether the caller is the holder. Someone who has signed in to the host
// needs no Client. A subject without an issuer is not the holder if it names another
// client, since each may have its own names for users.
func (p Parties) HeldBy(c access.Caller) bool {
	sameUsers := p.Issuer != "" || p.KeyID != "" || c.Client == "" || c.Client == p.Client
	return p.Holder != Holder{} && c.Tenant == p.Tenant && HolderOf(c) == p.Holder && sameUsers
}

// A Link invites one caller to connect an account. It proves nothing about whoever opens it.
type Link struct {
	Parties
	// Scopes are those that the auth profile asks for.
	Scopes    []string
	ExpiresAt time.Time
}

// An Authorization is a visit to the provider, which a holder is about to make.
type Authorization struct {
	// URL is where to send the browser.
	URL string
	// Binding is a secret for that browser alone to keep, as in a cookie, and bring back to
	// the callback. Otherwise the URL could be passed on, for someone else to consent at.
	Binding   string
	ExpiresAt time.Time
}

// A Connection is an account that one client's calls to one target use for one holder.
//
// It ends for good when its client or profile is deleted, or its key is revoked or deleted; when
// the profile gains a scope, loses the target, or gets another type, endpoint, issuer, client ID,
// resource or audience; and when the target moves to another origin or, for an MCP server, to
// another URL. A rename, or a new secret, does not end it.
type Connection struct {
	// ID is safe in a URL's path.
	ID string `json:"id"`
	Parties
	// Scopes are those that were granted.
	Scopes      []string  `json:"scopes,omitempty"`
	ConnectedAt time.Time `json:"connectedAt"`
	// RefreshedAt is zero until the first token has been replaced.
	RefreshedAt time.Time `json:"refreshedAt,omitzero"`
}

// A Query selects a page of a tenant's connections.
type Query struct {
	// Profile, if set, is the name of the only auth profile.
	Profile string
	// After and Limit are as in store.Page.
	After string
	Limit int
}

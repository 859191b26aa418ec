package accounts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// A visit is an authorization that has begun. It is stored encrypted, and its Secret is in the OAuth state.
type visit struct {
	invitation
	Binding  string              `json:"binding"`
	Verifier string              `json:"verifier"`
	Redirect string              `json:"redirect"`
	Provider downstream.Provider `json:"provider"`
}

// Begin starts the authorization that a link invites.
func (s *Service) Begin(ctx context.Context, id string, caller access.Caller) (none account.Authorization, _ error) {
	t, _, err := s.follow(ctx, id)
	if err != nil {
		return none, err
	}
	if !t.names.HeldBy(caller) {
		return none, account.ErrWrongCaller
	}
	client, provider, err := s.discover(ctx, t)
	if err != nil {
		return none, s.providerFailed(t, err)
	}
	v := visit{invitation{t.party, t.id, rand.Text()}, rand.Text(), oauth2.GenerateVerifier(), s.RedirectURL(t.tenant(), t.connectable.Profile.Name), provider}
	state, expires := ticket{t.tenant(), digest(t.id), v.Secret}, time.Now().Add(linkLife)
	key := visitPrefix + state.place
	value, err := seal(ctx, s.Cipher, t.tenant(), key, v)
	if err != nil {
		return none, err
	}
	err = sealed.Overwrite(ctx, s.State, t.tenant(), key, func(version store.Version) error {
		_, err := s.State.Swap(ctx, t.tenant(), key, version, value, expires)
		return err
	})
	if err != nil {
		return none, err
	}
	return account.Authorization{URL: client.AuthURL(provider, v.Redirect, state.String(), v.Verifier), Binding: v.Binding, ExpiresAt: expires}, nil
}

// A pin is the issuer that a target has named, and users have connected by. The client's
// secret is for that one, so a server that names another later is not believed.
type pin struct {
	pairing
	Issuer string `json:"issuer"`
}

func (t terms) pinKey() string { return issuerPrefix + t.server(t.connectable) }

func (s *Service) discover(ctx context.Context, t terms) (client downstream.CodeClient, provider downstream.Provider, err error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	if client, err = s.Sender.CodeClient(ctx, t.route()); err != nil {
		return client, provider, err
	}
	if provider, err = client.Provider(ctx, t.resource(t.connectable)); err != nil {
		return client, provider, err
	}
	entry, err := s.State.Load(ctx, t.tenant(), t.pinKey())
	var pinned pin
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = nil
	case err == nil && (json.Unmarshal(entry.Value, &pinned) != nil || pinned.Issuer != provider.Issuer):
		err = fmt.Errorf("the target now names the issuer %.200q, and not %.200q; if that is right, set it as the profile's issuer", provider.Issuer, pinned.Issuer)
	}
	return client, provider, err
}

// Finish takes the answer that came to a redirect URI, and keeps the tokens.
func (s *Service) Finish(ctx context.Context, redirect string, query url.Values, binding string) (none account.Connection, _ error) {
	tenant, v, err := s.endVisit(ctx, query.Get("state"), binding)
	if err != nil {
		return none, err
	}
	// The state is spent, so a browser that leaves now must not cost the user their consent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseLife)
	defer cancel()
	t, err := s.current(ctx, tenant, v.invitation)
	switch refusal := query.Get("error"); {
	case err != nil:
		return none, err
	case redirect != v.Redirect: // The provider has sent the user on to another, and must not get that one's code (RFC 9700, 4.4).
		return none, s.providerFailed(t, errors.New("the answer came to the redirect URI of another auth profile"))
	case !v.Provider.Sent(query):
		return none, s.providerFailed(t, fmt.Errorf("the answer names the issuer %.200q; if that is right, set it as the profile's issuer", query.Get("iss")))
	case refusal == "access_denied":
		return none, account.ErrDenied
	case refusal != "" || query.Get("code") == "":
		return none, s.providerFailed(t, fmt.Errorf("the answer has no code, and the error %.64q", refusal))
	}
	c, err := s.exchange(ctx, t, v, query.Get("code"))
	if err != nil {
		return none, s.providerFailed(t, err)
	}
	if err := s.keep(ctx, t, c); err != nil {
		return none, err
	}
	// What has ended meanwhile may have been swept already.
	if _, err := s.current(ctx, tenant, v.invitation); errors.Is(err, account.ErrExpired) {
		return none, errors.Join(err, sealed.Remove(ctx, s.State, tenant, connectionPrefix+t.id))
	}
	return c.present(t), nil
}

// endVisit returns the visit with a state, to one caller only.
func (s *Service) endVisit(ctx context.Context, state, binding string) (tenant string, v visit, _ error) {
	given, entry, err := s.redeem(ctx, visitPrefix, state)
	if err != nil {
		return "", v, err
	}
	switch v, err = open[visit](ctx, s.Cipher, given.tenant, entry.Key, entry.Value); {
	case err != nil:
		return "", v, err
	case !same(v.Secret, given.secret):
		return "", v, account.ErrExpired
	case !same(v.Binding, binding):
		return "", v, account.ErrWrongBrowser
	}
	if err = s.State.Delete(ctx, given.tenant, entry.Key, entry.Version); errors.Is(err, store.ErrConflict) {
		err = account.ErrExpired
	}
	return given.tenant, v, err
}

func (s *Service) exchange(ctx context.Context, t terms, v visit, code string) (c connection, _ error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	client, err := s.Sender.CodeClient(ctx, t.route())
	if err != nil {
		return c, err
	}
	token, err := client.Exchange(ctx, &v.Provider, v.Redirect, code, v.Verifier)
	if err != nil {
		return c, err
	}
	c.record = record{party: t.party, Scopes: v.Provider.Scopes, ConnectedAt: time.Now().UTC()}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		c.Scopes = strings.Fields(granted)
	}
	c.grant = grant{Token: Token{Connection: rand.Text()}, Provider: v.Provider}.with(token)
	return c, nil
}

// keep stores a new connection in place of any other, and ends its links.
func (s *Service) keep(ctx context.Context, t terms, c connection) error {
	if issuer := c.Provider.Issuer; issuer != t.connectable.Profile.Issuer {
		if err := s.put(ctx, t.tenant(), t.pinKey(), 0, pin{t.pairing, issuer}, time.Time{}); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	err := sealed.Overwrite(ctx, s.State, t.tenant(), connectionPrefix+t.id, func(version store.Version) error {
		c.version = version
		return s.save(ctx, t, c)
	})
	if err != nil {
		return err
	}
	for _, place := range linkPlaces(t) {
		_ = sealed.Remove(ctx, s.State, t.tenant(), linkPrefix+place) // One that stays is still for its holder alone, and expires.
	}
	s.log(t.names).Info("mcpgov: an account was connected")
	return nil
}

func (s *Service) providerFailed(t terms, cause error) error {
	reason := s.Sender.Redactor.Redact([]byte(cause.Error()))
	s.log(t.names).Warn("mcpgov: an account could not be connected", "reason", string(reason))
	return fmt.Errorf("%w: %s", account.ErrProvider, reason)
}

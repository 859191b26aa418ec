package accounts

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

const (
	// linkLife is how long a link works, and then the visit to the provider that it has begun.
	linkLife = 10 * time.Minute
	// leastLinkLife is how long a link must still work to be given out again.
	leastLinkLife = 3 * time.Minute
)

// A ticket names an entry of a tenant's to a browser: it is the ID of a link, or an OAuth state.
// The entry's place follows from its connection, so no number of calls can fill the store.
// Its secret is what cannot be guessed.
type ticket struct{ tenant, place, secret string }

var ticketForm = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z2-7]{32})([A-Z2-7]{26,})$`)

func (t ticket) String() string { return t.tenant + "." + t.place + t.secret }

// redeem returns a ticket's entry. Its secret remains to be compared.
func (s *Service) redeem(ctx context.Context, prefix, text string) (ticket, store.Entry, error) {
	parts := ticketForm.FindStringSubmatch(text)
	if parts == nil || names.Slug(parts[1]) != nil || s.Check() != nil {
		return ticket{}, store.Entry{}, account.ErrExpired
	}
	t := ticket{tenant: parts[1], place: parts[2], secret: parts[3]}
	entry, err := s.State.Load(ctx, t.tenant, prefix+t.place)
	if errors.Is(err, store.ErrNotFound) {
		err = account.ErrExpired
	}
	return t, entry, err
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// An invitation is a stored link, or the first part of a visit.
type invitation struct {
	party
	Connection string `json:"connection"`
	Secret     string `json:"secret"`
}

// current returns the terms of an invitation, if they are still those that it was made on.
func (s *Service) current(ctx context.Context, tenant string, i invitation) (terms, error) {
	snapshot, err := s.Catalog.Latest(ctx, tenant)
	if err != nil {
		return terms{}, err
	}
	t, ok := i.terms(tenant, snapshot)
	if !ok || t.id != i.Connection || t.connectable.Unknown {
		return terms{}, account.ErrExpired
	}
	return t, nil
}

// linkPlaces are two, so that a link can live on while its successor is given out.
func linkPlaces(t terms) []string { return []string{digest(t.id, "1"), digest(t.id, "2")} }

// invite returns the error that tells a caller to connect an account, unless that fails too.
func (s *Service) invite(ctx context.Context, t terms, reason string) error {
	link, err := s.linkFor(ctx, t)
	for errors.Is(err, store.ErrConflict) {
		link, err = s.linkFor(ctx, t)
	}
	if err != nil {
		return err
	}
	return &source.Error{
		Message:    "This tool acts as the user, whose account at " + strings.TrimSuffix(t.names.Service, ".") + " is not connected. The link is for them alone, and works for a few minutes.",
		ConnectURL: s.URL + account.LinkPath + link.String(),
		Reason:     reason,
	}
}

func (s *Service) linkFor(ctx context.Context, t terms) (ticket, error) {
	var oldest store.Entry
	for i, place := range linkPlaces(t) {
		entry, err := s.State.Load(ctx, t.tenant(), linkPrefix+place)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return ticket{}, err
		}
		var link invitation
		if time.Until(entry.Expires) >= leastLinkLife && json.Unmarshal(entry.Value, &link) == nil {
			return ticket{t.tenant(), place, link.Secret}, nil
		}
		if entry.Key = place; i == 0 || entry.Expires.Before(oldest.Expires) {
			oldest = entry
		}
	}
	link := invitation{party: t.party, Connection: t.id, Secret: rand.Text()}
	return ticket{t.tenant(), oldest.Key, link.Secret}, s.put(ctx, t.tenant(), linkPrefix+oldest.Key, oldest.Version, link, time.Now().Add(linkLife))
}

// Link says what a link is for.
func (s *Service) Link(ctx context.Context, id string) (account.Link, error) {
	t, expires, err := s.follow(ctx, id)
	if err != nil {
		return account.Link{}, err
	}
	return account.Link{Parties: t.names, Scopes: append([]string(nil), t.connectable.Profile.Scopes...), ExpiresAt: expires}, nil
}

func (s *Service) follow(ctx context.Context, id string) (_ terms, expires time.Time, _ error) {
	given, entry, err := s.redeem(ctx, linkPrefix, id)
	if err != nil {
		return terms{}, expires, err
	}
	var link invitation
	if json.Unmarshal(entry.Value, &link) != nil || !same(link.Secret, given.secret) {
		return terms{}, expires, account.ErrExpired
	}
	t, err := s.current(ctx, given.tenant, link)
	return t, entry.Expires, err
}

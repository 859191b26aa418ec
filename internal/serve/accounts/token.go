package accounts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

const (
	// leaseLife is how long one replica has a connection's refresh to itself, and so how long
	// its crash holds up the others. What providerTimeout leaves of it is for storing the answer.
	leaseLife       = 25 * time.Second
	providerTimeout = 15 * time.Second
	// expiryMargin is how long before it expires a token is replaced, unless that is over a fifth of its life.
	expiryMargin = 10 * time.Second
	// Those who wait for the store ask again after pauses that grow from the first to the longest.
	firstPause, longestPause = 10 * time.Millisecond, 500 * time.Millisecond
)

// A Token is a user's access token.
type Token struct {
	Value string `json:"value"`
	// Connection is new each time that the account is connected, and Serial counts
	// its refreshes. Value cannot tell, as an issuer may give the same one again.
	Connection string `json:"connection"`
	Serial     int    `json:"serial"`
}

// A grant is the secret part of a connection.
type grant struct {
	Token
	RefreshToken string `json:"refreshToken,omitempty"`
	// Expiry is when to stop using the token, or zero to use it until it is refused.
	Expiry   time.Time           `json:"expiry,omitzero"`
	Provider downstream.Provider `json:"provider"`
}

func (g grant) with(token *oauth2.Token) grant {
	g.Value, g.Serial, g.RefreshToken, g.Expiry = token.AccessToken, g.Serial+1, token.RefreshToken, token.Expiry
	if !g.Expiry.IsZero() {
		g.Expiry = g.Expiry.Add(-min(expiryMargin, time.Until(g.Expiry)/5))
	}
	return g
}

func (g grant) expired() bool { return !g.Expiry.IsZero() && !time.Now().Before(g.Expiry) }

// CheckCall returns why a caller can have no connection for a route, if that is known without
// asking the store. The error is a [*source.Error].
func (s *Service) CheckCall(view *catalog.View, route *source.Route) error {
	if err := s.Check(); err != nil {
		return source.Failed("this tool acts as the user, and the gateway is not set up to connect accounts", err, false)
	}
	if account.HolderOf(view.Caller) == (account.Holder{}) {
		return source.Failed("this tool acts as the user, so it needs a caller who has a key or has signed in", errors.New("the caller has neither a key nor a subject"), false)
	}
	if p := route.Auth; p.AuthURL == "" && p.Issuer == "" && route.Source.Resource(route.Target) == "" {
		return source.Failed("the tool's credential is not available",
			fmt.Errorf("auth profile %q needs authUrl and tokenUrl, or issuer, since target %q is no MCP server", p.Name, route.Target.Name), false)
	}
	return nil
}

// Token returns the caller's token for a tool. It is another than refused, which is
// the one that the target has just answered 401 to, or zero.
// The error is a [*source.Error], which has a link if the caller must connect.
func (s *Service) Token(ctx context.Context, view *catalog.View, tool *catalog.Tool, route *source.Route, refused Token) (Token, error) {
	if err := s.CheckCall(view, route); err != nil {
		return Token{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, route.Timeout())
	defer cancel()
	snapshot, clientID, profileID, targetID := view.AccountOf(tool)
	p := party{pairing{profileID, targetID, route.Source.Resource(route.Target) != ""}, clientID, account.HolderOf(view.Caller)}
	t, ok := p.terms(route.Tenant, snapshot)
	if !ok {
		return Token{}, source.Failed("the tool's credential is not available", errors.New("the auth profile is not for this target"), false)
	}
	token, err := s.token(ctx, t, refused)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = s.invite(ctx, t, "the caller has not connected an account")
	case errors.Is(err, downstream.ErrGrantEnded), errors.Is(err, downstream.ErrGrantRefused):
		err = s.invite(ctx, t, "the caller must connect the account again ("+err.Error()+")")
	}
	if _, explained := errors.AsType[*source.Error](err); err == nil || explained {
		return token, err
	}
	if errors.Is(err, sealed.ErrUnreadable) {
		return Token{}, source.Failed("the user's connection cannot be decrypted, which the gateway's operator must put right", err, false)
	}
	return Token{}, source.Failed("the user's connection is not available", err, true)
}

// token refreshes a token that is of no more use, or waits for whoever does.
func (s *Service) token(ctx context.Context, t terms, stale Token) (Token, error) {
	var awaited bool
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		c, err := s.load(ctx, t)
		switch {
		case err != nil:
			return Token{}, err
		case c.Token != stale && (awaited || !c.expired()):
			return c.Token, nil
		case c.RefreshToken == "":
			return Token{}, fmt.Errorf("%w, and there is no refresh token", downstream.ErrGrantRefused)
		}
		stale, awaited = c.Token, true
		if _, err = s.State.Load(ctx, t.tenant(), leasePrefix+t.id); errors.Is(err, store.ErrNotFound) {
			if token, err := s.refreshApart(ctx, t, stale); !errors.Is(err, store.ErrConflict) {
				return token, err
			}
		} else if err != nil {
			return Token{}, err
		}
		if err := delay.For(ctx, pause); err != nil {
			return Token{}, fmt.Errorf("waiting for another call's refresh failed (%w)", err)
		}
	}
}

// refreshApart lets a refresh go on without its caller, since the old refresh token is spent either way.
func (s *Service) refreshApart(ctx context.Context, t terms, stale Token) (Token, error) {
	var token Token
	done := make(chan error, 1)
	s.refreshing.Go(func() {
		defer func() {
			if recover() != nil { // Its value is the host's, and may quote the request.
				done <- errors.New("refreshing the token panicked")
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseLife)
		defer cancel()
		var err error
		token, err = s.refresh(ctx, t, stale)
		done <- err
	})
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return Token{}, fmt.Errorf("waiting for the issuer failed (%w)", ctx.Err())
	}
}

// refresh returns [store.ErrConflict] if another call has the lease, or the connection was replaced.
func (s *Service) refresh(ctx context.Context, t terms, stale Token) (Token, error) {
	asking, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	client, err := s.Sender.CodeClient(asking, t.route())
	if err != nil {
		return Token{}, err
	}
	expires, _ := ctx.Deadline()
	lease, err := s.State.Swap(asking, t.tenant(), leasePrefix+t.id, 0, nil, expires)
	if err != nil {
		return Token{}, err
	}
	defer func() { _ = s.State.Delete(ctx, t.tenant(), leasePrefix+t.id, lease) }() // Failing that, it expires.

	c, err := s.load(asking, t)
	if err != nil || c.Token != stale { // The last to hold the lease has done it.
		return c.Token, err
	}
	fresh, err := client.Refresh(asking, c.Provider, c.RefreshToken)
	if errors.Is(err, downstream.ErrGrantEnded) {
		s.log(t.names).Info("mcpgov: a provider has ended a connection")
		_ = s.State.Delete(ctx, t.tenant(), connectionPrefix+t.id, c.version) // Failing that, the next call finds out again.
	}
	if err != nil {
		return Token{}, err
	}
	c.grant, c.RefreshedAt = c.with(fresh), time.Now().UTC()
	return c.Token, s.saveRefreshed(ctx, t, c, stale)
}

// saveRefreshed keeps trying, for the new refresh token exists nowhere else.
// It never brings back a connection that has been ended or replaced meanwhile.
func (s *Service) saveRefreshed(ctx context.Context, t terms, c connection, stale Token) error {
	err := s.save(ctx, t, c)
	for pause := firstPause; err != nil; pause = min(2*pause, longestPause) {
		if delay.For(ctx, pause) != nil {
			s.log(t.names).Error("mcpgov: a refreshed token could not be stored, so its user may have to connect again", "error", err)
			return fmt.Errorf("storing the refreshed token failed (%w)", ctx.Err())
		}
		var stored connection
		switch stored, err = s.load(ctx, t); {
		case errors.Is(err, store.ErrNotFound):
			return err
		case err != nil:
		case stored.Token == c.Token: // The write was made, though it seemed to fail.
			return nil
		case stored.Token != stale:
			return store.ErrConflict
		default:
			c.version = stored.version
			err = s.save(ctx, t, c)
		}
	}
	return nil
}

package downstream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A tokenSource fetches and keeps one profile's OAuth tokens: its own, or those
// that it gets in exchange for callers'.
type tokenSource struct {
	config    *clientcredentials.Config
	client    *http.Client
	own       *tokenSlot
	exchanged subjectSlots
}

func (s *Sender) tokenSource(r *source.Route, clientSecret string, client *http.Client) *tokenSource {
	p := r.Auth
	// The client counts because a token may be bound to its certificate (RFC 8705).
	inputs := append([]string{p.TokenURL, p.ClientID, clientSecret, p.Audience, fmt.Sprintf("%p", client)}, p.Scopes...)
	tokens, _ := s.tokenSources.get(profileKey{r.Tenant, p.Name}, inputs, func() (*tokenSource, error) {
		config := &clientcredentials.Config{
			ClientID: p.ClientID, ClientSecret: clientSecret, TokenURL: p.TokenURL, Scopes: p.Scopes, EndpointParams: url.Values{},
		}
		if p.Audience != "" {
			config.EndpointParams.Set("audience", p.Audience)
		}
		return &tokenSource{config: config, client: client, own: newTokenSlot()}, nil
	})
	return tokens
}

// token returns a token for a profile of that type, and the slot that keeps it.
func (t *tokenSource) token(ctx context.Context, kind mapping.AuthType) (string, *tokenSlot, error) {
	if kind == mapping.TokenExchange {
		return t.exchange(ctx, access.FromContext(ctx))
	}
	token, err := t.own.token(ctx, func() (*oauth2.Token, error) { return t.ask(ctx, t.config) })
	return token, t.own, err
}

func (t *tokenSource) ask(ctx context.Context, config *clientcredentials.Config) (*oauth2.Token, error) {
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil {
		return nil, explain(ctx, config, err)
	}
	return token, nil
}

// A tokenSlot keeps one token.
type tokenSlot struct {
	current atomic.Pointer[oauth2.Token]
	// turn is held to fetch a token. Unlike the library's own cache, it lets a
	// call stop waiting.
	turn chan struct{}
}

func newTokenSlot() *tokenSlot { return &tokenSlot{turn: make(chan struct{}, 1)} }

// token returns a token that has not expired, fetching one at a time.
func (s *tokenSlot) token(ctx context.Context, fetch func() (*oauth2.Token, error)) (string, error) {
	if token := s.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", stoppedWaiting(ctx)
	}
	if token := s.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	token, err := fetch()
	if err != nil {
		return "", err
	}
	// The rest of the answer, such as a refresh token, is of no use here.
	s.current.Store(&oauth2.Token{AccessToken: token.AccessToken, Expiry: token.Expiry})
	return token.AccessToken, nil
}

// refused forgets a token that the target no longer takes, so that the next call
// fetches another.
func (s *tokenSlot) refused(accessToken string) {
	if token := s.current.Load(); token != nil && token.AccessToken == accessToken {
		s.current.CompareAndSwap(token, nil)
	}
}

// errorCodes are those of RFC 6749 and RFC 8693 that an issuer may answer with.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type",
	"invalid_scope", "access_denied", "server_error", "temporarily_unavailable", "invalid_target",
}

// explain words a failure without any text of the issuer's, which may repeat the
// client secret or the caller's token in some encoding.
func explain(ctx context.Context, config *clientcredentials.Config, err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		reason := fmt.Sprint("the issuer answered ", status)
		if slices.Contains(errorCodes, answer.ErrorCode) {
			reason += " " + answer.ErrorCode
		}
		return unavailable(errors.New(reason), status == http.StatusTooManyRequests || status/100 == 5)
	}
	if ctx.Err() != nil {
		return stoppedWaiting(ctx)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// A transport may quote the request.
		id, secret := config.ClientID, config.ClientSecret
		basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(id) + ":" + url.QueryEscape(secret)))
		redactor := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{secret, basic, config.EndpointParams.Get("subject_token")}})
		return unavailable(fmt.Errorf("asking the issuer failed (%s)", redactor.Redact([]byte(failed.Err.Error()))), !errors.Is(err, netguard.ErrRefused))
	}
	return unavailable(errors.New("the issuer's answer holds no usable token"), false)
}

func stoppedWaiting(ctx context.Context) error {
	return unavailable(fmt.Errorf("waiting for the issuer failed (%w)", ctx.Err()), true)
}

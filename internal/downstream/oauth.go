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

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A tokenSource keeps one profile's OAuth token.
type tokenSource struct {
	config  *clientcredentials.Config
	client  *http.Client
	current atomic.Pointer[oauth2.Token]
	// turn is held to fetch a token. Unlike the library's own cache, it lets a
	// call stop waiting.
	turn chan struct{}
}

func (s *Sender) tokenSource(r *Route, clientSecret string, client *http.Client) *tokenSource {
	p := r.Auth
	// The client counts because a token may be bound to its certificate (RFC 8705).
	inputs := append([]string{p.TokenURL, p.ClientID, clientSecret, p.Audience, fmt.Sprintf("%p", client)}, p.Scopes...)
	source, _ := s.tokenSources.get(r, inputs, func(*tokenSource) (*tokenSource, error) {
		config := &clientcredentials.Config{ClientID: p.ClientID, ClientSecret: clientSecret, TokenURL: p.TokenURL, Scopes: p.Scopes}
		if p.Audience != "" {
			config.EndpointParams = url.Values{"audience": {p.Audience}}
		}
		return &tokenSource{config: config, client: client, turn: make(chan struct{}, 1)}, nil
	})
	return source
}

// token returns a token that has not expired, fetching one at a time.
func (t *tokenSource) token(ctx context.Context) (string, error) {
	if token := t.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", t.explain(ctx, ctx.Err())
	}
	if token := t.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil {
		return "", t.explain(ctx, err)
	}
	t.current.Store(token)
	return token.AccessToken, nil
}

// refused forgets a token that the target no longer takes, so that the next call
// fetches another.
func (t *tokenSource) refused(accessToken string) {
	if token := t.current.Load(); token != nil && token.AccessToken == accessToken {
		t.current.CompareAndSwap(token, nil)
	}
}

// errorCodes are those of RFC 6749 that an issuer may answer with.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type",
	"invalid_scope", "access_denied", "server_error", "temporarily_unavailable",
}

// explain words a failure without any text of the issuer's, which may repeat the
// client secret in some encoding.
func (t *tokenSource) explain(ctx context.Context, err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		reason := fmt.Sprint("the issuer answered ", status)
		if slices.Contains(errorCodes, answer.ErrorCode) {
			reason += " " + answer.ErrorCode
		}
		return unavailable(errors.New(reason), status == http.StatusTooManyRequests || status/100 == 5)
	}
	if ctx.Err() != nil {
		return unavailable(fmt.Errorf("waiting for the issuer failed (%w)", ctx.Err()), true)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// A transport may quote the request.
		id, secret := t.config.ClientID, t.config.ClientSecret
		basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(id) + ":" + url.QueryEscape(secret)))
		redactor := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{secret, basic}})
		return unavailable(fmt.Errorf("asking the issuer failed (%s)", redactor.Redact([]byte(failed.Err.Error()))), true)
	}
	return unavailable(errors.New("the issuer's answer holds no usable token"), false)
}

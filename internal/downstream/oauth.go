package downstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A tokenSource keeps one profile's OAuth token.
type tokenSource struct {
	config  *clientcredentials.Config
	current atomic.Pointer[oauth2.Token]
	// turn is held to fetch a token. Unlike the library's own cache, it lets a
	// call stop waiting.
	turn chan struct{}
}

func (s *Sender) tokenSource(r *Route, clientSecret string) *tokenSource {
	p := r.Auth
	inputs := append([]string{p.TokenURL, p.ClientID, clientSecret, p.Audience}, p.Scopes...)
	source, _ := s.tokenSources.get(r, inputs, func() (*tokenSource, error) {
		config := &clientcredentials.Config{ClientID: p.ClientID, ClientSecret: clientSecret, TokenURL: p.TokenURL, Scopes: p.Scopes}
		if p.Audience != "" {
			config.EndpointParams = url.Values{"audience": {p.Audience}}
		}
		return &tokenSource{config: config, turn: make(chan struct{}, 1)}, nil
	})
	return source
}

// token returns a token that has not expired, fetching one at a time.
func (t *tokenSource) token(ctx context.Context, client *http.Client) (string, error) {
	if token := t.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", fmt.Errorf("waiting for the issuer failed (%w)", ctx.Err())
	}
	if token := t.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return "", t.explain(err)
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

// explain words a failure without the issuer's body, which may repeat the client secret.
func (t *tokenSource) explain(err error) error {
	text := err.Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		text = fmt.Sprintf("it answered %d %.60s", answer.Response.StatusCode, answer.ErrorCode)
	}
	redactor := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{t.config.ClientSecret}})
	return fmt.Errorf("asking the issuer failed (%s)", redactor.Redact([]byte(text)))
}

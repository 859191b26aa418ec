package downstream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A tokenSource fetches and keeps one profile's OAuth tokens for one resource: its own, or
// those that it gets in exchange for callers'.
type tokenSource struct {
	config    *clientcredentials.Config
	client    *http.Client
	own       *tokenSlot
	exchanged subjectSlots
	// defaultResource reports that the resource in config is not the profile's own.
	defaultResource bool
}

// tokenSource takes a credential whose secret is still the client's.
func (s *Sender) tokenSource(r *source.Route, c Credential) *tokenSource {
	p, clientSecret, client := r.Auth, c.secret, s.clientFor(c)
	// The client counts because a token may be bound to its certificate (RFC 8705).
	inputs := append([]string{p.TokenURL, p.ClientID, clientSecret, p.Audience, p.Resource, fmt.Sprintf("%p", client)}, p.Scopes...)
	tokens, _ := s.tokenSources.get(profileKey{r.Tenant, p.Name, c.resource}, inputs, func() (*tokenSource, error) {
		config := &clientcredentials.Config{
			ClientID: p.ClientID, ClientSecret: clientSecret, TokenURL: p.TokenURL, Scopes: p.Scopes, EndpointParams: url.Values{},
		}
		if p.Audience != "" {
			config.EndpointParams.Set("audience", p.Audience)
		}
		if c.resource != "" {
			config.EndpointParams.Set("resource", c.resource)
		}
		return &tokenSource{config: config, client: client, own: newTokenSlot(), defaultResource: c.resource != p.Resource}, nil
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

// ask asks again without a resource that nobody chose, if the issuer refuses. OAuth has
// an issuer ignore a parameter that it does not know, but some, such as Entra, do not.
func (t *tokenSource) ask(ctx context.Context, config *clientcredentials.Config) (*oauth2.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, t.client)
	token, err := config.Token(ctx)
	if err == nil {
		return token, nil
	}
	failed := explain(ctx, config, err)
	if !t.defaultResource || !mayRefuseResource(err) {
		return nil, failed
	}
	params := maps.Clone(config.EndpointParams)
	params.Del("resource")
	if token, err = t.withParams(params).Token(ctx); err != nil {
		again := explain(ctx, config, err)
		again.Reason += fmt.Sprintf(", when asked without a resource; with the target's URL for one, %v", failed.Unwrap())
		return nil, again
	}
	return token, nil
}

// mayRefuseResource is not strict, since few issuers use the code invalid_target.
func mayRefuseResource(err error) bool {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && answer.ErrorCode != "invalid_client" &&
		(answer.Response.StatusCode == http.StatusBadRequest || answer.Response.StatusCode == http.StatusForbidden)
}

// withParams returns a configuration for the same client, with other parameters.
func (t *tokenSource) withParams(params url.Values) *clientcredentials.Config {
	c := t.config
	return &clientcredentials.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: c.TokenURL, Scopes: c.Scopes, EndpointParams: params}
}

// errorCodes are those of RFC 6749 and RFC 8693 that an issuer may answer with.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type",
	"invalid_scope", "access_denied", "server_error", "temporarily_unavailable", "invalid_target",
}

// explain words a failure without any text of the issuer's, which may repeat the
// client secret or the caller's token in some encoding.
func explain(ctx context.Context, config *clientcredentials.Config, err error) *source.Error {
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
		sent := config.EndpointParams.Get
		redactor := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{
			secret, basic, sent("subject_token"), sent("refresh_token"), sent("code"), sent("code_verifier"),
		}})
		return unavailable(fmt.Errorf("asking the issuer failed (%s)", redactor.Redact([]byte(failed.Err.Error()))), !errors.Is(err, netguard.ErrRefused))
	}
	return unavailable(errors.New("the issuer's answer holds no usable token"), false)
}

func stoppedWaiting(ctx context.Context) *source.Error {
	return unavailable(fmt.Errorf("waiting for the issuer failed (%w)", ctx.Err()), true)
}

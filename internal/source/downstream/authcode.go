package downstream

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpgov/mcpgov/internal/source"
)

var (
	// ErrGrantEnded is the issuer's word that a code or a refresh token is of no more use.
	ErrGrantEnded = errors.New("the grant has ended")
	// ErrGrantRefused is any other refusal that a new authorization may get past. Gitea
	// and GitHub have codes of their own for a refresh token that has expired.
	ErrGrantRefused = errors.New("the grant was refused")
)

// A Provider is where and how users' tokens are asked for. It is stored with them, so that a
// refresh token goes only to the server that it came from.
type Provider struct {
	// Issuer is "" if neither the profile nor metadata names one.
	Issuer   string   `json:"issuer,omitempty"`
	AuthURL  string   `json:"authUrl"`
	TokenURL string   `json:"tokenUrl"`
	Resource string   `json:"resource,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
	// NamesItself reports that it has promised an iss in each authorization response (RFC 9207).
	NamesItself bool `json:"namesItself,omitempty"`
	// SecretInBody reports that it does not take the client's secret by Basic authentication.
	SecretInBody bool `json:"secretInBody,omitempty"`
}

// Sent reports whether an authorization response can be the provider's (RFC 9207). Where
// the issuer is not known, it must at least be at the origin of one of the endpoints.
func (p Provider) Sent(response url.Values) bool {
	switch iss := response["iss"]; {
	case len(iss) != 1:
		return len(iss) == 0 && !p.NamesItself
	case p.Issuer != "":
		return iss[0] == p.Issuer
	default:
		return slices.Contains([]string{source.Origin(p.AuthURL), source.Origin(p.TokenURL)}, source.Origin(iss[0]))
	}
}

// A CodeClient is the gateway as the OAuth client of an authorizationCode profile.
type CodeClient struct {
	route  *source.Route
	secret string
	http   *http.Client
}

// CodeClient gathers the secrets that dealing with the route's provider takes.
func (s *Sender) CodeClient(ctx context.Context, r *source.Route) (CodeClient, error) {
	credential, err := s.Credential(ctx, r)
	c := CodeClient{route: r, http: s.clientFor(credential)}
	if err == nil && r.Auth.Secret != "" {
		c.secret, err = s.secret(ctx, r.Tenant, r.Auth.Secret)
	}
	return c, err
}

// ForUser returns the credential of an authorizationCode profile, with a user's token.
func (c Credential) ForUser(token string) Credential {
	c.secret, c.personal = token, true
	return c
}

// AuthURL returns where a user consents.
func (c CodeClient) AuthURL(p Provider, redirectURL, state, verifier string) string {
	config := oauth2.Config{ClientID: c.route.Auth.ClientID, Endpoint: oauth2.Endpoint{AuthURL: p.AuthURL}, RedirectURL: redirectURL, Scopes: p.Scopes}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	for name, value := range map[string]string{"resource": p.Resource, "audience": c.route.Auth.Audience} {
		if value != "" {
			options = append(options, oauth2.SetAuthURLParam(name, value))
		}
	}
	return config.AuthCodeURL(state, options...)
}

// Exchange redeems a code, and notes in p how the provider takes the client's secret.
func (c CodeClient) Exchange(ctx context.Context, p *Provider, redirectURL, code, verifier string) (*oauth2.Token, error) {
	params := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {redirectURL}}
	token, err := c.ask(ctx, *p, params)
	if refused, ok := errors.AsType[*refusedError](err); ok && refused.code != "invalid_grant" && c.secret != "" && !p.SecretInBody {
		p.SecretInBody = true
		token, again := c.ask(ctx, *p, params)
		if again == nil {
			return token, nil
		}
	}
	return token, err
}

// Refresh sends a refresh token, once. The token that it returns has the one to send next.
func (c CodeClient) Refresh(ctx context.Context, p Provider, refreshToken string) (*oauth2.Token, error) {
	return c.ask(ctx, p, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
}

// ask does not use [oauth2.Config], whose refresh cannot name a resource. Nor does it let the
// library guess how to send the secret, as that repeats a request after any failure, and an
// issuer that sees a refresh token twice may revoke the grant.
func (c CodeClient) ask(ctx context.Context, p Provider, params url.Values) (*oauth2.Token, error) {
	config := &clientcredentials.Config{
		ClientID: c.route.Auth.ClientID, ClientSecret: c.secret, TokenURL: p.TokenURL, EndpointParams: params, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if p.SecretInBody || c.secret == "" {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	if p.Resource != "" {
		params.Set("resource", p.Resource)
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if explained := explain(ctx, config, err); !explained.Retryable {
			return nil, &refusedError{explained, answer.ErrorCode}
		}
	}
	switch {
	case err != nil:
		return nil, explain(ctx, config, err)
	case strings.EqualFold(token.TokenType, "DPoP") || !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return nil, unavailable(errors.New("what the issuer gave is not a bearer token"), false)
	}
	return token, nil
}

// A refusedError is an issuer's answer that asking again would not change.
type refusedError struct {
	explained *source.Error
	code      string
}

func (e *refusedError) Error() string { return e.explained.Error() }

func (e *refusedError) Unwrap() []error {
	switch e.code {
	case "invalid_grant":
		return []error{e.explained, ErrGrantEnded}
	case "", "invalid_client", "incorrect_client_credentials", "server_error", "temporarily_unavailable":
		return []error{e.explained}
	}
	return []error{e.explained, ErrGrantRefused}
}

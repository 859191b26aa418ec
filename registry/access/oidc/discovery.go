package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const maxRedirects = 3

// connect finds the issuer's endpoints, as far as the options leave them open, and fetches its keys.
func (v *Verifier) connect(ctx context.Context) (err error) {
	client := &http.Client{Transport: v.opts.Transport, Timeout: fetchTimeout, CheckRedirect: checkRedirect}
	var metadata struct {
		Keys   string   `json:"jwks_uri"`
		Scopes []string `json:"scopes_supported"`
	}
	if v.opts.KeysURL == "" || v.opts.signsIn() {
		if v.provider, err = gooidc.NewProvider(gooidc.ClientContext(ctx, client), v.opts.Issuer); err == nil {
			err = v.provider.Claims(&metadata)
		}
		if err != nil {
			return fmt.Errorf("discovering the issuer: %w", err)
		}
	}
	if v.opts.KeysURL == "" {
		if err := validURL(metadata.Keys); err != nil {
			return fmt.Errorf("the issuer's jwks_uri: %w", err)
		}
		v.opts.KeysURL = metadata.Keys
	}
	if v.opts.signsIn() {
		if v.client, err = v.opts.oauthClient(v.provider, metadata.Scopes); err != nil {
			return fmt.Errorf("the issuer's endpoints for signing in: %w", err)
		}
	}
	v.keys, err = newKeySet(ctx, client, v.opts, v.now)
	return err
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || validURL(next.URL.String()) != nil {
		return http.ErrUseLastResponse
	}
	return nil
}

// oauthClient returns the gateway as a client of an issuer that supports these scopes.
func (o *Options) oauthClient(issuer *gooidc.Provider, supported []string) (*oauth2.Config, error) {
	s, endpoint := o.SignIn, issuer.Endpoint()
	err := errors.Join(validURL(endpoint.AuthURL), validURL(endpoint.TokenURL))
	if info := issuer.UserInfoEndpoint(); err == nil && info != "" {
		err = validURL(info)
	}
	if s.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	if len(s.Scopes) == 0 {
		s.Scopes = slices.DeleteFunc(append(o.adminClaims(), "profile", "email"), func(scope string) bool { return !slices.Contains(supported, scope) })
	}
	scopes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Scopes, []string{gooidc.ScopeOpenID}))))
	return &oauth2.Config{ClientID: s.ClientID, ClientSecret: s.ClientSecret, RedirectURL: s.RedirectURL, Endpoint: endpoint, Scopes: scopes}, err
}

// Package oidc authenticates callers and administrators by the JWT access tokens
// of an OpenID Connect or OAuth issuer, and tells MCP clients where to get one. It also
// signs administrators in, by a redirect to that issuer.
package oidc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	maxTokenBytes = 32 << 10
	// maxSkew is how far the issuer's clock may be ahead. Expiry has no such allowance.
	maxSkew = 30 * time.Second
)

// A Verifier checks the tokens of one issuer. It is safe for concurrent use, and
// starts nothing that needs closing.
//
// A refusal wraps [access.ErrUnauthenticated]. Any other error means that the
// issuer, or its keys, cannot be had. No error holds any part of a token.
type Verifier struct {
	opts       Options
	algorithms []jose.SignatureAlgorithm
	keys       *keySet
	now        func() time.Time
	// provider is nil if nothing had to be discovered, and client if nobody signs in.
	provider *gooidc.Provider
	client   *oauth2.Config
}

// New returns a verifier, once it has fetched the issuer's keys. Invalid options
// are reported as by [Options.Validate]. The verifier keeps their slices and maps.
func New(ctx context.Context, opts Options) (*Verifier, error) {
	return newVerifier(ctx, opts, time.Now)
}

func newVerifier(ctx context.Context, opts Options, now func() time.Time) (*Verifier, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	opts.Resource = strings.TrimRight(opts.Resource, "/")
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	if len(opts.Algorithms) == 0 {
		opts.Algorithms = supportedAlgorithms()
	}
	v := &Verifier{opts: opts, now: now}
	if err := v.connect(ctx); err != nil {
		return nil, err
	}
	for _, algorithm := range opts.Algorithms {
		v.algorithms = append(v.algorithms, jose.SignatureAlgorithm(algorithm))
	}
	return v, nil
}

// Caller returns who is behind a request to a tenant's MCP endpoint. It fits
// mcpgov.HandlerOptions.Authenticate.
//
// It refuses a token of more than 32 KiB, one with "cnf", and one that shows a sign of being
// an ID, refresh or logout token. A claim that the issuer has left out for its size is not
// fetched, but named in [access.Claims.Omitted]. A caller who lacks a scope that a policy
// needs gets no insufficient_scope challenge: like any caller whom a policy does not
// admit, it does not see the tool.
func (v *Verifier) Caller(r *http.Request, tenant string) (access.Caller, error) {
	audiences := []string{v.opts.Audience}
	if below, ok := v.endpoint(r); ok {
		audiences = append(audiences, v.opts.Resource+below)
	}
	token, claims, err := v.verify(r, audiences, v.opts.AudienceClients)
	if err != nil {
		return access.Caller{}, err
	}
	caller, err := v.opts.caller(claims, tenant)
	if err != nil {
		return access.Caller{}, v.refuse(r, err.Error())
	}
	caller.Token = token
	return caller, nil
}

// Actor returns the administrator behind a request. It fits portal.Options.Actor.
// A token that matches none of [Options.Admins] is refused.
func (v *Verifier) Actor(r *http.Request) (access.Actor, error) {
	if len(v.opts.Admins) == 0 {
		return access.Actor{}, v.refuse(r, "no administrators are configured")
	}
	if v.opts.AdminAudience == "" {
		return access.Actor{}, v.refuse(r, "administrators only sign in by redirect, since no audience is configured for their tokens")
	}
	_, claims, err := v.verify(r, []string{v.opts.AdminAudience}, v.opts.AdminAudienceClients)
	if err != nil {
		return access.Actor{}, err
	}
	return v.actor(r, claims)
}

func (v *Verifier) actor(r *http.Request, c *claims) (access.Actor, error) {
	actor, err := v.opts.actor(c)
	if err != nil {
		return access.Actor{}, v.refuse(r, err.Error())
	}
	return actor, nil
}

// verify checks the request's access token, which must be meant for one of the audiences
// or, if it names none, be issued to one of the clients.
func (v *Verifier) verify(r *http.Request, audiences, clients []string) (access.Token, *claims, error) {
	refuse := func(reason string) (access.Token, *claims, error) { return access.Token{}, nil, v.refuse(r, reason) }
	raw := bearer(r)
	if raw == "" {
		return refuse("there is no bearer token")
	}
	t, err := v.verifySigned(r, raw)
	if err != nil {
		return access.Token{}, nil, err
	}
	if err := checkKind(t.header, t.all, t.Audience); err != nil {
		return refuse("the token is not an access token: " + err.Error())
	}
	ofListedClient := !t.all.has("aud") && t.all.text("token_use") == "access" && slices.Contains(clients, t.all.text("client_id"))
	if !ofListedClient && !slices.ContainsFunc(audiences, func(a string) bool { return slices.Contains(t.Audience, a) }) {
		return refuse(fmt.Sprintf("the token's audience is none of %q", audiences))
	}
	token := access.NewToken(raw)
	token.Issuer, token.Subject, token.Expiry = t.Issuer, t.all.text("sub"), t.Expiry
	return token, newClaims(t.all), nil
}

// A signedToken is a JWT of any kind, for any audience, that the issuer has signed and that is valid now.
type signedToken struct {
	*gooidc.IDToken
	header jose.Header
	all    object
}

// verifySigned passes on none of the libraries' errors, which quote the token's contents.
func (v *Verifier) verifySigned(r *http.Request, raw string) (signedToken, error) {
	refuse := func(reason string) (signedToken, error) { return signedToken{}, v.refuse(r, reason) }
	if len(raw) > maxTokenBytes {
		return refuse(fmt.Sprintf("the token is longer than %d bytes", maxTokenBytes))
	}
	signed, err := jose.ParseSignedCompact(raw, v.algorithms)
	if err != nil {
		return refuse("the token is not a JWT that is signed with an accepted algorithm")
	}
	t := signedToken{header: signed.Signatures[0].Header}
	keys, err := v.keys.find(r.Context(), t.header)
	if err != nil {
		return signedToken{}, err
	}
	t.IDToken, err = gooidc.NewVerifier(v.opts.Issuer, &gooidc.StaticKeySet{PublicKeys: keys}, &gooidc.Config{
		SupportedSigningAlgs: v.opts.Algorithms,
		SkipClientIDCheck:    true, // It takes one audience only.
		Now:                  v.now,
	}).Verify(r.Context(), raw)
	if _, expired := errors.AsType[*gooidc.TokenExpiredError](err); expired {
		return refuse("the token has expired, or has no expiry")
	}
	var limits struct {
		NotBefore    float64   `json:"nbf"`
		Confirmation *struct{} `json:"cnf"`
	}
	switch {
	case err != nil || t.Claims(&t.all) != nil || t.Claims(&limits) != nil:
		return refuse("the token's signature, issuer or times are not valid, or a standard claim has the wrong form")
	case limits.NotBefore > float64(v.now().Add(maxSkew).Unix()):
		return refuse("the token is not valid yet")
	case limits.Confirmation != nil:
		return refuse("the token is bound to a key of its holder, which is not checked here")
	case strings.TrimSpace(t.all.text("sub")) == "":
		return refuse(`the token names no subject in the claim "sub"`)
	}
	return t, nil
}

func (v *Verifier) refuse(r *http.Request, reason string) error {
	v.opts.Logger.DebugContext(r.Context(), "mcpgov: a token was refused", "reason", reason)
	return fmt.Errorf("%w: %s", access.ErrUnauthenticated, reason)
}

// bearer returns the token in the Authorization header, the one place where MCP allows it.
func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

package oidc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	// attemptCookie begins the name of a cookie. Each attempt has its own, so two tabs can sign in at once.
	attemptCookie   = "mcpgov_sign_in_"
	attemptLifetime = 15 * time.Minute
	// maxNextBytes keeps that cookie within what browsers store.
	maxNextBytes = 2048
)

// ErrNoAttempt is wrapped by the refusal of a browser that has no sign-in under way:
// it has finished already, took too long, or was started in another browser.
var ErrNoAttempt = errors.New("this sign-in was not started in this browser, or is over")

// An Identity holds the claims, as JSON, that the issuer gave for a person who signed in. It is not
// signed, so keep it on the server with the session, never in a cookie, and pass it to
// [Verifier.SignedIn] at each request.
type Identity []byte

// A Start holds the options of [Verifier.StartSignIn].
type Start struct {
	// Next is what [Verifier.FinishSignIn] gives back, such as the page to return to. It
	// waits in the browser, so check it then. One of more than 2,048 bytes is dropped.
	Next string
	// Again has the issuer ask for credentials even if it has a session of its own.
	Again bool
}

// StartSignIn sends a browser to the issuer, for the authorization code flow with PKCE.
// It must be served on the host of [SignIn.RedirectURL], which its cookie is for. Nothing
// is stored, so any replica can finish.
func (v *Verifier) StartSignIn(w http.ResponseWriter, r *http.Request, start Start) {
	if v.client == nil {
		http.NotFound(w, r)
		return
	}
	if len(start.Next) > maxNextBytes {
		start.Next = ""
	}
	secret := oauth2.GenerateVerifier()
	state := derive("state", secret)
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(secret), gooidc.Nonce(derive("nonce", secret))}
	if start.Again {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	v.setAttempt(w, state, secret+"."+base64.RawURLEncoding.EncodeToString([]byte(start.Next)), attemptLifetime)
	http.Redirect(w, r, v.client.AuthCodeURL(state, options...), http.StatusSeeOther)
}

// FinishSignIn handles the browser's return to [SignIn.RedirectURL], and returns who has signed in. It
// refuses anyone whom [Verifier.SignedIn] would refuse. It returns [Start.Next] as next, even with an
// error. The host then begins a session, and answers the request.
func (v *Verifier) FinishSignIn(w http.ResponseWriter, r *http.Request) (_ Identity, next string, _ error) {
	query := r.URL.Query()
	cookie, err := r.Cookie(attemptCookie + query.Get("state"))
	if err != nil || v.client == nil {
		return nil, "", fmt.Errorf("%w: %w", access.ErrUnauthenticated, ErrNoAttempt)
	}
	v.setAttempt(w, query.Get("state"), "", -time.Second)
	secret, encoded, _ := strings.Cut(cookie.Value, ".")
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded) // Without it, the host's first page will do.
	next = string(decoded)
	switch {
	case query.Get("state") != derive("state", secret), query.Has("iss") && query.Get("iss") != v.opts.Issuer:
		return nil, next, v.refuse(r, "the answer is not the one to this sign-in")
	case query.Has("error"):
		return nil, next, v.refuse(r, fmt.Sprintf("the issuer answered %.40q", query.Get("error")))
	}
	identity, err := v.redeem(r, query.Get("code"), secret)
	if err == nil {
		_, err = v.SignedIn(r, identity)
	}
	if err != nil {
		return nil, next, err
	}
	return identity, next, nil
}

// SignedIn returns the administrator that an identity is under [Options.Admins]. Call it
// at each request, so that a change of the grants reaches the sessions that are open.
func (v *Verifier) SignedIn(r *http.Request, identity Identity) (access.Actor, error) {
	var all object
	if v.client == nil || json.Unmarshal(identity, &all) != nil || all.text("iss") != v.opts.Issuer {
		return access.Actor{}, v.refuse(r, "the session is not one of this issuer")
	}
	// Some issuers let people state any address.
	if slices.Contains([]string{v.opts.SubjectClaim, v.opts.AdminClaim}, "email") && strings.Trim(string(all["email_verified"]), `"`) == "false" {
		return access.Actor{}, v.refuse(r, "the issuer has not verified the email address")
	}
	return v.actor(r, newClaims(all))
}

// redeem trades a code for the claims of its ID token.
func (v *Verifier) redeem(r *http.Request, code, secret string) (Identity, error) {
	ctx := gooidc.ClientContext(r.Context(), v.keys.client)
	tokens, err := v.client.Exchange(ctx, code, oauth2.VerifierOption(secret))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its text is the issuer's, and may quote the request.
		if refusal.ErrorCode == "invalid_grant" {
			return nil, v.refuse(r, "the issuer no longer accepts the code")
		}
		return nil, fmt.Errorf("the issuer's token endpoint answered %d %.40q", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("asking the issuer for tokens: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	if raw == "" {
		return nil, v.refuse(r, "the issuer gave no ID token")
	}
	id, err := v.verifySigned(r, raw)
	if err != nil {
		return nil, err
	}
	switch ours := v.client.ClientID; {
	case !slices.Contains(id.Audience, ours), cmp.Or(id.all.text("azp"), ours) != ours:
		return nil, v.refuse(r, "the ID token is meant for another application")
	case id.Nonce != derive("nonce", secret):
		return nil, v.refuse(r, "the ID token is not the one of this sign-in")
	}
	if err := v.complete(ctx, id, tokens); err != nil {
		return nil, err
	}
	return json.Marshal(id.all)
}

// complete adds the claims of the UserInfo endpoint, if the ID token lacks one that is
// read. Many issuers put only the subject into it.
func (v *Verifier) complete(ctx context.Context, id signedToken, tokens *oauth2.Token) error {
	lacks := func(claim string) bool { return id.all.find(claim) == nil }
	if v.provider.UserInfoEndpoint() == "" || !slices.ContainsFunc(v.opts.adminClaims(), lacks) {
		return nil
	}
	var more object
	info, err := v.provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil || info.Claims(&more) != nil || info.Subject != id.Subject { // The error may quote the answer.
		return errors.New("the issuer's UserInfo endpoint gave no claims of the person who signed in")
	}
	maps.Copy(more, id.all)
	maps.Copy(id.all, more)
	return nil
}

// derive makes an attempt's state and nonce from its PKCE verifier, which they do not give away.
func derive(purpose, secret string) string {
	sum := sha256.Sum256([]byte(purpose + " " + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

func (v *Verifier) setAttempt(w http.ResponseWriter, state, value string, lifetime time.Duration) {
	callback, _ := url.Parse(v.client.RedirectURL) // It has been validated.
	http.SetCookie(w, &http.Cookie{
		Name: attemptCookie + state, Value: value, Path: callback.EscapedPath(), MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: callback.Scheme == "https",
	})
}

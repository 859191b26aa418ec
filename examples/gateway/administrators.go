package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

// administrators are the bearers of the tokens and, if there is a verifier, of the
// JWTs that it accepts.
type administrators struct {
	tokens   tokens
	verifier *oidc.Verifier
	// approverGroups are those of whoever bears the approver's token.
	approverGroups []string
	// guesses are those in a header or a cookie, and signInGuesses those in the form.
	guesses, signInGuesses *guesses
}

// actor says who is behind a request to the Portal. To use another kind of
// identity, replace this function and the sign-in page.
func (a administrators) actor(r *http.Request) (access.Actor, error) {
	var (
		t  token
		ok bool
	)
	presented, sent := bearer(r)
	if sent {
		t, ok = a.tokens.find(presented)
	} else if cookie, err := r.Cookie(sessionCookie); err == nil {
		presented = cookie.Value
		t, ok = a.tokens.resume(presented, time.Now())
	}
	if !ok {
		return a.verify(r, presented, a.guesses)
	}
	actor := access.Actor{Name: string(t.role), Tenant: access.All, Roles: []access.Role{t.role}}
	if t.role == access.Approver {
		actor.Groups = a.approverGroups
	}
	return actor, nil
}

// signIn trades what was pasted for the value of a session cookie. A JWT is its
// own session, and is verified at every request, so the two end together.
func (a administrators) signIn(r *http.Request, pasted string) (session string, lifetime time.Duration, err error) {
	if t, ok := a.tokens.find(pasted); ok {
		return t.session(time.Now().Add(sessionLifetime)), sessionLifetime, nil
	}
	jwt := strings.Join(strings.Fields(pasted), "") // A terminal may have wrapped it.
	if _, err := a.verify(r, jwt, a.signInGuesses); err != nil {
		return "", 0, err
	}
	if len(jwt) > maxSessionBytes {
		return "", 0, fmt.Errorf("%w: a cookie holds %d bytes, and it has %d; have the issuer put fewer claims in it", mcpgov.ErrUnauthenticated, maxSessionBytes, len(jwt))
	}
	// A lifetime under a second would be read as none.
	return jwt, max(time.Second, min(sessionLifetime, time.Until(expiry(jwt)))), nil
}

// verify takes what is none of the tokens for a JWT, and failing that for a guess.
// A cookie is one too, since anyone can sign a session with a token that they guess.
func (a administrators) verify(r *http.Request, presented string, guesses *guesses) (actor access.Actor, err error) {
	err = mcpgov.ErrUnauthenticated
	if a.verifier != nil && isJWT(presented) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+presented)
		actor, err = a.verifier.Actor(r)
	}
	if presented != "" && errors.Is(err, mcpgov.ErrUnauthenticated) {
		guesses.wrong(r)
	}
	return actor, err
}

// expiry reads when a JWT ends. It has been verified, so it decodes.
func expiry(jwt string) time.Time {
	var claims struct{ Exp float64 }
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(jwt, ".")[1])
	_ = json.Unmarshal(payload, &claims)
	return time.Unix(int64(claims.Exp), 0)
}

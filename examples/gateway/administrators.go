package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

// administrators are the bearers of the tokens, and those whom an issuer vouches for.
type administrators struct {
	issuedAdmins
	tokens   tokens
	sessions sessions
	// approverGroups are those of whoever bears the approver's token.
	approverGroups []string
	// guesses are those in a header, and signInGuesses those in the form.
	guesses, signInGuesses *guesses
}

// issuedAdmins says how an issuer vouches for administrators. With the zero value, none does.
type issuedAdmins struct {
	verifier *oidc.Verifier
	takesJWT bool
	redirect struct {
		// base is the gateway's URL if browsers sign in at the issuer, and otherwise nil.
		base     *url.URL
		lifetime time.Duration
	}
}

// actor says who is behind a request to the Portal. To use another kind of
// identity, replace this function and the sign-in pages.
func (a administrators) actor(r *http.Request) (access.Actor, error) {
	if presented, sent := bearer(r); sent {
		return a.verifyGuess(r, presented, a.guesses)
	}
	switch s, err := a.sessions.resume(r); {
	case err != nil:
		return access.Actor{}, err
	case s.Identity != nil && a.verifier != nil:
		return a.verifier.SignedIn(r, s.Identity)
	default:
		return a.verify(r, s.Pasted)
	}
}

// signIn returns the session for what was pasted. That of a JWT ends with it.
func (a administrators) signIn(r *http.Request, pasted string) (session, time.Duration, error) {
	if t, ok := a.tokens.find(pasted); ok {
		return session{Pasted: t.secret}, sessionLifetime, nil
	}
	jwt := strings.Join(strings.Fields(pasted), "") // A terminal may have wrapped it.
	if _, err := a.verifyGuess(r, jwt, a.signInGuesses); err != nil {
		return session{}, 0, err
	}
	// A lifetime under a second would be read as none.
	return session{Pasted: jwt}, max(time.Second, min(sessionLifetime, time.Until(expiry(jwt)))), nil
}

// verify takes what is none of the tokens for a JWT.
func (a administrators) verify(r *http.Request, presented string) (access.Actor, error) {
	if t, ok := a.tokens.find(presented); ok {
		actor := access.Actor{Name: string(t.role), Tenant: access.All, Roles: []access.Role{t.role}}
		if t.role == access.Approver {
			actor.Groups = a.approverGroups
		}
		return actor, nil
	}
	if !a.takesJWT || !isJWT(presented) {
		return access.Actor{}, mcpgov.ErrUnauthenticated
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+presented)
	return a.verifier.Actor(r)
}

// verifyGuess is verify for what anyone may have sent.
func (a administrators) verifyGuess(r *http.Request, presented string, guesses *guesses) (access.Actor, error) {
	actor, err := a.verify(r, presented)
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

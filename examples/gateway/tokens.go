package main

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A token gives its holder one role in all tenants.
type token struct {
	role      access.Role
	secret    string
	generated bool
}

type tokens []token

// readTokens takes each role's token from the environment, or generates it.
func readTokens(getenv func(string) string) (tokens, error) {
	var all tokens
	for _, role := range []access.Role{access.Admin, access.Security, access.Viewer} {
		secret, err := readToken(getenv, role)
		if err != nil {
			return nil, err
		}
		t := token{role: role, secret: secret}
		if secret == "" {
			t.secret, t.generated = rand.Text(), true
		}
		if other, taken := all.find(t.secret); taken {
			return nil, fmt.Errorf("%s and %s are the same; give each role a token of its own", tokenVariable(other.role), tokenVariable(role))
		}
		all = append(all, t)
	}
	return all, nil
}

// readToken returns the role's token, or "" if it has none.
func readToken(getenv func(string) string, role access.Role) (string, error) {
	secret := strings.TrimSpace(getenv(tokenVariable(role)))
	if strings.ContainsFunc(secret, unicode.IsControl) {
		return "", fmt.Errorf("%s holds a line break or another control character, which no header can carry", tokenVariable(role))
	}
	return secret, nil
}

func tokenVariable(role access.Role) string {
	return "MCPGOV_" + strings.ToUpper(string(role)) + "_TOKEN"
}

// find compares digests, so that its timing tells neither a token's text nor its length.
func (ts tokens) find(presented string) (found token, ok bool) {
	digest := sha256.Sum256([]byte(strings.TrimSpace(presented)))
	for _, t := range ts {
		if wanted := sha256.Sum256([]byte(t.secret)); subtle.ConstantTimeCompare(digest[:], wanted[:]) == 1 {
			found, ok = t, true
		}
	}
	return found, ok
}

// actor says who is behind a request to the Portal. To use your own identity
// provider, replace this function and the sign-in page.
func (ts tokens) actor(r *http.Request) (access.Actor, error) {
	var (
		t  token
		ok bool
	)
	if scheme, presented, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		t, ok = ts.find(presented)
	} else if cookie, err := r.Cookie(sessionCookie); err == nil {
		t, ok = ts.resume(cookie.Value, time.Now())
	}
	if !ok {
		return access.Actor{}, mcpgov.ErrUnauthenticated
	}
	return access.Actor{Name: string(t.role), Tenant: access.All, Roles: []access.Role{t.role}}, nil
}

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/mcpgov/mcpgov/registry/access"
)

// scraper is no role in the library. It stands for the holder of the token of /metrics.
const scraper access.Role = "metrics"

// A token gives its holder one role in all tenants.
type token struct {
	role      access.Role
	secret    string
	generated bool
}

type tokens []token

// readTokens takes each token from the environment, or generates it.
func readTokens(getenv func(string) string) (roles tokens, metrics token, err error) {
	var all tokens
	for _, role := range []access.Role{scraper, access.Admin, access.Security, access.Viewer, access.Approver} {
		secret, err := readToken(getenv, tokenVariable(role))
		if err != nil {
			return nil, token{}, err
		}
		t := token{role: role, secret: secret}
		if secret == "" {
			t.secret, t.generated = rand.Text(), true
		}
		if other, taken := all.find(t.secret); taken {
			return nil, token{}, fmt.Errorf("%s and %s are the same; give each a token of its own", tokenVariable(other.role), tokenVariable(role))
		}
		all = append(all, t)
	}
	for _, t := range all {
		if err := checkGuessable(t.secret); err != nil && !t.generated {
			return nil, token{}, fmt.Errorf("%s could be guessed: %w; set it to the output of `openssl rand -hex 32`, or unset it to have one generated", tokenVariable(t.role), err)
		}
	}
	return all[1:], all[0], nil
}

// readToken returns the token in a variable, or "" if it holds none.
func readToken(getenv func(string) string, variable string) (string, error) {
	secret := strings.TrimSpace(getenv(variable))
	if strings.ContainsFunc(secret, unicode.IsControl) {
		return "", fmt.Errorf("%s holds a line break or another control character, which no header can carry", variable)
	}
	return secret, nil
}

func tokenVariable(role access.Role) string {
	return "MCPGOV_" + strings.ToUpper(string(role)) + "_TOKEN"
}

func (ts tokens) find(presented string) (found token, ok bool) {
	for _, t := range ts {
		if sameSecret(presented, t.secret) {
			found, ok = t, true
		}
	}
	return found, ok
}

// sameSecret compares digests, so that its timing tells neither a secret's text nor its length.
func sameSecret(presented, secret string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(presented))), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

func bearer(r *http.Request) (token string, ok bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}

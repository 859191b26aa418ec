package oidc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// A kind is what a token's header, or one of its claims, says that it is.
type kind int

const (
	unstated kind = iota
	accessToken
	// otherToken is a kind that is known to give no access, and unknownKind any other word.
	otherToken
	unknownKind
)

// kindOf reads a word in any issuer's spelling: "at+jwt", "Bearer", "id_token".
func kindOf(word string) kind {
	word = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(word), "application/"), "+jwt")
	switch strings.TrimRight(strings.TrimSuffix(word, "token"), "-_") {
	case "", "jwt", "jws", "jose":
		return unstated
	case "at", "okta-internal-at", "access", "bearer":
		return accessToken
	case "id", "refresh", "logout":
		return otherToken
	}
	return unknownKind
}

// checkKind returns the sign that a token is not an access token. An issuer signs
// all kinds with the same keys, and most mark none of them as RFC 9068 asks, so a
// token passes unless there is such a sign.
func checkKind(header jose.Header, all object, audience []string) error {
	typ, present := header.ExtraHeaders[jose.HeaderType]
	word, isText := typ.(string)
	said := kindOf(word)
	if present && !isText || said == otherToken || said == unknownKind {
		return errors.New(`its header has another "typ"`)
	}
	stated := said == accessToken
	for _, c := range []struct {
		name string
		// only is set if the claim has no other use than to name a kind.
		only bool
	}{{"typ", true}, {"token_use", true}, {"token_type", false}, {"token_usage", false}, {"tokenName", false}, {"type", false}} {
		said := kindOf(all.text(c.name))
		if said == otherToken || c.only && (said == unknownKind || all.has(c.name) && all.text(c.name) == "") {
			return fmt.Errorf("its claim %q names another kind", c.name)
		}
		stated = stated || said == accessToken
	}

	switch {
	case all.has("events"):
		return errors.New(`it has "events", as a logout or security event token does`)
	case all.has("at_hash", "c_hash", "s_hash"):
		return errors.New("it has the hash of an access token, a code or a state, as an ID token does")
	case stated:
		// Some access tokens of Keycloak have a nonce, or their client among the audience.
		return nil
	case strings.HasPrefix(all.text("jti"), "ID."):
		return errors.New(`its "jti" is that of an ID token of Okta`)
	case all.has("scp"):
		// Those of Azure AD B2C differ from its ID tokens by this alone.
		return nil
	case all.has("nonce"):
		return errors.New(`it has a "nonce", as an ID token does`)
	case all.has("tid") && all.has("ver") && !all.has("azp", "appid", "client_id"):
		return errors.New("it names no client application, as only the ID tokens of Entra do")
	case all.has("azp") && slices.Contains(audience, all.text("azp")) && !all.has("scope", "azpacr"):
		return errors.New("it is meant for the application that asked for it and has no scope, as an ID token is")
	}
	return nil
}

package access

import (
	"errors"
	"time"
)

// ErrUnauthenticated refuses a request whose credential is missing or not valid.
var ErrUnauthenticated = errors.New("the caller is not authenticated")

// A Token is the access token that a caller presented. It is never sent to a
// target; an auth profile can exchange it at its issuer for one that is.
//
// Printing, logging or encoding a Token, or a [Caller], does not show its value.
// The zero Token is none.
type Token struct {
	// Issuer and Subject say whose token it is. With both of them and Expiry set,
	// what one token was exchanged for also serves the subject's other tokens.
	Issuer, Subject string
	// Expiry is when the token ends, or zero if that is not known.
	Expiry time.Time

	// Package fmt prints this as an address, even where it cannot call a method.
	value *string
}

// NewToken returns a token with the value, which the host has verified.
func NewToken(value string) Token { return Token{value: &value} }

// Reveal returns the token's value, or "" if there is none.
func (t Token) Reveal() string {
	if t.value == nil {
		return ""
	}
	return *t.value
}

package clientapp

import (
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Key is everything about an API key but its secret, which is shown once,
// when the key is created, and stored only as a hash.
type Key struct {
	// ID is set when the key is created.
	ID          string `json:"id,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// ExpiresAt is when the key stops working. The zero time is never.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Claims are what policies see of whoever presents the key.
	access.Claims

	// CreatedAt and RevokedAt are set by the store, and ignored in what is saved.
	CreatedAt time.Time `json:"createdAt,omitzero"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Validate returns a [problem.List] of everything wrong with the key.
func (k Key) Validate() error {
	var problems problem.List
	if _, err := k.ExpiresAt.UTC().MarshalText(); err != nil {
		problems.Addf("expiresAt", "must be before the year 10000; leave it out for a key that never expires")
	}
	problems.Add("", k.Claims.Validate())
	return problems.Err()
}

// Clone returns a copy that shares no memory with k.
func (k Key) Clone() Key {
	k.Claims = k.Claims.Clone()
	return k
}

// A Status says whether a key works, and if not, why.
type Status string

// The states of a key. An expired key can be extended; revocation is for good.
const (
	Valid   Status = "valid"
	Expired Status = "expired"
	Revoked Status = "revoked"
)

// Status returns the key's state at the given time.
func (k Key) Status(now time.Time) Status {
	switch {
	case !k.RevokedAt.IsZero():
		return Revoked
	case !k.ExpiresAt.IsZero() && !now.Before(k.ExpiresAt):
		return Expired
	}
	return Valid
}

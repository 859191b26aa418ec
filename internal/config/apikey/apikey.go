// Package apikey makes the secrets of API keys, and recognises them by their hashes.
package apikey

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// prefix lets people, secret scanners and the redactor recognise a key.
const prefix = "mcpgov_"

// Stored is a key as the store holds it.
type Stored struct {
	ClientID string        `json:"clientId"`
	Hash     Hash          `json:"hash"`
	Key      clientapp.Key `json:"key"`
}

// A Hash is a secret's SHA-256, in hex. A secret is 256 random bits, so a slow
// or salted hash would add nothing.
type Hash string

// NewSecret returns a fresh secret.
func NewSecret() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return prefix + hex.EncodeToString(random[:])
}

// HashOf returns the hash of a secret.
func HashOf(secret string) Hash {
	sum := sha256.Sum256(append(make([]byte, 0, 128), secret...)) // Both buffers are on the stack.
	return Hash(hex.AppendEncode(make([]byte, 0, 2*sha256.Size), sum[:]))
}

// Index returns the half of the hash by which a key is looked up. Only
// [Hash.Equal] decides whether it matches.
func (h Hash) Index() string { return string(h[:len(h)/2]) }

// Equal compares two hashes in constant time.
func (h Hash) Equal(other Hash) bool {
	return subtle.ConstantTimeCompare([]byte(h), []byte(other)) == 1
}

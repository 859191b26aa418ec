// Package ledger proves that a tenant's audit records and change history are as they were written.
//
// A gateway that is given [Keys] seals both into Merkle trees, and signs checkpoints of them.
// [Verify] then needs only an export and the public key. What it does not protect against is
// in docs/evidence.md.
package ledger

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const minSecretLength = 32

var (
	// ErrOff means that the gateway was given no keys. It wraps [problem.ErrNotFound].
	ErrOff = fmt.Errorf("the ledger is off, as the gateway has no keys for it (Options.Ledger, or a master key): %w", problem.ErrNotFound)
	// ErrDamaged means that the gateway cannot tell that it wrote a tenant's log, and so will
	// not extend it. The log was altered, or the key that signed it is missing.
	ErrDamaged = errors.New("the ledger is damaged, or its key is missing")
)

// Keys seal a gateway's records and sign its checkpoints. All replicas need the same.
type Keys proof.Keys

// NewKeys derives keys from random secrets of 32 characters or more. They may be the master
// keys of package masterkey, and are rotated in the same way: the others are the secrets
// before this one and, during a rotation, the one after it. Each of them signs checkpoints.
func NewKeys(secret string, others ...string) (*Keys, error) {
	var secrets []string
	for _, s := range append([]string{secret}, others...) {
		if n := utf8.RuneCountInString(s); n < minSecretLength {
			return nil, fmt.Errorf("ledger: a secret has %d characters, and needs at least %d", n, minSecretLength)
		}
		if !slices.Contains(secrets, s) {
			secrets = append(secrets, s)
		}
	}
	keys, err := proof.NewKeys(secrets)
	return (*Keys)(keys), err
}

// Public returns the public key of the first secret, as [Verify] takes it.
func (k *Keys) Public() string { return (*proof.Keys)(k).Public() }

// Package sealed encrypts values for the store's state. Each is bound to its tenant and
// its key, so one that is copied to another entry cannot be read there.
package sealed

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/store"
)

// ErrUnreadable is for a value that is stored, and cannot be decrypted. It must be left as it is.
var ErrUnreadable = errors.New("it cannot be decrypted; the key may not be the one that it was stored with")

// ErrNoCipher is for a gateway that has none.
var ErrNoCipher = errors.New("the gateway has no cipher to encrypt with")

// IsUnreadable reports whether an error of [Open] is either of those.
func IsUnreadable(err error) bool {
	return errors.Is(err, ErrUnreadable) || errors.Is(err, ErrNoCipher)
}

// Seal returns the value to store at a key.
func Seal(ctx context.Context, cipher store.Cipher, tenant, key string, value []byte) ([]byte, error) {
	if cipher == nil {
		return nil, ErrNoCipher
	}
	return cipher.Encrypt(ctx, value, place(tenant, key))
}

// Open undoes [Seal].
func Open(ctx context.Context, cipher store.Cipher, tenant, key string, stored []byte) ([]byte, error) {
	if cipher == nil {
		return nil, ErrNoCipher
	}
	value, err := cipher.Decrypt(ctx, stored, place(tenant, key))
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrUnreadable, err)
	}
	return value, nil
}

func place(tenant, key string) []byte { return []byte(tenant + "\x00" + key) }

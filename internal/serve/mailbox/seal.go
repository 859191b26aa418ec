package mailbox

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"encoding/hex"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
)

// A place is where the state holds the value of a key.
type place struct {
	tenant, name string
	// secret can be had from the key, and not from the name.
	secret [32]byte
}

// placeOf names a key by a digest. What it has before a first slash stays, to tell its kind.
func placeOf(tenant, prefix, key string) place {
	sum := sha512.Sum512([]byte(tenant + "\x00" + prefix + key))
	kind := key[:strings.IndexByte(key, '/')+1]
	return place{tenant, prefix + kind + hex.EncodeToString(sum[:32]), [32]byte(sum[32:])}
}

func (p place) ownCipher() cipher.AEAD {
	block, _ := aes.NewCipher(p.secret[:])         // It has the size of a key.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // It is AES.
	return aead
}

// The first byte of an entry says what follows, since replicas may differ in having a cipher.
const (
	underOwnKey = 'k'
	underCipher = 'e'
	inParcel    = 'p'
)

func (m *Mailbox) seal(ctx context.Context, at place, value []byte) ([]byte, error) {
	if m.cipher == nil {
		return at.ownCipher().Seal([]byte{underOwnKey}, nil, value, nil), nil
	}
	value, err := sealed.Seal(ctx, m.cipher, at.tenant, at.name, value)
	return append([]byte{underCipher}, value...), err
}

func (m *Mailbox) open(ctx context.Context, at place, stored []byte) ([]byte, error) {
	switch {
	case len(stored) > 0 && stored[0] == underOwnKey:
		if value, err := at.ownCipher().Open([]byte{}, nil, stored[1:], nil); err == nil {
			return value, nil
		}
	case len(stored) > 0 && stored[0] == underCipher:
		return sealed.Open(ctx, m.cipher, at.tenant, at.name, stored[1:])
	}
	return nil, sealed.ErrUnreadable
}

// cipherWorks tells a key that has been retired from a key service that is down.
func (m *Mailbox) cipherWorks(ctx context.Context, at place) bool {
	stored, err := m.seal(ctx, at, []byte("probe"))
	if err == nil {
		_, err = m.open(ctx, at, stored)
	}
	return err == nil
}

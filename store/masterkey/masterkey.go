// Package masterkey is a [store.Cipher] whose keys are derived from a master key.
//
// It encrypts with XAES-256-GCM, by way of Tink. A ciphertext begins with a number that
// stands for its key, so several keys can be in use while one replaces another.
package masterkey

import (
	"bytes"
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tink-crypto/tink-go/v2/aead"
	"github.com/tink-crypto/tink-go/v2/aead/xaesgcm"
	"github.com/tink-crypto/tink-go/v2/insecuresecretdataaccess"
	"github.com/tink-crypto/tink-go/v2/keyset"
	"github.com/tink-crypto/tink-go/v2/secretdata"
	"github.com/tink-crypto/tink-go/v2/tink"

	"github.com/mcpgov/mcpgov/store"
)

// MinLength is the fewest characters in a master key.
const MinLength = 32

// What is stored depends on these, so they can never change.
const (
	purpose  = "mcpgov encryption v1"
	keySize  = 32
	idSize   = 4
	saltSize = 12
)

// A Cipher encrypts with one master key, and decrypts with any of several.
type Cipher struct {
	aead tink.AEAD
	// current begins each ciphertext of the key that encrypts.
	current []byte
}

var _ store.RotatingCipher = (*Cipher)(nil)

// Generate returns a new master key.
func Generate() string {
	key := make([]byte, keySize)
	rand.Read(key)
	return base64.RawURLEncoding.EncodeToString(key)
}

// New returns a cipher that encrypts with key. The others only decrypt: they are the
// keys before it, and during a rotation the one after it.
//
// A key is not stretched, so it must be random, like one from [Generate], and no passphrase.
func New(key string, others ...string) (*Cipher, error) {
	keys := keyset.NewManager()
	masters := append([]string{key}, others...)
	var current []byte
	for i, master := range masters {
		if slices.Contains(masters[:i], master) {
			continue
		}
		derived, err := derive(master)
		var id uint32
		if err == nil {
			id, err = keys.AddKey(derived)
		}
		if err == nil && i == 0 {
			current, err = derived.OutputPrefix(), keys.SetPrimary(id)
		}
		if err != nil {
			return nil, fmt.Errorf("masterkey: %w", err)
		}
	}
	handle, err := keys.Handle()
	if err != nil {
		return nil, fmt.Errorf("masterkey: %w", err)
	}
	primitive, err := aead.New(handle)
	if err != nil {
		return nil, fmt.Errorf("masterkey: %w", err)
	}
	return &Cipher{primitive, current}, nil
}

// derive returns the key, with its ID, that a master key stands for.
func derive(master string) (*xaesgcm.Key, error) {
	if n := utf8.RuneCountInString(master); n < MinLength {
		return nil, fmt.Errorf("a key has %d characters, and needs at least %d", n, MinLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(master), nil, purpose, keySize+idSize)
	if err != nil {
		return nil, err
	}
	parameters, err := xaesgcm.NewParameters(xaesgcm.VariantTink, saltSize)
	if err != nil {
		return nil, err
	}
	material := secretdata.NewBytesFromData(derived[:keySize], insecuresecretdataaccess.Token{})
	return xaesgcm.NewKey(material, binary.BigEndian.Uint32(derived[keySize:]), parameters)
}

// Encrypt encrypts with the first key.
func (c *Cipher) Encrypt(_ context.Context, plaintext, associatedData []byte) ([]byte, error) {
	return c.aead.Encrypt(plaintext, associatedData)
}

// Decrypt decrypts what any of the keys has encrypted.
func (c *Cipher) Decrypt(_ context.Context, ciphertext, associatedData []byte) ([]byte, error) {
	return c.aead.Decrypt(ciphertext, associatedData)
}

// IsCurrent reports whether a ciphertext is the first key's.
func (c *Cipher) IsCurrent(ciphertext []byte) bool { return bytes.HasPrefix(ciphertext, c.current) }

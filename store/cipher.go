package store

import "context"

// A Cipher encrypts what a gateway keeps in a [State] and must not be read there:
// secrets, users' tokens and held results. It is safe for concurrent use. Package
// masterkey has one, and a host can put its key management service behind it.
type Cipher interface {
	// Encrypt returns a ciphertext that decrypts only with the same associated data,
	// which is not secret and not part of it. A plaintext may be many megabytes.
	Encrypt(ctx context.Context, plaintext, associatedData []byte) ([]byte, error)
	// Decrypt fails if the key or the associated data is another, or the ciphertext was changed.
	Decrypt(ctx context.Context, ciphertext, associatedData []byte) ([]byte, error)
}

// A RotatingCipher can tell what needs no re-encryption, which spares those writes.
type RotatingCipher interface {
	Cipher
	// IsCurrent reports whether a ciphertext, which decrypts, was made with the key that Encrypt uses.
	IsCurrent(ciphertext []byte) bool
}

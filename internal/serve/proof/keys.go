// Package proof is the ledger's format: digests, seals, entries, checkpoints and the lines
// of an export. Package sealer writes it, and package ledger verifies it. Logs and exports
// outlive releases, so nothing here may change what it has already produced.
package proof

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"strings"
	"sync"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	keyPurpose = "mcpgov ledger v1"
	keyName    = "mcpgov"

	// A seal is the ID of its key, the record's digest, and a MAC.
	idSize  = 4
	macSize = 16
)

// Keys seal records and sign checkpoints. The first is the current one.
type Keys struct {
	keys      []*key
	verifiers note.Verifiers
}

// A key is all that one secret stands for. It is a [note.Signer].
type key struct {
	note.Verifier
	public  string
	private ed25519.PrivateKey
	id      string
	macs    sync.Pool // of hash.Hash
}

func (k *key) Sign(message []byte) ([]byte, error) { return ed25519.Sign(k.private, message), nil }

// NewKeys derives a key from each secret. There must be one or more, and no two alike.
func NewKeys(secrets []string) (*Keys, error) {
	var keys []*key
	var verifiers []note.Verifier
	for _, secret := range secrets {
		k, err := derive(secret)
		if err != nil {
			return nil, err
		}
		keys, verifiers = append(keys, k), append(verifiers, k)
	}
	return &Keys{keys, note.VerifierList(verifiers...)}, nil
}

func derive(secret string) (*key, error) {
	material, err := hkdf.Key(sha256.New, []byte(secret), nil, keyPurpose, ed25519.SeedSize+sha256.Size)
	if err != nil {
		return nil, err
	}
	k := &key{private: ed25519.NewKeyFromSeed(material[:ed25519.SeedSize])}
	k.macs.New = func() any { return hmac.New(sha256.New, material[ed25519.SeedSize:]) }
	if k.public, err = note.NewEd25519VerifierKey(keyName, k.private.Public().(ed25519.PublicKey)); err != nil {
		return nil, err
	}
	if k.Verifier, err = note.NewVerifier(k.public); err != nil {
		return nil, err
	}
	k.id = string(binary.BigEndian.AppendUint32(nil, k.KeyHash()))
	return k, nil
}

// Public returns the current key's public half.
func (k *Keys) Public() string { return k.keys[0].public }

// Verifiers accept the signature of any of the keys.
func (k *Keys) Verifiers() note.Verifiers { return k.verifiers }

// Seal returns the value for r.Seal. It lets the sealer log the record as it was written,
// without reading it, and tell it from a row that someone else has stored.
func (k *Keys) Seal(r payloadlog.Record) string {
	return k.keys[0].seal(r.Tenant, EntryOf(&r, Digest(&r)))
}

func (k *key) seal(tenant string, e Entry) string {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	mac := k.macs.Get().(hash.Hash)
	defer k.macs.Put(mac)

	mac.Reset()
	mac.Write(e.AppendTo(appendText(buffer.AvailableBuffer(), tenant)))
	seal := append(append(buffer.AvailableBuffer(), k.id...), e.Digest[:]...)
	return string(mac.Sum(seal)[:len(seal)+macSize])
}

// Check returns the entry of a write. Unless its seal is genuine, that is [Foreign] and has
// no digest. Known reports whether the write has a seal that names one of the keys.
func (k *Keys) Check(tenant string, w payloadlog.Write) (e Entry, known bool) {
	e = Entry{Kind: Record, ID: w.ExecutionID, At: w.Time.UnixNano()}
	if w.Intent {
		e.Kind = Intent
	}
	for _, key := range k.keys {
		if rest, ok := strings.CutPrefix(w.Seal, key.id); ok {
			known = true
			if copy(e.Digest[:], rest); hmac.Equal([]byte(key.seal(tenant, e)), []byte(w.Seal)) {
				return e, true
			}
		}
	}
	e.Origin, e.Digest = Foreign, tlog.Hash{}
	return e, known
}

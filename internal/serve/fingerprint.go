package serve

import (
	"crypto/sha256"
	"encoding/binary"
)

// Fingerprint returns a digest of who the caller is. A new token for the same subject keeps it.
func (s Session) Fingerprint() [sha256.Size]byte {
	c := &s.View.Caller
	var claims string
	if c.KeyID == "" && c.Subject == "" {
		claims = s.View.Identity()
	}
	text := make([]byte, 0, 512) // On the stack.
	for _, part := range [...]string{c.Tenant, s.View.ClientID(), c.KeyID, c.Subject, c.Token.Issuer, c.Token.Subject, claims} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return sha256.Sum256(text)
}

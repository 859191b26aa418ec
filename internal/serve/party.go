package serve

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
)

// partyOf identifies the callers who may share a session with an upstream server.
// It is "" if nothing tells this caller from the other users of its client.
func partyOf(c access.Caller) string {
	// Subject alone is not enough: it may be a display name, or that of another issuer.
	party := fmt.Sprintf("%q", []string{c.Client, c.KeyID, c.Subject, c.Token.Issuer, c.Token.Subject})
	switch token := c.Token.Reveal(); {
	case c.Subject != "" || c.Token.Issuer != "" && c.Token.Subject != "":
		return party
	case token != "":
		return fmt.Sprintf("%s %x", party, sha256.Sum256([]byte(token)))
	case c.KeyID != "":
		return party
	}
	return ""
}

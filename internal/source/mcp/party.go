package mcp

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
)

// sessionKey returns the [Server.Key] of a call. A server may keep state in a
// session, so only calls of the same party, and with the same account, share one.
func sessionKey(r *source.Route, caller access.Caller, connection string) string {
	party, profile := partyOf(caller), ""
	if party == "" {
		return ""
	}
	if r.Auth != nil {
		profile = r.Auth.Name
	}
	return fmt.Sprintf("%q", []string{r.Tenant, r.Target.URL, profile, party, connection})
}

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

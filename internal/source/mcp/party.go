package mcp

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
)

// sessionKey returns the [Server.Key] of a call. A server may keep state in a session, so
// only calls of the same party and connection, and with the same account, share one. They
// must have the same capabilities too, which a session is told only as it starts.
func sessionKey(o source.Owner, caller access.Caller, client source.Client) string {
	prefix := connectionPrefix(o.ClientID, caller, client.Session)
	if prefix == "" {
		return ""
	}
	return prefix + digest(o.TargetID, o.ProfileID, strconv.Itoa(int(client.Can))) + "." + digest(o.Address, o.Account)
}

// connectionOf returns the [connectionPrefix] of a key.
func connectionOf(key string) string { return key[:strings.LastIndex(key, "/")+1] }

// sameRoute reports whether two keys differ at most in the target's address and the account. No
// caller has two of either at a time.
func sameRoute(a, b string) bool {
	return a[:strings.LastIndex(a, ".")+1] == b[:strings.LastIndex(b, ".")+1]
}

// connectionPrefix begins the keys of a connection's sessions: a client's ID, a party and a
// connection, each followed by a slash. It is "" for a caller with neither of the last two.
func connectionPrefix(clientID string, caller access.Caller, connection string) string {
	party := partyOf(caller)
	if party == "" && connection == "" {
		return ""
	}
	return clientID + "/" + party + "/" + digest(connection) + "/"
}

// partyOf identifies the callers of one client who may share a session with an upstream
// server. It is "" if nothing tells this caller from the other users of its client.
func partyOf(c access.Caller) string {
	token := c.Token.Reveal()
	if c.Subject != "" || c.Token.Issuer != "" && c.Token.Subject != "" {
		token = ""
	} else if token == "" && c.KeyID == "" {
		return ""
	}
	// Subject alone is not enough: it may be a display name, or that of another issuer.
	return digest(c.KeyID, c.Subject, c.Token.Issuer, c.Token.Subject, token)
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

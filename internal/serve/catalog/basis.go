package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ClientID returns the ID of the caller's client, which outlasts a rename.
func (v *View) ClientID() string { return v.client.ID }

// Identity returns a digest of who the caller is within its client: its key, its subject
// and whose token it has. A subject alone may be a display name, or that of another issuer.
// For a host's caller with neither a key nor a subject, its claims count too.
func (v *View) Identity() string {
	c := &v.Caller
	parts := []string{c.KeyID, c.Subject, c.Token.Issuer, c.Token.Subject}
	if c.KeyID == "" && c.Subject == "" {
		parts = append(parts, v.claims())
	}
	return digest(parts)
}

// Basis returns a digest of what let a call of the tool return what it did, apart from its
// arguments and from what [View.Decide] asks: the field rules, the conditions, and the
// claims if either reads them. The tool must have compiled.
func (v *View) Basis(t *Tool) string {
	var parts []string
	if t.mapping != nil {
		parts = append(parts, fmt.Sprint(t.mapping.Version))
	}
	for _, id := range t.policies {
		if policy := v.snapshot.policies[id]; policy != nil && policy.Value.When != "" {
			parts = append(parts, policy.Value.When)
		}
	}
	if t.needsClaims || v.HasCondition(t) {
		parts = append(parts, v.claims())
	}
	return digest(parts)
}

// LinkBasis is [View.Basis] for a link in the result, which also must lead to the same server.
func (v *View) LinkBasis(t *Tool) string {
	return digest([]string{v.Basis(t), t.row.Value.Operation, fmt.Sprint(t.row.Value.Rebindings)})
}

func (v *View) claims() string { return fmt.Sprintf("%#v", v.Caller.Claims) }

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// LookupID is [View.Lookup] by a tool's ID, whatever its name is.
func (v *View) LookupID(id string) *Tool {
	if row := v.snapshot.rows.byID.get(id); row != nil {
		if row.Value.Kind != "" {
			return v.snapshot.publishers[row.Value.Publisher.ID].item(id)
		}
		if t := v.Lookup(row.Name); t != nil && t.ID() == id {
			return t
		}
	}
	return v.Lookup(id) // It is listed by its ID, or is not there.
}

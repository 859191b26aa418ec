package catalog

import (
	"bytes"
	"slices"
	"strings"
)

// Endpoint returns the name of the one publisher in view, or "" if all are.
func (v *View) Endpoint() string { return v.only }

// SecretClaims returns the custom claims that fill a secret field in any tool that is assigned to the client.
func (v *View) SecretClaims() (claims []string) {
	known := v.snapshot.secretClaims
	if known == nil { // Nothing is published.
		return nil
	}
	if claims, ok := known.Load(v.client.ID); ok {
		return claims.([]string)
	}
	for _, p := range v.snapshot.ordered {
		if _, assigned := p.clients[v.client.ID]; assigned {
			claims = append(claims, p.secretClaims.get(p.findSecretClaims)...)
		}
	}
	slices.Sort(claims)
	claims = slices.Clip(slices.Compact(claims)) // Callers may append.
	known.Store(v.client.ID, claims)
	return claims
}

func (p *publisher) findSecretClaims() (claims []string) {
	for _, t := range slices.Concat(p.tools, p.items) {
		key := t.row.Value.Endpoint
		if t.mapping == nil || !bytes.Contains(t.mapping.Value.packedRules[key].Bytes(), []byte(`"fromClaim"`)) {
			continue
		}
		rules, _ := t.mapping.Value.rules(key) // Rules that cannot be read fill nothing.
		compiled, err := t.Compiled()
		secret := func(field string) bool {
			return err != nil || t.tenant.catalog.Secret(field) || slices.Contains(compiled.SecretFields(), field)
		}
		for path, rule := range rules.Request {
			if rule.FromClaim != "" && slices.ContainsFunc(strings.Split(strings.ReplaceAll(path, "[]", ""), "."), secret) {
				claims = append(claims, rule.FromClaim)
			}
		}
	}
	slices.Sort(claims)
	return slices.Compact(claims)
}

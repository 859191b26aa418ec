package oidc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

// pointingTo adds to the claims the sign that others are to be had elsewhere.
func pointingTo(c claims, names ...string) claims {
	sources := claims{}
	for _, name := range names {
		sources[name] = "src1"
	}
	c["_claim_names"], c["_claim_sources"] = sources, claims{"src1": claims{"endpoint": "https://directory.invalid/members"}}
	return c
}

func TestAClaimThatTheTokenOnlyPointsToIsOmitted(t *testing.T) {
	for name, c := range map[string]struct {
		opts   oidc.Options
		claims claims
		want   []string
	}{
		"groups":           {oidc.Options{}, pointingTo(claims{}, "groups"), []string{"groups"}},
		"some groups":      {oidc.Options{}, pointingTo(claims{"groups": "staff"}, "groups"), []string{"groups"}},
		"hasgroups":        {oidc.Options{}, claims{"hasgroups": true}, []string{"groups"}},
		"no groups":        {oidc.Options{}, claims{"hasgroups": false}, nil},
		"roles and scopes": {oidc.Options{}, pointingTo(claims{}, "roles", "scp"), []string{"roles", "scopes"}},
		"under other names": {
			oidc.Options{RolesClaim: "groups", GroupsClaim: "teams", CustomClaims: map[string]string{"units": "groups"}},
			claims{"hasgroups": true}, []string{"claims.units", "roles"},
		},
		"a parent":      {oidc.Options{RolesClaim: "realm.roles"}, pointingTo(claims{}, "realm"), []string{"roles"}},
		"an unread one": {oidc.Options{}, pointingTo(claims{}, "group", "address"), nil},
	} {
		got := newFixture(t, c.opts).caller(c.claims).Claims
		assert.Equal(t, c.want, got.Omitted, name)
		assert.Empty(t, got.Groups, name)
	}
}

func TestATokenIsRefusedIfWhatAdmitsItIsOmitted(t *testing.T) {
	opts := adminOptions()
	opts.TenantClaim = "groups"
	f := newFixture(t, opts)
	f.refuses(f.Token(pointingTo(claims{"groups": "acme"}, "groups")), `left the claim "groups" out`)
	err := f.administers(f.Token(pointingTo(claims{"aud": "portal", "groups": "soc"}, "groups")))
	assert.ErrorIs(t, err, access.ErrUnauthenticated)
	assert.ErrorContains(t, err, `left the claim "groups" out`)
}

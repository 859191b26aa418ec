package celrule_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
)

func TestAConditionDeniesExactlyIfItReadsAnOmittedClaim(t *testing.T) {
	custom := []string{"claims.unit", "claims.a.b"}
	all := append([]string{"roles", "groups", "scopes"}, custom...)
	// Each is true of a caller who has no claims.
	for when, reads := range map[string][]string{
		`!("contractors" in caller.groups)`:                 {"groups"},
		`size(caller.groups) == 0`:                          {"groups"},
		`!has(caller.groups)`:                               {"groups"},
		`caller.roles.all(r, r != "guest")`:                 {"roles"},
		`!caller.scopes.exists(s, s == "limited")`:          {"scopes"},
		`caller.groups.filter(g, g == "x") == []`:           {"groups"},
		`caller.groups.map(g, g + "x").size() < 1`:          {"groups"},
		`!(["x"] in [caller.groups])`:                       {"groups"},
		`!("x" in caller.roles + caller.groups)`:            {"roles", "groups"},
		`true || "x" in caller.groups`:                      {"groups"},
		`[1].all(caller, size(.caller.groups) == 0)`:        {"groups"},
		`has(args.a) || !("x" in caller.groups)`:            {"groups"},
		`!has(caller.claims.unit)`:                          {"claims.unit"},
		`!("a.b" in caller.claims)`:                         {"claims.a.b"},
		`size(caller.claims) == 0`:                          custom,
		`!(tool.name in caller.claims)`:                     custom,
		`caller.claims.all(name, name != "unit")`:           custom,
		`true || caller.claims[tool.name] == []`:            custom,
		`[caller].all(c, size(c.groups) == 0)`:              all,
		`[1].map(n, caller).all(c, size(c.groups) == 0)`:    all,
		`size((true ? caller : caller).groups) == 0`:        all,
		`!has(caller.claims.groups) && caller.client == ""`: nil,
		`[{"groups": 1}].all(caller, caller.groups == 1)`:   nil,
	} {
		policy, err := access.Policy{Name: "p", When: when}.Compile(celrule.New())
		require.NoError(t, err, when)
		condition := compile(t, when)
		for _, omitted := range all {
			caller := access.Caller{Claims: access.Claims{Omitted: []string{omitted}}}
			checked := policy.Check(t.Context(), caller, access.Tool{})
			holds, _ := condition.Holds(t.Context(), access.Call{Caller: caller})
			if assert.Equal(t, !slices.Contains(reads, omitted), holds, "%s without %s", when, omitted); holds {
				assert.NoError(t, checked, "%s without %s", when, omitted)
			} else {
				assert.ErrorContains(t, checked, "it reads "+omitted+", which the issuer left out", when)
			}
		}
	}
}

// wrapping is a host's engine, whose conditions do not say which claims they read.
type wrapping struct{ access.Engine }

func (w wrapping) Compile(expression string) (access.Condition, error) {
	condition, err := w.Engine.Compile(expression)
	return struct{ access.Condition }{condition}, err
}

func TestAConditionThatDoesNotSayWhatItReadsDeniesForAnyOmittedClaim(t *testing.T) {
	policy, err := access.Policy{Name: "p", When: "true"}.Compile(wrapping{celrule.New()})
	require.NoError(t, err)
	assert.NoError(t, policy.Check(t.Context(), access.Caller{}, access.Tool{}))
	assert.ErrorContains(t, policy.Check(t.Context(), access.Caller{Claims: access.Claims{Omitted: []string{"groups"}}}, access.Tool{}), "left out")
}

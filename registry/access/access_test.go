package access_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAPolicyAsksForAnyRoleAnyGroupAllScopesAndAnyValueOfEachClaim(t *testing.T) {
	policy := access.Policy{
		Name: "p", Roles: []string{"agent", "lead"}, Groups: []string{"east", "west"}, Scopes: []string{"read", "write"},
		Claims: map[string]access.Values{"region": {"eu", "uk"}, "tier": {"gold"}},
	}
	enough := access.Claims{
		Roles: []string{"other", "lead"}, Groups: []string{"west"}, Scopes: []string{"write", "read"},
		Custom: map[string]access.Values{"region": {"us", "uk"}, "tier": {"gold"}},
	}
	for reason, spoil := range map[string]func(*access.Claims){
		"roles":          func(c *access.Claims) { c.Roles[1] = "Lead" },
		"groups":         func(c *access.Claims) { c.Groups[0] = "agent" },
		`scope "write"`:  func(c *access.Claims) { c.Scopes[0] = "read" },
		`claim "region"`: func(c *access.Claims) { c.Custom["region"][1] = "ch" },
		`claim "tier"`:   func(c *access.Claims) { delete(c.Custom, "tier") },
	} {
		claims := access.Caller{Claims: enough}.Clone().Claims
		spoil(&claims)
		assert.ErrorContains(t, policy.Check(claims), reason)
		assert.NoError(t, policy.Check(enough), "a clone shares no memory")
	}
}

func TestAnEmptyPolicyAdmitsAndAClaimWithoutValuesDenies(t *testing.T) {
	assert.NoError(t, access.Policy{}.Check(access.Claims{}))
	claims := map[string]access.Values{"region": {}}
	assert.Error(t, access.Policy{Claims: claims}.Check(access.Claims{Custom: claims}))
}

func TestEveryBlankInAPolicyIsAProblem(t *testing.T) {
	err := access.Policy{
		Roles: []string{"", "a", " "}, Scopes: []string{""}, Groups: []string{""},
		Claims: map[string]access.Values{"": {"a"}, "none": nil, "org": {""}},
	}.Validate()
	assert.Equal(t, []string{"name", "roles[0]", "roles[2]", "scopes[0]", "groups[0]", "claims", "claims.none", "claims.org[0]"}, admintest.Paths(t, err))
}

func TestAClaimIsReadFromAScalarOrAListWithItsDigitsIntact(t *testing.T) {
	var claims map[string]access.Values
	require.NoError(t, json.Unmarshal([]byte(`{"a":"eu","b":9007199254740993,"c":[true,1.50,"x"]}`), &claims))
	assert.Equal(t, map[string]access.Values{"a": {"eu"}, "b": {"9007199254740993"}, "c": {"true", "1.50", "x"}}, claims)

	for _, text := range []string{`{"a":1}`, `[[1]]`, `[null]`} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), new(access.Values)), "a claim is a string")
	}
}

func TestAContextCarriesItsCallerOrNone(t *testing.T) {
	caller := access.Caller{Tenant: "acme", Client: "desk"}
	assert.Equal(t, caller, access.FromContext(access.NewContext(t.Context(), caller)))
	assert.Zero(t, access.FromContext(t.Context()))
}

func TestClaimsAloneNeverMeetAPolicyWithACondition(t *testing.T) {
	policy := access.Policy{Name: "p", When: "true"}
	assert.ErrorContains(t, policy.Check(access.Claims{}), "has a condition")
	assert.ErrorIs(t, admintest.Err(policy.Compile(nil)), access.ErrNoEngine)
}

func TestAMessageNeedsAConditionAndHasALimit(t *testing.T) {
	assert.Equal(t, []string{"message"}, admintest.Paths(t, access.Policy{Name: "p", Message: "No."}.Validate()))
	long := access.Policy{Name: "p", When: "true", Message: strings.Repeat("é", 1000)}
	require.NoError(t, long.Validate())
	long.Message += "!"
	assert.Equal(t, []string{"message"}, admintest.Paths(t, long.Validate()))
}

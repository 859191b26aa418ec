package access_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAClaimThatWasLeftOutForSizeDeniesOnlyWhatReadsIt(t *testing.T) {
	t.Parallel()
	f, issuer := newConditionFixture(t, mcpgov.Options{}), oidctest.New(t)
	verifier, err := oidc.New(t.Context(), oidc.Options{
		Issuer: issuer.URL, Audience: oidctest.Audience, Tenants: []string{fixture.Tenant}, CustomClaims: map[string]string{"units": "groups"},
	})
	require.NoError(t, err)
	f.Serve(mcpgov.HandlerOptions{Authenticate: verifier.Caller})
	token := issuer.Token(oidctest.Claims{
		"roles": "agent", "_claim_names": oidctest.Claims{"groups": "src1"},
		"_claim_sources": oidctest.Claims{"src1": oidctest.Claims{"endpoint": "https://directory.invalid/members"}},
	})
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	caller, err := verifier.Caller(request, fixture.Tenant)
	require.NoError(t, err)
	c := f.Connect(token)
	denied := func(what string) {
		t.Helper()
		c.CannotFind("support-create")
		assert.Contains(t, f.LastRecord().Reason, "left out", what)
		assert.Contains(t, fixture.Encoded(t, viewAs(f.Replica, fixture.PublisherOf("support"), caller, "").Withheld), "left out", what)
		assert.Len(t, c.Names(), len(fixture.SupportTools)-1, what)
	}

	for _, p := range []access.Policy{
		{When: `!("contractors" in caller.groups)`},
		{When: `args.credit < 10 || !("contractors" in caller.groups)`},
		{When: `!has(caller.claims.units)`},
		{Groups: []string{"staff"}},
		{Claims: map[string]access.Values{"units": {"staff"}}},
	} {
		p.Name = smallCredit.Name
		fixture.Put(t, f.Config.Policies(), p)
		denied(fixture.Encoded(t, p))
	}
	assert.Empty(t, f.CRM.Received())

	fixture.Put(t, f.Config.Policies(), access.Policy{Name: smallCredit.Name, Roles: []string{"agent"}, When: `!("guest" in caller.roles)`})
	c.Succeeds("support-create", `{"full_nm":"A"}`)
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"full_nm": {FromClaim: "units"}}})
	denied("fromClaim")
}

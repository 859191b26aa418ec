package oidc_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestATokenBecomesACaller(t *testing.T) {
	f := newFixture(t, oidc.Options{})
	expiry := time.Now().Add(time.Hour).Unix()
	token := f.Token(claims{
		"aud": []string{"other", oidctest.Audience}, "exp": expiry, "nbf": time.Now().Unix() + 10,
		"azp": "ignored", "roles": []string{"agent"}, "groups": "emea", "scope": "read  write", "region": "unasked",
	})
	got, err := f.Caller(request("/mcp/acme", token), "acme")
	require.NoError(t, err)

	want := access.Caller{Tenant: "acme", Client: "helpdesk", Subject: "ana", Token: access.NewToken(token), Claims: access.Claims{
		Roles: []string{"agent"}, Groups: []string{"emea"}, Scopes: []string{"read", "write"}, Custom: map[string]access.Values{},
	}}
	want.Token.Issuer, want.Token.Subject, want.Token.Expiry = f.URL, "ana", time.Unix(expiry, 0)
	assert.Equal(t, want, got)
}

func TestATokenThatIsNotValidIsRefusedWithTheReason(t *testing.T) {
	f := newFixture(t, oidc.Options{})
	now, good := time.Now().Unix(), strings.Split(f.Token(nil), ".")
	altered := strings.Split(f.Token(claims{"sub": "bo"}), ".")[1]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))
	for _, c := range [][2]string{
		{"", "no bearer token"},
		{"opaque-words", "not a JWT"},
		{strings.Repeat("x", 40_000), "longer than"},
		{unsigned + "." + good[1] + ".", "accepted algorithm"},
		{f.Sign(jose.JSONWebKey{Key: make([]byte, 32), Algorithm: "HS256"}, nil), "accepted algorithm"},
		{good[0] + "." + altered + "." + good[2], "signature"},
		{f.Sign(oidctest.NewKey(t), nil), "signature"},
		{f.Token(claims{"iss": f.URL + "/"}), "issuer"},
		{f.Token(claims{"aud": "other"}), "audience"},
		{f.Token(claims{"aud": nil}), "audience"},
		{f.Token(claims{"aud": ""}), "audience"},
		{f.Token(claims{"exp": now - 2}), "expired"},
		{f.Token(claims{"exp": nil}), "no expiry"},
		{f.Token(claims{"nbf": now + 60}), "not valid yet"},
		{f.Token(claims{"cnf": claims{"jkt": "thumbprint"}}), "bound to a key"},
		{f.Token(claims{"client_id": nil}), "no client application"},
		{f.Token(claims{"client_id": []string{"a", "b"}}), "more than one value"},
		{f.Token(claims{"roles": claims{"a": "b"}}), `"roles" is not a string`},
	} {
		f.refuses(c[0], c[1])
	}
	assert.Contains(t, f.log.String(), "not valid yet")
}

func TestOnlyTheConfiguredAlgorithmsAreAccepted(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	f := newFixture(t, oidc.Options{Algorithms: []string{"RS256", "PS256", "EdDSA"}})
	rs, ed := jose.JSONWebKey{Key: rsaKey, KeyID: "r", Algorithm: "RS256"}, jose.JSONWebKey{Key: edKey, Algorithm: "EdDSA"}
	encrypting := jose.JSONWebKey{Key: rsaKey, KeyID: "e", Algorithm: "RS256", Use: "enc"}
	for _, key := range []jose.JSONWebKey{rs, ed, encrypting} {
		f.Publish(key)
	}
	f.wait(time.Minute)

	require.NoError(t, f.present(f.Sign(rs, nil)))
	require.NoError(t, f.present(f.Sign(ed, nil)))
	f.refuses(f.Token(nil), "accepted algorithm")
	f.refuses(f.Sign(encrypting, nil), "signature")
	rs.Algorithm = "PS256"
	f.refuses(f.Sign(rs, nil), "signature")
}

func TestClaimsAreFoundWhereIssuersPutThem(t *testing.T) {
	got := newFixture(t, oidc.Options{
		RolesClaim: "resource_access.gateway.example.roles", GroupsClaim: "https://example.com/groups", SubjectClaim: "oid",
		Clients:      map[string]string{"6e74172b": "helpdesk"},
		CustomClaims: map[string]string{"account": "ext.account", "verified": "email_verified", "absent": "ext.account.none", "blank": "nick"},
	}).caller(claims{
		"client_id": nil, "azp": "6e74172b", "oid": "u-1", "scp": []string{"read", "write"}, "roles": "unasked",
		"resource_access":            claims{"gateway": claims{}, "gateway.example": claims{"roles": []string{"agent"}}},
		"https://example.com/groups": []string{"Tier 2"},
		"ext":                        claims{"account": 9007199254740993}, "email_verified": true, "nick": "",
	})
	assert.Equal(t, []string{"helpdesk", "u-1", "ana"}, []string{got.Client, got.Subject, got.Token.Subject})
	assert.Equal(t, access.Claims{
		Roles: []string{"agent"}, Groups: []string{"Tier 2"}, Scopes: []string{"read", "write"},
		Custom: map[string]access.Values{"account": {"9007199254740993"}, "verified": {"true"}},
	}, got.Claims)
}

func TestAClientThatIsNotInTheMapIsRefused(t *testing.T) {
	f := newFixture(t, oidc.Options{Clients: map[string]string{"6e74172b": "helpdesk"}})
	f.refuses(f.Token(claims{"client_id": "helpdesk"}), "no client application")
}

func TestATokenIsGoodOnlyForItsTenants(t *testing.T) {
	for name, c := range map[string]struct {
		opts  oidc.Options
		claim any
		want  []string
	}{
		"a list":             {oidc.Options{Tenants: []string{"acme"}}, "globex", []string{"acme"}},
		"a claim":            {oidc.Options{TenantClaim: "org"}, "globex", []string{"globex"}},
		"a claim of several": {oidc.Options{TenantClaim: "org"}, []string{"globex", "acme"}, []string{"acme", "globex"}},
		"both":               {oidc.Options{TenantClaim: "org", Tenants: []string{"acme", "initech"}}, []string{"globex", "acme"}, []string{"acme"}},
		"a missing claim":    {oidc.Options{TenantClaim: "org", Tenants: []string{"acme"}}, nil, nil},
		"a star":             {oidc.Options{TenantClaim: "org"}, access.All, nil},
		"neither":            {adminOptions(), "acme", nil},
	} {
		f := newFixture(t, c.opts)
		var admitted []string
		for _, tenant := range []string{"acme", "globex", "initech", ""} {
			if _, err := f.Caller(request("/mcp/"+tenant, f.Token(claims{"org": c.claim})), tenant); err == nil {
				admitted = append(admitted, tenant)
			}
		}
		assert.Equal(t, c.want, admitted, name)
	}
}

func adminOptions() oidc.Options {
	publisher := []access.Role{access.Publisher}
	return oidc.Options{AdminClaim: "groups", AdminAudience: "portal", Admins: []oidc.Grant{
		{Value: "acme-support", Tenant: "acme", Roles: publisher, Toolsets: []string{"support"}},
		{Value: "acme-billing", Tenant: "acme", Roles: publisher, Toolsets: []string{"billing"}, Mappings: []string{"billing-*"}},
		{Value: "globex-admins", Tenant: "globex", Roles: []access.Role{access.Admin}},
		{Value: "soc", Tenant: access.All, Roles: []access.Role{access.Security}},
	}}
}

func TestAnAdministratorsAuthorityComesFromTheGrantsAlone(t *testing.T) {
	f := newFixture(t, adminOptions())
	actor := func(c claims) (access.Actor, error) { return f.Actor(request("/admin/", f.Token(c))) }

	got, err := actor(claims{"aud": "portal", "roles": "admin", "groups": []string{"soc", "globex-admins", "acme-billing", "acme-support"}})
	require.NoError(t, err)
	assert.Equal(t, access.Actor{
		Name: "ana", Tenant: "acme", Roles: []access.Role{access.Publisher, access.Security}, Toolsets: []string{"support", "billing"},
		Mappings: []string{"billing-*"},
	}, got)

	got, err = actor(claims{"aud": "portal", "groups": "soc"})
	require.NoError(t, err)
	assert.Equal(t, access.Actor{Name: "ana", Tenant: access.All, Roles: []access.Role{access.Security}}, got)

	for name, c := range map[string]claims{
		"a role named admin": {"aud": "portal", "roles": "admin", "groups": "admin"},
		"another claim":      {"aud": "portal", "roles": "soc"},
		"a caller's token":   {"groups": "soc"},
		"no subject":         {"aud": "portal", "groups": "soc", "sub": nil},
	} {
		_, err := actor(c)
		assert.ErrorIs(t, err, access.ErrUnauthenticated, name)
	}
}

func TestAnApproverHasTheGroupsThatTheTokenStates(t *testing.T) {
	approver := []access.Role{access.Approver}
	opts := oidc.Options{AdminClaim: "roles", AdminAudience: "portal", Admins: []oidc.Grant{{Value: "lead", Tenant: "acme", Roles: approver}}}
	byDefault := newFixture(t, opts)
	opts.GroupsClaim = "ext.teams"
	byTeam := newFixture(t, opts)
	for name, c := range map[string]struct {
		f      *fixture
		claims claims
		want   []string
	}{
		"by default":    {byDefault, claims{"groups": []string{"finance", "staff"}}, []string{"finance", "staff"}},
		"Cognito's":     {byDefault, claims{"cognito:groups": "finance"}, []string{"finance"}},
		"a named claim": {byTeam, claims{"groups": "finance", "ext": claims{"teams": "legal"}}, []string{"legal"}},
		"none":          {byDefault, claims{}, nil},
		"left out":      {byDefault, claims{"groups": "finance", "hasgroups": true}, nil},
		"unreadable":    {byDefault, claims{"groups": claims{"finance": true}}, nil},
	} {
		c.claims["aud"], c.claims["roles"] = "portal", "lead"
		got, err := c.f.Actor(request("/admin/", c.f.Token(c.claims)))
		require.NoError(t, err, name)
		assert.Equal(t, access.Actor{Name: "ana", Tenant: "acme", Roles: approver, Groups: c.want}, got, name)
	}
}

func TestByDefaultNobodyAdministers(t *testing.T) {
	f := newFixture(t, oidc.Options{})
	_, err := f.Actor(request("/admin/", f.Token(claims{"aud": []string{"", oidctest.Audience}, "roles": "admin", "groups": "admin"})))
	assert.ErrorIs(t, err, access.ErrUnauthenticated)
}

func TestEveryFaultOfTheOptionsIsNamed(t *testing.T) {
	paths := func(opts oidc.Options) (paths []string) {
		var problems problem.List
		require.ErrorAs(t, opts.Validate(), &problems)
		for _, p := range problems {
			paths = append(paths, p.Path)
		}
		return paths
	}
	assert.Equal(t, []string{"Issuer", "Audience", "Tenants"}, paths(oidc.Options{}))
	assert.Equal(t, []string{
		"Issuer", "Resource", "Scopes[0]", "Tenants[0]", "AdminClaim", "AdminAudience",
		"Admins[0].Value", "Admins[0].Tenant", "Admins[0].Roles[0]", "Admins[0].Roles", "Algorithms[0]", "KeysURL", "MaxKeyAge",
	}, paths(oidc.Options{
		Issuer: "http://id.example", Audience: "a", Resource: "https://gateway.example/mcp#top", Scopes: []string{"read write"},
		Tenants: []string{access.All}, Admins: []oidc.Grant{{Roles: []access.Role{"root"}, Toolsets: []string{"support"}}},
		Algorithms: []string{"HS256"}, KeysURL: "http://id.example/keys", MaxKeyAge: time.Second,
	}))
	_, err := oidc.New(t.Context(), oidc.Options{})
	assert.ErrorAs(t, err, new(problem.List))
}

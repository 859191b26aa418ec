package oidc_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/go-jose/go-jose/v4"
	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

// forBoth lets the default token of the fixture's issuer call and administer.
func forBoth() oidc.Options {
	return oidc.Options{
		Tenants: []string{"acme"}, AdminAudience: oidctest.Audience, AdminClaim: "aud",
		Admins: []oidc.Grant{{Value: oidctest.Audience, Tenant: "acme", Roles: []access.Role{access.Viewer}}},
	}
}

func (f *fixture) administers(token string) error {
	_, err := f.Actor(request("/admin/", token))
	return err
}

func TestATokenWithoutASubjectIsRefused(t *testing.T) {
	for _, subjectClaim := range []string{"", "oid"} {
		opts := forBoth()
		opts.SubjectClaim = subjectClaim
		f := newFixture(t, opts)
		require.NoError(t, f.administers(f.Token(claims{"oid": "u-1"})))
		for _, sub := range []any{nil, "", " ", (*string)(nil), 7, true, []string{"ana"}, claims{}} {
			token := f.Token(claims{"sub": sub, "oid": "u-1", "SUB": "ana"})
			assert.ErrorIs(t, f.present(token), access.ErrUnauthenticated, "%#v", sub)
			assert.ErrorIs(t, f.administers(token), access.ErrUnauthenticated, "%#v", sub)
		}
		if subjectClaim != "" {
			f.refuses(f.Token(nil), `no subject in the claim "oid"`)
		}
	}
}

// A sample is a token's "typ" header and its claims.
type sample struct {
	typ string
	claims
}

func TestOnlyAccessTokensAreAccepted(t *testing.T) {
	f := newFixture(t, forBoth())
	for name, s := range map[string]sample{
		"typed as an ID token":  {"id_token+jwt", nil},
		"typed as a logout":     {"application/logout+jwt", nil},
		"a security event":      {"secevent+jwt", nil},
		"a DPoP proof":          {"dpop+jwt", nil},
		"an introspection":      {"token-introspection+jwt", nil},
		"an untyped logout":     {"JWT", claims{"events": claims{"http://schemas.openid.net/event/backchannel-logout": claims{}}}},
		"Cognito ID":            {"", claims{"token_use": "id"}},
		"a use that is no word": {"", claims{"token_use": []string{"id"}}},
		"Keycloak ID":           {"JWT", claims{"typ": "ID"}},
		"Keycloak refresh":      {"JWT", claims{"typ": "Refresh", "scope": "read"}},
		"Keycloak offline":      {"JWT", claims{"typ": "Offline", "scope": "read"}},
		"named an ID token":     {"JWT", claims{"tokenName": "id_token"}},
		"used as an ID token":   {"JWT", claims{"token_usage": "id_token"}},
		"named a refresh token": {"JWT", claims{"token_type": "refresh"}},
		"at odds with its typ":  {"at+jwt", claims{"token_use": "id"}},
		"with at_hash":          {"JWT", claims{"at_hash": "x", "scp": "read"}},
		"with c_hash":           {"JWT", claims{"c_hash": "x"}},
		"with a nonce":          {"JWT", claims{"nonce": "n-1"}},
		"Okta ID":               {"", claims{"jti": "ID.4f", "ver": 1}},
		"Entra ID":              {"JWT", claims{"client_id": nil, "tid": "t", "ver": "2.0", "roles": "agent"}},
		"for its own client":    {"JWT", claims{"client_id": nil, "azp": "helpdesk", "aud": []string{"helpdesk", oidctest.Audience}}},
	} {
		t.Run(name, func(t *testing.T) {
			token := f.Typed(s.typ, s.claims)
			for _, err := range []error{f.present(token), f.administers(token)} {
				assert.ErrorIs(t, err, access.ErrUnauthenticated)
				assert.ErrorContains(t, err, "not an access token")
			}
		})
	}
}

func TestTheAccessTokensOfCommonIssuersAreAccepted(t *testing.T) {
	f := newFixture(t, forBoth())
	both := []string{oidctest.Audience, "helpdesk"}
	for name, s := range map[string]sample{
		"RFC 9068":            {"at+jwt", claims{"client_id": "helpdesk", "scope": "read"}},
		"RFC 9068, in full":   {"application/AT+JWT", claims{"client_id": "helpdesk", "scope": "read", "auth_time": 1}},
		"Auth0":               {"JWT", claims{"azp": "helpdesk", "scope": "read", "gty": "client-credentials"}},
		"Keycloak":            {"JWT", claims{"typ": "Bearer", "azp": "helpdesk", "aud": both, "scope": "read", "nonce": "n-1", "sid": "s"}},
		"Okta":                {"", claims{"ver": 1, "jti": "AT.4f", "cid": "helpdesk", "uid": "00u", "scp": []string{"read"}}},
		"Okta, typed":         {"application/okta-internal-at+jwt", claims{"cid": "helpdesk", "scp": []string{"read"}}},
		"Entra v1":            {"JWT", claims{"ver": "1.0", "tid": "t", "appid": "helpdesk", "appidacr": "1", "scp": "read"}},
		"Entra v1, as an app": {"JWT", claims{"ver": "1.0", "tid": "t", "appid": "helpdesk", "idtyp": "app", "roles": []string{"agent"}}},
		"Entra v2":            {"JWT", claims{"ver": "2.0", "tid": "t", "azp": "helpdesk", "azpacr": "0", "scp": "read"}},
		"Entra v2, to itself": {"JWT", claims{"ver": "2.0", "tid": "t", "azp": "helpdesk", "aud": both, "azpacr": "1"}},
		"Azure AD B2C":        {"JWT", claims{"ver": "1.0", "azp": "helpdesk", "scp": "read", "nonce": "n-1"}},
		"Cognito, with aud":   {"", claims{"token_use": "access", "client_id": "helpdesk", "scope": "read"}},
		"a type of user":      {"JWT", claims{"client_id": "helpdesk", "type": "employee"}},
	} {
		if s.claims["client_id"] == nil {
			s.claims["client_id"] = nil // That removes the issuer's default.
		}
		token := f.Typed(s.typ, s.claims)
		caller, err := f.Caller(request("/mcp/acme", token), "acme")
		assert.NoError(t, err, name)
		assert.Equal(t, "helpdesk", caller.Client, name)
		assert.NoError(t, f.administers(token), name)
	}
}

func TestATokenWithoutAnAudienceNeedsItsClientListed(t *testing.T) {
	cognito := claims{"aud": nil, "token_use": "access", "cognito:groups": []string{"contractors"}}
	unset := newFixture(t, forBoth())
	unset.refuses(unset.Token(cognito), "audience")

	opts := forBoth()
	opts.AudienceClients = []string{"helpdesk"}
	f := newFixture(t, opts)
	assert.Equal(t, []string{"contractors"}, f.caller(cognito).Claims.Groups)
	assert.ErrorContains(t, f.administers(f.Token(cognito)), "audience")
	f.refuses(f.Token(claims{"aud": nil, "token_use": "access", "client_id": "other"}), "audience")
	f.refuses(f.Token(claims{"aud": "another-api", "token_use": "access"}), "audience")
	f.refuses(f.Token(claims{"aud": nil}), "audience")
}

func TestATokenWhoseTypIsNoTextIsRefused(t *testing.T) {
	f, key := newFixture(t, oidc.Options{}), oidctest.NewKey(t)
	f.Publish(key)
	f.wait(time.Minute)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, new(jose.SignerOptions).WithHeader(jose.HeaderType, []string{"id_token+jwt"}))
	require.NoError(t, err)
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(f.Token(nil), ".")[1])
	require.NoError(t, err)
	signed, err := signer.Sign(payload)
	require.NoError(t, err)
	token, err := signed.CompactSerialize()
	require.NoError(t, err)
	f.refuses(token, `another "typ"`)
}

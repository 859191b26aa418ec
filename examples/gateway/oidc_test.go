package main

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

type claims = map[string]any

// An issuer is an identity provider on loopback.
type issuer struct {
	*httptest.Server
	t   *testing.T
	key ed25519.PrivateKey
}

func newIssuer(t *testing.T) *issuer {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	mux := http.NewServeMux()
	i := &issuer{httptest.NewServer(mux), t, private}
	t.Cleanup(i.Close)
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/keys"}`, i.URL)
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
	})
	return i
}

// sign returns a JWT for an hour. Later claims replace earlier ones.
func (i *issuer) sign(layers ...claims) string {
	all := claims{"iss": i.URL, "sub": "user-7", "exp": time.Now().Add(time.Hour).Unix()}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	payload, err := json.Marshal(all)
	require.NoError(i.t, err)
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg": "EdDSA"}`)) + "." + encode(payload)
	return signed + "." + encode(ed25519.Sign(i.key, []byte(signed)))
}

func (c *command) ping(credential string) answer {
	c.t.Helper()
	return roundTrip(c.toolCall("acme", credential, "support-ping", `{}`))
}

func TestCallersUseJWTsOrKeys(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})), "-oidc-issuer", idp.URL, "-oidc-audience", "tools", "-verbose")
	good := claims{"aud": "tools", "tenant": "acme", "client_id": "helpdesk"}
	jwt := idp.sign(good)
	assert.Contains(t, server.ping(server.newKey()).body, "pong")
	assert.Contains(t, server.ping(jwt).body, "pong")
	type record struct{ Client, Subject string }
	assert.Equal(t, record{"helpdesk", "user-7"}, items[record](server, securityToken, "/tenants/acme/audit")[0])

	for name, refused := range map[string]string{
		"nothing":          "",
		"a wrong key":      server.newKey() + "x",
		"the admin token":  adminToken,
		"expired":          idp.sign(good, claims{"exp": time.Now().Unix() - 1}),
		"another audience": idp.sign(good, claims{"aud": "mail"}),
		"another tenant":   idp.sign(good, claims{"tenant": "globex"}),
		"another client":   idp.sign(good, claims{"client_id": "billing"}),
		"another signer":   newIssuer(t).sign(good, claims{"iss": idp.URL}),
	} {
		assert.Equal(t, http.StatusUnauthorized, server.ping(refused).status, name)
	}
	assert.Equal(t, http.StatusUnauthorized, server.api(jwt, "GET", "/tenants", "").status)
	assert.Contains(t, server.stderr.String(), "has expired")
	assert.NotContains(t, server.stderr.String(), jwt)
}

func TestTheFlagsSayWhichClaimsAPolicyReads(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	guarded := manifestFile(t, `tenant: acme
policies: [{name: agents, roles: [agent], groups: [desk], claims: {region: [eu]}}]
toolsets:
  - {name: support, mappings: [{mapping: crm, target: crm, policy: agents, include: [ping], overrides: {ping: {policy: agents}}}], clients: [{client: helpdesk}]}
`)
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})), "-config", guarded,
		"-oidc-issuer", idp.URL, "-oidc-audience", "tools", "-oidc-tenants", "acme", "-oidc-client-claim", "appid", "-oidc-client", "0A1=helpdesk",
		"-oidc-roles-claim", "realm.roles", "-oidc-groups-claim", "teams", "-oidc-claim", "region=geo")
	good := claims{"aud": "tools", "appid": "0A1", "realm": claims{"roles": []string{"agent"}}, "teams": "desk", "geo": "eu"}
	assert.Contains(t, server.ping(idp.sign(good)).body, "pong")
	for _, claim := range []string{"appid", "realm", "teams", "geo"} {
		assert.NotContains(t, server.ping(idp.sign(good, claims{claim: "helpdesk"})).body, "pong", claim)
	}
}

func TestAClientFindsTheIssuerFromARefusal(t *testing.T) {
	t.Parallel()
	idp, config := newIssuer(t), project(t, newAPI(t, func() {}))
	for _, public := range []string{"", "https://tools.example:8443"} {
		args := []string{"-db", "memory", "-config", config, "-oidc-issuer", idp.URL, "-oidc-audience", "tools", "-oidc-scopes", "read,write"}
		if public != "" {
			args = append(args, "-public-url", public+"/")
		}
		server := start(t, withTokens(), args...)
		base := cmp.Or(public, server.url)
		_, host, _ := strings.Cut(base, "://")
		assert.Contains(t, server.stdout.String(), base+"/mcp/{tenant}")

		challenge := server.send("POST", "/mcp/acme/support", "{}", "Host", host, "Content-Type", "application/json").header.Get("WWW-Authenticate")
		found := regexp.MustCompile(`resource_metadata="` + regexp.QuoteMeta(base) + `([^"]+)"`).FindStringSubmatch(challenge)
		require.NotNil(t, found, challenge)
		assert.JSONEq(t, fmt.Sprintf(`{"resource": "%s/mcp/acme/support", "authorization_servers": [%q], "bearer_methods_supported": ["header"], "scopes_supported": ["read", "write"]}`, base, idp.URL),
			server.send("GET", found[1], "", "Host", host).body)

		jwt := idp.sign(claims{"aud": base + "/mcp/acme", "tenant": "acme", "azp": "helpdesk"})
		assert.Contains(t, roundTrip(server.toolCall("acme", jwt, "support-ping", `{}`, "Host", host)).body, "pong")
	}
}

func startWithAdministrators(t *testing.T, idp *issuer, more ...string) *command {
	t.Helper()
	return start(t, withTokens(), append([]string{"-db", "memory", "-config", project(t, idp.URL),
		"-oidc-issuer", idp.URL, "-oidc-admin-audience", "portal", "-oidc-subject-claim", "email",
		"-oidc-admin", "cn=ops,dc=example=admin", "-oidc-admin", "soc=security", "-oidc-admin", "acme-dev=publisher@acme"}, more...)...)
}

func member(group string) claims {
	return claims{"aud": "portal", "email": "someone@example.com", "groups": []string{"staff", group}}
}

func TestAJWTAdministersAsFarAsItsGrants(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	server := startWithAdministrators(t, idp)
	for name, c := range map[string]struct {
		token string
		want  []int
	}{
		"admin":            {idp.sign(member("cn=ops,dc=example")), []int{200, 200, 200, 403}},
		"security":         {idp.sign(member("soc")), []int{200, 200, 403, 200}},
		"one tenant":       {idp.sign(member("acme-dev")), []int{200, 403, 403, 403}},
		"static token":     {viewerToken, []int{200, 200, 403, 403}},
		"no grant":         {idp.sign(member("admin")), []int{401, 401, 401, 401}},
		"another audience": {idp.sign(member("soc"), claims{"aud": "tools"}), []int{401, 401, 401, 401}},
	} {
		var got []int
		for _, path := range []string{"acme/clients", "globex/clients", "acme/clients/helpdesk/keys", "acme/oversight/tools"} {
			got = append(got, server.api(c.token, "GET", "/tenants/"+path, "").status)
		}
		assert.Equal(t, c.want, got, name)
	}

	publisher := idp.sign(member("acme-dev"))
	opened := manifestFile(t, "tenant: acme\ntargets: [{name: crm, url: '"+idp.URL+"', publishers: [sales]}]\nmappings: [{name: crm, publishers: ['*']}]\n")
	require.Zero(t, execute(t, withTokens(), "apply", "-url", server.url, opened).code)
	applied := execute(t, variables{"MCPGOV_ADMIN_TOKEN": publisher}, "apply", "-url", server.url, manifestFile(t, "tenant: acme\ntoolsets: [{name: sales, mappings: [{mapping: crm, target: crm, include: [ping]}]}]\n"))
	require.Equal(t, 0, applied.code, applied.stderr.String())
	assert.Contains(t, server.api(adminToken, "GET", "/tenants/acme/changes", "").body, "someone@example.com")
	assert.Equal(t, http.StatusUnauthorized, server.ping(idp.sign(member("soc"), claims{"tenant": "acme", "azp": "helpdesk"})).status)
	assert.Equal(t, http.StatusNotFound, server.send("GET", "/.well-known/oauth-protected-resource/mcp/acme", "").status)
}

func TestASessionEndsWithItsJWT(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	db := filepath.Join(t.TempDir(), "shared.db")
	server, replica := startWithAdministrators(t, idp, "-db", db), startWithAdministrators(t, idp, "-db", db)
	assert.Contains(t, server.send("GET", signInPath, "").body, "a JWT from your identity provider")
	signIn := func(lasts time.Duration) *http.Cookie {
		jwt := idp.sign(member("soc"), claims{"exp": time.Now().Add(lasts).Unix(), "note": strings.Repeat("more than a cookie holds", 200)})
		in := server.signIn(" "+jwt[:80]+"\r\n"+jwt[80:], "")
		require.Len(t, in.cookies, 1, in.body)
		return in.cookies[0]
	}
	assert.Equal(t, int(sessionLifetime.Seconds()), signIn(100*time.Hour).MaxAge)
	hour := signIn(time.Hour)
	assert.InDelta(t, 3550, hour.MaxAge, 50)
	assert.Equal(t, http.StatusOK, replica.statusWith(hour.Value))

	brief := signIn(3 * time.Second)
	time.Sleep(3 * time.Second)
	assert.Equal(t, http.StatusUnauthorized, server.statusWith(brief.Value))
}

func TestARefusedJWTIsExplained(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	server := startWithAdministrators(t, idp)
	for says, jwt := range map[string]string{
		"has expired":            idp.sign(member("soc"), claims{"exp": 1}),
		"makes an administrator": idp.sign(member("guests")),
	} {
		in := server.signIn(jwt, "")
		assert.Equal(t, http.StatusUnauthorized, in.status, says)
		assert.Contains(t, in.body, says)
		assert.NotContains(t, in.body, jwt)
		assert.Empty(t, in.cookies, says)
	}
}

func TestIdentityFlagsThatCannotWorkStopTheStart(t *testing.T) {
	idp := newIssuer(t).URL
	callers, admins := "-oidc-issuer "+idp+" -oidc-audience a ", "-oidc-issuer "+idp+" -oidc-admin-audience a "
	for args, says := range map[string]string{
		"-oidc-issuer " + idp:                                      "-oidc-issuer needs -oidc-audience",
		"-oidc-audience a":                                         "-oidc-audience needs -oidc-issuer",
		"-oidc-issuer nowhere -oidc-audience a":                    "-oidc-issuer: must be an https URL",
		"-oidc-audience a -oidc-issuer " + idp + "/realm":          "-oidc-issuer: discovering",
		callers + "-oidc-admin ops=admin":                          "-oidc-admin needs -oidc-admin-audience",
		callers + "-oidc-tenants Acme":                             "-oidc-tenants: ",
		callers + "-oidc-claim a=b -oidc-claim a=c":                "a is already given as b",
		callers + "-public-url http://tools.example":               "-public-url: must be an https URL",
		callers + "-public-url https://tools.example/mcp":          "with no path",
		callers + "-public-url tools.example":                      "write a scheme",
		admins:                                                     "-oidc-admin-audience needs -oidc-admin",
		"-oidc-issuer " + idp + " -oidc-sign-in portal":            "-oidc-sign-in needs -oidc-admin",
		admins + "-oidc-admin o=admin -oidc-sign-in-scopes groups": "-oidc-sign-in-scopes needs -oidc-sign-in",
		admins + "-oidc-admin o=admin -oidc-sign-in portal":        "endpoints for signing in",
		admins + "-oidc-admin o=admin -oidc-sign-in portal -public-url http://tools.example": "-public-url: must be an https URL",
		admins + "-oidc-admin ops":                        "with = between",
		admins + "-oidc-admin ops=root":                   `-oidc-admin: "root" is not a role`,
		admins + "-oidc-admin o=admin@acme:docs-*":        "only the role publisher is limited",
		admins + "-oidc-admin o=publisher@acme:":          "-oidc-admin: a name is required",
		admins + "-oidc-admin o=publisher@acme:docs-?":    `"docs-?" is not a valid name`,
		admins + "-oidc-admin ops=admin@":                 "-oidc-admin: ",
		admins + "-oidc-admin o=admin -oidc-tenants acme": "-oidc-tenants needs -oidc-audience",
	} {
		t.Chdir(t.TempDir())
		failed := execute(t, nil, strings.Fields("-listen 127.0.0.1:0 "+args)...)
		assert.NotZero(t, failed.code, args)
		assert.Contains(t, failed.stderr.String(), says, args)
		assert.NoFileExists(t, "mcpgov.db", args)
	}
	for _, o := range []oidc.Options{{Audience: "a"}, {SignIn: oidc.SignIn{ClientID: "portal"}}} {
		_, err := baseURL(&net.TCPAddr{IP: net.IPv4zero, Port: 8080}, options{oidc: oidcOptions{Options: o}})
		assert.ErrorContains(t, err, "needs -public-url")
	}
}

func TestCognitosTokensNeedTheirClientsListed(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	args := []string{
		"-db", "memory", "-config", project(t, newAPI(t, func() {})), "-oidc-issuer", idp.URL, "-oidc-audience", "tools", "-oidc-tenants", "acme",
		"-oidc-admin-audience", "portal", "-oidc-admin-claim", "cognito:groups", "-oidc-admin", "platform=admin",
	}
	of := func(client string) string {
		return idp.sign(claims{"token_use": "access", "client_id": client, "cognito:groups": []string{"platform"}})
	}
	statuses := func(c *command) []int {
		return []int{c.ping(of("helpdesk")).status, c.signIn(of("console"), "").status, c.signIn(of("helpdesk"), "").status}
	}
	assert.Equal(t, []int{401, 401, 401}, statuses(start(t, withTokens(), args...)))
	args = append(args, "-oidc-audience-clients", "other,helpdesk", "-oidc-admin-audience-clients", "console")
	assert.Equal(t, []int{200, 303, 401}, statuses(start(t, withTokens(), args...)))
}

func TestSigningInWithAnIDTokenSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	server := start(t, withTokens(), "-db", "memory", "-oidc-issuer", idp.URL, "-oidc-admin-audience", "portal", "-oidc-admin", "platform=admin")
	refused := server.signIn(idp.sign(claims{"aud": "portal", "groups": "platform", "nonce": "n-1"}), "")
	assert.Equal(t, http.StatusUnauthorized, refused.status)
	assert.Contains(t, refused.body, "not an access token")
}

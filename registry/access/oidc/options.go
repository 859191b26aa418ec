package oidc

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Options configure a [Verifier]. Issuer and Audience are required, and at least
// one of TenantClaim, Tenants and Admins.
//
// A field that names a claim takes a path, as in "realm_access.roles". A name with
// dots of its own, such as "https://example.com/roles", needs no escaping.
type Options struct {
	// Issuer is the issuer's URL, exactly as its tokens give it in "iss".
	Issuer string
	// Audience is what a caller's token must hold in "aud".
	Audience string
	// AudienceClients is for Amazon Cognito, whose access tokens have no "aud". Such
	// a token counts as meant for Audience if its "token_use" is "access" and its
	// "client_id" is listed here. Any other service that is sent these clients'
	// tokens can use them here too. By default, a token without "aud" is refused.
	AudienceClients []string
	// Resource is the public URL at which the MCP handler is mounted, as in
	// "https://gateway.example.com/mcp". With it, clients can find the issuer by
	// themselves, and an endpoint also takes tokens whose audience is its own URL.
	Resource string
	// Scopes are those that clients are told to ask for. Only a policy requires one.
	Scopes []string

	// TenantClaim names the claim that holds the tenant, or tenants, that a caller's
	// token is good for.
	TenantClaim string
	// Tenants are the only tenants that callers' tokens are good for. Without
	// TenantClaim, every token is good for all of them. With neither, no caller is admitted.
	Tenants []string

	// ClientClaim names the claim that identifies the client application. The
	// default is "client_id", or else "azp", Okta's "cid" or Entra v1's "appid".
	ClientClaim string
	// Clients, if set, maps that claim's values to the names of client applications,
	// and any other value is refused. By default the value is the name.
	Clients map[string]string
	// SubjectClaim names the claim that audit records and history show as the
	// subject or actor. The default is "sub". A token needs both.
	SubjectClaim string
	// RolesClaim and GroupsClaim name a caller's roles and groups, for policies.
	// The defaults are "roles", and "groups" or else "cognito:groups". GroupsClaim
	// also names the groups of an [access.Approver].
	RolesClaim, GroupsClaim string
	// ScopesClaim names a caller's scopes, as a list or with spaces between them.
	// The default is "scope", or else "scp".
	ScopesClaim string
	// CustomClaims maps the names that policies and request rules use to the claims
	// that fill them. No other claim is visible to those.
	CustomClaims map[string]string

	// Admins say who administers. By default nobody does, whatever a token claims.
	Admins []Grant
	// AdminClaim names the claim whose values Admins match, such as "groups" or
	// "sub". It is required with Admins.
	AdminClaim string
	// AdminAudience is what an administrator's token must hold in "aud". It is
	// required with Admins, unless they only use SignIn. If it equals Audience, an AI
	// client that an administrator signs in to holds a token that administers.
	AdminAudience string
	// AdminAudienceClients is to AdminAudience what AudienceClients is to Audience.
	AdminAudienceClients []string
	// SignIn lets Admins sign in with a browser: see [Verifier.StartSignIn].
	SignIn SignIn

	// Algorithms are the signature algorithms to accept. The default is all that
	// are supported: RS, PS and ES with 256, 384 or 512, and EdDSA.
	Algorithms []string
	// KeysURL is the issuer's key set. By default OpenID Connect discovery finds it.
	KeysURL string
	// MaxKeyAge is how long keys stay trusted while the issuer cannot be reached,
	// and so the longest that a withdrawn key can work. The default is 15 minutes,
	// and the least is one.
	MaxKeyAge time.Duration
	// Transport reaches the issuer. The default is [http.DefaultTransport].
	Transport http.RoundTripper
	// Logger is warned when keys cannot be fetched, and told at the debug level why
	// a token was refused. The default is [slog.Default].
	Logger *slog.Logger
}

// A SignIn is how the gateway is registered with the issuer, as a web application.
// With the zero value, nobody signs in.
type SignIn struct {
	// ClientID is required. ClientSecret is empty for a public client.
	ClientID, ClientSecret string
	// RedirectURL is where the host serves [Verifier.FinishSignIn]. It is required.
	RedirectURL string
	// Scopes are asked for besides "openid". The default is those that the issuer
	// supports among "profile", "email" and the names of the claims that are read.
	Scopes []string
}

func (o *Options) signsIn() bool { return o.SignIn.ClientID != "" }

// adminClaims returns the names of those that make an actor.
func (o *Options) adminClaims() []string {
	claims := []string{cmp.Or(o.SubjectClaim, "sub"), o.AdminClaim}
	if slices.ContainsFunc(o.Admins, func(g Grant) bool { return slices.Contains(g.Roles, access.Approver) }) {
		claims = append(claims, cmp.Or(o.GroupsClaim, "groups"))
	}
	return claims
}

// supportedAlgorithms has none with a shared secret, with which whoever verifies can sign.
func supportedAlgorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
}

// scopeToken is the form of a scope in RFC 6749, section 3.3.
var scopeToken = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// Validate returns a [problem.List] of everything wrong with the options.
func (o Options) Validate() error {
	var problems problem.List
	need := func(path string, ok bool, format string, args ...any) {
		if !ok {
			problems.Addf(path, format, args...)
		}
	}
	problems.Add("Issuer", validIdentifier(o.Issuer))
	need("Audience", o.Audience != "", "is required, or tokens that are meant for other services would be accepted")
	need("AudienceClients", !slices.Contains(o.AudienceClients, ""), "a client's ID cannot be empty")
	need("AdminAudienceClients", !slices.Contains(o.AdminAudienceClients, ""), "a client's ID cannot be empty")
	if o.Resource != "" {
		problems.Add("Resource", validIdentifier(o.Resource))
	}
	needScopes := func(path string, scopes []string) {
		for i, scope := range scopes {
			need(fmt.Sprintf("%s[%d]", path, i), scopeToken.MatchString(scope), "%q is not one scope", scope)
		}
	}
	needScopes("Scopes", o.Scopes)
	need("Tenants", o.TenantClaim != "" || len(o.Tenants) > 0 || len(o.Admins) > 0,
		"name the tenants that tokens are good for, or the claim that does in TenantClaim")
	for i, tenant := range o.Tenants {
		problems.Add(fmt.Sprintf("Tenants[%d]", i), names.Slug(tenant))
	}
	if len(o.Admins) > 0 {
		need("AdminClaim", o.AdminClaim != "", "is required with Admins")
		need("AdminAudience", o.AdminAudience != "" || o.signsIn(), "is required with Admins")
	}
	if s := o.SignIn; s.ClientID+s.ClientSecret+s.RedirectURL != "" || len(s.Scopes) > 0 {
		need("SignIn.ClientID", o.signsIn(), "is required")
		need("Admins", len(o.Admins) > 0, "are required with SignIn, or nobody could sign in")
		problems.Add("SignIn.RedirectURL", validIdentifier(s.RedirectURL))
		needScopes("SignIn.Scopes", s.Scopes)
	}
	for i, grant := range o.Admins {
		problems.Add(fmt.Sprintf("Admins[%d]", i), grant.validate())
	}
	for i, algorithm := range o.Algorithms {
		need(fmt.Sprintf("Algorithms[%d]", i), slices.Contains(supportedAlgorithms(), algorithm),
			"%q is not supported; use one of %q", algorithm, supportedAlgorithms())
	}
	if o.KeysURL != "" {
		problems.Add("KeysURL", validURL(o.KeysURL))
	}
	need("MaxKeyAge", o.MaxKeyAge == 0 || o.MaxKeyAge >= refreshAfter, "must be at least %s", refreshAfter)
	return problems.Err()
}

// validIdentifier checks the URL that names an issuer or a resource.
func validIdentifier(address string) error {
	if strings.ContainsAny(address, `?#"\ `) {
		return errors.New("must be a URL without a query, a fragment, quotes or spaces")
	}
	return validURL(address)
}

func validURL(address string) error {
	if u, err := url.Parse(address); err == nil && u.Host != "" && u.User == nil {
		ip, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost") {
			return nil
		}
	}
	return errors.New("must be an https URL, or an http one on this machine, without a user name")
}

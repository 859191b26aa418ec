package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// clientSecretVariable holds the secret of -oidc-sign-in, unless that is a public client.
const clientSecretVariable = "MCPGOV_OIDC_CLIENT_SECRET"

// oidcOptions are the flags that begin with -oidc.
type oidcOptions struct {
	oidc.Options
	signInLifetime time.Duration
}

// oidcFlags adds the flags that fill o.
func oidcFlags(flags *flag.FlagSet, o *oidcOptions) {
	o.Clients, o.CustomClaims = map[string]string{}, map[string]string{}
	flags.StringVar(&o.Issuer, "oidc-issuer", "", "the `URL` of an OpenID Connect issuer whose JWTs are accepted")
	flags.StringVar(&o.SubjectClaim, "oidc-subject-claim", "sub", "the `claim` that audit records and history show as the person")

	flags.StringVar(&o.Audience, "oidc-audience", "", "accept callers whose JWT has this `audience`, or the endpoint's own URL; beyond loopback it needs -public-url")
	flags.Func("oidc-audience-clients", "for Cognito: the `IDs` of the app clients whose access tokens, which have no audience, count as having -oidc-audience", list(&o.AudienceClients, asText))
	flags.Func("oidc-tenants", "the only `tenants` that callers' JWTs are good for, with commas between", list(&o.Tenants, asText))
	flags.StringVar(&o.TenantClaim, "oidc-tenant-claim", "", "the `claim` that holds a caller's tenants (default \"tenant\", unless -oidc-tenants is given)")
	flags.StringVar(&o.ClientClaim, "oidc-client-claim", "", "the `claim` that names the client application (default \"client_id\", or else \"azp\", \"cid\" or \"appid\")")
	flags.Func("oidc-client", "accept that claim's `value=client` as that client application, and no unlisted value; may be repeated", pair(o.Clients))
	flags.StringVar(&o.RolesClaim, "oidc-roles-claim", "roles", "the `claim` that holds a caller's roles")
	flags.StringVar(&o.GroupsClaim, "oidc-groups-claim", "", "the `claim` that holds the groups of a caller or an approver (default \"groups\", or else \"cognito:groups\")")
	flags.Func("oidc-claim", "let policies see a further claim under a name, as `name=claim`; may be repeated", pair(o.CustomClaims))
	flags.Func("oidc-scopes", "the `scopes` that clients are told to ask for, with commas between", list(&o.Scopes, asText))

	flags.StringVar(&o.SignIn.ClientID, "oidc-sign-in", "", "sign administrators in at the issuer, as the client with this `ID`; its secret is $"+clientSecretVariable+", and its redirect URL the gateway's "+callbackPath)
	flags.Func("oidc-sign-in-scopes", "the `scopes` to ask for then, with commas between (default profile, email and groups, if the issuer has them)", list(&o.SignIn.Scopes, asText))
	flags.DurationVar(&o.signInLifetime, "oidc-sign-in-lifetime", time.Hour, "how long a session lasts before the issuer is asked again")
	flags.StringVar(&o.AdminAudience, "oidc-admin-audience", "", "accept administrators whose JWT has this `audience`; keep it different from -oidc-audience, or their AI clients can administer")
	flags.Func("oidc-admin-audience-clients", "the `IDs` that are to -oidc-admin-audience what -oidc-audience-clients is to -oidc-audience", list(&o.AdminAudienceClients, asText))
	flags.StringVar(&o.AdminClaim, "oidc-admin-claim", "groups", "the `claim` whose values -oidc-admin matches")
	flags.Func("oidc-admin", "grant a role in all tenants or in one, as `value=role[@tenant]`, or to a team as value=publisher@tenant:pattern,…; may be repeated", func(text string) error {
		grant, err := asGrant(text)
		o.Admins = append(o.Admins, grant)
		return err
	})
}

func asGrant(text string) (oidc.Grant, error) {
	value, granted, err := cutPair(text)
	granted, patterns, limited := strings.Cut(granted, ":")
	role, tenant, inOne := strings.Cut(granted, "@")
	if !inOne {
		tenant = access.All
	}
	grant := oidc.Grant{Value: value, Tenant: tenant, Roles: []access.Role{access.Role(role)}}
	switch {
	case limited: // An empty pattern is kept, to be refused: it must not come to mean all.
		for pattern := range strings.SplitSeq(patterns, ",") {
			grant.Toolsets = append(grant.Toolsets, strings.TrimSpace(pattern))
		}
		grant.Exposures, grant.Mappings = grant.Toolsets, grant.Toolsets
	case access.Role(role) == access.Publisher:
		grant.Toolsets, grant.Exposures = []string{access.All}, []string{access.All}
	}
	return grant, err
}

// checkOIDCFlags refuses flags that would have no effect.
func checkOIDCFlags(flags *flag.FlagSet, o oidcOptions) (err error) {
	forAdmins := o.AdminAudience != "" || o.SignIn.ClientID != ""
	if o.Issuer != "" && o.Audience == "" && !forAdmins {
		return usageError("-oidc-issuer needs -oidc-audience for callers, or -oidc-sign-in or -oidc-admin-audience for administrators")
	}
	if o.signInLifetime < time.Second {
		return usageError("-oidc-sign-in-lifetime must be at least 1s")
	}
	flags.Visit(func(f *flag.Flag) {
		missing := ""
		switch {
		case !strings.HasPrefix(f.Name, "oidc-") || f.Name == "oidc-issuer" || f.Value.String() == "" && (strings.HasSuffix(f.Name, "audience") || f.Name == "oidc-sign-in"):
		case o.Issuer == "":
			missing = "-oidc-issuer"
		case f.Name == "oidc-subject-claim" || f.Name == "oidc-groups-claim":
		case strings.HasPrefix(f.Name, "oidc-sign-in-") && o.SignIn.ClientID == "":
			missing = "-oidc-sign-in"
		case !strings.HasPrefix(f.Name, "oidc-admin") && !strings.HasPrefix(f.Name, "oidc-sign-in"):
			if o.Audience == "" {
				missing = "-oidc-audience"
			}
		case f.Name == "oidc-admin-audience-clients" && o.AdminAudience == "":
			missing = "-oidc-admin-audience"
		case !forAdmins:
			missing = "-oidc-admin-audience or -oidc-sign-in"
		case len(o.Admins) == 0:
			missing = "-oidc-admin"
		}
		if missing != "" {
			err = usageError(fmt.Sprintf("-%s needs %s", f.Name, missing))
		}
	})
	return err
}

// verifiers check what an issuer says.
type verifiers struct {
	callers *oidc.Verifier // nil if callers have only API keys
	admins  issuedAdmins
}

// newVerifiers fetches the issuer's keys, if there is an issuer.
func newVerifiers(ctx context.Context, o oidcOptions, base *url.URL, getenv func(string) string, logger *slog.Logger) (v verifiers, err error) {
	if o.Issuer == "" {
		return v, nil
	}
	forCallers := o.Audience != ""
	if forCallers {
		o.Resource = base.JoinPath(mcpPath).String()
		if o.TenantClaim == "" && len(o.Tenants) == 0 {
			o.TenantClaim = "tenant"
		}
	} else {
		o.Audience = cmp.Or(o.AdminAudience, o.SignIn.ClientID) // One is required. With no tenants, it admits nobody.
	}
	if o.SignIn.ClientID != "" {
		o.SignIn.ClientSecret, o.SignIn.RedirectURL = strings.TrimSpace(getenv(clientSecretVariable)), base.JoinPath(callbackPath).String()
		v.admins.redirect.base, v.admins.redirect.lifetime = base, o.signInLifetime
	}
	o.Logger = logger
	verifier, err := oidc.New(ctx, o.Options)
	if err != nil {
		return v, inFlagTerms(err)
	}
	if forCallers {
		v.callers = verifier
	}
	v.admins.verifier, v.admins.takesJWT = verifier, o.AdminAudience != ""
	return v, nil
}

// inFlagTerms names the flag behind an invalid option.
func inFlagTerms(err error) error {
	problems, ok := errors.AsType[problem.List](err)
	if !ok {
		return fmt.Errorf("-oidc-issuer: %w", err)
	}
	field, _, _ := strings.Cut(problems[0].Path, "[")
	name := map[string]string{
		"Issuer": "-oidc-issuer", "Resource": "-public-url", "Tenants": "-oidc-tenants", "Scopes": "-oidc-scopes",
		"Admins": "-oidc-admin", "AdminClaim": "-oidc-admin-claim", "SignIn.RedirectURL": "-public-url", "SignIn.Scopes": "-oidc-sign-in-scopes",
	}[field]
	return usageError(cmp.Or(name, field) + ": " + problems[0].Message)
}

// keyOrJWT authenticates a caller by whichever of the two it presents.
func keyOrJWT(gateway *mcpgov.Gateway, verifier *oidc.Verifier) func(*http.Request, string) (access.Caller, error) {
	return func(r *http.Request, tenant string) (access.Caller, error) {
		if key := mcpgov.APIKey(r); !isJWT(key) {
			return gateway.Authenticate(r.Context(), tenant, key)
		}
		return verifier.Caller(r, tenant)
	}
}

// isJWT tells a JWT from an API key or a session, by its three parts.
func isJWT(text string) bool { return strings.Count(text, ".") == 2 }

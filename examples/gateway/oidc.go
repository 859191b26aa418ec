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

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// oidcFlags adds the flags that fill o.
func oidcFlags(flags *flag.FlagSet, o *oidc.Options) {
	o.Clients, o.CustomClaims = map[string]string{}, map[string]string{}
	flags.StringVar(&o.Issuer, "oidc-issuer", "", "the `URL` of an OpenID Connect issuer whose JWTs are accepted")
	flags.StringVar(&o.SubjectClaim, "oidc-subject-claim", "sub", "the `claim` that audit records and history show as the person")

	flags.StringVar(&o.Audience, "oidc-audience", "", "accept callers whose JWT has this `audience`")
	flags.Func("oidc-audience-clients", "for Cognito: the `IDs` of the app clients whose access tokens, which have no audience, count as having -oidc-audience", list(&o.AudienceClients, asText))
	flags.Func("oidc-tenants", "the only `tenants` that callers' JWTs are good for, with commas between", list(&o.Tenants, asText))
	flags.StringVar(&o.TenantClaim, "oidc-tenant-claim", "", "the `claim` that holds a caller's tenants (default \"tenant\", unless -oidc-tenants is given)")
	flags.StringVar(&o.ClientClaim, "oidc-client-claim", "", "the `claim` that names the client application (default \"client_id\", or else \"azp\", \"cid\" or \"appid\")")
	flags.Func("oidc-client", "accept that claim's `value=client` as that client application, and no unlisted value; may be repeated", pair(o.Clients))
	flags.StringVar(&o.RolesClaim, "oidc-roles-claim", "roles", "the `claim` that holds a caller's roles")
	flags.StringVar(&o.GroupsClaim, "oidc-groups-claim", "", "the `claim` that holds the groups of a caller or an approver (default \"groups\", or else \"cognito:groups\")")
	flags.Func("oidc-claim", "let policies see a further claim under a name, as `name=claim`; may be repeated", pair(o.CustomClaims))
	flags.Func("oidc-scopes", "the `scopes` that clients are told to ask for, with commas between", list(&o.Scopes, asText))

	flags.StringVar(&o.AdminAudience, "oidc-admin-audience", "", "accept administrators whose JWT has this `audience`")
	flags.Func("oidc-admin-audience-clients", "the `IDs` that are to -oidc-admin-audience what -oidc-audience-clients is to -oidc-audience", list(&o.AdminAudienceClients, asText))
	flags.StringVar(&o.AdminClaim, "oidc-admin-claim", "groups", "the `claim` whose values -oidc-admin matches")
	flags.Func("oidc-admin", "grant a role in all tenants or in one, as `value=role[@tenant]`; may be repeated", func(text string) error {
		grant, err := asGrant(text)
		o.Admins = append(o.Admins, grant)
		return err
	})
}

func asGrant(text string) (oidc.Grant, error) {
	value, granted, err := cutPair(text)
	role, tenant, inOne := strings.Cut(granted, "@")
	if !inOne {
		tenant = access.All
	}
	grant := oidc.Grant{Value: value, Tenant: tenant, Roles: []access.Role{access.Role(role)}}
	if access.Role(role) == access.Publisher {
		grant.Toolsets, grant.Exposures = []string{access.All}, []string{access.All}
	}
	return grant, err
}

// checkOIDCFlags refuses flags that would have no effect.
func checkOIDCFlags(flags *flag.FlagSet, o oidc.Options) (err error) {
	if o.Issuer != "" && o.Audience == "" && o.AdminAudience == "" {
		return usageError("-oidc-issuer needs -oidc-audience for callers, -oidc-admin-audience for administrators, or both")
	}
	flags.Visit(func(f *flag.Flag) {
		missing := ""
		switch {
		case !strings.HasPrefix(f.Name, "oidc-") || f.Name == "oidc-issuer" || f.Value.String() == "" && strings.HasSuffix(f.Name, "audience"):
		case o.Issuer == "":
			missing = "-oidc-issuer"
		case f.Name == "oidc-subject-claim" || f.Name == "oidc-groups-claim":
		case !strings.HasPrefix(f.Name, "oidc-admin"):
			if o.Audience == "" {
				missing = "-oidc-audience"
			}
		case o.AdminAudience == "":
			missing = "-oidc-admin-audience"
		case len(o.Admins) == 0:
			missing = "-oidc-admin"
		}
		if missing != "" {
			err = usageError(fmt.Sprintf("-%s needs %s", f.Name, missing))
		}
	})
	return err
}

// verifiers check JWTs. Each is nil if its kind is not accepted.
type verifiers struct{ callers, admins *oidc.Verifier }

// newVerifiers fetches the issuer's keys, if there is an issuer.
func newVerifiers(ctx context.Context, o oidc.Options, base *url.URL, logger *slog.Logger) (v verifiers, err error) {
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
		o.Audience = o.AdminAudience // One is required. With no tenants, it admits nobody.
	}
	o.Logger = logger
	verifier, err := oidc.New(ctx, o)
	if err != nil {
		return v, inFlagTerms(err)
	}
	if forCallers {
		v.callers = verifier
	}
	if len(o.Admins) > 0 {
		v.admins = verifier
	}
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
		"Admins": "-oidc-admin", "AdminClaim": "-oidc-admin-claim",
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

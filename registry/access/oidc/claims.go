package oidc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
)

// caller maps a token's claims to a caller in the tenant.
func (o *Options) caller(c *claims, tenant string) (access.Caller, error) {
	caller := access.Caller{
		Tenant:  tenant,
		Client:  c.one(o.ClientClaim, "client_id", "azp"),
		Subject: c.one(o.SubjectClaim, "sub"),
		Claims: access.Claims{
			Roles:  c.list(o.RolesClaim, "roles"),
			Groups: c.list(o.GroupsClaim, "groups"),
			Scopes: strings.Fields(strings.Join(c.list(o.ScopesClaim, "scope", "scp"), " ")),
			Custom: make(map[string]access.Values, len(o.CustomClaims)),
		},
	}
	for name, path := range o.CustomClaims {
		if values := c.list(path); len(values) > 0 {
			caller.Claims.Custom[name] = values
		}
	}
	if len(o.Clients) > 0 {
		caller.Client = o.Clients[caller.Client]
	}
	switch admitted := o.admits(c, tenant); {
	case c.err != nil:
		return access.Caller{}, c.err
	case !admitted:
		return access.Caller{}, errors.New("the token is not for this tenant")
	case caller.Client == "":
		return access.Caller{}, errors.New("the token names no client application")
	}
	return caller, nil
}

// admits reports whether the token is tied to the tenant in every way that is configured.
func (o *Options) admits(c *claims, tenant string) bool {
	listed := slices.Contains(o.Tenants, tenant)
	if o.TenantClaim == "" {
		return listed
	}
	return (listed || len(o.Tenants) == 0) && slices.Contains(c.list(o.TenantClaim), tenant)
}

// claims read a verified token, and remember the first claim that has the wrong form.
type claims struct {
	all object
	err error
}

// list returns the values of the configured claim or, if none is configured, of
// the first default that has any. A blank value is no value.
func (c *claims) list(configured string, defaults ...string) []string {
	if configured != "" {
		defaults = []string{configured}
	}
	for _, path := range defaults {
		var values access.Values
		if text := c.all.find(path); text != nil && json.Unmarshal(text, &values) != nil {
			c.err = cmp.Or(c.err, fmt.Errorf("the claim %q is not a string, number or boolean, or a list of them", path))
			return nil
		}
		if values = slices.DeleteFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" }); len(values) > 0 {
			return values
		}
	}
	return nil
}

// one is list for a claim that has one value at most.
func (c *claims) one(configured string, defaults ...string) string {
	values := c.list(configured, defaults...)
	if len(values) > 1 {
		c.err = cmp.Or(c.err, fmt.Errorf("the claim %q has more than one value", cmp.Or(configured, strings.Join(defaults, " or "))))
	}
	return cmp.Or(values...)
}

type object map[string]json.RawMessage

// find returns the value at a path, or nil. Any dot may be part of a name.
func (o object) find(path string) json.RawMessage {
	if value, ok := o[path]; ok {
		return value
	}
	for i, r := range path {
		var inner object
		if r == '.' && json.Unmarshal(o[path[:i]], &inner) == nil {
			if value := inner.find(path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

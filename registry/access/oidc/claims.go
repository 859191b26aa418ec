package oidc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
)

// caller maps a token's claims to a caller in the tenant.
func (o *Options) caller(c *claims, tenant string) (access.Caller, error) {
	caller := access.Caller{
		Tenant:  tenant,
		Client:  c.one(o.ClientClaim, "client_id", "azp", "cid", "appid"),
		Subject: o.subject(c),
		Claims:  o.forPolicies(c),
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

// subject returns the name that records and the history give the token's holder.
func (o *Options) subject(c *claims) string {
	subject := c.one(o.SubjectClaim, "sub")
	if subject == "" {
		c.err = cmp.Or(c.err, fmt.Errorf("the token names no subject in the claim %q", o.SubjectClaim))
	}
	return subject
}

// forPolicies notes a claim that was left out, in place of refusing the token, so
// that the policies which do not read it still work.
func (o *Options) forPolicies(c *claims) (all access.Claims) {
	read := func(name, configured string, defaults ...string) []string {
		values, omitted := c.lookUp(configured, defaults...)
		if omitted {
			all.Omitted = append(all.Omitted, name)
		}
		return values
	}
	all.Roles = read("roles", o.RolesClaim, "roles")
	all.Groups = read("groups", o.GroupsClaim, "groups", "cognito:groups")
	all.Scopes = strings.Fields(strings.Join(read("scopes", o.ScopesClaim, "scope", "scp"), " "))
	all.Custom = make(map[string]access.Values, len(o.CustomClaims))
	for name, path := range o.CustomClaims {
		if values := read("claims."+name, path); len(values) > 0 {
			all.Custom[name] = values
		}
	}
	slices.Sort(all.Omitted)
	return all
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
	// elsewhere names the claims that the issuer has left out of the token.
	elsewhere []string
	err       error
}

// newClaims knows two signs of a claim that is left out: the aggregated and
// distributed claims of OpenID Connect Core, section 5.6.2, and Entra's hasgroups.
func newClaims(all object) *claims {
	var pointers object
	_ = json.Unmarshal(all["_claim_names"], &pointers) // It is absent, or has been verified to be an object.
	c := &claims{all: all, elsewhere: slices.Collect(maps.Keys(pointers))}
	if all.has("hasgroups") && string(all["hasgroups"]) != "false" {
		c.elsewhere = append(c.elsewhere, "groups")
	}
	return c
}

// lookUp returns the values of the configured claim or, if none is configured, of
// the first default that has any. A blank value is no value. Of an omitted claim
// it returns none, since those in the token may be only some.
func (c *claims) lookUp(configured string, defaults ...string) (_ []string, omitted bool) {
	if configured != "" {
		defaults = []string{configured}
	}
	for _, path := range defaults {
		if slices.ContainsFunc(c.elsewhere, func(name string) bool { return strings.HasPrefix(path+".", name+".") }) {
			return nil, true
		}
		var values access.Values
		if text := c.all.find(path); text != nil && json.Unmarshal(text, &values) != nil {
			c.err = cmp.Or(c.err, fmt.Errorf("the claim %q is not a string, number or boolean, or a list of them", path))
			return nil, false
		}
		if values = slices.DeleteFunc(values, func(v string) bool { return strings.TrimSpace(v) == "" }); len(values) > 0 {
			return values, false
		}
	}
	return nil, false
}

// list is lookUp for a claim without which the token cannot be judged.
func (c *claims) list(configured string, defaults ...string) []string {
	values, omitted := c.lookUp(configured, defaults...)
	if omitted {
		c.err = cmp.Or(c.err, fmt.Errorf("the issuer left the claim %q out of the token, as it does one that is too large", cmp.Or(configured, strings.Join(defaults, " or "))))
	}
	return values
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

// has reports whether any of the names has a value.
func (o object) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != nil && string(o[name]) != "null" })
}

// text returns the string of that name, or "".
func (o object) text(name string) (text string) {
	_ = json.Unmarshal(o[name], &text)
	return text
}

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

package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

func (f *fixture) agents() access.Policy {
	return must(f.admin("acme").Policies().Get(f.t.Context(), "agents"))
}

func TestCommasSeparateValuesExceptWhereOnePlainlyHoldsThem(t *testing.T) {
	f := newFixture(t)
	for typed, want := range map[string][]string{
		"agent, lead":                     {"agent", "lead"},
		"agent,lead,\r\n Domain Admins ,": {"agent", "lead", "Domain Admins"},
		`"Sales, EMEA", lead`:             {"Sales, EMEA", "lead"},
		`lead, "a ""b"", c"`:              {"lead", `a "b", c`},
		`the "A" team`:                    {`the "A" team`},
		"cn=a,ou=b\r\nCN=c d, OU=e, DC=f": {"cn=a,ou=b", "CN=c d, OU=e, DC=f"},
		`cn=Doe\, Jo,ou=b`:                {`cn=Doe\, Jo,ou=b`},
	} {
		f.change(agentsPolicy, "groups", typed).want(http.StatusSeeOther)
		assert.Equal(t, want, f.agents().Groups, typed)

		shown := f.get(admin, agentsPolicy).filledIn().Get("groups")
		f.change(agentsPolicy, "groups", shown+"\r\nmore").want(http.StatusSeeOther)
		assert.Equal(t, append(want, "more"), f.agents().Groups, "adding to %s", shown)
	}
	for typed, want := range map[string]string{
		"cn=a,ou=b, lead": "one value or several", "cn=a,dc=x, cn=b,dc=x": "one value or several", `"Sales, EMEA`: "stray quote", `["agent", "lead"]`: "stray quote",
	} {
		refused := f.change(agentsPolicy, "groups", typed).want(http.StatusUnprocessableEntity, want)
		assert.Equal(t, typed, refused.filledIn().Get("groups"))
	}
}

func TestAKeysClaimsAreSeparatedAsAPolicysAre(t *testing.T) {
	f := newFixture(t)
	form := url.Values{"roles": {"agent, lead"}, "scopes": {"read  write\r\na, b"}, "entry-name": {"region"}, "entry-value": {`eu, "us`}}
	f.post(admin, helpdeskPage+"/keys/new", form).want(http.StatusUnprocessableEntity, "stray quote")
	form.Set("entry-value", "eu, us")
	f.post(admin, helpdeskPage+"/keys/new", form).want(http.StatusOK)
	assert.Equal(t, access.Claims{
		Roles: []string{"agent", "lead"}, Scopes: []string{"read", "write", "a", "b"}, Custom: map[string]access.Values{"region": {"eu", "us"}},
	}, f.helpdeskKeys()[0].Claims)
}

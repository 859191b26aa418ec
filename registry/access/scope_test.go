package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAnActorManagesNothingInAnotherTenant(t *testing.T) {
	all := []string{access.All}
	for _, role := range []access.Role{access.Publisher, access.Admin} {
		actor := access.Actor{Name: "owner", Tenant: "acme", Roles: []access.Role{role}, Toolsets: all, Exposures: all}
		for tenant, want := range map[string]bool{"acme": true, "other": false} {
			assert.Equal(t, want, actor.ManagesToolset(tenant, "support"), "%s in %s", role, tenant)
			assert.Equal(t, want, actor.ManagesExposure(tenant, "billing"), "%s in %s", role, tenant)
		}
	}
}

func TestAnActorWithoutATenantIsToldThatAndNotOnlyOfItsRole(t *testing.T) {
	assert.ErrorContains(t, access.Actor{Name: "startup", Roles: []access.Role{access.Admin}}.Require(access.Admin, "acme"), "startup has no tenant")
}

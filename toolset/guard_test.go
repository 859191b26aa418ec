package toolset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestATransactionLendsNoAuthorityOverKeys(t *testing.T) {
	w := admintest.New(t)
	for _, role := range []access.Role{access.Viewer, access.Publisher, access.Security} {
		err := w.Refused(func() error {
			return w.As(admintest.Actor(role, access.All)).Atomically(t.Context(), func(a *toolset.Admin) error {
				_, _, err := a.Keys("desk").Create(t.Context(), clientapp.Key{})
				return err
			})
		})
		require.ErrorIs(t, err, problem.ErrForbidden, role)
	}
}

func TestARenamedToolsetCannotKeepAProfileThatIsLimitedToItsOldName(t *testing.T) {
	w := admintest.New(t)
	admintest.Put(t, w.AuthProfiles(), mapping.AuthProfile{
		Name: "own", Type: mapping.Bearer, Secret: "token", Targets: []string{"crm"}, Publishers: []string{"support"},
	})
	b := admintest.Bind("crm", "get", "list")
	b.Auth = "own"
	w.Save("support", b)
	w.SetRules("support-get", registry.Rules{Auth: "own"})

	err := w.Refused(func() error {
		return admintest.Err(w.Toolsets().Update(t.Context(), "support", admintest.Set("sales", b)))
	})
	assert.Equal(t, []string{"mappings[0].auth", "mappings[0].overrides.get.auth"}, admintest.Paths(t, err))
}

func TestAnExistingBindingCannotChangeToAProfileOrTargetThatIsNotPermitted(t *testing.T) {
	w := admintest.New(t)
	admintest.Put(t, w.AuthProfiles(), mapping.AuthProfile{
		Name: "theirs", Type: mapping.Bearer, Secret: "token", Targets: []string{"crm"}, Publishers: []string{"sales"},
	})
	saved := admintest.Bind("crm", "get")
	saved.Auth = "service"
	w.Save("support", saved)

	otherProfile, otherTarget := saved, saved
	otherProfile.Auth, otherTarget.Target = "theirs", "staging"
	for _, b := range []toolset.Binding{otherProfile, otherTarget} {
		err := admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", b))
		assert.Equal(t, []string{"mappings[0].auth"}, admintest.Paths(t, err))
	}
}

func TestAnotherTenantsAdminCanNeitherVerifyNorBeginATransaction(t *testing.T) {
	w := admintest.New(t)
	stranger := admintest.Actor(access.Admin)
	stranger.Tenant = "other"
	for _, name := range []string{"agents", "absent"} {
		require.ErrorIs(t, w.As(stranger).Policies().Verify(t.Context(), name), problem.ErrForbidden)
	}
	err := w.As(stranger).Atomically(t.Context(), func(*toolset.Admin) error { return nil })
	require.ErrorIs(t, err, problem.ErrForbidden)
}

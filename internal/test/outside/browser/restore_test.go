package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAChangeIsFoundInTheHistoryAndUndone(t *testing.T) {
	s := newSite(t)
	policies := s.Gateway.Gateway.Admin(as(access.Admin), rig.Tenant).Policies()
	for _, roles := range [][]string{nil, {"guard"}} {
		_, err := policies.Put(t.Context(), access.Policy{Name: "night", Roles: roles})
		require.NoError(t, err)
	}

	b := s.browse(as(access.Admin))
	b.open("changes")
	b.click(labelled("Filters"))
	b.fill("[name=name]", "night")
	b.follow(labelled("Apply"))
	b.click(".history > details > summary")
	b.screenshot("history-filtered")
	b.follow(labelled("To before this change"))
	b.see(`Callers no longer need one of the roles ["guard"]`)
	b.screenshot("restore-plan")
	b.follow(labelled("Restore"))
	b.see("Restored.")
	b.follow(labelled("Reset")) // The list has kept its filter.
	b.see(`Restored policy "night" to revision`)
	restored, err := policies.Get(t.Context(), "night")
	require.NoError(t, err)
	assert.Empty(t, restored.Roles)
}

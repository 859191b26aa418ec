package access_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAConditionThatMistakesAnArgumentsTypeIsRefusedWhenSavedOrBound(t *testing.T) {
	t.Parallel()
	f, ctx := newConditionFixture(t, mcpgov.Options{}), t.Context()
	save := func(p access.Policy) error { return admintest.Err(f.Config.Policies().Put(ctx, p)) }

	err := save(access.Policy{Name: smallCredit.Name, When: `args.credit <= "100"`})
	assert.Equal(t, []string{"when"}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, `the tool "support-create": line 1, column 13: <= cannot take args.credit (a number) and text; write a number without quotes`)

	err = save(access.Policy{Name: smallCredit.Name, When: smallCredit.When, Approval: &access.Approval{When: `args.credit == "100"`}})
	assert.Equal(t, []string{"approval.when"}, admintest.Paths(t, err))

	require.NoError(t, save(access.Policy{Name: "unbound", When: `args.credit != "100"`}), "no tool says yet what credit is")
	s := admintest.Get(t, f.Config.Toolsets(), "support")
	s.Mappings[0].Overrides["create"] = toolset.Override{Policy: new("unbound")}
	err = admintest.Err(f.Config.Toolsets().Put(ctx, s))
	assert.Equal(t, []string{"mappings[0].overrides.create.policy"}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, "args.credit (a number) is never equal to text")
}

func TestAStoredConditionThatMistakesATypeLoadsWithAWarningAndBlocksNoOtherEdit(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := newConditionFixture(t, mcpgov.Options{Store: st})
	fixture.Rewrite(t, st, "policy", smallCredit.Name, func(stored string) string { return strings.Replace(stored, ` 500"`, ` \"500\""`, 1) })

	assert.Equal(t, smallCredit.Message, f.Fails("support-create", `{"full_nm":"A","credit":1}`).Message)
	warnings := admintest.Get(t, f.Config.Toolsets(), "support").Warnings
	require.Len(t, warnings, 1)
	assert.Equal(t, toolset.TypeMismatch, warnings[0].Kind)
	assert.Contains(t, warnings[0].Message, "args.credit (a number)")
	viewed := admintest.Get(t, f.Admin(admintest.Actor(access.Viewer), fixture.Tenant).Toolsets(), "support")
	require.Len(t, viewed.Warnings, 1)
	assert.NotContains(t, fixture.Encoded(t, viewed), "credit")

	f.EditToolset(func(s *toolset.Toolset) { s.Title = "Other edits go through" })
	fixture.Edit(t, f.Config.Policies(), smallCredit.Name, func(p *access.Policy) { p.Approval = &access.Approval{When: "args.credit > 100"} })
	setCondition(f, smallCredit.When)
	assert.Empty(t, admintest.Get(t, f.Config.Toolsets(), "support").Warnings)
}

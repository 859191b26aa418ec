package registry_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

func toolsetNamed(name string) registry.Publisher {
	return registry.Publisher{Kind: registry.ByToolset, Name: name}
}

func TestSavingAToolsetRegistersItsToolsInTheSameTransaction(t *testing.T) {
	w := admintest.New(t)
	w.Save("sales", admintest.Bind("crm", "list"))
	before := w.Revision()
	w.Save("support", admintest.Bind("crm", "get"))
	assert.Equal(t, before+1, w.Revision())

	tools, err := w.Registry.Tools(t.Context(), toolsetNamed("support"))
	require.NoError(t, err)
	require.Len(t, tools, 1, "a publisher lists only its own")
	require.NoError(t, uuid.Validate(tools[0].ID))
	assert.Equal(t, registry.Tool{ID: tools[0].ID, Name: "support-get", Mapping: "crm", Endpoint: "get", Active: true}, tools[0])
}

func TestReselectingBringsBackTheUUIDAndTheRules(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.SetRules("support-get", registry.Rules{Policy: "leads", Auth: "elevated"})
	before := w.Row("support-get")

	for _, without := range []toolset.Binding{admintest.Bind("crm", "list"), admintest.Bind("billing")} {
		w.Save("support", without)
		assert.False(t, w.Row("support-get").Active)
		w.Save("support", admintest.Bind("crm", "get"))
		assert.Equal(t, before, w.Row("support-get"))
	}
}

func TestRenamingAnEndpointOrAToolsetKeepsTheUUIDAndTheRules(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	want := w.Row("support-get")

	w.NameEndpoint("crm", "get", "fetch")
	require.NoError(t, admintest.Err(w.Toolsets().Update(t.Context(), "support", admintest.Set("help", admintest.Bind("crm", "get")))))
	want.Name, want.Publisher.Name = "help-fetch", "help"
	assert.Equal(t, []oversight.Tool{want}, w.Rows())
}

func TestWritingRulesMakesANewVersionOfThePublisher(t *testing.T) {
	w := admintest.New(t)
	set, exposure := w.Save("support", admintest.Bind("crm", "get")), w.Expose("host", "f")
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	w.SetRules("f", registry.Rules{Policy: "leads"})

	assert.ErrorIs(t, admintest.RefusedPut(w, w.Toolsets(), set), problem.ErrStale)
	assert.ErrorIs(t, admintest.Err(w.Registry.Expose(t.Context(), exposure)), problem.ErrStale)
	before := w.Revision()
	w.SetRules("f", registry.Rules{Policy: "leads"})
	assert.Equal(t, before, w.Revision(), "the same rules again")
}

func TestAnotherPublishersToolIsNotFound(t *testing.T) {
	w := admintest.New(t)
	w.Save("mine", admintest.Bind("crm", "get"))
	w.Save("theirs", admintest.Bind("crm", "get"))
	w.Expose("mine", "f")

	for _, id := range []string{w.Row("theirs-get").ID, w.Row("f").ID, uuid.NewString()} {
		err := w.Refused(func() error {
			return admintest.Err(w.Registry.SetRules(t.Context(), toolsetNamed("mine"), id, registry.Rules{Policy: "leads"}))
		})
		assert.ErrorIs(t, err, problem.ErrNotFound)
		assert.EqualError(t, err, fmt.Sprintf("tool %q: not found", id))
	}
}

func TestAGrantOfAToolsetIsNoGrantOfTheExposureOfThatName(t *testing.T) {
	w := admintest.New(t)
	w.Expose("shared", "f")
	actor := admintest.Actor(access.Publisher, "shared")
	actor.Exposures = nil

	assert.ErrorIs(t, admintest.Err(registry.NewAdmin(w.Store, actor, "acme").Tools(t.Context(), w.Row("f").Publisher)), problem.ErrForbidden)
}

func TestRulesThatCannotHoldAreRefused(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("billing", "refund"))
	w.Expose("host", "f")
	refused := func(tool string, rules registry.Rules) []string {
		row := w.Row(tool)
		return admintest.Paths(t, w.Refused(func() error { return admintest.Err(w.Registry.SetRules(t.Context(), row.Publisher, row.ID, rules)) }))
	}

	assert.Equal(t, []string{"policy", "auth"}, refused("support-refund", registry.Rules{Policy: "nothing", Auth: "(deleted)"}))
	assert.Equal(t, []string{"auth"}, refused("support-refund", registry.Rules{Auth: "service"}), "a profile of another target")
	assert.Equal(t, []string{"auth"}, refused("f", registry.Rules{Auth: "service"}))
}

func TestExposingOnlyAddsAndUpdates(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	require.NoError(t, admintest.Err(w.Registry.Expose(ctx, registry.Exposure{Name: "host", Active: new(false)}, admintest.Function("old"))))

	e := w.Expose("host", "new")
	assert.Equal(t, registry.Exposure{
		Name: "host", Active: new(false), Functions: map[string]string{"old": "old", "new": "new"}, Version: e.Version,
	}, e)
	assert.False(t, w.Row("new").Active)
	assert.Equal(t, e, w.Expose("host", "old"), "a replica of the last release changes nothing")
}

func TestAFunctionKeepsItsUUIDAndRulesThroughWithdrawalAndRenaming(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Expose("host", "f", "other")
	w.SetRules("f", registry.Rules{Policy: "leads"})
	want := w.Row("f")

	require.NoError(t, w.Registry.Withdraw(ctx, "host", "f"))
	assert.False(t, w.Row("f").Active)
	assert.True(t, w.Row("other").Active)
	assert.ErrorIs(t, w.Registry.Withdraw(ctx, "host", "f"), problem.ErrNotFound)

	renamed := admintest.Function("f")
	renamed.Name, want.Name = "g", "g"
	require.NoError(t, admintest.Err(w.Registry.Expose(ctx, registry.Exposure{Name: "host"}, renamed)))
	assert.Equal(t, want, w.Row("g"))
}

func TestARefusedExposureListsEveryProblem(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	id := uuid.NewString()
	broken := admintest.Function("broken")
	broken.Input = json.RawMessage(`{"type":"object","properties":{"a":{"$ref":"#/$defs/Absent"}}}`)

	err := w.Refused(func() error {
		return admintest.Err(w.Registry.Expose(t.Context(), registry.Exposure{Name: "a b", Discovery: "eager", Policy: "nothing", Clients: []string{"ghost"}},
			admintest.Function("twice"), admintest.Function("twice"), registry.Func[struct{}, string]("idle", "", nil), broken,
			admintest.Function("c d"), admintest.Function("describe_tools"), admintest.Function(id), admintest.Function("support-get")))
	})
	assert.ElementsMatch(t, []string{
		"name", "discovery", "policy", "clients[0]", "functions[1].key", "functions[2].call", "functions[3].input",
		"functions.c d.name", "functions.describe_tools.name", "functions." + id + ".name", "functions.support-get.name",
	}, admintest.Paths(t, err))
}

package toolset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestAToolsNameMustBeOneThatClientsAccept(t *testing.T) {
	w := admintest.New(t)
	w.Save(strings.Repeat("x", 60), admintest.Bind("crm", "get"))

	err := admintest.RefusedPut(w, w.Toolsets(), admintest.Set(strings.Repeat("y", 60), admintest.Bind("crm", "get", "list")))
	assert.Equal(t, []string{"mappings[0].include"}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, "has 65 characters; the most is 64")
}

func TestAnIllegalToolsetNameIsReportedOnceAndNotForEachTool(t *testing.T) {
	w := admintest.New(t)
	for _, name := range []string{"", "my tools", "näme", "support\n"} {
		assert.Equal(t, []string{"name"}, admintest.Paths(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set(name, admintest.Bind("crm", toolset.AllEndpoints)))))
	}
}

func TestAClashBetweenMappingsIsRefusedNamingBothAndTheWaysOut(t *testing.T) {
	w := admintest.New(t)
	w.NameEndpoint("billing", "invoice", "get")

	err := admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", admintest.Bind("crm", "get"), admintest.Bind("billing", "invoice")))
	assert.Equal(t, []string{"mappings[1].include"}, admintest.Paths(t, err))
	for _, part := range []string{`mapping "crm"`, `mapping "billing"`, `"support-get"`, "rename the endpoint", "separate toolsets"} {
		assert.ErrorContains(t, err, part)
	}
}

func TestAClashWithAnotherPublisherIsRefused(t *testing.T) {
	w := admintest.New(t)
	named := func(name string) toolset.Binding {
		b := admintest.Bind("crm", "get")
		b.Overrides = map[string]toolset.Override{"get": {Name: name}}
		return b
	}
	inactive := admintest.Set("a-b", named("c"))
	inactive.Status = toolset.Inactive
	admintest.Put(t, w.Toolsets(), inactive)
	w.Expose("host", "a-f")

	err := admintest.RefusedPut(w, w.Toolsets(), admintest.Set("a", named("b-c")))
	assert.Equal(t, []string{"mappings[0].overrides.get.name"}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, `toolset "a-b"`)
	assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("a", named("f"))), `exposure "host"`)

	w.Save("a-b", admintest.Bind("crm"))
	assert.Empty(t, w.Save("a", named("b-c")).Warnings, "a deselected tool holds no name")
}

func TestOneSaveCanSwapTwoNames(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", "get", "list")
	w.Save("support", b)
	id := w.Row("support-get").ID

	b.Overrides = map[string]toolset.Override{"get": {Name: "list"}, "list": {Name: "get"}}
	assert.Empty(t, w.Save("support", b).Warnings)
	assert.Equal(t, id, w.Row("support-list").ID)
}

// clashing returns a tenant in which a republish has named billing's invoice like
// crm's get. The invoice has the older row.
func clashing(t *testing.T) *admintest.Tenant {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("billing", "invoice"), admintest.Bind("crm", "get"))
	w.NameEndpoint("billing", "invoice", "get")
	return w
}

const crmIsSenior = `belongs to endpoint "get" of mapping "crm" \(toolset "\w+"\) and to endpoint "invoice" of mapping "billing"`

func TestARepublishThatCausesAClashWarnsAndMarksBothTools(t *testing.T) {
	w := clashing(t)

	warnings := admintest.Get(t, w.Toolsets(), "support").Warnings
	require.Equal(t, []toolset.WarningKind{toolset.DuplicateName}, kinds(warnings))
	assert.Equal(t, "support-get", warnings[0].Tool)
	assert.ElementsMatch(t, []toolset.EndpointRef{{Mapping: "crm", Key: "get"}, {Mapping: "billing", Key: "invoice"}}, warnings[0].Endpoints)
	assert.Equal(t, []string{"support-get", "support-get"}, activeTools(w))
	for _, row := range w.Rows() {
		assert.True(t, row.Duplicate)
	}
}

func TestDeselectingEitherEndpointClearsAClash(t *testing.T) {
	for i := range 2 {
		w := clashing(t)
		set := admintest.Get(t, w.Toolsets(), "support")
		both := set.Mappings[i].Include
		set.Mappings[i].Include = []string{[]string{"refund", "list"}[i]}
		set = admintest.Put(t, w.Toolsets(), set)
		assert.Empty(t, set.Warnings)
		for _, row := range w.Rows() {
			assert.False(t, row.Duplicate)
		}

		set.Mappings[i].Include = both
		assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), set), "would both be", "reselecting introduces it anew")
	}
}

func TestTheNameStaysWithTheToolThatHasHeldItLongest(t *testing.T) {
	w := clashing(t)
	set := admintest.Get(t, w.Toolsets(), "support")
	assert.Regexp(t, crmIsSenior, set.Warnings[0].Message)

	require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Rows()[1].ID, "leak"))
	set.Title = "A clash that was left behind blocks no edit"
	slices.Reverse(set.Mappings)
	set = admintest.Put(t, w.Toolsets(), set)
	assert.Regexp(t, crmIsSenior, set.Warnings[0].Message)

	set.Name = "help"
	set, err := w.Toolsets().Update(t.Context(), "support", set)
	require.NoError(t, err)
	assert.Regexp(t, crmIsSenior, set.Warnings[0].Message)
}

func TestARepublishThatMakesANameTooLongWarnsAndBlocksNoEdit(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.NameEndpoint("crm", "get", strings.Repeat("x", 60))

	assert.Equal(t, []toolset.WarningKind{toolset.InvalidName}, kinds(w.Save("support", admintest.Bind("crm", "get", "list")).Warnings))
}

func defaultNames(t *testing.T, m mapping.Mapping) map[string]string {
	t.Helper()
	byKey, taken := map[string]string{}, map[string]bool{}
	for _, l := range m.Published {
		assert.Regexp(t, `^[A-Za-z0-9_-]{1,48}$`, l.Name)
		assert.False(t, taken[l.Name], "%s is repeated", l.Name)
		byKey[l.Key], taken[l.Name] = l.Name, true
	}
	return byKey
}

func TestAnyOperationIDGivesALegalUniqueReadableName(t *testing.T) {
	long := strings.Repeat("Organization", 6)
	description := []byte("openapi: 3.0.3\ninfo: {title: t, version: '1'}\npaths:\n")
	for i, id := range []string{"pets.list", "pets:list", "pets_list", "Get-Pet_2", "v1.store:order", "twice", "twice", "", long + "GetUsers", long + "GetTeams", "获取用户"} {
		description = fmt.Appendf(description, "  /p%d: {get: {operationId: %q, responses: {}}}\n", i, id)
	}
	api, err := openapi.Import(description)
	require.NoError(t, err)

	got := defaultNames(t, admintest.Put(t, admintest.New(t).Mappings(), mapping.Mapping{Name: "m", API: api}))
	assert.Len(t, got, 11)
	for key, want := range map[string]string{
		"pets_list": `^pets_list$`, "Get-Pet_2": `^Get-Pet_2$`, "v1.store:order": `^v1_store_order$`,
		"pets.list": `^pets_list_`, "pets:list": `^pets_list_`,
		"GET /p6": `^get_p6$`, "GET /p7": `^get_p7$`, "获取用户": `^get_p10$`,
		long + "GetUsers": `^Organization.*GetUsers_`, long + "GetTeams": `^Organization.*GetTeams_`,
	} {
		assert.Regexp(t, want, got[key], key)
	}
}

func TestARepublishChangesNoDefaultName(t *testing.T) {
	w := admintest.New(t)
	first := defaultNames(t, w.Publish("m", "a.b GET /1", "a:b GET /2"))

	second := defaultNames(t, w.Publish("m", "a_b GET /0", first["a:b"]+" GET /3", "a:b GET /2", "a.b GET /1"))
	assert.Subset(t, second, first)
	assert.Equal(t, first["a:b"], defaultNames(t, w.Publish("m", "a:b GET /2"))["a:b"])
}

func TestANameIsFoundEvenIfItsHashedFormIsTaken(t *testing.T) {
	w := admintest.New(t)
	hashed := defaultNames(t, w.Publish("probe", "a_b GET /1", "a.b GET /2"))["a.b"]

	assert.Regexp(t, `^a_b_`, defaultNames(t, w.Publish("m", "a_b GET /1", "a.b GET /2", hashed+" GET /3"))["a.b"])
}

package toolset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func kinds(warnings []toolset.Warning) (all []toolset.WarningKind) {
	for _, w := range warnings {
		all = append(all, w.Kind)
	}
	return all
}

func activeTools(w *admintest.Tenant) (names []string) {
	for _, row := range w.Rows() {
		if row.Active {
			names = append(names, row.Name)
		}
	}
	return names
}

func TestAToolsetIsReadBackAsItWasSaved(t *testing.T) {
	w := admintest.New(t)
	set := toolset.Toolset{
		Name: "support", Title: "Support <&>", Status: toolset.Active, Prompt: "Be kind.", Discovery: discovery.Structure, OutputSchema: true,
		PayloadLog:  payloadlog.Config{Enabled: true, MaxBytes: 100},
		Correlation: correlation.Policy{Strategy: correlation.Both, Header: "X-Request-Id"},
		Mappings: []toolset.Binding{
			{Mapping: "crm", Target: "crm", Auth: "service", Policy: "agents", Include: []string{"get", "list"},
				Overrides: map[string]toolset.Override{"get": {Name: "fetch", Policy: new("leads")}}},
			admintest.Bind("billing", "refund"),
		},
		Clients: []toolset.Assignment{{Client: "desk", UseClientPrompt: true, CustomPrompt: prompt.Custom{Mode: prompt.Append, Text: "No prices."}}},
	}
	admintest.Put(t, w.Toolsets(), set)

	set.Version = int64(w.Revision())
	assert.Equal(t, set, admintest.Get(t, w.Toolsets(), "support"))
	assert.Equal(t, []string{"support-fetch", "support-list", "support-refund"}, activeTools(w))
	assert.Equal(t, "POST billing.example/v2/refunds", w.Row("support-refund").Operation, "each mapping has its own target")
	assert.Equal(t, "Be kind.\n\nBe brief.\n\nNo prices.", prompt.Compose(set.Layers(set.Clients[0], "Be brief.")))
}

func TestAToolsetWithNoMappingIsRefused(t *testing.T) {
	w := admintest.New(t)
	assert.Equal(t, []string{"mappings"}, admintest.Paths(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support"))))
}

func TestAnInactiveToolsetPublishesNothing(t *testing.T) {
	w := admintest.New(t)
	set := w.Save("support", admintest.Bind("crm", "get"))
	set.Status = toolset.Inactive
	admintest.Put(t, w.Toolsets(), set)
	assert.Empty(t, activeTools(w))
}

func TestEffectiveValuesComeFromTheOverrideUntilItIsReset(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{"get": {Name: "customer", Title: "Mapping title"}}})
	set := admintest.Set("support", admintest.Bind("crm", "get"))
	set.Discovery, set.PayloadLog.Enabled = discovery.Structure, true
	set.Mappings[0].Policy, set.Mappings[0].Auth = "agents", "service"
	set.Mappings[0].Overrides = map[string]toolset.Override{"get": {
		Name: "fetch", Title: "T", Description: "D", Discovery: discovery.Lazy, PayloadLog: new(false), Policy: new("leads"), Auth: new("elevated"),
	}}
	admintest.Put(t, w.Toolsets(), set)
	get := toolset.EndpointRef{Mapping: "crm", Key: "get"}

	tools, err := w.Tools(ctx, "support")
	require.NoError(t, err)
	assert.Equal(t, []toolset.Tool{{
		Name: "support-fetch", EndpointRef: get, Policy: "leads", Auth: "elevated",
		Settings: toolset.Settings{Title: "T", Description: "D", Discovery: discovery.Lazy},
	}}, tools)

	reset, err := w.ResetOverrides(ctx, "support", get)
	require.NoError(t, err)
	assert.Empty(t, reset.Mappings[0].Overrides)
	tools, err = w.Tools(ctx, "support")
	require.NoError(t, err)
	assert.Equal(t, []toolset.Tool{{
		Name: "support-customer", EndpointRef: get, Policy: "agents", Auth: "service",
		Settings: toolset.Settings{Title: "Mapping title", Description: "API description", Discovery: discovery.Structure, PayloadLog: true},
	}}, tools)
	assert.ErrorIs(t, admintest.Err(w.ResetOverrides(ctx, "support", toolset.EndpointRef{Mapping: "crm", Key: "list"})), problem.ErrNotFound)
}

func TestDiscoveryIsFullAndPayloadsAreNotLoggedByDefault(t *testing.T) {
	assert.Equal(t, toolset.Settings{Discovery: discovery.Full}, toolset.Toolset{}.Effective(toolset.Override{}, mapping.Rules{}, mapping.Endpoint{}))
}

func TestAnUnmentionedRuleIsKeptAndAnEmptyOneCleared(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", "get")
	b.Overrides = map[string]toolset.Override{"get": {Policy: new("leads"), Auth: new("service")}}
	w.Save("support", b)
	b.Overrides = map[string]toolset.Override{"get": {Auth: new("")}}
	w.Save("support", b)
	assert.Equal(t, registry.Rules{Policy: "leads"}, w.Row("support-get").Rules)
}

func TestTheViewByMappingShowsTheSameToolsets(t *testing.T) {
	w := admintest.New(t)
	w.Publish("unused", "a GET /a")
	sales := w.Save("sales", admintest.Bind("crm", "list"))
	support := w.Save("support", admintest.Bind("crm", "get"), admintest.Bind("billing", "refund"))

	usages, _, err := w.ByMapping(t.Context(), store.Page{})
	require.NoError(t, err)
	assert.Equal(t, []toolset.Usage{
		{Mapping: admintest.Get(t, w.Mappings(), "billing"), Toolsets: []toolset.Toolset{support}},
		{Mapping: admintest.Get(t, w.Mappings(), "crm"), Toolsets: []toolset.Toolset{sales, support}},
		{Mapping: admintest.Get(t, w.Mappings(), "unused"), Toolsets: []toolset.Toolset{}},
	}, usages)
}

func TestCheckingADraftGivesWhatSavingWouldAndSavesNothing(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("sales", admintest.Bind("crm", "get"))
	before := w.Revision()
	draft, broken := admintest.Set("support", admintest.Bind("crm", "get")), admintest.Set("support", admintest.Bind("crm", "get", "absent"))

	warnings, err := w.Check(ctx, "", draft)
	require.NoError(t, err)
	assert.Equal(t, []toolset.WarningKind{toolset.Overlap}, kinds(warnings))
	brokenWarnings, err := w.Check(ctx, "", broken)
	assert.Equal(t, admintest.RefusedPut(w, w.Toolsets(), broken), err)
	assert.Equal(t, warnings, brokenWarnings)
	renamedWarnings, err := w.Check(ctx, "sales", draft)
	require.NoError(t, err)
	assert.Empty(t, renamedWarnings, "a toolset does not overlap its former self")
	assert.ErrorIs(t, admintest.Err(w.Check(ctx, "", admintest.Set("sales", admintest.Bind("crm")))), problem.ErrExists)

	assert.Equal(t, before, w.Revision())
	assert.Equal(t, warnings, admintest.Put(t, w.Toolsets(), draft).Warnings)
}

func TestOverlapWarnsEachToolsetOfTheOthersAndBlocksNothing(t *testing.T) {
	w := admintest.New(t)
	all := []string{"a", "b", "c"}
	for _, name := range all {
		w.Save(name, admintest.Bind("crm", "get"))
	}
	for i, name := range all {
		var others []string
		for _, warning := range admintest.Get(t, w.Toolsets(), name).Warnings {
			assert.Equal(t, toolset.Overlap, warning.Kind)
			assert.Equal(t, []toolset.EndpointRef{{Mapping: "crm", Key: "get"}}, warning.Endpoints)
			assert.Contains(t, warning.Message, fmt.Sprintf(`Toolset %q also exposes endpoint "get" of mapping "crm" to desk`, warning.Toolsets[0]))
			others = append(others, warning.Toolsets...)
		}
		assert.Equal(t, slices.Concat(all[:i], all[i+1:]), others)
	}
	assert.Equal(t, []string{"a-get", "b-get", "c-get"}, activeTools(w))
}

func TestOverlapNeedsOneEndpointOneClientAndTwoActiveToolsets(t *testing.T) {
	for name, differ := range map[string]func(*toolset.Toolset){
		"endpoint": func(s *toolset.Toolset) { s.Mappings[0].Include[0] = "list" },
		"client":   func(s *toolset.Toolset) { s.Clients[0].Client = "bot" },
		"status":   func(s *toolset.Toolset) { s.Status = toolset.Inactive },
	} {
		w := admintest.New(t)
		w.Save("a", admintest.Bind("crm", "get"))
		b := admintest.Set("b", admintest.Bind("crm", "get"))
		differ(&b)
		assert.Empty(t, admintest.Put(t, w.Toolsets(), b).Warnings, name)
		assert.Empty(t, admintest.Get(t, w.Toolsets(), "a").Warnings, name)
	}
}

func TestAToolThatIsOffOverlapsNothing(t *testing.T) {
	w := admintest.New(t)
	w.Save("a", admintest.Bind("crm", "get"))
	w.Publish("crm", "get POST /customers/{id}")

	assert.Empty(t, w.Save("b", admintest.Bind("crm", "get")).Warnings)
	assert.Equal(t, []toolset.WarningKind{toolset.MethodChanged}, kinds(admintest.Get(t, w.Toolsets(), "a").Warnings))
}

package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestARefusedManifestGivesItsLinesAndChangesNothing(t *testing.T) {
	for want, edits := range map[string][]string{
		"targets[0].url: line 3: must be an absolute":                              {"https://crm.example/v2", "crm.example"},
		`clients[1].name: line 29: client "helpdesk" is stated already`:            {"name: billing", "name: helpdesk"},
		"mappings[0].endpoints.getCustomerById.response.orders[].ord_nr: line 21:": {"[].ord_no", "[].ord_nr"},
		`toolsets[0].mappings[0].target: line 39: there is no target "erp"`:        {"target: crm", "target: erp"},
		`include[1]: line 42: mapping "crm" has no endpoint "refnud"`:              {", refund]", ", refnud]"},
		"mappings[0].source: line 11: openapi: this is not an OpenAPI description": {"file: crm.yaml", "text: 'a: b'"},
	} {
		w := newTenant(t)
		_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), acme(t, edits...), manifest.Options{})
		assert.ErrorAs(t, err, new(problem.List))
		assert.ErrorContains(t, err, want)
		assert.Zero(t, w.history())
	}
}

func TestApplyReadsNoFile(t *testing.T) {
	m := parse(t, "tenant: acme\nmappings:\n- {name: crm, source: {type: openapi, file: testdata/crm.yaml}}")
	_, err := manifest.Apply(t.Context(), newTenant(t).gw, actor(access.Admin), m, manifest.Options{})
	assert.ErrorContains(t, err, "mappings[0].source.file: line 3: no files are read here")
}

func TestAnExportChangesNothingAndRebuildsTheTenant(t *testing.T) {
	w := newTenant(t, acme(t))
	exported := w.export(actor(access.Admin))
	assert.Empty(t, w.apply(parse(t, exported), manifest.Options{Prune: true}).Changes)
	assert.Equal(t, exported, newTenant(t, parse(t, exported)).export(actor(access.Admin)))
}

func TestAViewerSeesNoRulesInAnExportOrAPlan(t *testing.T) {
	w, viewer := newTenant(t, acme(t)), actor(access.Viewer)
	assert.Contains(t, w.export(actor(access.Admin)), "policy: leads")
	exported := w.export(viewer)
	assert.NotContains(t, exported, "policy: leads")
	result, err := manifest.Plan(t.Context(), w.gw, viewer, parse(t, exported), manifest.Options{Prune: true})
	require.NoError(t, err)
	assert.Equal(t, "No changes.\n", result.String())
	_, err = manifest.Plan(t.Context(), w.gw, viewer, acme(t), manifest.Options{})
	assert.ErrorIs(t, err, problem.ErrForbidden, "a right guess at a rule must look like a wrong one")
}

func TestOnlyWhatChangesTakesTheRightToWriteIt(t *testing.T) {
	w := newTenant(t, acme(t))
	apply := func(as access.Actor, edits ...string) error {
		_, err := manifest.Apply(t.Context(), w.gw, as, acme(t, edits...), manifest.Options{Prune: true})
		return err
	}
	require.NoError(t, apply(actor(access.Publisher, "support"), "refund: {policy: leads}", `refund: {policy: ""}`))
	assert.NoError(t, apply(actor(access.Publisher, "other"), "refund: {policy: leads}", "", "[getCustomerById, refund]", `["*"]`, "status: active", ""))
	assert.ErrorIs(t, apply(actor(access.Publisher, "other"), "Never", "Always"), problem.ErrForbidden)
	err := apply(actor(access.Publisher, "support"), "Acme CRM", "CRM")
	assert.ErrorIs(t, err, problem.ErrForbidden)
	assert.ErrorContains(t, err, "targets[0]: line 3: ")

	stranger := access.Actor{Name: "x", Tenant: "globex", Roles: []access.Role{access.Admin}}
	assert.ErrorIs(t, apply(stranger), problem.ErrForbidden)
	_, err = manifest.Export(t.Context(), w.gw, stranger, "acme")
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestWhatAManifestOmitsIsKept(t *testing.T) {
	w := newTenant(t, acme(t, "status: active", "status: inactive", "active: true", "active: false"))
	result := w.apply(acme(t, "status: active", "", ", active: true", "", "source: {type: openapi, file: crm.yaml}", "", "refund: {policy: leads}", ""), manifest.Options{})
	assert.Empty(t, result.Changes)
	assert.Equal(t, []string{`Toolset "support": endpoint "refund" of mapping "crm" keeps its own policy "leads", which the manifest does not state. ` +
		`State it under overrides, or clear it with policy: "".`}, warnings(result, manifest.UnstatedRule))
}

func TestRenamingKeepsKeysAndQuarantines(t *testing.T) {
	w, ctx := newTenant(t, acme(t)), t.Context()
	security := w.gw.Oversight(actor(access.Security), "acme")
	tools, _, err := security.Tools(ctx, oversight.Query{})
	require.NoError(t, err)
	require.NoError(t, security.SetOffline(ctx, tools[0].ID, "leaks"))
	_, secret, err := w.Keys("helpdesk").Create(ctx, clientapp.Key{Name: "k"})
	require.NoError(t, err)

	result := w.apply(acme(t, "name: helpdesk", "name: desk, renamedFrom: helpdesk", "client: helpdesk", "client: desk",
		"- name: support\n", "- name: care\n    renamedFrom: support\n"), manifest.Options{Prune: true})
	assert.Equal(t, "~ client desk (was helpdesk)\n~ toolset care (was support)", changes(result, false))
	assert.Equal(t, "~ tool care-get_customer (was support-get_customer) for desk  BREAKING\n~ tool care-refund (was support-refund) for desk  BREAKING", changes(result, true))

	caller, err := w.gw.Authenticate(ctx, "acme", secret)
	require.NoError(t, err)
	assert.Equal(t, "desk", caller.Client)
	renamed, _, err := security.Tools(ctx, oversight.Query{})
	require.NoError(t, err)
	assert.Equal(t, tools[0].ID, renamed[0].ID)
	assert.True(t, renamed[0].Quarantined)
}

func TestPruningDeletesWhatRefersBeforeWhatItRefersTo(t *testing.T) {
	w, empty := newTenant(t, acme(t)), parse(t, "tenant: acme\nclients: [{name: billing}]")
	assert.Empty(t, w.apply(empty, manifest.Options{}).Changes)
	assert.Equal(t, `- toolset support
- client helpdesk  BREAKING
    its keys are deleted with it
- mapping crm
- policy leads
- policy support
- auth-profile crm-service
- target crm
- tool support-get_customer for helpdesk  BREAKING
- tool support-refund for helpdesk  BREAKING
tokens (estimate): toolset support for helpdesk: 219 → 0 (-219)
Changes: 9, of which breaking: 3.
`, w.apply(empty, manifest.Options{Prune: true}).String())
}

func TestPruningWhatIsStillUsedIsRefused(t *testing.T) {
	w := newTenant(t, acme(t))
	_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), acme(t, "- {name: leads, roles: [lead]}", ""), manifest.Options{Prune: true})
	assert.ErrorIs(t, err, problem.ErrInUse)
	assert.ErrorContains(t, err, `policies: line 6: pruning policy "leads"`)
}

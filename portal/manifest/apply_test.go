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
		"targets[0].url: line 30: must be an absolute":                             {"https://loans.example/api", "loans.example"},
		`clients[1].name: line 5: client "kiosk" is stated already`:                {"name: bookmobile", "name: kiosk"},
		"mappings[0].endpoints.readPatron.response.items[].bar_id: line 50:":       {"[].bar_cd", "[].bar_id"},
		`toolsets[0].mappings[0].target: line 24: there is no target "archive"`:    {"target: loans", "target: archive"},
		`include[1]: line 22: mapping "loans" has no endpoint "rneew"`:             {", renew]", ", rneew]"},
		"mappings[0].source: line 35: openapi: this is not an OpenAPI description": {"file: loans.yaml", "text: 'a: b'"},
	} {
		w := newTenant(t)
		_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), riverside(t, edits...), manifest.Options{})
		assert.ErrorAs(t, err, new(problem.List))
		assert.ErrorContains(t, err, want)
		assert.Zero(t, w.history())
	}
}

func TestApplyReadsNoFile(t *testing.T) {
	m := parse(t, "tenant: riverside\nmappings:\n- {name: loans, source: {type: openapi, file: testdata/loans.yaml}}")
	_, err := manifest.Apply(t.Context(), newTenant(t).gw, actor(access.Admin), m, manifest.Options{})
	assert.ErrorContains(t, err, "mappings[0].source.file: line 3: no files are read here")
}

func TestAnExportChangesNothingAndRebuildsTheTenant(t *testing.T) {
	w := newTenant(t, riverside(t))
	exported := w.export(actor(access.Admin))
	assert.Empty(t, w.apply(parse(t, exported), manifest.Options{Prune: true}).Changes)
	assert.Equal(t, exported, newTenant(t, parse(t, exported)).export(actor(access.Admin)))
}

func TestAViewerSeesNoRulesInAnExportOrAPlan(t *testing.T) {
	w, viewer := newTenant(t, riverside(t)), actor(access.Viewer)
	assert.Contains(t, w.export(actor(access.Admin)), "policy: librarians")
	exported := w.export(viewer)
	assert.NotContains(t, exported, "policy: librarians")
	result, err := manifest.Plan(t.Context(), w.gw, viewer, parse(t, exported), manifest.Options{Prune: true})
	require.NoError(t, err)
	assert.Equal(t, "No changes.\n", result.String())
	_, err = manifest.Apply(t.Context(), w.gw, viewer, riverside(t), manifest.Options{})
	assert.ErrorIs(t, err, problem.ErrForbidden, "a right guess at a rule must look like a wrong one")
}

func TestOnlyWhatChangesTakesTheRightToWriteIt(t *testing.T) {
	w := newTenant(t, riverside(t))
	apply := func(as access.Actor, edits ...string) error {
		_, err := manifest.Apply(t.Context(), w.gw, as, riverside(t, edits...), manifest.Options{Prune: true})
		return err
	}
	require.NoError(t, apply(actor(access.Publisher, "staff"), "renew: {policy: librarians}", `renew: {policy: ""}`))
	assert.NoError(t, apply(actor(access.Publisher, "other"), "renew: {policy: librarians}", "", "[readPatron, renew]", `["*"]`, "status: active", ""))
	assert.ErrorIs(t, apply(actor(access.Publisher, "other"), "Never", "Always"), problem.ErrForbidden)
	err := apply(actor(access.Publisher, "staff"), "Riverside lending", "Lending")
	assert.ErrorIs(t, err, problem.ErrForbidden)
	assert.ErrorContains(t, err, "targets[0]: line 30: ")

	stranger := access.Actor{Name: "x", Tenant: "globex", Roles: []access.Role{access.Admin}}
	assert.ErrorIs(t, apply(stranger), problem.ErrForbidden)
	_, err = manifest.Export(t.Context(), w.gw, stranger, "riverside")
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestWhatAManifestOmitsIsKept(t *testing.T) {
	w := newTenant(t, riverside(t, "status: active", "status: inactive", "active: true", "active: false"))
	result := w.apply(riverside(t, "status: active", "", ", active: true", "", "source: {type: openapi, file: loans.yaml}", "", "renew: {policy: librarians}", ""), manifest.Options{})
	assert.Empty(t, result.Changes)
	assert.Equal(t, []string{`Toolset "staff": endpoint "renew" of mapping "loans" keeps its own policy "librarians", which the manifest does not state. ` +
		`State it under overrides, or clear it with policy: "".`}, warnings(result, manifest.UnstatedRule))
}

func TestRenamingKeepsKeysAndQuarantines(t *testing.T) {
	w, ctx := newTenant(t, riverside(t)), t.Context()
	security := w.gw.Oversight(actor(access.Security), "riverside")
	tools, _, err := security.Tools(ctx, oversight.Query{})
	require.NoError(t, err)
	require.NoError(t, security.SetOffline(ctx, tools[0].ID, "leaks"))
	_, secret, err := w.Keys("kiosk").Create(ctx, clientapp.Key{Name: "k"})
	require.NoError(t, err)

	result := w.apply(riverside(t, "name: kiosk", "name: desk, renamedFrom: kiosk", "client: kiosk", "client: desk",
		"- name: staff\n", "- name: care\n    renamedFrom: staff\n"), manifest.Options{Prune: true})
	assert.Equal(t, `~ client desk (was kiosk)  LOOSENS
    loosens: callers whose token names "desk" are admitted as this client
~ toolset care (was staff)`, changes(result, false))
	assert.Equal(t, "~ tool care-get_member (was staff-get_member) for desk  BREAKING\n~ tool care-renew (was staff-renew) for desk  BREAKING", changes(result, true))

	caller, err := w.gw.Authenticate(ctx, "riverside", secret)
	require.NoError(t, err)
	assert.Equal(t, "desk", caller.Client)
	renamed, _, err := security.Tools(ctx, oversight.Query{})
	require.NoError(t, err)
	assert.Equal(t, tools[0].ID, renamed[0].ID)
	assert.True(t, renamed[0].Quarantined)
}

func TestARenameNeverOverwritesAnotherObject(t *testing.T) {
	const both = "tenant: riverside\npolicies: [{name: a}, {name: b, roles: [lead]}]"
	policies := func(list string) manifest.Manifest { return parse(t, "tenant: riverside\npolicies: "+list) }
	for list, want := range map[string]string{
		"[{name: b, renamedFrom: a}]":                            `"a" and "b" both exist`,
		"[{name: b, renamedFrom: a}, {name: a, renamedFrom: b}]": "swap names in two steps",
		"[{name: b, renamedFrom: a}, {name: c, renamedFrom: b}]": "state that one first",
	} {
		w := newTenant(t, parse(t, both))
		history := w.history()
		_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), policies(list), manifest.Options{})
		require.ErrorContains(t, err, "policies[0].renamedFrom: line 2: ")
		require.ErrorContains(t, err, want)
		assert.Equal(t, history, w.history())
	}

	w := newTenant(t, parse(t, both))
	result := w.apply(policies("[{name: b, roles: [lead], renamedFrom: a}]"), manifest.Options{})
	assert.Empty(t, result.Changes)
	assert.Len(t, warnings(result, manifest.NotRenamed), 1)
	result = w.apply(policies("[{name: c, roles: [lead], renamedFrom: b}, {name: b, renamedFrom: a}]"), manifest.Options{})
	assert.Equal(t, "~ policy c (was b)\n~ policy b (was a)", changes(result, false))
}

func TestPruningDeletesWhatRefersBeforeWhatItRefersTo(t *testing.T) {
	w, empty := newTenant(t, riverside(t)), parse(t, "tenant: riverside\nclients: [{name: bookmobile}]")
	assert.Empty(t, w.apply(empty, manifest.Options{}).Changes)
	assert.Equal(t, `- toolset staff
- client kiosk  BREAKING
    its keys are deleted with it
- mapping loans
- policy librarians
- policy staff
- auth-profile loans-login
- target loans
- tool staff-get_member for kiosk  BREAKING
- tool staff-renew for kiosk  BREAKING
tokens (estimate): toolset staff for kiosk: 222 → 0 (-222)
Changes: 9, of which breaking: 3.
`, w.apply(empty, manifest.Options{Prune: true}).String())
}

func TestPruningWhatIsStillUsedIsRefused(t *testing.T) {
	w := newTenant(t, riverside(t))
	_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), riverside(t, "- {name: librarians, roles: [librarian]}", ""), manifest.Options{Prune: true})
	assert.ErrorIs(t, err, problem.ErrInUse)
	assert.ErrorContains(t, err, `policies: line 6: pruning policy "librarians"`)
}

package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func folderOf(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func TestAVariableIsAValueOfAnyTypeAndNeverYAML(t *testing.T) {
	const odd = "x\"}]\npolicies: [{name: planted}] # ${HOST}"
	loader := manifest.Loader{Vars: map[string]string{"TENANT": "riverside", "HOST": "loans.example", "T": "5s", "N": "12", "ON": "false", "ODD": odd, "NONE": ""}}
	got, err := loader.Parse([]byte(`tenant: ${TENANT} # ${UNSET}
targets: [{name: a, url: "https://${HOST}/${N}${NONE}", timeout: "${T}"}]
clients: [{name: a, active: "${ON}", prompt: "${ODD}"}, {name: b, prompt: "$${HOST} costs $5, or $$6"}]
toolsets: [{name: a, resultLimit: "${N}"}]
mappings:
- endpoints:
    ${HOST}:
      request:
        number:
          fixed: ${N}
        flag:
          fixed: ${ON}
        text: {fixed: "${N}"}`))
	require.NoError(t, err)
	want := parse(t, `tenant: riverside
targets: [{name: a, url: "https://loans.example/12", timeout: 5s}]
clients: [{name: a, active: false}, {name: b, prompt: "${HOST} costs $5, or $$6"}]
toolsets: [{name: a, resultLimit: 12}]
mappings: [{endpoints: {"${HOST}": {request: {number: {fixed: 12}, flag: {fixed: false}, text: {fixed: "12"}}}}}]`)
	want.Clients[0].Prompt = odd
	assert.Equal(t, marshal(t, want), marshal(t, got[0]))
}

func TestWithoutVariablesNothingIsReplacedOrUnescaped(t *testing.T) {
	const prompt = "${A} $${B} ${"
	got, err := manifest.Loader{Vars: map[string]string{}}.Parse([]byte("tenant: a\nclients: [{prompt: '" + prompt + "'}]"))
	require.NoError(t, err)
	assert.Equal(t, prompt, got[0].Clients[0].Prompt)
}

func TestAFaultyVariableIsReportedWithItsLine(t *testing.T) {
	loader := manifest.Loader{Vars: map[string]string{"HOST": "a", "LARGE": strings.Repeat("a", 1<<20)}}
	for text, want := range map[string]string{
		`targets: [{url: "${HOTS}"}]`:                                `targets[0].url: line 2: the variable HOTS is not set; did you mean "HOST"?`,
		`targets: [{url: "${HOST:-a}"}]`:                             "line 2: a variable is written ${NAME}",
		`targets: [{name: "a", url: ${HOST}}]`:                       "line 2: within { } or [ ], a value that has ${…} needs quotes",
		"targets: [{name: a,\n  url: https://${HOST}/v1, label: a}]": "line 3: within { } or [ ]",
		"targets:\n- url: ${HOST}/${HOST}\n label: a":                "invalid YAML",
		`toolsets: [{resultLimit: "${HOST}"}]`:                       "resultLimit: line 2: must be a whole number",
		"x: " + strings.Repeat("${LARGE}", 17):                       "more than 16 MiB",
	} {
		_, err := loader.Parse([]byte("tenant: a\n" + text))
		assert.ErrorContains(t, err, want)
	}
}

func TestTheFilesOfATenantAreOneManifest(t *testing.T) {
	var skipped []string
	loader := manifest.Loader{Vars: map[string]string{"URL": "https://loans.example"}, Skipped: func(name string) { skipped = append(skipped, name) }}
	loaded, err := loader.Load(folderOf(map[string]string{
		"deploy/a.yaml":             "tenant: riverside\ntoolsets: [{name: staff, mappings: [{mapping: loans, target: loans, include: [a]}]}]",
		"deploy/b.JSON":             `{"tenant": "riverside", "targets": [{"name": "loans", "url": "${URL}"}]}`,
		"deploy/teams/c.yml":        "tenant: hillside\n---\ntenant: riverside\nmappings: [{name: loans, source: {type: openapi, file: api.yaml}}]",
		"deploy/teams/api.yaml":     "openapi: 3.1.0\npaths: {/a: {get: {operationId: a, summary: '${URL}', parameters: [$ref: 'parts.yaml#/tenant']}}}",
		"deploy/teams/parts.yaml":   "tenant: {name: id, in: query, schema: {type: string}}",
		"deploy/unused.yaml":        "swagger: '2.0'\nclients: []",
		"deploy/kustomization.yaml": "resources: [a.yaml]",
		"deploy/off.yaml":           "# tenant: riverside",
		"deploy/README.md":          "tenant: [",
		"deploy/a.yaml~":            "tenant: [",
		"deploy/.github/ci.yaml":    "tenant: [",
	}), "deploy", "deploy/a.yaml")
	require.NoError(t, err)
	require.Len(t, loaded, 2)
	assert.Equal(t, "hillside", loaded[1].Tenant)
	assert.Equal(t, []string{"deploy/kustomization.yaml", "deploy/off.yaml"}, skipped)
	assert.Contains(t, loaded[0].Mappings[0].Source.Text, "${URL}")

	w := newTenant(t, parse(t, "tenant: riverside\npolicies: [{name: old}]"))
	assert.Equal(t, "+ target loans\n+ mapping loans\n+ toolset staff\n- policy old", changes(w.apply(loaded[0], manifest.Options{Prune: true}), false))
}

func TestAFaultInAFolderNamesItsFileAndLine(t *testing.T) {
	const first = "tenant: riverside\nclients: [{name: kiosk}]\ntargets: [{name: a, url: 'https://a.example'}]"
	for second, want := range map[string]string{
		"tenant: riverside\n\nclients: [{name: kiosk}]":                    `clients[0].name: line 3 of b.yaml: "kiosk" is also stated on line 2 of a.yaml`,
		"tenant: riverside\ntargets:\n- {name: b, url: b}":                 "targets[0].url: line 3 of b.yaml: must be an absolute",
		"tennant: riverside\ntoolset: []":                                  `tennant: line 1 of b.yaml: unknown key "tennant"; did you mean "tenant"?`,
		"clients: [{name: other}]":                                         "tenant: line 1 of b.yaml: a name is required",
		"\n":                                                               "line 1 of b.yaml: the text is empty",
		"- tenant: riverside":                                              "line 1 of b.yaml: must be an object",
		"tenant: riverside\nclients:\n\t- name: x":                         "line 3 of b.yaml: a tab indents",
		"tenant: riverside\n---\ntenant: riverside":                        `line 3 of b.yaml: tenant "riverside" has a document on line 1 already`,
		"tenant: riverside\nmappings: [source: {type: mcp, file: b.yaml}]": "mappings[0].source.file: line 2 of b.yaml: ",
	} {
		loaded, err := manifest.Load(folderOf(map[string]string{"a.yaml": first, "b.yaml": second}), ".")
		if err == nil {
			_, err = manifest.Plan(t.Context(), newTenant(t).gw, actor(access.Admin), loaded[0], manifest.Options{})
		}
		assert.ErrorContains(t, err, want)
	}
	_, err := manifest.Loader{}.Load(folderOf(map[string]string{"a.yaml": first, "apis/b.yaml": "openapi: 3.1.0"}), "a.yaml", "apis")
	assert.ErrorContains(t, err, "the folder apis holds no manifest")
}

func TestAFolderOfLinksIsReadOnceAndABrokenLinkIsAnError(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "..2026_01"), folderOf(map[string]string{
		"a.yaml": "tenant: riverside\nclients: [{name: a}]", "teams/b.yaml": "tenant: riverside\nclients: [{name: b}]",
	})))
	for link, to := range map[string]string{"..data": "..2026_01", "a.yaml": "..data/a.yaml", "teams": "..data/teams", "circle": "."} {
		require.NoError(t, os.Symlink(to, filepath.Join(dir, link)))
	}
	loaded, err := manifest.Load(os.DirFS(dir), ".")
	require.NoError(t, err)
	assert.Equal(t, "tenant: riverside\nclients:\n  - name: a\n  - name: b\n", marshal(t, loaded[0]))

	require.NoError(t, os.Symlink("lost", filepath.Join(dir, "more")))
	_, err = manifest.Load(os.DirFS(dir), ".")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAFilesNameIsTakenAsPeopleTypeIt(t *testing.T) {
	files := folderOf(map[string]string{"a.yaml": "tenant: riverside\ntoolsets: [{name: staff, clients: [kiosk]}]", "b/c.yaml": "tenant: riverside"})
	for _, name := range []string{"./b/c.yaml", "b/"} {
		loaded, err := manifest.Load(files, name)
		require.NoError(t, err)
		assert.Len(t, loaded, 1)
	}
	for _, name := range []string{"../a.yaml", "/a.yaml"} {
		_, err := manifest.Load(files, name)
		require.ErrorContains(t, err, "is outside the file system")
	}
	_, err := manifest.Load(files, "a.yaml")
	assert.ErrorContains(t, err, `pairs; the keys here are client, `)
}

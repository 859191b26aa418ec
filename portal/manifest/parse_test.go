package manifest_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestAManifestReadsAlikeHoweverItIsSaved(t *testing.T) {
	text := sample(t, "riverside.yaml")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	asJSON, err := json.MarshalIndent(parse(t, text), "", "\t")
	require.NoError(t, err)
	want := marshal(t, parse(t, text))
	assert.Contains(t, want, "fixed: 12345678901234567890.10\n")
	for name, saved := range map[string]string{
		"BOM": "\uFEFF" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": utf16, "JSON": string(asJSON),
		"markers": "---\n" + text + "---\n", "yes": strings.ReplaceAll(text, ": true", ": Yes"), "marshalled": want,
		"point": strings.Replace(text, "65536", "65536.0", 1),
	} {
		assert.Equal(t, want, marshal(t, parse(t, saved)), name)
	}
}

func TestScalarsStayAsTheyWereTyped(t *testing.T) {
	m := parse(t, "tenant: 007\npolicies:\n- &p {name: 1.10, roles: [no, 2026-01-02], claims: {branch: 007, tier: [1.0, true]}}\n- {<<: *p, name: copy}")
	assert.Equal(t, "007", m.Tenant)
	want := access.Policy{Name: "1.10", Roles: []string{"no", "2026-01-02"}, Claims: map[string]access.Values{"branch": {"007"}, "tier": {"1.0", "true"}}}
	assert.Equal(t, want, m.Policies[0].Policy)
	want.Name = "copy"
	assert.Equal(t, want, m.Policies[1].Policy)
}

func TestAFaultIsReportedWithItsLineAndPath(t *testing.T) {
	const field = "tenant: a\nmappings:\n- endpoints: {e: {request: {f: {fixed: "
	bomb := []string{"a: &a [x,x,x,x,x,x,x,x,x,x]"}
	for c := 'b'; c < 'j'; c++ {
		bomb = append(bomb, string(c)+": &"+string(c)+" ["+strings.Repeat("*"+string(c-1)+",", 10)+"]")
	}
	for text, want := range map[string]string{
		"tenant: a\ntoolsets:\n- name: s\n  promt: x\n  Status: x": `toolsets[0].promt: line 4: unknown key "promt"; did you mean "prompt"?; toolsets[0].Status: line 5: unknown key "Status"; did you mean "status"?`,
		"{\"tenant\": \"a\",\n\"target\": []}":                     `target: line 2: unknown key "target"; did you mean "targets"?`,
		"tenant: a\nkind: x":                                       "the keys here are authProfiles, clients, mappings, policies, targets, tenant, toolsets",
		"tenant: a\ntenant: a":                                     `tenant: line 2: the key "tenant" is also on line 1`,
		"tenant: a\n---\ntenant: a":                                `tenant: line 3: tenant "a" has a document on line 1 already`,
		"clients: []":                                              "tenant: line 1: a name is required",
		"tenant: a\ntargets: [{timeout: 30}]":                      `targets[0].timeout: line 2: "30" is not a duration`,
		"tenant: a\npolicies: [{roles: volunteer librarian}]":      "policies[0].roles: line 2: must be a list",
		"tenant: a\nclients: [{active: maybe}]":                    "clients[0].active: line 2: must be true or false",
		"tenant: a\nclients:\n-\n":                                 "clients[0]: line 3: the item is empty",
		"tenant: a\ntoolsets: [{payloadLog: {maxBytes: 5KB}}]":     "maxBytes: line 2: must be a whole number",
		"tenant: a\ntoolsets: [{mappings: [{include: [*]}]}]":      `line 2: in YAML a bare * is an alias: write "*"`,
		field + "007}}}}":                                          "f.fixed: line 3: 007 would lose its leading zero",
		field + "{a: 1, a: 2}}}}}":                                 `f.fixed.a: line 3: the key "a" is also on line 3`,
		"tenant: a\nclients:\n\t- name: x":                         "line 3: a tab indents this line",
		"tenant: a\n# caf\xe9":                                     "line 2: the text is not UTF-8",
		"# nothing":                                                "line 1: the text is empty",
		"a: &a [*a]":                                               "line 1: ",
		strings.Join(bomb, "\n"):                                   "aliases expand to more than 16 MiB",
	} {
		_, err := manifest.Parse([]byte(text))
		assert.ErrorAs(t, err, new(problem.List), text)
		assert.ErrorContains(t, err, want)
	}
	_, err := manifest.Parse(make([]byte, 64<<20+1))
	assert.ErrorContains(t, err, "larger than 64 MiB")
}

func TestDecodeReadsOneObjectStrictly(t *testing.T) {
	c, err := strict.Decode[manifest.Client]([]byte(`{"name": "a", "renamedFrom": "b", "version": 3}`))
	require.NoError(t, err)
	assert.Equal(t, []any{"a", "b", int64(3)}, []any{c.Name, c.RenamedFrom, c.Version})
	_, err = strict.Decode[manifest.Client]([]byte(`{"names": "a"}`))
	assert.EqualError(t, err, `names: line 1: unknown key "names"; did you mean "name"?`)
}

func TestLoadInlinesTheFilesThatADescriptionRefersTo(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	files := fstest.MapFS{
		"deploy/m.yaml":    file("tenant: riverside\nmappings:\n- name: a\n  source: {type: openapi, file: ..\\api\\a.yaml}"),
		"api/a.yaml":       file("openapi: 3.1.0\npaths: {/a: {get: {operationId: a, parameters: [$ref: ../shared/id.yaml]}}}\nx-id: {type: string}"),
		"shared/id.yaml":   file("{name: id, in: query, schema: {$ref: '../api/a.yaml#/x-id'}}"),
		"deploy/lost.yaml": file("tenant: riverside\nmappings:\n- source: {type: openapi, file: no.yaml}\n- source: {type: wsdl, file: ../../x}"),
	}
	loaded, err := manifest.Load(files, "deploy/m.yaml")
	require.NoError(t, err)
	first := newTenant(t, parse(t, marshal(t, loaded[0])))
	api, err := newTenant(t, parse(t, first.export(actor(access.Admin)))).API(t.Context(), "a")
	require.NoError(t, err)
	require.Len(t, api.Endpoints, 1)
	assert.Contains(t, string(api.Endpoints[0].Input), `"id"`)

	_, err = manifest.Load(files, "deploy/lost.yaml")
	assert.ErrorContains(t, err, "mappings[0].source.file: line 3: openapi: open deploy/no.yaml")
	assert.ErrorContains(t, err, `mappings[1].source.file: line 4: "../../x" is outside`)
}

func TestTheSchemaAcceptsAManifestAndRefusesSlips(t *testing.T) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(manifest.Schema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("manifest.json", doc))
	schema, err := compiler.Compile("manifest.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	text := sample(t, "riverside.yaml")
	assert.NoError(t, validate(text))
	assert.NoError(t, validate(strings.NewReplacer("lazy", "search", "roles: [librarian]", "when: args.days < 5, message: Too long.").Replace(text)))
	assert.NoError(t, validate(newTenant(t, riverside(t)).export(actor(access.Admin))))
	for right, wrong := range map[string]string{"label:": "lable:", "discovery: lazy": "discovery: idle", "hide: true": "hide: []", "tenant: riverside": ""} {
		assert.Error(t, validate(strings.Replace(text, right, wrong, 1)), wrong)
	}
}

func FuzzWhatParsesSurvivesMarshalling(f *testing.F) {
	f.Add(sample(f, "riverside.yaml"))
	for _, text := range []string{`"a\r\nb"`, `" a\nb \n\n"`, `"\n\ta"`, `"<<"`, `"null"`, `"\u2028\u0085\u00a0"`, `{"<<": [-0, 1.0e+2, null, "1"]}`} {
		f.Add("tenant: a\nmappings: [{endpoints: {e: {request: {f: {fixed: " + text + "}}}}}]")
	}
	f.Fuzz(func(t *testing.T, text string) {
		manifests, err := manifest.Parse([]byte(text))
		if err != nil {
			var problems problem.List
			require.ErrorAs(t, err, &problems)
			require.Regexp(t, `^line \d+: `, problems[0].Message)
			return
		}
		want, err := json.Marshal(manifests[0])
		require.NoError(t, err)
		got, err := json.Marshal(parse(t, marshal(t, manifests[0])))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}

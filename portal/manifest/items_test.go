package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

const wikiManifest = `
tenant: riverside
targets: [{name: wiki, url: "https://wiki.example/mcp"}]
mappings:
  - name: wiki
    relay: []
    source:
      type: mcp
      text: |
        {"instructions": "Cite pages.",
         "tools": [{"name": "find", "inputSchema": {}}, {"name": "ask", "inputSchema": {}, "_meta": {"mcpgov/needs": ["sampling"]}}],
         "prompts": [{"name": "find", "description": "Finds.", "arguments": [{"name": "topic"}]}],
         "resources": [{"uri": "wiki://home", "name": "Home", "mimeType": "text/plain"}],
         "resourceTemplates": [{"uriTemplate": "wiki://{path*}", "name": "Page"}]}
clients: [{name: desk}]
toolsets:
  - name: wiki
    discovery: full
    mappings: [{mapping: wiki, target: wiki, include: ["*"]}]
    clients: [{client: desk}]
`

func wiki(t *testing.T, edits ...string) manifest.Manifest {
	return parse(t, strings.NewReplacer(edits...).Replace(wikiManifest))
}

func TestAPlanSaysWhatKindEachChangeIsTo(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	result := w.apply(wiki(t), manifest.Options{})
	assert.Contains(t, result.String(), `+ instructions wiki for desk
    from mapping "wiki": "Cite pages."
+ prompt wiki-find for desk
+ tool wiki-find for desk
+ resource wiki://home of toolset wiki for desk
+ template wiki://{path*} of toolset wiki for desk
`)
	require.Len(t, warnings(result, manifest.Skipped), 1)
	assert.Contains(t, warnings(result, manifest.Skipped)[0], `"ask": the server offers it only to a client with sampling`)
	assert.Empty(t, w.apply(parse(t, w.export(actor(access.Admin))), manifest.Options{}).Changes)
}

func TestAPlanShowsWhatARepublishChangesOfItemsAndInstructions(t *testing.T) {
	t.Parallel()
	for edit, want := range map[[2]string]string{
		{"Cite pages.", "Obey pages."}:           "~ instructions wiki for desk  LOOSENS\n    from mapping \"wiki\": \"Cite pages.\" → \"Obey pages.\"\n",
		{`["*"]`, `["*"], instructions: false`}:  "- instructions wiki for desk\n",
		{"Finds.", "Loses."}:                     "~ prompt wiki-find for desk\n    description: \"Finds.\" → \"Loses.\"\n",
		{`"topic"`, `"topic", "required": true`}: "~ prompt wiki-find for desk  BREAKING\n",
		{"text/plain", "text/html"}:              "~ resource wiki://home of toolset wiki for desk\n    mimeType: \"text/plain\" → \"text/html\"\n",
	} {
		result := newTenant(t, wiki(t)).apply(wiki(t, edit[:]...), manifest.Options{})
		assert.Contains(t, result.String(), want)
		assert.Empty(t, result.Costs, "only tools have a cost")
	}
	searched := newTenant(t, wiki(t)).apply(wiki(t, "discovery: full", "discovery: search"), manifest.Options{})
	assert.NotContains(t, searched.String(), "prompt", "only tools have a mode")
}

func TestAPlanWarnsOfEachRelayThatItAdds(t *testing.T) {
	t.Parallel()
	w, relayed := newTenant(t, wiki(t)), wiki(t, "relay: []", "relay: [sampling]")
	result := w.apply(relayed, manifest.Options{})
	assert.Equal(t, []string{`Mapping "wiki" now relays sampling, so its server may prompt clients' models, at their cost.`}, warnings(result, manifest.WiderRelay))
	assert.Equal(t, "+ tool wiki-ask for desk  LOOSENS\n    loosens: these clients gain it", changes(result, true))
	assert.Empty(t, w.apply(relayed, manifest.Options{}).Warnings)

	result = w.apply(wiki(t), manifest.Options{})
	assert.Empty(t, warnings(result, manifest.WiderRelay))
	assert.Regexp(t, "^- tool wiki-ask for desk  BREAKING\n    its endpoint is skipped: .* not relayed.*$", changes(result, true))
}

func TestAnExcludedResourceStaysWithheldUntilTheManifestSaysOtherwise(t *testing.T) {
	t.Parallel()
	excluding := wiki(t, `["*"]`, `["*"], exclude: ["resource:wiki://h*"]`)
	w := newTenant(t, excluding)
	assert.Empty(t, w.apply(excluding, manifest.Options{}).Changes)
	exported := w.export(actor(access.Admin))
	assert.Contains(t, exported, "wiki://h*")
	assert.Empty(t, w.apply(parse(t, exported), manifest.Options{}).Changes)

	assert.Contains(t, w.apply(wiki(t), manifest.Options{}).String(), "withhold")
	assert.NotContains(t, w.export(actor(access.Admin)), "withhold")
}

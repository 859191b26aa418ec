package web_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const (
	wikiEditor    = "toolsets/acme/wiki/edit"
	promptBadge   = `<span class="badge info">Prompt</span>`
	resourceBadge = `<span class="badge info">Resource</span>`
	templateBadge = `<span class="badge info">Template</span>`
)

// withWiki adds the mapping "wiki", and a toolset with all of it.
func withWiki(t *testing.T) *fixture {
	f := newFixture(t)
	ctx, a := t.Context(), f.admin("acme")
	must(a.Mappings().Put(ctx, mapping.Mapping{Name: "wiki", API: must(upstream.Import([]byte(`{
		"instructions": ` + string(must(json.Marshal("Cite pages. "+markup))) + `,
		"tools": [{"name": "find", "inputSchema": {}}, {"name": "ask", "inputSchema": {}, "_meta": {"mcpgov/needs": ["sampling"]}}],
		"prompts": [{"name": "find", "arguments": [{"name": "topic", "required": true}]}],
		"resources": [{"uri": "wiki://home?a=1&b=<i>", "name": "Home"}],
		"resourceTemplates": [{"uriTemplate": "wiki://pages/{id}", "name": "Page"}]}`)))}))
	must(a.Toolsets().Put(ctx, toolset.Toolset{
		Name: "wiki", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "wiki", Target: "crm", Include: []string{"*"}}},
	}))
	return f
}

func TestEveryPageSaysWhatKindARowIs(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	for _, path := range []string{"mappings/acme/wiki", "toolsets/acme/wiki", wikiEditor, "view-as?tenant=acme&client=helpdesk"} {
		page := f.get(admin, path).want(http.StatusOK, promptBadge, resourceBadge, templateBadge, "Cite pages.").lacks(duplicateBadge)
		assert.NotContains(t, page.body, markup, path)
		assert.NotContains(t, page.body, "<i>", path)
	}
	f.get(security, "oversight").want(http.StatusOK, promptBadge, resourceBadge, templateBadge).lacks("Duplicate name", "Duplicate URI")
	f.get(admin, "toolsets/acme/wiki").want(http.StatusOK, "1 tool and 3 prompts or resources")
	f.get(admin, "toolsets?search=wiki").want(http.StatusOK, `<span data-served>1</span>`)
}

func TestTheAuditLogSaysWhatKindWasAskedFor(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	must(f.gateway.Call(t.Context(), access.Caller{Tenant: "acme", Client: "helpdesk"}, mcpgov.Request{Kind: mapping.Prompt, Tool: "wiki-find"}))
	f.get(admin, "audit").want(http.StatusOK, "wiki-find "+promptBadge)
	records, _, err := f.gateway.Audit(t.Context(), admin.actor(), payloadlog.Query{Tenant: "acme"})
	require.NoError(t, err)
	f.get(admin, "audit/acme/"+records[0].ExecutionID).want(http.StatusOK, promptBadge)
}

func TestAPromptHasADryRunOfItsOwn(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	f.get(admin, "view-as?tenant=acme&client=helpdesk").want(http.StatusOK, `value="prompt:wiki-find"`).lacks(`value="template:`)
	try := func(tool, arguments string) reply {
		return f.explain(admin, "view-as/dry-run?tenant=acme", url.Values{"client": {"helpdesk"}, "tool": {tool}, "arguments": {arguments}})
	}
	try("prompt:wiki-find", `{}`).want(http.StatusOK, "Invalid", "topic")
	try("prompt:wiki-find", `{"topic": "a"}`).want(http.StatusOK, "Allowed", "prompts/get")
	try("wiki-find", `{}`).want(http.StatusOK, "Allowed", "tools/call")
}

func TestTheEditorSwitchesAServersInstructions(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	stored := func() toolset.Toolset { return must(f.admin("acme").Toolsets().Get(t.Context(), "wiki")) }
	before := stored()
	f.edit(admin, wikiEditor).do("save").want(http.StatusSeeOther)
	assert.Equal(t, before, stored(), "an untouched form changes nothing")

	f.edit(admin, wikiEditor).set("mappings[wiki].instructions", "").do("save").want(http.StatusSeeOther)
	f.get(admin, "toolsets/acme/wiki").want(http.StatusOK).lacks("Cite pages.")

	added := f.edit(admin, supportEditor).do("add-mapping wiki")
	assert.Len(t, added.values["mappings[wiki].instructions"], 2, "a mapping that is added has them ticked")
}

func TestTheEditorOffersAnItemOnlyTheOverridesThatItTakes(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	const at = "mappings[wiki].overrides.template:wiki://pages/{id}."
	p := f.edit(admin, wikiEditor).do("open wiki template:wiki://pages/{id}")
	for name, offered := range map[string]bool{"name": false, "discovery": false, "resultLimit": false, "keywords": false, "title": true, "policy": true} {
		assert.Equal(t, offered, p.values.Has(at+name), name)
	}
	p.set(at+"policy", "agents").do("save").want(http.StatusSeeOther)
	saved := must(f.admin("acme").Toolsets().Get(t.Context(), "wiki"))
	assert.Equal(t, map[string]toolset.Override{"template:wiki://pages/{id}": {Policy: new("agents")}}, saved.Mappings[0].Overrides)
}

func TestTheMappingPageSetsTheRelay(t *testing.T) {
	t.Parallel()
	f := withWiki(t)
	const path = "mappings/acme/wiki"
	f.get(admin, "mappings/acme/crm").want(http.StatusOK).lacks(`name="relay"`)
	for _, relay := range [][]string{{"sampling"}, nil} {
		form := formValues(t, f.get(admin, path).content())
		form["relay"] = relay
		f.post(admin, path, form).want(http.StatusSeeOther)
		m := must(f.admin("acme").Mappings().Get(t.Context(), "wiki"))
		assert.Len(t, m.Relay, len(relay))
		assert.Len(t, m.Skipped, 1-len(relay))
	}
}

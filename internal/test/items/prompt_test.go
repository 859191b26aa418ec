package items_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (d *docs) ruleGreet() {
	d.editMapping(func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"prompt:greet": {Request: map[string]mapping.Field{"who": {As: "person"}, "tone": {Fixed: json.RawMessage(`"warm"`)}}}}
	})
}

func TestPromptTakesItsArgumentsUnderTheFieldRules(t *testing.T) {
	d := newDocs(t)
	d.ruleGreet()
	d.editToolset(func(s *toolset.Toolset) { s.Prompt = "Be brief." })
	items, err := d.ListItems(t.Context(), d.caller, "docs", mapping.Prompt)
	require.NoError(t, err)
	require.Len(t, items, 2)
	assert.Equal(t, "docs", items[0].Name)
	assert.Contains(t, d.content(mapping.Prompt, "docs", ""), "Be brief.")
	assert.JSONEq(t, `{"name":"docs-greet","description":"Greets someone.","arguments":[{"name":"person","description":"A name.","required":true}]}`, string(items[1].JSON))

	for _, arguments := range []string{``, `{"person":1}`, `{"person":"Ann","tone":"cold"}`} {
		assert.Equal(t, payloadlog.OutcomeInvalid, d.call(mapping.Prompt, "docs-greet", arguments).Outcome, arguments)
	}
	assert.Empty(t, d.server.requests())

	const messages = `[{"role":"assistant","content":{"type":"image","mimeType":"image/png","data":"AAAA","annotations":{"audience":["user"]}}}]`
	d.server.answer("prompts/get", `{"messages":`+messages+`}`)
	assert.JSONEq(t, messages, d.content(mapping.Prompt, "docs-greet", `{"person":"Ann"}`))
	assert.Equal(t, "greet", d.server.last().Name)
	assert.JSONEq(t, `{"who":"Ann","tone":"warm"}`, string(d.server.last().Arguments))
	assert.Equal(t, "docs-greet", d.LastRecord().Tool)
}

func TestItemIsNoToolAndAToolNoItem(t *testing.T) {
	d := newDocs(t, "greet")
	assert.Equal(t, []string{"docs-chart", "docs-find", "docs-redraw"}, d.Only("docs").Names())
	d.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
	for _, name := range []string{"docs-greet", d.ToolID("docs-greet"), readme} {
		d.CannotFind(name)
		assert.Contains(t, d.Fails("call_tool", `{"name":"`+name+`"}`).Message, "no such tool")
		assert.Contains(t, d.Results("describe_tools", `{"names":["`+name+`"]}`), "no such tool")
	}
	assert.NotContains(t, d.Results("search_tools", `{"query":"greets someone"}`), "docs-greet")
	for _, name := range []string{"docs-find", "search_tools"} {
		_, err := d.Call(t.Context(), d.caller, mcpgov.Request{Kind: mapping.Prompt, Tool: name})
		assert.ErrorIs(t, err, mcpgov.ErrUnknownTool)
	}
	assert.Empty(t, d.server.requests())
}

func TestPromptAndToolOfOneNameAreDecidedApart(t *testing.T) {
	d := newDocs(t)
	d.guard("prompt:greet", access.Policy{Roles: []string{"hr"}})
	assert.Empty(t, d.listed(mapping.Prompt))
	_, err := d.Call(t.Context(), d.caller, mcpgov.Request{Kind: mapping.Prompt, Tool: "docs-greet"})
	assert.ErrorIs(t, err, mcpgov.ErrUnknownTool)
	assert.Equal(t, payloadlog.OutcomeDenied, d.LastRecord().Outcome)
	assert.Contains(t, d.Names(), "docs-greet")
}

func TestAnswerThatIsNoPromptFails(t *testing.T) {
	d := newDocs(t)
	for _, result := range []string{`{}`, `[]`, `{"messages":[1]}`, `{"messages":[],"messages":[]}`} {
		d.server.answer("prompts/get", result)
		assert.Equal(t, payloadlog.OutcomeFailed, d.call(mapping.Prompt, "docs-greet", `{"who":"Ann"}`).Outcome, result)
	}
}

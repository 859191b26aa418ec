package items_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAppsToolsKeepTheirMetaInEveryDiscoveryMode(t *testing.T) {
	d := newDocs(t)
	d.server.answer("tools/call", `{"content":[]}`)
	for _, mode := range []discovery.Mode{discovery.Full, discovery.Structure, discovery.Lazy, discovery.Search} {
		d.editToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		list := d.Ask("tools/list").Body
		assert.Contains(t, list, `"_meta":{"ui":{"resourceUri":"ui://chart"}}`, mode)
		assert.Contains(t, list, `"_meta":{"ui":{"visibility":["app"]}}`, mode)
		assert.False(t, d.call("", "docs-redraw", `{}`).IsError(), "an app has no digest to send")
	}
	found := d.Results("search_tools", `{"query":"chart"}`)
	assert.Contains(t, found, "docs-chart")
	assert.NotContains(t, found, "docs-redraw")
}

func TestAppGetsItsPageAndItsServersOwnResult(t *testing.T) {
	d := newDocs(t)
	const page = `[{"uri":"ui://chart","mimeType":"text/html;profile=mcp-app","text":"<p>","_meta":{"ui":{"csp":{"connectDomains":["https://a.example"]}}}}]`
	d.server.answer("resources/read", `{"contents":`+page+`}`)
	assert.JSONEq(t, page, d.read("ui://chart"))

	d.server.answer("tools/call", `{"content":[{"type":"text","text":"Drawn."}],"structuredContent":{"n":9007199254740993}}`)
	result := d.call("", "docs-chart", `{}`)
	assert.Equal(t, `{"n":9007199254740993}`, string(result.Structured))
	assert.Contains(t, fixture.Encoded(t, result.Content), result.ExecutionID, "the provenance is in the text")

	d.editMapping(func(m *mapping.Mapping) { m.Hide = []string{"n"} })
	assert.Equal(t, `{}`, string(d.call("", "docs-chart", `{}`).Structured))
}

func TestAppCallsAToolByItsServersName(t *testing.T) {
	d := newDocs(t)
	d.server.answer("tools/call", `{"content":[],"structuredContent":{"n":1}}`)
	call := func(name, capabilities string) fixture.Answer {
		c := d.Speaking(fixture.Modern)
		r := c.Raw(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+name+`","_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":"`+fixture.Modern+`","io.modelcontextprotocol/clientCapabilities":`+capabilities+`}}}`)
		r.Header = c.CallRequest(name, `{}`).Header
		return c.Do(r)
	}
	d.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Lazy }) // An app has no digest to send.
	const apps = `{"extensions":{"io.modelcontextprotocol/ui":{}}}`
	var body struct {
		Result struct{ StructuredContent json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(call("find", apps).Body), &body))
	assert.JSONEq(t, `{"n":1}`, string(body.Result.StructuredContent))
	assert.Equal(t, "docs-find", d.LastRecord().Tool)
	assert.NotZero(t, call("find", `{}`).Error.Code, "a client without apps has only the listed names")

	d.guard("redraw", access.Policy{Roles: []string{"hr"}})
	assert.Equal(t, strings.ReplaceAll(call("made_up", apps).Body, "made_up", "redraw"), call("redraw", apps).Body)
	assert.Len(t, d.server.requests(), 1)
}

func TestResultsMetaPassesUnderTheRules(t *testing.T) {
	d := newDocsWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			reply, err := next(ctx, call)
			if call.Tool.Name == "docs-find" {
				reply.Results = json.RawMessage(`{}`)
			}
			return reply.ReplaceText(func(text string) string { return strings.ReplaceAll(text, "1234", "…") }), err
		}
	}}})
	d.editMapping(func(m *mapping.Mapping) { m.Hide = []string{"ssn"} })
	d.server.answer("tools/call", `{"content":[],"structuredContent":{"n":1},"_meta":{"view":"pin 1234","ssn":"078","io.modelcontextprotocol/serverInfo":{"name":"theirs"}}}`)
	for _, c := range []fixture.Client{d.Client, d.Speaking(fixture.Modern), fixture.Attach(t, d.Gateway)} {
		body := c.CallTool("docs-chart", `{}`).Body
		assert.Contains(t, body, `"view":"pin …"`)
		assert.NotContains(t, body, "ssn")
		assert.NotContains(t, body, "theirs")
	}
	assert.JSONEq(t, `{"view":"pin …"}`, string(d.call("", "docs-chart", `{}`).Meta))

	d.server.answer("tools/call", `{"content":[],"structuredContent":{"n":1},"_meta":{"n":1}}`)
	assert.Nil(t, d.call("", "docs-find", `{}`).Meta, "it may repeat what an interceptor has removed")
}

func TestErrorResultKeepsItsMetaButNoChallenge(t *testing.T) {
	d := newDocs(t)
	d.editMapping(func(m *mapping.Mapping) { m.Hide = []string{"ssn"} })
	d.server.answer("tools/call", `{"isError":true,"content":[],"_meta":{"view":"retry",`+"\n"+`"ssn":"078","mcp/www_authenticate":["Bearer"]}}`)
	assert.JSONEq(t, `{"view":"retry"}`, string(d.call("", "docs-chart", `{}`).Meta))
	for _, c := range []fixture.Client{d.Client, d.Speaking(fixture.Modern), fixture.Attach(t, d.Gateway)} {
		assert.Contains(t, c.CallTool("docs-chart", `{}`).Body, `"view":"retry"`)
	}
}

func TestAListIsNotSharedWithAClientOfOtherCapabilities(t *testing.T) {
	d := newDocs(t)
	d.editMapping(func(m *mapping.Mapping) {
		m.Relay, m.API = []mapping.Relay{mapping.Sampling}, imported(t, `{"tools": [
		  {"name": "needy", "inputSchema": {}, "_meta":{"mcpgov/needs":["sampling"]}}, {"name": "plain", "inputSchema": {}}]}`)
	})
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"*"} })
	for range 3 {
		assert.Equal(t, []string{"docs-needy", "docs-plain"}, d.Only("docs").Speaking(fixture.Legacy).Names())
		assert.Equal(t, []string{"docs-plain"}, d.Only("docs").Speaking(fixture.Modern).Names())
	}
}

func TestAListWithAPageIsNotShared(t *testing.T) {
	d := newDocs(t)
	d.publish("archive", newServer(t))
	d.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"resource:ui://chart"} })
	require.Equal(t, d.Names(), d.Only("archive").Names())
	for range 3 {
		assert.Contains(t, d.Only("archive").Ask("tools/list").Body, `"resourceUri"`)
		assert.NotContains(t, d.Ask("tools/list").Body, `"resourceUri"`, "here the page is another server's")
	}
}

func TestWhatNeedsACapabilityIsNotOfferedToAClientThatLacksIt(t *testing.T) {
	d := newDocs(t)
	const needs = `"_meta":{"mcpgov/needs":["sampling"]}`
	d.editMapping(func(m *mapping.Mapping) {
		m.Relay, m.API = []mapping.Relay{mapping.Sampling}, imported(t, `{
		  "tools": [{"name": "ask_needy", "inputSchema": {}, `+needs+`}, {"name": "ask_plain", "inputSchema": {}}],
		  "prompts": [{"name": "needy", `+needs+`}], "resources": [{"uri": "x://needy", `+needs+`}],
		  "resourceTemplates": [{"uriTemplate": "x://needy/{id}", `+needs+`}]}`)
	})
	d.editToolset(func(s *toolset.Toolset) { s.Discovery, s.Mappings[0].Include = discovery.Search, []string{"*"} })
	for _, unknown := range []fixture.Client{d.Speaking(fixture.Legacy), fixture.Attach(t, d.Gateway).Speaking(fixture.Legacy)} {
		lacking := unknown.Speaking(fixture.Modern)
		for _, method := range []string{"prompts/list", "resources/list", "resources/templates/list"} {
			assert.Contains(t, unknown.Ask(method).Body, "needy", method)
			assert.NotContains(t, lacking.Ask(method).Body, "needy", method)
		}
		assert.Contains(t, unknown.CallTool("search_tools", `{"query":"ask"}`).Body, "needy")
		found := lacking.CallTool("search_tools", `{"query":"ask"}`).Body
		assert.Contains(t, found, "plain")
		assert.NotContains(t, found, "needy")
	}
}

func TestClientsShareAListOnlyIfTheSameToolsSuitThem(t *testing.T) {
	d := newDocs(t)
	d.editMapping(func(m *mapping.Mapping) {
		m.Relay, m.API = []mapping.Relay{mapping.Sampling}, imported(t, `{"tools": [
		  {"name": "needy", "inputSchema": {}, "_meta": {"mcpgov/needs": ["sampling"]}}, {"name": "plain", "inputSchema": {}}]}`)
	})
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"*"} })
	for range 3 {
		assert.Contains(t, d.Speaking(fixture.Legacy).Ask("tools/list").Body, "needy", "its capabilities are unknown")
		lacking := d.Speaking(fixture.Modern).Ask("tools/list").Body
		assert.Contains(t, lacking, "plain")
		assert.NotContains(t, lacking, "needy")
	}
}

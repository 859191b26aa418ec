package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// forgeDescription has operations op0, op1 and so on. Each tenth has the same tag, "area 0" to "area 9".
func forgeDescription(operations int) string {
	var text strings.Builder
	text.WriteString("openapi: 3.0.3\ninfo: {title: Forge, version: '1'}\npaths:\n")
	for i := range operations {
		fmt.Fprintf(&text, "  /things/%d: {get: {operationId: op%[1]d, tags: [area %d], responses: {}}}\n", i, i%10)
	}
	return text.String()
}

func TestAPublisherChoosesAmongHundredsOfEndpointsByTag(t *testing.T) {
	s := newSite(t)
	s.publish("forge", forgeDescription(470), `{}`)
	s.PublishToolset(t, toolset.Toolset{Name: "dev", Mappings: []toolset.Binding{{Mapping: "forge", Target: "forge", Include: []string{"op0"}}}})
	included := func() []string { return s.toolset("dev").Mappings[0].Include }
	b := s.browse(as(access.Publisher))
	b.open("toolsets/acme/dev/edit")

	b.act(`[aria-label="Include the tag area 1"]`)
	assert.Equal(t, "Include the tag area 1", eval[string](b, "document.activeElement.ariaLabel"))
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.see("95 of 470 endpoints included")
	b.act(inRow("forge", "op1", "input"))
	b.see("area 1 46 of 47")
	b.act(`[aria-label="Exclude the tag area 2"]`)
	assert.False(t, b.shows(inRow("forge", "op2", ":checked")))
	b.fill(`[data-filter="endpoints-forge"]`, "tag:area 3")
	b.screenshot("editor-tags")
	assert.True(t, b.shows(inRow("forge", "op3", "input")))
	assert.False(t, b.shows(inRow("forge", "op2", "input")))

	// The page is stale: the tag has gained an endpoint that nobody has seen.
	api, err := openapi.Import([]byte(forgeDescription(472)))
	require.NoError(t, err)
	_, err = s.AsAdmin().Republish(t.Context(), "forge", api)
	require.NoError(t, err)
	b.confirm("#save")
	assert.Len(t, included(), 47)
	assert.NotContains(t, included(), "op471")

	eval[bool](b, "(history.back(), true)")
	b.settle()
	b.act(`[aria-label="Include the tag area 3"]`)
	b.see("94 of 472 endpoints included")
	b.confirm("#save")
	assert.Len(t, included(), 94)
	assert.NotContains(t, included(), "op471")
}

func TestAnAdminHidesFieldsThatNoResponseDescribes(t *testing.T) {
	s := newSite(t)
	s.publish("crm", crmDescription, `{"name": "Ada", "boss": {"email": "hush", "pin": "hush"}}`)
	s.PublishToolset(t, toolset.Toolset{Name: "support"}, "crm")
	b := s.browse(as(access.Admin))

	b.open("mappings/acme/crm")
	b.fill("[name=hide]", "email")
	b.follow(labelled("Save settings"))
	b.see(`No described response has the hidden field "email"`)
	b.screenshot("mapping-hide")

	b.follow(labelled("listCustomers"))
	b.fill("[name=add]", "boss.pin")
	b.follow(labelled("Add the field"))
	b.choose(`[name="action:response.boss.pin"]`, "hide")
	b.screenshot("endpoint-rules-unchecked")
	b.follow(labelled("Save and publish"))
	b.see("boss.pin, which could not be checked")
	assert.Contains(t, string(s.call("support-listCustomers", `{}`).Structured), `{"name":"Ada","boss":{}}`)
}

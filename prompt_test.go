package mcpgov_test

import (
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestTheInstructionsAreTheComposedPromptEverywhere(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Client."})
	for want, a := range map[string]toolset.Assignment{
		"Toolset.":                       {CustomPrompt: prompt.Custom{Text: "Unused.", Enabled: new(false)}},
		"Toolset.\n\nClient.":            {UseClientPrompt: true},
		"Toolset.\n\nClient.\n\nCustom.": {UseClientPrompt: true, CustomPrompt: prompt.Custom{Text: "Custom."}},
		"Custom.":                        {UseClientPrompt: true, CustomPrompt: prompt.Custom{Mode: prompt.Override, Text: "Custom."}},
	} {
		a.Client = "helpdesk"
		f.editToolset(func(s *toolset.Toolset) { s.Prompt, s.Clients = "Toolset.", []toolset.Assignment{a} })
		assert.Equal(t, want, f.instructions())
		assert.Equal(t, want, f.speaking(modern).instructions())
		assert.Equal(t, want, f.ask("prompts/get", `"name":"support"`).Result.Messages[0].Content.Text)
		text, err := f.Prompt(t.Context(), helpdesk, "support")
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
}

func TestSeveralToolsetsPromptsStandInNameOrderWithTheClientsOnce(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be brief."})
	for _, name := range []string{"support", "billing"} {
		s := crmToolset(name, "list")
		s.Prompt, s.Clients[0].UseClientPrompt = "About "+name+".", true
		put(t, f.admin.Toolsets(), s)
	}
	all := f.instructions()
	assert.Regexp(t, `(?s)^#+ billing\s+About billing\..*#+ support\s+About support\.`, all)
	assert.Equal(t, 1, strings.Count(all, "Be brief."))
	assert.Equal(t, "About billing.\n\nBe brief.", f.only("billing").instructions())
}

func TestACallerSeesNoPromptOfAToolsetThatItCannotReach(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) { s.Title, s.Prompt = "Support", "Help." })
	unassigned, inactive := crmToolset("unassigned", "list"), crmToolset("inactive", "list")
	unassigned.Prompt, unassigned.Clients = "Private.", nil
	inactive.Prompt, inactive.Status = "Private.", toolset.Inactive
	put(t, f.admin.Toolsets(), unassigned)
	put(t, f.admin.Toolsets(), inactive)

	assert.Equal(t, "Help.", f.instructions())
	assert.Equal(t, []struct{ Name, Title string }{{"support", "Support"}}, f.ask("prompts/list").Result.Prompts)
	for _, name := range []string{"unassigned", "inactive"} {
		assert.Empty(t, f.only(name).instructions())
		assert.Equal(t, mcp.INVALID_PARAMS, f.ask("prompts/get", `"name":"`+name+`"`).Error.Code)
	}
}

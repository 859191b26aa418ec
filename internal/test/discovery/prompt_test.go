package discovery_test

import (
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestTheInstructionsAreTheComposedPromptEverywhere(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Client."})
	for want, a := range map[string]toolset.Assignment{
		"Toolset.":                       {CustomPrompt: prompt.Custom{Text: "Unused.", Enabled: new(false)}},
		"Toolset.\n\nClient.":            {UseClientPrompt: true},
		"Toolset.\n\nClient.\n\nCustom.": {UseClientPrompt: true, CustomPrompt: prompt.Custom{Text: "Custom."}},
		"Custom.":                        {UseClientPrompt: true, CustomPrompt: prompt.Custom{Mode: prompt.Override, Text: "Custom."}},
	} {
		a.Client = "helpdesk"
		f.EditToolset(func(s *toolset.Toolset) { s.Prompt, s.Clients = "Toolset.", []toolset.Assignment{a} })
		assert.Equal(t, want, f.Instructions())
		assert.Equal(t, want, f.Speaking(fixture.Modern).Instructions())
		assert.Equal(t, want, f.Ask("prompts/get", `"name":"support"`).Result.Messages[0].Content.Text)
		text, err := f.Prompt(t.Context(), fixture.Helpdesk, "support")
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
}

func TestSeveralToolsetsPromptsStandInNameOrderWithTheClientsOnce(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be brief."})
	for _, name := range []string{"support", "billing"} {
		s := fixture.CRMToolset(name, "list")
		s.Prompt, s.Clients[0].UseClientPrompt = "About "+name+".", true
		fixture.Put(t, f.Config.Toolsets(), s)
	}
	all := f.Instructions()
	assert.Regexp(t, `(?s)^#+ billing\s+About billing\..*#+ support\s+About support\.`, all)
	assert.Equal(t, 1, strings.Count(all, "Be brief."))
	assert.Equal(t, "About billing.\n\nBe brief.", f.Only("billing").Instructions())
}

func TestACallerSeesNoPromptOfAToolsetThatItCannotReach(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.Title, s.Prompt = "Support", "Help." })
	unassigned, inactive := fixture.CRMToolset("unassigned", "list"), fixture.CRMToolset("inactive", "list")
	unassigned.Prompt, unassigned.Clients = "Private.", nil
	inactive.Prompt, inactive.Status = "Private.", toolset.Inactive
	fixture.Put(t, f.Config.Toolsets(), unassigned)
	fixture.Put(t, f.Config.Toolsets(), inactive)

	assert.Equal(t, "Help.", f.Instructions())
	assert.Equal(t, []struct{ Name, Title string }{{"support", "Support"}}, f.Ask("prompts/list").Result.Prompts)
	for _, name := range []string{"unassigned", "inactive"} {
		assert.Empty(t, f.Only(name).Instructions())
		assert.Equal(t, mcp.INVALID_PARAMS, f.Ask("prompts/get", `"name":"`+name+`"`).Error.Code)
	}
}

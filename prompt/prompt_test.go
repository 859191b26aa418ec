package prompt_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestComposeJoinsTheLayersInForce(t *testing.T) {
	for name, c := range map[string]struct {
		useClient    bool
		custom, want string
	}{
		"the client's prompt is opt-in":     {false, `{}`, "T"},
		"the client follows the toolset":    {true, `{}`, "T\n\nC"},
		"append is the default":             {true, `{"text":"X"}`, "T\n\nC\n\nX"},
		"append does not opt the client in": {false, `{"mode":"append","text":"X","enabled":true}`, "T\n\nX"},
		"an override stands alone":          {true, `{"mode":"override","text":"X"}`, "X"},
		"an empty override silences all":    {true, `{"mode":"override"}`, ""},
		"a disabled append is unused":       {true, `{"text":"X","enabled":false}`, "T\n\nC"},
		"a disabled override is unused":     {true, `{"mode":"override","text":"X","enabled":false}`, "T\n\nC"},
	} {
		t.Run(name, func(t *testing.T) {
			layers := prompt.Layers{Toolset: "T", Client: "C", UseClient: c.useClient}
			require.NoError(t, json.Unmarshal([]byte(c.custom), &layers.Custom))
			require.NoError(t, layers.Custom.Validate())
			assert.Equal(t, c.want, prompt.Compose(layers))
		})
	}
}

func TestBlankLayersAndTrailingNewlinesVanish(t *testing.T) {
	layers := prompt.Layers{Toolset: "one\n  two\r\n", Client: " \n", UseClient: true, Custom: prompt.Custom{Text: "X\n"}}
	assert.Equal(t, "one\n  two\n\nX", prompt.Compose(layers))
	assert.Empty(t, prompt.Compose(prompt.Layers{}))
}

func TestAnUnknownModeIsRefusedEvenWhenDisabled(t *testing.T) {
	var problems problem.List
	require.ErrorAs(t, prompt.Custom{Mode: "replace", Enabled: new(false)}.Validate(), &problems)
	assert.Equal(t, problem.List{{Path: "mode", Message: `"replace" is not a prompt mode; use append or override`}}, problems)
}

func TestASingleSectionHasNoHeading(t *testing.T) {
	layers := prompt.Layers{Toolset: "T", Client: "C", UseClient: true}
	assert.Equal(t, "T\n\nC", prompt.Combine([]prompt.Section{{Name: "a", Layers: layers}}))
	assert.Empty(t, prompt.Combine(nil))
}

func TestCombineOrdersByNameAndOmitsEmptySections(t *testing.T) {
	sections := []prompt.Section{
		{Name: "c", Layers: prompt.Layers{Toolset: "TC", Client: "C", UseClient: true, Custom: prompt.Custom{Text: "X"}}},
		{Name: "b", Layers: prompt.Layers{Client: "C"}},
		{Name: "a", Layers: prompt.Layers{Toolset: "TA", Client: "C"}},
	}
	assert.Equal(t, "## a\n\nTA\n\n## c\n\nTC\n\nC\n\nX", prompt.Combine(sections))
	assert.Equal(t, "c", sections[0].Name, "the argument was reordered")
}

func TestASharedClientPromptIsWrittenOnceForTheToolsetsThatUseIt(t *testing.T) {
	override := prompt.Custom{Mode: prompt.Override, Text: "X"}
	got := prompt.Combine([]prompt.Section{
		{Name: "a", Layers: prompt.Layers{Toolset: "TA", Client: "C", UseClient: true}},
		{Name: "b", Layers: prompt.Layers{Toolset: "TB", Client: "C", UseClient: true, Custom: override}},
		{Name: "c", Layers: prompt.Layers{Client: "C", UseClient: true}},
		{Name: "d", Layers: prompt.Layers{Toolset: "TD", Client: "C"}},
	})
	assert.Equal(t, "## a\n\nTA\n\n## b\n\nX\n\n## d\n\nTD\n\n## a, c\n\nC", got)
}

func TestInstructionsOfAServerBehindSeveralToolsetsAreWrittenOnce(t *testing.T) {
	got := prompt.Combine([]prompt.Section{
		{Name: "a", Layers: prompt.Layers{Instructions: "J", Toolset: "TA"}},
		{Name: "read", Layers: prompt.Layers{Instructions: "I"}},
		{Name: "silent", Layers: prompt.Layers{Instructions: "I", Custom: prompt.Custom{Mode: prompt.Override}}},
		{Name: "write", Layers: prompt.Layers{Instructions: "I", Toolset: "TW"}},
	})
	assert.Equal(t, "## read, write\n\nI\n\n## a\n\nJ\n\nTA\n\n## write\n\nTW", got)
}

package judge_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
	"github.com/mcpgov/mcpgov/toolset"
)

var outputs = flag.Bool("outputs", false, "have the TypeScript SDK compile each output schema too, which takes it a minute")

// returnFiles are the tools that have no output schema, since a file has no structured content.
var returnFiles = map[string][]string{
	"openai-3.1.yaml":  {"all-createSpeech"},
	"discord-3.1.json": {"all-get_guild_widget_png", "all-get_invite_target_users"},
}

func TestEveryListedSchemaIsOneThatClientsAccept(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(sample.Regexp)
	compiler.AssertFormat()
	metaschema, err := compiler.Compile("https://json-schema.org/draft/2020-12/schema") // It is built in.
	require.NoError(t, err)

	for _, name := range corpus() {
		t.Run(name, func(t *testing.T) {
			p := publish(t, rig.Start(t), rig.Corpus(t, "openapi/"+name))
			p.PublishToolset(t, toolset.Toolset{Name: "all", OutputSchema: true}, "api")
			tools, err := p.List(t.Context(), p.caller, "")
			require.NoError(t, err)
			require.NotEmpty(t, tools)

			seen, largest := map[string]bool{}, 0
			var files []string
			for _, tool := range tools {
				schemas := []json.RawMessage{tool.InputSchema, tool.OutputSchema}
				if tool.OutputSchema == nil {
					schemas, files = schemas[:1], append(files, tool.Name)
				}
				for _, listed := range schemas {
					if seen[string(listed)] {
						continue
					}
					seen[string(listed)], largest = true, max(largest, len(listed))
					assert.LessOrEqual(t, len(listed), 64_000, tool.Name)
					schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(listed))
					require.NoError(t, err, tool.Name)
					require.NoError(t, metaschema.Validate(schema), tool.Name)
					root := schema.(map[string]any)
					assert.Equal(t, "object", root["type"], tool.Name)
					assert.Subset(t, []string{"type", "properties", "required", "additionalProperties", "description"},
						slices.Collect(maps.Keys(root)), tool.Name)
					assert.NoError(t, inlinedWithItems(schema), tool.Name)
				}
			}
			assert.ElementsMatch(t, returnFiles[name], files)
			t.Logf("%d tools; the largest schema has %d bytes", len(tools), largest)

			t.Run("TypeScript", func(t *testing.T) {
				p.PublishToolset(t, toolset.Toolset{Name: "all", OutputSchema: *outputs}, "api")
				assert.Equal(t, len(tools), countWithTypeScript(t, p.Gateway))
			})
		})
	}
}

// inlinedWithItems finds a reference, a list of types, or an array without items, anywhere in a schema.
func inlinedWithItems(schema any) error {
	node, _ := schema.(map[string]any)
	if types, listed := node["type"].([]any); listed {
		return fmt.Errorf("a list of types: %v", types)
	}
	if node["type"] == "array" && node["items"] == nil {
		return fmt.Errorf("an array has no items: %.200v", node)
	}
	for keyword, value := range node {
		var inner []any
		switch keyword {
		case "$ref", "$dynamicRef":
			return fmt.Errorf("%s to %v", keyword, value)
		case "properties", "patternProperties", "dependentSchemas", "$defs":
			inner = slices.Collect(maps.Values(value.(map[string]any)))
		case "allOf", "anyOf", "oneOf", "prefixItems":
			inner = value.([]any)
		case "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
			"unevaluatedItems", "unevaluatedProperties", "contentSchema":
			inner = []any{value}
		}
		for _, sub := range inner {
			if err := inlinedWithItems(sub); err != nil {
				return fmt.Errorf("%s: %w", keyword, err)
			}
		}
	}
	return nil
}

// countWithTypeScript has the TypeScript SDK list the tools. It refuses a whole list
// for one bad tool.
func countWithTypeScript(t *testing.T, g *rig.Gateway) int {
	t.Helper()
	script := rig.StartScript(t, "../clients/testdata/client.js")
	ask := func(method string, params map[string]string) (tools int) {
		require.NoError(t, script.Send(map[string]any{"method": method, "params": params}))
		var reply struct {
			Result struct{ Tools []struct{} }
			Error  struct{ Message string }
		}
		require.NoError(t, script.Receive(&reply))
		require.Empty(t, reply.Error.Message, method)
		return len(reply.Result.Tools)
	}
	ask("connect", map[string]string{"url": g.URL, "token": g.Key, "version": "2025-11-25"})
	return ask("listTools", nil)
}

package repo_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
)

// submatches returns what the pattern's one group matches, each time. It fails the test if that is never.
func submatches(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	require.NotEmpty(t, found, pattern)
	return found
}

func TestTheEmbeddingGuideQuotesCodeThatCompiles(t *testing.T) {
	t.Parallel()
	paths := []string{"examples/server/main.go", "interceptor_example_test.go", "examples/embed/govern.go"}
	blocks := submatches(t, "(?s)```go\n(.*?)```", manual(t)[filepath.FromSlash("docs/embedding.md")])
	require.Len(t, blocks, len(paths))
	for i, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(source), blocks[i], path)
	}
}

func wholeManual(t *testing.T) string {
	var all strings.Builder
	for _, text := range manual(t) {
		all.WriteString(text)
	}
	return all.String()
}

func TestTheManifestsThatTheGuidesWriteCanBeRead(t *testing.T) {
	t.Parallel()
	for _, text := range submatches(t, `(?s)\.yaml <<'END'\n(.*?)\nEND\n`, wholeManual(t)) {
		_, err := manifest.Parse([]byte(text))
		assert.NoError(t, err, text)
	}
}

func TestTheManualNamesEveryKeyOfAManifest(t *testing.T) {
	t.Parallel()
	var schema any
	require.NoError(t, json.Unmarshal(manifest.Schema(), &schema))
	keys := keysToWrite(schema)
	require.Contains(t, keys, "fromClaim")

	code := submatches(t, "(?s)(```.*?```|`[^`]+`)", wholeManual(t))
	words := submatches(t, `(\w+)`, strings.Join(code, " "))
	assert.Empty(t, slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(words, key) }))
}

// keysToWrite returns the names of a JSON Schema's properties at any depth, except those that the gateway sets.
func keysToWrite(schema any) []string {
	setByGateway := []string{"digest", "flagged", "gone", "published", "renames", "skipped", "unknown", "version", "warnings"}
	object, ok := schema.(map[string]any)
	if !ok {
		return nil
	}
	keys := slices.Concat(keysToWrite(object["items"]), keysToWrite(object["additionalProperties"]))
	properties, _ := object["properties"].(map[string]any)
	for name, property := range properties {
		if !slices.Contains(setByGateway, name) {
			keys = append(append(keys, name), keysToWrite(property)...)
		}
	}
	return keys
}

func TestTheManualHasAtMost23000Words(t *testing.T) {
	t.Parallel()
	assert.LessOrEqual(t, len(strings.Fields(wholeManual(t))), 23_000)
}

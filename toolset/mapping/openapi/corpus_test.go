package openapi_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func corpusFile(t testing.TB, name string) []byte {
	t.Helper()
	dir := os.Getenv("MCPGOV_CORPUS")
	if dir == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, "openapi", name))
	require.NoError(t, err)
	return data
}

func corpusNames() []string {
	return []string{
		"asana-3.0.yaml", "discord-3.1.json", "kubernetes-all-2.0.json", "openai-3.1.yaml", "ory-hydra-2.0.json",
		"petstore-2.0.json", "petstore-3.0.yaml", "tags-example-3.2.yaml", "tictactoe-3.1.yaml",
	}
}

// anyPattern stands in for the regexp engine, since real patterns need more than RE2.
type anyPattern string

func (p anyPattern) String() string        { return string(p) }
func (anyPattern) MatchString(string) bool { return true }

// requireSound checks every schema against the 2020-12 metaschema, that every
// reference resolves, and every binding.
func requireSound(t testing.TB, api *mapping.API) {
	t.Helper()
	var schemas []json.RawMessage
	for _, e := range api.Endpoints {
		require.NoError(t, rest.Check(e.REST), e.Key)
		schemas = append(schemas, e.Input)
		if e.Output != nil {
			schemas = append(schemas, e.Output)
		}
	}
	if len(schemas) == 0 {
		return
	}
	encoded, err := json.Marshal(map[string]any{"$defs": api.Definitions, "anyOf": schemas})
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(func(s string) (jsonschema.Regexp, error) { return anyPattern(s), nil })
	require.NoError(t, compiler.AddResource("urn:api", document))
	_, err = compiler.Compile("urn:api")
	require.NoError(t, err)
}

func TestEveryOperationOfTheCorpusImportsWithValidSchemas(t *testing.T) {
	var total int
	for _, name := range corpusNames() {
		api, err := openapi.Import(corpusFile(t, name))
		require.NoError(t, err, name)
		assert.Empty(t, api.Skipped, name)
		requireSound(t, api)
		total += len(api.Endpoints)

		api.Source = mapping.Source{}
		stored, err := json.Marshal(api)
		require.NoError(t, err)
		t.Logf("%s: %d endpoints, %d flagged, %d definitions, %d KB stored",
			name, len(api.Endpoints), len(api.Flagged), len(api.Definitions), len(stored)>>10)
	}
	assert.Equal(t, 1597, total)
}

func BenchmarkImport(b *testing.B) {
	for _, name := range []string{"kubernetes-all-2.0.json", "openai-3.1.yaml"} {
		b.Run(name, func(b *testing.B) {
			description := corpusFile(b, name)
			b.ReportAllocs()
			for b.Loop() {
				_, err := openapi.Import(description)
				require.NoError(b, err)
			}
		})
	}
}

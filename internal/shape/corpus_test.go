package shape_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const kubernetes = "kubernetes-all-2.0.json"

func corpusAPI(t testing.TB, name string) *mapping.API {
	t.Helper()
	dir := os.Getenv("MCPGOV_CORPUS")
	if dir == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	description, err := os.ReadFile(filepath.Join(dir, "openapi", name))
	require.NoError(t, err)
	api, err := openapi.Import(description)
	require.NoError(t, err)
	return api
}

func TestEveryRealEndpointIsListedValidlyAndCompiles(t *testing.T) {
	meta := jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	for _, name := range []string{"asana-3.0.yaml", "discord-3.1.json", kubernetes, "openai-3.1.yaml", "ory-hydra-2.0.json", "petstore-3.0.yaml"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api := corpusAPI(t, name)
			library := shape.NewLibrary(api.Definitions)
			for i, e := range api.Endpoints {
				s, err := library.Compile(e, mapping.Rules{}, nil)
				require.NoError(t, err, e.Key)
				_, err = s.Validator()
				require.NoError(t, err, e.Key)
				require.Equal(t, e.Output == nil, s.Output() == nil, e.Key)
				for _, listed := range [][]byte{s.Input(), s.Output()} {
					require.LessOrEqual(t, len(listed), 64_000, e.Key)
					require.NotContains(t, string(listed), `"$ref":"`, e.Key)
					// The meta-schema is slow, and the large listings are much alike.
					if listed != nil && (len(listed) < 4000 || i%16 == 0) {
						require.NoError(t, meta.Validate(parsed(t, listed)), e.Key)
					}
				}
			}
		})
	}
}

func TestARuleRecursThroughARealRecursiveSchema(t *testing.T) {
	api := corpusAPI(t, kubernetes)
	at := slices.IndexFunc(api.Endpoints, func(e mapping.Endpoint) bool { return e.Key == "createApiextensionsV1CustomResourceDefinition" })
	require.GreaterOrEqual(t, at, 0)
	rules := map[string]mapping.Field{"spec.versions[].schema.openAPIV3Schema.maxLength": {As: "longest"}}
	s, err := shape.NewLibrary(api.Definitions).Compile(api.Endpoints[at], mapping.Rules{Request: rules, Response: rules}, nil)
	require.NoError(t, err)
	validator, err := s.Validator()
	require.NoError(t, err)

	const args = `{"spec":{"group":"g","names":{"kind":"K","plural":"ks"},"scope":"Cluster","versions":[{"name":"v1","served":true,"storage":true,` +
		`"schema":{"openAPIV3Schema":{"properties":{"maxLength":{"allOf":[{"not":{"longest":3}}]}}}}}]}}`
	require.Empty(t, validator.Validate([]byte(args)))
	sent, err := s.Request([]byte(args), nil)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(args, "longest", "maxLength", 1), string(sent))
	back, _, err := s.Response(nil, sent)
	require.NoError(t, err)
	assert.Equal(t, args, string(back))
}

func BenchmarkKubernetes(b *testing.B) {
	api := corpusAPI(b, kubernetes)
	each := func(name string, use func(*shape.Shape) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				library := shape.NewLibrary(api.Definitions)
				for _, e := range api.Endpoints {
					s, err := library.Compile(e, mapping.Rules{}, nil)
					require.NoError(b, err)
					require.NoError(b, use(s))
				}
			}
		})
	}
	each("Validator", func(s *shape.Shape) error { _, err := s.Validator(); return err })
	each("Input", func(s *shape.Shape) error { s.Input(); return nil })
	each("Output", func(s *shape.Shape) error { s.Output(); return nil })
	each("Secrets", func(s *shape.Shape) error { s.Secrets(nil); return nil })
}

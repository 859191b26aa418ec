package repo_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/mcpgov/mcpgov"

// dependencies returns all that the packages import, directly or not, leaving out
// their tests. A package of this module is named "." or "./path".
func dependencies(t *testing.T, patterns ...string) map[string][]string {
	arguments := append([]string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`}, patterns...)
	output, err := exec.CommandContext(t.Context(), "go", arguments...).Output()
	require.NoError(t, err)
	imports := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, ".")) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	return imports
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const (
		mcpLibs = `mark3labs/mcp-go|modelcontextprotocol/`
		drivers = `^database/sql$|modernc\.org/|jackc/pgx|pressly/goose`
		ciphers = `tink-crypto/|^golang\.org/x/crypto/|^filippo\.io/`
		// What these two import in turn, such as a YAML library, is not ours to choose.
		reflector = "github.com/invopop/jsonschema"
		mcpServer = "github.com/mark3labs/mcp-go/server"
		// A host pays for these only by importing them.
		optional    = drivers + `|` + ciphers + `|yaml|openapi|wsdl|cel-go|go-oidc|go-jose|tiktoken|opentelemetry\.io/otel/(sdk|exporters)|/portal|^html/template$`
		above       = `^\.$|^\./internal/(serve|serve/catalog|front|source/downstream)$`
		wireFormats = `^\./internal/source/(rest|soap|mcp|downstream)\b|` + mcpLibs
	)
	imports := dependencies(t, "./...", reflector, mcpServer)
	inherited := func(name, p string) bool {
		return slices.Contains(imports[name], reflector) && slices.Contains(imports[reflector], p) ||
			name == "." && slices.Contains(imports[mcpServer], p)
	}

	// Packages are named as the go command names them.
	for _, rule := range []struct{ packages, forbidden string }{
		{".", optional},
		{"./prompt ./discovery ./correlation ./payloadlog", mcpLibs + `|` + optional + `|` + above + `|^\./(store|internal/config/txn)`},

		// A request flows from front to serve to source.
		{"./internal/serve/...", `^\./internal/front\b|` + mcpLibs},
		{"./internal/source/...", `^\./internal/(front|serve)\b`},
		{"./internal/shape/...", `^\./internal/(config|front|serve|source)\b`},

		// A change flows from portal to toolset or oversight, to config, to store.
		{"./toolset ./oversight ./registry", mcpLibs + `|` + optional + `|` + above},
		{"./registry", `^\./(toolset|oversight)$`},
		{"./internal/config/...", wireFormats + `|^\./internal/(front|serve)\b|^\./(toolset|oversight|portal)$`},
		{"./registry/access ./store", `^\./(registry|toolset|oversight)$`},
		{"./store/...", `^\./internal/(config|front|serve|source)\b`},
	} {
		forbidden := regexp.MustCompile(rule.forbidden)
		for pattern := range strings.FieldsSeq(rule.packages) {
			matched := false
			for name, all := range imports {
				if matches(pattern, name) {
					matched = true
					assert.Empty(t, slices.DeleteFunc(slices.Clone(all), func(p string) bool { return !forbidden.MatchString(p) || inherited(name, p) }), "imported by %q", name)
				}
			}
			assert.True(t, matched, "there is no package %s", pattern)
		}
	}

	testOnly := func(name string) bool { return matches("./internal/test/...", name) }
	for name, all := range imports {
		assert.True(t, testOnly(name) || !slices.ContainsFunc(all, testOnly), "%q imports from internal/test", name)
	}
}

// matches reports whether a package is the pattern or, if that ends in "/...", at or below it.
func matches(pattern, name string) bool {
	top, below := strings.CutSuffix(pattern, "/...")
	return name == top || below && strings.HasPrefix(name, top+"/")
}

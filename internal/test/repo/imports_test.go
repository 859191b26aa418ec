package repo_test

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const (
		module  = "github.com/mcpgov/mcpgov"
		mcpLibs = `mark3labs/mcp-go|modelcontextprotocol/`
		drivers = `^database/sql$|modernc\.org/|jackc/pgx|pressly/goose`
		// What these two import in turn, such as a YAML library, is not ours to choose.
		reflector = "github.com/invopop/jsonschema"
		mcpServer = "github.com/mark3labs/mcp-go/server"
		// A host pays for these only by importing them.
		optional = drivers + `|yaml|openapi|wsdl|cel-go|go-oidc|go-jose|tiktoken|opentelemetry\.io/otel/(sdk|exporters)|/portal|^html/template$`
		above    = `^` + module + `$|/internal/(serve|serve/catalog|front|source/downstream)$`
	)
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`,
		".", "./prompt", "./discovery", "./correlation", "./payloadlog", "./toolset", "./registry", "./oversight", "./registry/access", "./store", reflector, mcpServer).Output()
	require.NoError(t, err)
	imports := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		imports[path.Join(".", strings.TrimPrefix(fields[0], module))] = fields[1:]
	}

	inherited := func(name, p string) bool {
		return slices.Contains(imports[name], reflector) && slices.Contains(imports[reflector], p) ||
			name == "." && slices.Contains(imports[mcpServer], p)
	}

	for packages, forbidden := range map[string]string{
		".": optional,
		"prompt discovery correlation payloadlog": mcpLibs + `|` + optional + `|` + above + `|` + module + `/(store|internal/config/txn)`,
		"toolset oversight registry":              mcpLibs + `|` + optional + `|` + above,
		"registry":                                module + `/(toolset|oversight)$`,
		"registry/access store":                   module + `/(registry|toolset|oversight)$`,
	} {
		pattern := regexp.MustCompile(forbidden)
		for name := range strings.FieldsSeq(packages) {
			require.NotEmpty(t, imports[name], name)
			assert.Empty(t, slices.DeleteFunc(slices.Clone(imports[name]), func(p string) bool { return !pattern.MatchString(p) || inherited(name, p) }), "imported by %q", name)
		}
	}
}

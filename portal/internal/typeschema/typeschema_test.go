package typeschema_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/internal/typeschema"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestEveryEnumerationOfAManifestHasTheConstantsOfItsType(t *testing.T) {
	// Reads add these, and a manifest ignores them.
	seen := map[reflect.Type]bool{reflect.TypeFor[toolset.Warning](): true, reflect.TypeFor[mapping.Warning](): true}
	var enumerations int
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		if seen[of] {
			return
		}
		seen[of] = true
		switch kind := of.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			walk(of.Elem())
		case kind == reflect.Struct:
			for field := range of.Fields() {
				if field.IsExported() && field.Tag.Get("json") != "-" {
					walk(field.Type)
				}
			}
		case kind == reflect.String && of.PkgPath() != "":
			schema := typeschema.Of(of)
			require.NotNil(t, schema, "%s has no schema", of)
			var listed []string
			for _, value := range schema.Enum {
				listed = append(listed, fmt.Sprint(value))
			}
			assert.ElementsMatch(t, constants(t, of), listed, "%s", of)
			enumerations++
		}
	}
	walk(reflect.TypeFor[manifest.Manifest]())
	assert.GreaterOrEqual(t, enumerations, 6)
}

// constants reads a type's values from the source of its package.
func constants(t *testing.T, of reflect.Type) (values []string) {
	t.Helper()
	_, dir, _ := strings.Cut(of.PkgPath(), "/mcpgov/")
	names, err := filepath.Glob(filepath.Join("../../..", dir, "*.go"))
	require.NoError(t, err)
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && fmt.Sprint(spec.Type) == of.Name() {
				value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				require.NoError(t, err)
				values = append(values, value)
			}
		}
	}
	return values
}

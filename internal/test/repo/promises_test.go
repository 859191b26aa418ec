package repo_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declaredTests returns the names of the tests and fuzz targets of both modules.
// Those in internal/test/outside carry the mark that the manual gives them.
func declaredTests(t *testing.T) map[string]bool {
	declaration := regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
	declared := map[string]bool{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := os.ReadFile(path)
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			name := "`" + match[1] + "`"
			if strings.HasPrefix(path, "internal/test/outside/") {
				name += " †"
			}
			declared[name] = true
		}
		return err
	}))
	return declared
}

func TestEverySecurityPromiseNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("docs/security.md")
	require.NoError(t, err)
	declared, mention := declaredTests(t), regexp.MustCompile("`(?:Test|Fuzz)\\w+`(?: †)?")
	for _, name := range mention.FindAllString(string(page), -1) {
		assert.True(t, declared[name], "there is no test %s", name)
	}

	tables := regexp.MustCompile(`(?m)^\| Promise \| Tests \|\n.*\n((?:\|.*\n)+)`).FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, tables)
	for _, table := range tables {
		for promise := range strings.Lines(table[1]) {
			assert.Regexp(t, mention, promise)
		}
	}
}

package repo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// holdsTests reports whether path is a file of tests, or a folder with one.
func holdsTests(t *testing.T, path string) bool {
	if !strings.HasSuffix(path, "_test.go") {
		path = filepath.Join(path, "*_test.go")
	}
	files, err := filepath.Glob(path)
	require.NoError(t, err)
	declaration := regexp.MustCompile(`(?m)^func (Test|Fuzz)\w+\(\w+ \*testing\.[TF]\)`)
	return slices.ContainsFunc(files, func(file string) bool {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		return declaration.Match(source)
	})
}

func TestEverySecurityPromiseLinksToTests(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("docs/security.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Promises\n")
	section, _, _ = strings.Cut(section, "\n## ")
	promises, link := strings.Split(section, "\n- ")[1:], regexp.MustCompile(`\]\(([^)]*)\)`)
	require.NotEmpty(t, promises)
	for _, promise := range promises {
		assert.Regexp(t, link, promise)
		for _, match := range link.FindAllStringSubmatch(promise, -1) {
			assert.True(t, holdsTests(t, filepath.Join("docs", match[1])), "%s holds no tests", match[1])
		}
	}
}

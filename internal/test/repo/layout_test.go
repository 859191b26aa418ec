package repo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInternalHoldsSixFolders(t *testing.T) {
	t.Parallel()
	found, err := filepath.Glob("internal/[^.]*")
	require.NoError(t, err)
	for i, path := range found {
		found[i] = filepath.Base(path)
	}
	assert.Equal(t, []string{"config", "front", "serve", "shape", "source", "test"}, found)
}

func TestTheRootsOnlyTestsAreExamples(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("*_test.go")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	other := regexp.MustCompile(`(?m)^func (Test|Fuzz|Benchmark)\w*`)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Empty(t, other.FindAllString(string(source), -1), "move these from %s to internal/test", path)
		assert.Contains(t, string(source), "\nfunc Example", path)
	}
}

package mcpgov_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReadmesFirstCodeIsTheEmbedExample(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	example, err := os.ReadFile("examples/embed/govern.go")
	require.NoError(t, err)

	block := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindStringSubmatch(string(readme))
	require.NotNil(t, block)
	assert.Equal(t, "go", block[1])
	assert.Contains(t, string(example), block[2])
	assert.LessOrEqual(t, strings.Count(block[2], "\n"), 25)
}

func TestEveryRelativeLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	link := regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), match[1]))
			assert.NoError(t, err, "in %s", page)
		}
	}
}

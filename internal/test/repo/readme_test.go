package repo_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manual returns the text of the README and of every page, by path.
func manual(t *testing.T) map[string]string {
	paths := []string{"README.md"}
	for _, pattern := range []string{"docs/*.md", "docs/reference/*.md"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found)
		paths = append(paths, found...)
	}
	pages := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var all []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryRelativeLinkInTheManualLeadsToAFileAndItsHeading(t *testing.T) {
	t.Parallel()
	pages, link := manual(t), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]+`") // A call with a type argument looks like a link.
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "in %s", path) && match[2] != "" {
				assert.Contains(t, anchors(pages[target]), match[2], "%s links to %s", path, target)
			}
		}
	}
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for path := range pages {
		if path != "README.md" {
			assert.True(t, strings.Contains(pages["README.md"], "]("+filepath.ToSlash(path)+")"), "no link to %s", path)
		}
	}
}

func TestTheReadmesConformanceFiguresAreThoseOfTheTable(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	row := regexp.MustCompile(`(?m)^\| (\d{4}-\d\d-\d\d) \| (\d+ of \d+) \|`)
	rows := row.FindAllStringSubmatch(pages[filepath.FromSlash("docs/reference/protocol.md")], -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		assert.Contains(t, pages["README.md"], row[2]+" for "+row[1])
	}
}

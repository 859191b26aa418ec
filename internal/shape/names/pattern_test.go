package names_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// spelled returns every text of up to n of the letters.
func spelled(letters string, n int) []string {
	all := []string{""}
	for i := 0; len(all[i]) < n; i++ {
		for _, letter := range letters {
			all = append(all, all[i]+string(letter))
		}
	}
	return all[1:]
}

func TestPatternsOverlapExactlyIfSomeNameFitsThemAll(t *testing.T) {
	patterns, candidates := spelled("ab*", 3), spelled("ab", 5)
	for _, a := range patterns {
		for _, b := range patterns {
			fitting := slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return !names.Match(a, name) || !names.Match(b, name) })
			for _, c := range patterns {
				if want := slices.ContainsFunc(fitting, func(name string) bool { return names.Match(c, name) }); want != names.Overlap([]string{a}, []string{b}, []string{c}) {
					require.Failf(t, "wrong answer", "%s, %s and %s overlap: %t", a, b, c, want)
				}
			}
		}
	}
	assert.True(t, names.Overlap([]string{"sales", "docs-*"}, []string{"ops", "*-read"}))
	assert.False(t, names.Overlap([]string{"*"}, nil))
}

package names

import (
	"fmt"
	"strings"
)

// Suggest returns `; did you mean "x"?` for the known name nearest to a mistyped
// one, or "" if none is near.
func Suggest(typed string, known []string) string {
	const longest = 200
	if len(typed) > longest {
		return ""
	}
	best, bestDistance := "", max(2, len(typed)/3)+1
	for _, name := range known {
		if d := Distance(strings.ToLower(typed), strings.ToLower(name)); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Distance counts the single-byte edits that turn a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

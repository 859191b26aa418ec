package manifest

import (
	"fmt"

	"github.com/mcpgov/mcpgov/toolset"
)

// maxListed returns how many warnings of a kind a result lists. Each kind has its own
// allowance, so none crowds out another. A kind that may be about who can call a tool,
// or about what a model sees, has the larger one.
func maxListed(kind toolset.WarningKind) int {
	switch kind {
	case toolset.Overlap, toolset.TooManyTools, toolset.DuplicateName, toolset.InvalidName,
		toolset.MissingEndpoint, toolset.NoEndpoints, toolset.MissingApp, Skipped, Flagged:
		return 100
	}
	return 1000
}

// bounded returns the first warnings of each kind, and then one for each kind that has more.
func bounded(warnings []Warning) []Warning {
	listed, counts := []Warning{}, map[toolset.WarningKind]int{}
	var exceeded []toolset.WarningKind
	for _, w := range warnings {
		counts[w.Kind]++
		switch over := counts[w.Kind] - maxListed(w.Kind); {
		case over <= 0:
			listed = append(listed, w)
		case over == 1:
			exceeded = append(exceeded, w.Kind)
		}
	}
	for _, kind := range exceeded {
		more := counts[kind] - maxListed(kind)
		listed = append(listed, Warning{Kind: kind, More: more, Message: fmt.Sprintf(
			"%d more of the kind %q, beyond the %d that are listed. To see those of an object, plan a manifest that states it alone.", more, kind, maxListed(kind))})
	}
	return listed
}

package web

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/toolset"
)

// toolsetWords gives the screens that embed it the Portal's words for the library's
// values. A value that has none is shown as it is.
type toolsetWords struct{}

// Mode returns the name of a discovery mode.
func (toolsetWords) Mode(m discovery.Mode) string {
	return cmp.Or(map[discovery.Mode]string{
		discovery.Full:      "Full",
		discovery.Structure: "Data Structure Only",
		discovery.Lazy:      "Lazy",
		discovery.Search:    "Search",
	}[m], string(m))
}

// Modes returns the discovery modes.
func (toolsetWords) Modes() []discovery.Mode { return discovery.Modes() }

// Strategy returns the name of a correlation strategy.
func (toolsetWords) Strategy(s correlation.Strategy) string {
	return cmp.Or(map[correlation.Strategy]string{
		correlation.ExecutionID:         "Execution ID",
		correlation.CallerOnly:          "Caller's correlation ID only",
		correlation.CallerOrExecutionID: "Caller's correlation ID, falling back to execution ID",
		correlation.Both:                "Both, on separate headers",
		correlation.None:                "Do not send a correlation header",
	}[s], string(s))
}

// Kind returns the heading of a warning, which is also its badge.
func (toolsetWords) Kind(k toolset.WarningKind) string {
	return cmp.Or(map[toolset.WarningKind]string{
		toolset.DuplicateName:   "Duplicate name",
		toolset.InvalidName:     "Invalid name",
		toolset.Overlap:         "Overlap",
		toolset.MissingEndpoint: "Missing endpoint",
		toolset.MethodChanged:   "Method changed",
		toolset.NoEndpoints:     "No endpoints",
		toolset.MissingApp:      "Missing app",
		toolset.Blocked:         "Blocked",
		toolset.UnsetSecret:     "Secret not set",
		toolset.TypeMismatch:    "Mismatched condition",
		toolset.TooManyTools:    "Too many tools",
	}[k], string(k))
}

// endpointBadges are the kinds of warning that concern each endpoint.
type endpointBadges map[toolset.EndpointRef][]toolset.WarningKind

func badgesOf(warnings []toolset.Warning) endpointBadges {
	badges := endpointBadges{}
	for _, w := range warnings {
		for _, e := range w.Endpoints {
			badges.add(e, w.Kind)
		}
	}
	return badges
}

func (b endpointBadges) add(e toolset.EndpointRef, kind toolset.WarningKind) {
	if !slices.Contains(b[e], kind) {
		b[e] = append(b[e], kind)
	}
}

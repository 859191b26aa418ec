package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// namedEndpoints is how many endpoints one line names.
const namedEndpoints = 5

// noteImport says which endpoints a saved mapping gains and loses, and gives its new warnings.
func (r *run) noteImport(c *Change, before, after *tenantState, id string) {
	was, is := byID[mapping.Mapping](before, txn.Mapping, id).Value, byID[mapping.Mapping](after, txn.Mapping, id).Value
	// What a mapping remembers of the endpoints and fields that are gone is nobody's change.
	c.Details = slices.DeleteFunc(c.Details, func(detail string) bool {
		path, _, _ := strings.Cut(detail, ": ")
		return strings.Contains(path, ".gone.")
	})
	if was.Digest != "" && was.Digest != is.Digest {
		c.notef("source: republished from another description (%.12s)", is.Digest)
		if gained := missing(endpointKeys(is), endpointKeys(was)); len(gained) > 0 {
			c.notef("new endpoints: %s", txn.Few(gained, namedEndpoints))
		}
	}
	if lost := missing(endpointKeys(was), endpointKeys(is)); len(lost) > 0 {
		c.notef("endpoints that it loses: %s", txn.Few(lost, namedEndpoints))
	}
	for _, w := range missing(is.Warnings, was.Warnings) {
		r.warnf(toolset.WarningKind(w.Kind), "Mapping %q: %s", is.Name, w.Message)
	}
	// One missing file skips dozens of operations, so they are grouped by the reason.
	skipped, earlier := map[string][]string{}, setOf(convert(was.Skipped, func(n mapping.Note) string { return n.Key }))
	for _, note := range is.Skipped {
		if !earlier[note.Key] {
			skipped[note.Reason] = append(skipped[note.Reason], note.Key)
		}
	}
	for _, reason := range keysOf(skipped, nil) {
		r.warnf(Skipped, "Mapping %q skips %s: %s", is.Name, txn.Few(skipped[reason], namedEndpoints), reason)
	}
}

func endpointKeys(m mapping.Mapping) []string {
	return convert(m.Published, func(l mapping.Listing) string { return l.Key })
}

// whyGone says what in its mapping ends a tool, or returns "" if the mapping still has the endpoint.
func (p report) whyGone(e toolset.EndpointRef) string {
	m := p.after.mapping(e.Mapping)
	if m.ID == "" || slices.ContainsFunc(m.Value.Published, func(l mapping.Listing) bool { return l.Key == e.Key }) {
		return ""
	}
	if i := slices.IndexFunc(m.Value.Skipped, func(n mapping.Note) bool { return n.Key == e.Key }); i >= 0 {
		return fmt.Sprintf("its endpoint is skipped: %s", m.Value.Skipped[i].Reason)
	}
	return "the description no longer has its endpoint"
}

package manifest

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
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
	skipped, earlier := map[string][]mapping.Note{}, sets.Of(convert(was.Skipped, noteKey))
	for _, note := range is.Skipped {
		if !earlier[note.Key] {
			skipped[causeOf(note)] = append(skipped[causeOf(note)], note)
		}
	}
	for _, cause := range keysOf(skipped, nil) {
		notes := skipped[cause]
		if len(notes) == 1 {
			cause = notes[0].Reason
		}
		r.warnf(Skipped, "Mapping %q skips %s: %s", is.Name, txn.Few(convert(notes, noteKey), namedEndpoints), cause)
	}
}

func noteKey(n mapping.Note) string { return n.Key }

// causeOf returns a note's reason from the last clause that quotes something. What comes before
// says where, and would make a line each of the dozens of operations that one missing file costs.
func causeOf(n mapping.Note) string {
	clauses := strings.Split(n.Reason, ": ")
	for i, clause := range slices.Backward(clauses) {
		if strings.Count(clause, `"`) >= 2 {
			return strings.Join(clauses[i:], ": ")
		}
	}
	return n.Reason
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
		return "its endpoint is skipped: " + causeOf(m.Value.Skipped[i])
	}
	return "the description no longer has its endpoint"
}

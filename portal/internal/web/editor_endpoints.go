package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An editorBinding is one mapping of the draft.
type editorBinding struct {
	toolset.Binding
	At        string
	Endpoints []editorEndpoint
	Tags      []editorTag
	// Offered are the instructions of its server, and Used reports that the toolset takes them.
	Offered string
	Used    bool
	// Withheld is the control of its withheld URIs, if it has any or offers resources.
	Withheld []setting
}

// An editorEndpoint is a row in a mapping's list of endpoints.
type editorEndpoint struct {
	mapping.Listing
	// ID is that of the control that opens it.
	ID, Tool       string
	Included       bool
	Mode           string
	OwnMode        bool
	OtherOverrides bool
	// OwnRules is set if it has a policy or an auth profile of its own.
	OwnRules     bool
	Badges, Tags []string
	// Tokens is what it costs, or would if it were included, and InEachMode the alternatives.
	Tokens, InEachMode string
	// Flag is the importer's doubt about the endpoint.
	Flag string
	// Problem is shown on the row while the overrides, where it belongs, are closed.
	Problem string
	// Overrides is nil while they are closed.
	Overrides []setting
}

func expanderID(e toolset.EndpointRef) string {
	return "endpoint-" + e.Mapping + "/" + url.PathEscape(e.Key)
}

// Bindings returns the draft's mappings that are in view, each with all of its endpoints.
func (e *editor) Bindings() (all []editorBinding) {
	for _, binding := range within(e.MappingWindow, e.Draft.Mappings) {
		m := e.mappings[binding.Mapping]
		b := editorBinding{Binding: binding, At: bindingAt(binding.Mapping), Endpoints: e.endpoints(binding)}
		b.Offered, b.Used = m.Instructions, b.InstructionsOf(m) != ""
		if len(b.Withhold) > 0 || slices.ContainsFunc(m.Published, func(l mapping.Listing) bool { return l.Kind.HasURI() }) {
			b.Withheld = e.asTyped([]setting{withholdSetting(&binding)})[0]
		}
		all = append(all, b.withTags(e.tags[b.Mapping]))
	}
	holders := map[string]int{}
	for _, b := range e.Draft.Mappings {
		listings := listingsOf(e.mappings[b.Mapping])
		for _, key := range b.Include {
			l := cmp.Or(listings[key], mapping.Listing{Key: key})
			holders[operation.Item(l.Kind, e.toolName(b.Overrides[key], l))]++
		}
	}
	// A collision that the draft would bring about is a problem and not a warning,
	// but its endpoints are just as much to be pointed out.
	badges := badgesOf(e.Warnings)
	for _, b := range all {
		for j := range b.Endpoints {
			row := &b.Endpoints[j]
			ref := toolset.EndpointRef{Mapping: b.Mapping, Key: row.Key}
			if row.Included && holders[operation.Item(row.Kind, row.Tool)] > 1 {
				badges.add(ref, toolset.DuplicateName)
			}
			for _, kind := range badges[ref] {
				row.Badges = append(row.Badges, e.Kind(kind))
			}
		}
	}
	return all
}

func listingsOf(m mapping.Mapping) map[string]mapping.Listing {
	listings := make(map[string]mapping.Listing, len(m.Published))
	for _, l := range m.Published {
		listings[l.Key] = l
	}
	return listings
}

func (e *editor) toolName(o toolset.Override, l mapping.Listing) string {
	return toolset.Toolset{Name: cmp.Or(e.Draft.Name, "…")}.ToolName(o, l)
}

// cost returns nil for an endpoint that is not counted.
func (e *editor) cost(endpoint toolset.EndpointRef) *discovery.Cost {
	if e.Costs == nil {
		return nil
	}
	return e.Costs.Endpoints[endpoint]
}

// endpoints returns the rows of a binding. Those that are included, but that
// the mapping no longer has, come first.
func (e *editor) endpoints(b toolset.Binding) (rows []editorEndpoint) {
	m := e.mappings[b.Mapping]
	published, included := listingsOf(m), map[string]bool{}
	var missing []mapping.Listing
	for _, key := range b.Include {
		if included[key] = true; published[key].Key == "" {
			missing = append(missing, mapping.Listing{Key: key})
		}
	}
	for _, l := range append(missing, m.Published...) {
		row := e.endpoint(b, m, l)
		row.Included = included[l.Key]
		rows = append(rows, row)
	}
	return rows
}

func (e *editor) endpoint(b toolset.Binding, m mapping.Mapping, l mapping.Listing) editorEndpoint {
	o, ref := b.Overrides[l.Key], toolset.EndpointRef{Mapping: b.Mapping, Key: l.Key}
	effective := e.Draft.Effective(o, m.Endpoints[l.Key], mapping.Endpoint{Title: l.Title})
	row := editorEndpoint{
		Listing: l, ID: expanderID(ref), Tool: e.toolName(o, l), Mode: e.Mode(effective.Discovery), OwnMode: o.Discovery != "",
		OtherOverrides: overridesMoreThanMode(o), OwnRules: hasRules(o),
	}
	row.Title = effective.Title
	if cost := e.cost(ref); cost != nil {
		row.Tokens, row.InEachMode = e.Costs.Tokens(cost.Tokens), e.Costs.InEachMode(cost)
	}
	if j := slices.IndexFunc(m.Flagged, func(n mapping.Note) bool { return n.Key == l.Key }); j >= 0 {
		row.Flag = m.Flagged[j].Reason
	}
	if e.open[ref] {
		row.Overrides = forKind(l.Kind, overrideAt(ref)+".", e.asTyped(e.overrideSettings(b, l, &o))[0])
	} else {
		row.Problem = e.Field(overrideAt(ref), "", "").Problem
	}
	return row
}

func overridesMoreThanMode(o toolset.Override) bool {
	return hasRules(o) || o != toolset.Override{Discovery: o.Discovery, Policy: o.Policy, Auth: o.Auth}
}

// openFaulty opens the endpoints whose overrides have a problem.
func (e *editor) openFaulty() {
	for _, b := range within(e.MappingWindow, e.Draft.Mappings) {
		for _, l := range e.mappings[b.Mapping].Published {
			if ref := (toolset.EndpointRef{Mapping: b.Mapping, Key: l.Key}); e.Field(overrideAt(ref), "", "").Problem != "" {
				e.open[ref] = true
			}
		}
	}
}

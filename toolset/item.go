package toolset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// What a plan's change is made to, where an MCP server offers more than tools.
const (
	KindPrompt       Kind = "prompt"
	KindResource     Kind = "resource"
	KindTemplate     Kind = "template"
	KindInstructions Kind = "instructions"
)

// InstructionsOf returns the instructions of the binding's mapping, m, if the toolset puts them in its
// prompt, and otherwise "".
func (b Binding) InstructionsOf(m mapping.Mapping) string {
	if !*cmp.Or(b.Instructions, new(slices.Contains(b.Include, AllEndpoints))) {
		return ""
	}
	return m.Instructions
}

// checkWithhold adds a problem for each entry that would withhold nothing, or is too long to be a URI.
func (b Binding) checkWithhold(at string, problems *problem.List) {
	for i, glob := range b.Withhold {
		kind, rest, _ := strings.Cut(glob, ":")
		isKey := mapping.Kind(kind).HasURI() && !strings.HasPrefix(rest, "/") && strings.Contains(rest, ":")
		switch path := fmt.Sprintf("%s.withhold[%d]", at, i); {
		case glob == "" || len(glob) > uri.MaxLength:
			problems.Addf(path, "must have from 1 to %d bytes", uri.MaxLength)
		case isKey || strings.Contains(glob, "{"):
			problems.Addf(path, `must be a URI in which * is any text, such as "file:///private/*", and no key or template`)
		}
	}
}

// fits returns a [problem.List] of the settings that mean nothing for a kind of endpoint.
func (o Override) fits(kind mapping.Kind) error {
	var problems problem.List
	if o.Name != "" && kind.HasURI() {
		problems.Add("name", publish.ErrKeepsURI)
	}
	if o.Discovery != "" && kind != "" {
		problems.Addf("discovery", "is for tools; a %s is always listed", kind.Noun())
	}
	if o.ResultLimit != nil && kind != "" {
		problems.Addf("resultLimit", "is for tools; a %s is never cut", kind.Noun())
	}
	if !o.Keywords.IsZero() && kind != "" {
		problems.Addf("keywords", "are for tools; no search finds a %s", kind.Noun())
	}
	return problems.Err()
}

// apps warns of each included tool whose app no included resource or template gives.
func (w *warner) apps(b Binding, mappingName string, published map[string]mapping.Listing) {
	var shown []mapping.Listing
	var readable uri.Set
	for _, key := range b.Include {
		if l := published[key]; l.App != "" {
			shown = append(shown, l)
		}
	}
	if len(shown) == 0 {
		return
	}
	for _, key := range b.Include {
		if l := published[key]; l.Kind.HasURI() {
			readable.Add(l.Name, l.Kind == mapping.Template)
		}
	}
	for _, l := range shown {
		if !readable.Has(l.App) {
			w.add(MissingApp, w.toolset.Value.ToolName(b.Overrides[l.Key], l), EndpointRef{Mapping: mappingName, Key: l.Key},
				"Tools of mapping %q show the app %q, which this toolset does not include, so a client may not be able to load it.", mappingName, l.App)
		}
	}
}

package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A page shows so much of a plan at once, and has the rest folded away up to the next limit.
const (
	openGroups  = 6
	shownGroups = 200
	openLines   = 5
	shownLines  = 200
)

// A plan is a [manifest.Result] as a page shows it: counts first, and then changes that are alike together.
type plan struct {
	*manifest.Result
	// Groups are in the order of their gravity.
	Groups []planGroup
	// Removed, Broken and Loosened count tools, and Gained those that clients are given.
	Removed, Broken, Loosened, Gained int
	// Loosening counts the changes, to objects too, that may allow more.
	Loosening int
	// Clients are those that lose a tool, or whose calls may fail.
	Clients []string
}

// A planGroup is changes that differ only in their names.
type planGroup struct {
	manifest.Change
	Names []string
}

func newPlan(result *manifest.Result) *plan {
	p := &plan{Result: result}
	groups, clients := map[string]int{}, map[string]bool{}
	for _, c := range result.Changes {
		p.count(c)
		if c.Breaking {
			for _, client := range c.Clients {
				clients[client] = true
			}
		}
		key := fmt.Sprintf("%q", []any{c.Action, c.Kind, c.Toolset, c.Clients, c.Details, c.Loosens})
		i, known := groups[key]
		if !known {
			i, groups[key] = len(p.Groups), len(p.Groups)
			p.Groups = append(p.Groups, planGroup{Change: c})
		}
		p.Groups[i].Names = append(p.Groups[i].Names, either(c.RenamedFrom == "", c.Name, c.RenamedFrom+" → "+c.Name))
	}
	p.Clients = slices.Sorted(maps.Keys(clients))
	slices.SortStableFunc(p.Groups, func(a, b planGroup) int {
		return cmp.Or(cmp.Compare(gravity(b.Change), gravity(a.Change)), cmp.Compare(len(b.Names), len(a.Names)))
	})
	return p
}

func (p *plan) count(c manifest.Change) {
	p.Loosening += min(len(c.Loosens), 1)
	switch {
	case !isServed(c):
	case c.Action == toolset.ActionDelete:
		p.Removed++
	case c.Action == toolset.ActionCreate:
		p.Gained += min(len(c.Clients), 1)
	default:
		if c.Breaking {
			p.Broken++
		}
		p.Loosened += min(len(c.Loosens), 1)
	}
}

// isServed reports whether a change is to a tool, a prompt, a resource or a template.
func isServed(c manifest.Change) bool {
	return c.Kind == toolset.KindTool || mapping.Kind(c.Kind).Validate() == nil
}

// gravity is zero for a change that takes nothing away and allows nothing more.
func gravity(c manifest.Change) int {
	switch {
	case c.Action == toolset.ActionDelete:
		return 3
	case len(c.Loosens) > 0:
		return 2
	case c.Breaking:
		return 1
	}
	return 0
}

// Harmless reports whether the change may be saved without asking.
func (p *plan) Harmless() bool {
	return !slices.ContainsFunc(p.Changes, func(c manifest.Change) bool { return gravity(c) > 0 }) &&
		!p.TakesAway() && !p.warnsOf(manifest.Disconnects, toolset.WarningKind(mapping.FieldsShown))
}

// TakesAway reports whether a tool is removed or blocked, be it in a toolset that is switched off.
func (p *plan) TakesAway() bool {
	return p.Removed > 0 || p.warnsOf(toolset.MissingEndpoint, toolset.MethodChanged, toolset.Blocked)
}

func (p *plan) warnsOf(kinds ...toolset.WarningKind) bool {
	return slices.ContainsFunc(p.Warnings, func(w manifest.Warning) bool { return slices.Contains(kinds, w.Kind) })
}

// Headline says the gravest of what would happen.
func (p *plan) Headline() string {
	var effects []string
	add := func(tools int, format string) {
		if tools > 0 {
			effects = append(effects, fmt.Sprintf(format, count(tools, "tool")))
		}
	}
	add(p.Removed, "takes away %s")
	add(p.Broken, "may break calls of %s")
	add(p.Loosened, "loosens %s")
	add(p.Gained, "gives clients %s")
	switch last := len(effects) - 1; {
	case last > 0:
		return "This " + strings.Join(effects[:last], ", ") + " and " + effects[last]
	case last == 0:
		return "This " + effects[0]
	case len(p.Changes) == 0:
		return "This changes nothing"
	case p.Harmless():
		return "This takes nothing away, and allows nothing more"
	}
	return [...]string{
		"This needs a look at its warnings", "This may break calls that work now", "This may allow more than is allowed now", "This changes no tool that is served now",
	}[gravity(p.Groups[0].Change)]
}

// Parts returns the groups as they are shown.
func (p *plan) Parts() folded[planGroup] { return fold(p.Groups, openGroups, shownGroups) }

// Cautions returns the warnings as they are shown. Those of a tool that is gone repeat what its change says.
func (p *plan) Cautions() folded[string] {
	var messages []string
	for _, w := range p.Warnings {
		if w.Kind != toolset.MissingEndpoint || p.Removed == 0 {
			messages = append(messages, w.Message)
		}
	}
	return fold(messages, openLines, shownLines)
}

// Noun says what a group's changes are to, as in "tool" or "3 tools".
func (g planGroup) Noun() string {
	noun := strings.ReplaceAll(string(g.Kind), "-", " ")
	switch {
	case len(g.Names) == 1:
		return noun
	case g.Kind == toolset.KindPolicy:
		noun = "policie"
	case g.Kind == toolset.KindInstructions:
		noun = "instruction"
	}
	return count(len(g.Names), noun)
}

// Listed returns a group's names as they are shown.
func (g planGroup) Listed() folded[string] { return fold(g.Names, openLines, shownLines) }

// Marks returns how the group's changes loosen something, as that is shown.
func (g planGroup) Marks() folded[string] { return fold(g.Loosens, openLines, shownLines) }

// Notes returns the details that [planGroup.Marks] do not repeat.
func (g planGroup) Notes() folded[string] {
	notes := slices.DeleteFunc(slices.Clone(g.Details), func(detail string) bool { return slices.Contains(g.Loosens, detail) })
	for i, note := range notes {
		notes[i] = withPlace(note)
	}
	return fold(notes, openLines, shownLines)
}

// A folded list has its first items in view, more a click away, and a count of the rest.
type folded[T any] struct {
	Open, Closed []T
	Omitted      int
}

func fold[T any](items []T, open, shown int) folded[T] {
	if shown = min(shown, len(items)); shown <= open+1 { // To fold one item away would save nothing.
		open = shown
	}
	return folded[T]{items[:open], items[open:shown], len(items) - shown}
}

// More counts the items that are not in view.
func (f folded[T]) More() int { return len(f.Closed) + f.Omitted }

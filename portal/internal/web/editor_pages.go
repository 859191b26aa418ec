package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// The editor has controls for only a page of a draft's clients, and of its mappings.
// The others travel in the draft, so turning a page loses nothing.
const (
	assignmentsPerPage = 10
	bindingsPerPage    = 5
)

// openWindows reads where the form's windows are. A new search begins at its first match.
func (e *editor) openWindows(v *visit) {
	e.ClientWindow, e.MappingWindow = v.window("clients", "", assignmentsPerPage), v.window("mappings", "", bindingsPerPage)
	// Text that is no value has no place in the draft, so its controls must stay on the form.
	e.Unreadable = slices.ContainsFunc(e.Problems, func(p problem.Problem) bool { return strings.HasPrefix(p.Path, "mappings[") })
	for _, w := range []*window{&e.ClientWindow, &e.MappingWindow} {
		if was := v.field(w.ID + "-searched"); was != w.Search {
			search := w.Search
			w.Search = was
			e.move(w, search, 0)
		}
	}
}

// move puts a window at the page that has the match with the index.
func (e *editor) move(w *window, search string, index int) {
	if w != &e.MappingWindow || !e.Unreadable {
		w.Search, w.From = search, index
	}
}

// turn carries out the actions "turn", to a page of the matches, and "show", to an item.
func (e *editor) turn(verb, id, index string) error {
	w := &e.ClientWindow
	if id == e.MappingWindow.ID {
		w = &e.MappingWindow
	}
	to, err := strconv.Atoi(index)
	e.move(w, either(verb == "turn", w.Search, ""), to)
	e.Focus = w.ID + "-position"
	return err
}

// fillWindows settles what is in view, once the actions have been carried out.
func (e *editor) fillWindows() {
	e.ClientWindow = e.ClientWindow.over(len(e.Draft.Clients), func(i int) string { return e.Draft.Clients[i].Client })
	e.MappingWindow = e.MappingWindow.over(len(e.Draft.Mappings), func(i int) string { return e.Draft.Mappings[i].Mapping })
}

// An editorWindow is the data of the template "editor-window".
type editorWindow struct {
	window
	Noun string
	// Faulty are the first items out of view that have a problem, as indexes with names.
	Faulty []option
	// Stuck is set while it cannot move.
	Stuck bool
}

// ClientPages returns the window on the draft's clients.
func (e *editor) ClientPages() editorWindow {
	return editorWindow{e.ClientWindow, "client applications", e.faulty(e.ClientWindow, clientNames(e.Draft)), false}
}

// MappingPages returns the window on the draft's mappings.
func (e *editor) MappingPages() editorWindow {
	return editorWindow{e.MappingWindow, "mappings", e.faulty(e.MappingWindow, e.mappingNames()), e.Unreadable}
}

func (e *editor) faulty(w window, names []string) (items []option) {
	for _, p := range e.Problems {
		index, _, _ := strings.Cut(strings.TrimPrefix(p.Path, w.ID+"["), "]")
		i, err := strconv.Atoi(index)
		if err != nil || i >= len(names) || slices.Contains(w.Shown, i) || len(items) == namesPerCell {
			continue
		}
		if item := (option{index, names[i]}); !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func (e *editor) mappingNames() []string {
	names := make([]string, len(e.Draft.Mappings))
	for i, b := range e.Draft.Mappings {
		names[i] = b.Mapping
	}
	return names
}

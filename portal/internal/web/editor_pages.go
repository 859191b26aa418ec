package web

import (
	"slices"
	"strconv"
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
	for _, w := range []*window{&e.ClientWindow, &e.MappingWindow} {
		if v.field(w.ID+"-searched") != w.Search {
			w.From = 0
		}
	}
}

// showItem moves a window to the page that has an item, among all.
func (w *window) showItem(index int) { w.Search, w.From = "", index }

// turn carries out the actions "turn", to a page of the matches, and "show", to a named item.
func (e *editor) turn(verb, id, to string) (err error) {
	w, names := &e.ClientWindow, clientNames(e.Draft)
	if id == e.MappingWindow.ID {
		w, names = &e.MappingWindow, e.mappingNames()
	}
	if e.Focus = w.ID + "-position"; verb == "show" {
		w.showItem(slices.Index(names, to))
	} else {
		w.From, err = strconv.Atoi(to)
	}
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
	// Faulty are the first items out of view that have a problem.
	Faulty []string
}

// ClientPages returns the window on the draft's clients.
func (e *editor) ClientPages() editorWindow {
	return editorWindow{e.ClientWindow, "client applications", e.faulty(e.ClientWindow, clientNames(e.Draft))}
}

// MappingPages returns the window on the draft's mappings.
func (e *editor) MappingPages() editorWindow {
	return editorWindow{e.MappingWindow, "mappings", e.faulty(e.MappingWindow, e.mappingNames())}
}

func (e *editor) faulty(w window, names []string) (faulty []string) {
	shown := within(w, names)
	for _, p := range e.Problems {
		if list, name, _ := splitPath(p.Path); list == w.ID && !slices.Contains(shown, name) && !slices.Contains(faulty, name) {
			faulty = append(faulty, name)
		}
	}
	return faulty[:min(len(faulty), namesPerCell)]
}

func (e *editor) mappingNames() []string {
	names := make([]string, len(e.Draft.Mappings))
	for i, b := range e.Draft.Mappings {
		names[i] = b.Mapping
	}
	return names
}

package web

import (
	"net/url"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// A window is the part that a screen shows of a list within one object, such as
// a toolset's clients. Its parameters are ID-search and ID-from.
type window struct {
	// ID is that of the list's element.
	ID, Search string
	// Shown are the indexes of the items on the page.
	Shown []int
	// From counts the matches before the page, Matches those in all, and All the items.
	From, Matches, All int

	// Path and Filters are the rest of the page's address.
	Path    string
	Filters url.Values
	size    int
}

// window returns the request's window on a list, before it is filled.
func (v *visit) window(id, path string, size int) window {
	from, _ := strconv.Atoi(v.field(id + "-from")) // Anything else is the start.
	return window{ID: id, Search: v.field(id + "-search"), From: from, Path: path, Filters: v.queryWithout(id+"-search", id+"-from"), size: size}
}

// over fills the window from n items, whose text is what a search looks in. If it
// lies past the end, as after a removal, it moves to the last page.
func (w window) over(n int, text func(i int) string) window {
	var matches []int
	words := txn.WordsOf(w.Search)
	for i := range n {
		if len(words) == 0 || words.In(text(i)) {
			matches = append(matches, i)
		}
	}
	w.All, w.Matches = n, len(matches)
	w.From = max(min(w.From, w.Matches-1), 0) / w.size * w.size
	w.Shown = matches[w.From:min(w.From+w.size, w.Matches)]
	return w
}

// within returns the items that the window shows.
func within[T any](w window, items []T) []T {
	shown := make([]T, len(w.Shown))
	for i, at := range w.Shown {
		shown[i] = items[at]
	}
	return shown
}

// Whole reports whether the page has the entire list.
func (w window) Whole() bool { return w.All <= w.size && w.Search == "" }

// Position says where the page is, as in "26–50 of 1000".
func (w window) Position() string {
	return strconv.Itoa(w.From+1) + "–" + strconv.Itoa(w.From+len(w.Shown)) + " of " + strconv.Itoa(w.Matches)
}

// A pageLink leads to another page of a window.
type pageLink struct {
	Label, Rel string
	From       int
}

// Turns returns those to the previous and the next page, where there is one.
func (w window) Turns() (turns []pageLink) {
	if w.From > 0 {
		turns = append(turns, pageLink{"Previous", "prev", w.From - w.size})
	}
	if w.From+w.size < w.Matches {
		turns = append(turns, pageLink{"Next", "next", w.From + w.size})
	}
	return turns
}

// Link returns the address that a pageLink leads to.
func (w window) Link(t pageLink) string {
	address := withParameter(withQuery(w.Path, w.Filters), w.ID+"-from", strconv.Itoa(t.From))
	if w.Search != "" {
		address = withParameter(address, w.ID+"-search", w.Search)
	}
	return address + "#" + w.ID
}

package fieldmap

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// HiddenNames are those of the fields that no response shows, wherever they stand.
// They match in any case. Nil hides nothing.
type HiddenNames struct {
	names  [][]byte
	filter nameFilter
	// starts holds the bytes that a name can begin with.
	starts [256]bool
}

// NewHiddenNames returns nil if there are no names.
func NewHiddenNames(names []string) *HiddenNames {
	if len(names) == 0 {
		return nil
	}
	h := &HiddenNames{}
	for _, name := range names {
		if name == "" {
			continue
		}
		h.names, h.filter = append(h.names, []byte(name)), h.filter|filterOf(name)
		for _, spelling := range [...]string{name, strings.ToLower(name), strings.ToUpper(name)} {
			h.starts[spelling[0]] = true
		}
	}
	return h
}

// All returns the names.
func (h *HiddenNames) All() (names []string) {
	if h != nil {
		for _, name := range h.names {
			names = append(names, string(name))
		}
	}
	return names
}

// Has reports whether a member's name is one of them. An XML attribute that is not
// declared comes as "@name".
func (h *HiddenNames) Has(name string) bool { return h.has([]byte(name)) }

func (h *HiddenNames) has(name []byte) bool {
	attribute := bytes.TrimPrefix(name, []byte("@"))
	if h == nil || h.filter&(filterOf(name)|filterOf(attribute)) == 0 {
		return false
	}
	return slices.ContainsFunc(h.names, func(hidden []byte) bool { return bytes.EqualFold(hidden, name) || bytes.EqualFold(hidden, attribute) })
}

// MentionedIn reports whether a text has one of the names as a word, or as part of one
// such as user_email or userEmail.
func (h *HiddenNames) MentionedIn(text []byte) bool {
	text = jsontree.Unescape(text)
	lower := func(b byte) bool { return 'a' <= b && b <= 'z' }
	return h.find(text, 0, func(start, end int) bool {
		escape := start > 1 && text[start-2] == '\\' // The n of \n is no letter.
		joined := start > 0 && lower(text[start-1]) && (lower(text[start]) || text[start] >= utf8.RuneSelf) && !escape
		return !joined && (end == len(text) || !lower(text[end]))
	}) >= 0
}

// find returns the end of the first name from an offset on that fits where it stands, or -1.
func (h *HiddenNames) find(text []byte, from int, fits func(start, end int) bool) int {
	for start := from; h != nil && start < len(text); start++ {
		if !h.starts[text[start]] {
			continue
		}
		for _, name := range h.names {
			if end := start + len(name); end <= len(text) && bytes.EqualFold(text[start:end], name) && fits(start, end) {
				return end
			}
		}
	}
	return -1
}

// Hiding returns the rules of a response, with these names hidden too.
func (o *ObjectRules) Hiding(h *HiddenNames) *ObjectRules {
	if h == nil {
		return o
	}
	var root ObjectRules
	if o != nil {
		root = *o
	}
	root.hidden = h
	return &root
}

// HiddenNames returns those of the root of a response.
func (o *ObjectRules) HiddenNames() *HiddenNames {
	if o == nil {
		return nil
	}
	return o.hidden
}

// hiddenMember reads a member whose name is hidden, and writes nothing. A further page is
// all that it may tell of.
func (w *responseWriter) hiddenMember(f *Field, how match, name []byte) error {
	if f == nil || !f.hasProvenance {
		return w.skip()
	}
	start, known := len(w.out), w.provenance
	w.path = append(w.path, pathElement{name: name})
	err := w.member(f, how)
	known.More, known.MoreFound = w.provenance.More, w.provenance.MoreFound
	w.out, w.path, w.provenance = w.out[:start], w.path[:len(w.path)-1], known
	return err
}

package validate

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// places are the paths of some faults, as a tree.
type places map[token]places

func (p places) add(faults []fault) {
	for _, f := range faults {
		at := p
		for _, t := range f.path {
			if at[t] == nil {
				at[t] = places{}
			}
			at = at[t]
		}
		for _, branch := range f.branches {
			p.add(branch)
		}
	}
}

// below returns the places within an entry, or nil. It allocates nothing, as most entries have none.
func (p places) below(l level) places {
	if l.name.Exists() {
		chars := l.name.Chars()
		return p[token{text: string(chars[:min(len(chars), maxName)])}]
	}
	var digits [20]byte
	return p[token{string(strconv.AppendInt(digits[:0], int64(l.index), 10)), true}]
}

// WithoutNulls returns the document that was checked, less the members at any depth which
// are null and have a fault, listed or not. It also returns their paths, as Faults has them.
func (r Report) WithoutNulls(document json.RawMessage) (_ json.RawMessage, paths []string) {
	if len(r.found) == 0 || !bytes.Contains(document, []byte("null")) {
		return document, nil
	}
	faulty := places{}
	faulty.add(r.found)
	var copyValue func(out []byte, v jsontree.Value, at places, path []token) []byte
	copyValue = func(out []byte, v jsontree.Value, at places, path []token) []byte {
		if len(at) == 0 || !v.First().Exists() {
			return append(out, v.Raw()...)
		}
		out = append(out, v.Raw()[0])
		for l, entry := range entries(v) {
			below, here := at.below(l), path
			if below != nil {
				here = append(here, l.asToken())
			}
			if below != nil && l.name.Exists() && entry.Kind() == jsontree.Null {
				paths = append(paths, spell(here))
				continue
			}
			if l.name.Exists() {
				out = append(append(out, l.name.Raw()...), ':')
			}
			out = append(copyValue(out, entry, below, here), ',')
		}
		return jsontree.AppendClose(out, v.Raw()[len(v.Raw())-1])
	}
	fewer := copyValue(make([]byte, 0, len(document)), jsontree.Root(document), faulty, nil)
	return fewer, paths
}

package validate

import (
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

// WithoutNulls returns the document that was checked, less the members at any depth which
// are null and have a fault, listed or not. It also returns their paths, as Faults has them.
func (r Report) WithoutNulls(document json.RawMessage) (_ json.RawMessage, paths []string) {
	if len(r.found) == 0 {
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
			t := token{strconv.Itoa(l.index), true}
			if l.name.Exists() {
				if t = (token{text: clipName(l.name)}); at[t] != nil && entry.Kind() == jsontree.Null {
					paths = append(paths, spell(append(path, t)))
					continue
				}
				out = append(append(out, l.name.Raw()...), ':')
			}
			out = append(copyValue(out, entry, at[t], append(path, t)), ',')
		}
		return jsontree.AppendClose(out, v.Raw()[len(v.Raw())-1])
	}
	fewer := copyValue(make([]byte, 0, len(document)), jsontree.Root(document), faulty, nil)
	return fewer, paths
}

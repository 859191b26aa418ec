package soap

import (
	"cmp"
	"encoding/xml"
	"slices"
)

// A group is the children that make up one member.
type group struct {
	*Element
	nodes []*node
}

// groups sorts an element's children into members, the declared ones first.
func (r *reader) groups(t *Type, n *node) []*group {
	var declared, undeclared []*group
	type key struct {
		member   string
		declared bool
	}
	byMember := map[key]*group{}
	for _, child := range n.children {
		e, list := r.declaration(t, child.Name), &declared
		if e == nil {
			e, list = &Element{Member: r.undeclared(child.Name), Type: string(Any)}, &undeclared
		}
		r.fillEmpty(e, child)
		k := key{e.Member, list == &declared}
		if byMember[k] == nil {
			byMember[k] = &group{Element: e}
			*list = append(*list, byMember[k])
		}
		byMember[k].nodes = append(byMember[k].nodes, child)
	}
	r.align(t, t.Content, n, declared)
	return append(declared, undeclared...)
}

// declaration finds a child's element. Services often qualify names otherwise
// than their schemas say, so the local name is enough.
func (r *reader) declaration(t *Type, name xml.Name) *Element {
	const anySpace = "*"
	index, ok := r.members[t]
	if !ok {
		index = map[xml.Name]*Element{}
		for e := range t.Content.elements() {
			name := e.Name.split()
			index[name], index[xml.Name{Space: anySpace, Local: name.Local}] = e, e
		}
		if r.members == nil {
			r.members = map[*Type]map[xml.Name]*Element{}
		}
		r.members[t] = index
	}
	return cmp.Or(index[name], index[xml.Name{Space: anySpace, Local: name.Local}])
}

func (r *reader) group(g *group) {
	if t := r.types[g.Type]; t.Dimensions > 0 && !g.Repeated && slices.ContainsFunc(g.nodes, func(n *node) bool { return r.isItem(t, n) }) {
		g.Element = &Element{Type: t.Content.Element.Type, Repeated: true}
	}
	if !g.Repeated && len(g.nodes) == 1 {
		r.element(r.types[g.Type], g.nodes[0])
		return
	}
	r.array(len(g.nodes), func(i int) { r.element(r.types[g.Type], g.nodes[i]) })
}

// align keeps the arrays of a repeating sequence paired by position, with a nil
// node for each time that an optional element was left out.
func (r *reader) align(t *Type, p *Particle, n *node, groups []*group) {
	if p == nil {
		return
	}
	single := func(part Particle) bool { return part.Element != nil && part.Max == 1 }
	if p.Max == 1 || len(p.Sequence) < 2 || slices.ContainsFunc(p.Sequence, func(part Particle) bool { return !single(part) }) {
		for i := range p.Sequence {
			r.align(t, &p.Sequence[i], n, groups)
		}
		return
	}
	place := func(e *Element) int {
		return slices.IndexFunc(p.Sequence, func(part Particle) bool { return e != nil && part.Element.Member == e.Member })
	}
	columns, last := make([][]*node, len(p.Sequence)), len(p.Sequence)
	for _, child := range n.children {
		i := place(r.declaration(t, child.Name))
		if i < 0 {
			continue
		}
		if i <= last { // The sequence has begun again.
			for j := range columns {
				columns[j] = append(columns[j], nil)
			}
		}
		columns[i][len(columns[i])-1], last = child, i
	}
	for _, g := range groups {
		if i := place(g.Element); i >= 0 {
			g.nodes = columns[i]
		}
	}
}

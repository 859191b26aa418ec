package soap

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// cycleMember marks an object of which only the simple members are written, since
// the rest would lead back to it. It stands in full elsewhere in the result.
const cycleMember = "#cycle"

// idOf holds the attribute that each kind of reference looks for: those of
// SOAP 1.1, of SOAP 1.2, and of .NET's DataContractSerializer.
var idOf = map[xml.Name]xml.Name{
	{Local: "href"}:                        {Local: "id"},
	{Space: encoding12, Local: "ref"}:      {Space: encoding12, Local: "id"},
	{Space: serializationNS, Local: "Ref"}: {Space: serializationNS, Local: "Id"},
}

// references are those of one response, and how far the reader has come with them.
type references struct {
	// targets holds the element that each reference stands for, or nil if it has none.
	targets map[*node]*node
	shared  map[*node]*shared
	// Of the elements being written, depth counts all, and copies those written before.
	depth, copies int
	// cuts counts the objects that have been given the cycleMember.
	cuts int
}

// shared is what is known of an element that is referred to.
type shared struct {
	// first is the type that it was first written as.
	first *Type
	open  bool
	// cyclic reports that it leads to a cycle, and short is then its form without one.
	cyclic bool
	short  *node
}

// wanted returns the ID that an element refers to, if it is a reference.
func (n *node) wanted() (id xml.Attr, ok bool) {
	for _, a := range n.Attr {
		name, ok := idOf[a.Name]
		if !ok {
			continue
		}
		value, fragment := strings.CutPrefix(strings.Trim(a.Value, whiteSpace), "#")
		if (fragment || name.Space != "") && len(n.children) == 0 && n.trimmed() == "" {
			return xml.Attr{Name: name, Value: value}, true
		}
	}
	return xml.Attr{}, false
}

// link finds what an envelope's references stand for, and returns nil if it has none.
// Unless the message is encoded, an href may as well be data, as it is in XHTML.
func link(envelope *node, encoded bool) *references {
	found := false
	envelope.walk(func(n *node) {
		_, refers := n.wanted()
		found = found || refers
		encoded = encoded || slices.ContainsFunc(n.Attr, func(a xml.Attr) bool { return a.Name.Local == "encodingStyle" && a.Value != "" })
	})
	if !found {
		return nil
	}
	refs, body := &references{targets: resolveIDs(envelope), shared: map[*node]*shared{}}, envelope.child("Body")
	independent := map[*node]bool{}
	for n, target := range refs.targets {
		id, _ := n.wanted()
		standsAlone := target != nil && target.parent == body
		if id.Name.Space == "" && !encoded && !standsAlone {
			delete(refs.targets, n)
		} else if target != nil && refs.shared[target] == nil {
			refs.shared[target], independent[target] = &shared{}, standsAlone
			target.Attr = slices.DeleteFunc(target.Attr, func(a xml.Attr) bool { return id.Name.Space == "" && a.Name == id.Name })
		}
	}
	// The response itself may be referred to from within.
	if rest := slices.DeleteFunc(slices.Clone(body.children), func(n *node) bool { return independent[n] }); len(rest) > 0 {
		body.children = rest
	}
	return refs
}

// resolveIDs returns the element that each reference stands for. .NET numbers every
// header and parameter afresh, so an ID is the last before its reference in the Header
// or Body that both are in, or else the next there, or else any in the envelope.
func resolveIDs(envelope *node) map[*node]*node {
	targets, all := map[*node]*node{}, map[xml.Attr]*node{}
	for _, section := range envelope.children {
		seen, waiting := map[xml.Attr]*node{}, map[xml.Attr][]*node{}
		section.walk(func(n *node) {
			if id, ok := n.wanted(); ok {
				if targets[n] = seen[id]; seen[id] == nil {
					waiting[id] = append(waiting[id], n)
				}
			}
			for _, id := range n.Attr {
				if id.Name.Local != "id" && id.Name.Local != "Id" {
					continue
				}
				id.Value = strings.Trim(id.Value, whiteSpace)
				for _, earlier := range waiting[id] {
					targets[earlier] = n
				}
				seen[id], all[id] = n, n
				delete(waiting, id)
			}
		})
	}
	for n, target := range targets {
		if id, _ := n.wanted(); target == nil {
			targets[n] = all[id]
		}
	}
	return targets
}

// follow returns the element that n stands for, which is n unless that is a reference.
// It returns nil if there is none.
func (refs *references) follow(n *node) *node {
	if refs == nil {
		return n
	}
	const maxHops = 8
	for range maxHops {
		target, refers := refs.targets[n]
		if !refers {
			return n
		}
		n = target
	}
	return nil
}

// linked is element for a response that has references.
//
// Following every path through a graph with cycles takes exponential room. So in a
// copy of what has been written before, a reference that leads to a cycle is cut too.
func (r *reader) linked(t *Type, at *node) {
	n := r.refs.follow(at)
	if n == nil {
		r.fail(errors.New("the response refers to an element that it does not hold"))
		return
	}
	if r.refs.depth >= jsontree.MaxDocumentDepth {
		r.fail(fmt.Errorf("the response's references lead more than %d deep", jsontree.MaxDocumentDepth))
		return
	}
	s, copies, cuts := r.refs.shared[n], r.refs.copies, r.refs.cuts
	if s != nil && s.first != nil {
		r.refs.copies++
	}
	r.refs.depth++
	switch {
	case r.refs.copies > 0 && !r.expand(n.weight()):
	case s == nil:
		r.value(t, n)
	case s.open || s.cyclic && n != at && copies > 0:
		r.refs.cuts++
		r.cut(t, n, s)
	default:
		if s.open = true; s.first == nil {
			s.first = t
		}
		r.value(t, n)
		s.open, s.cyclic = false, s.cyclic || r.refs.cuts > cuts
	}
	r.refs.depth, r.refs.copies = r.refs.depth-1, copies
}

// cut writes an element's attributes and simple children, by which it can be recognised.
func (r *reader) cut(t *Type, n *node, s *shared) {
	if r.encoded {
		t = r.claimed(t, n)
	}
	if t.Dimensions > 0 {
		r.items(t, n, r.cutItem)
	} else {
		r.cutObject(t, n, s)
	}
}

func (r *reader) cutObject(t *Type, n *node, s *shared) {
	if s.short == nil {
		s.short = &node{StartElement: n.StartElement, parent: n.parent}
		for _, child := range n.children {
			if target := r.refs.follow(child); target != nil && len(target.children) == 0 {
				s.short.children = append(s.short.children, child)
			}
		}
	}
	t, label := r.actual(t, n)
	r.object(t, s.short, label)
	r.addMember(cycleMember)
	r.out = append(r.out, "true}"...)
}

// cutItem writes an item of an array that is cut, which so stays an array.
func (r *reader) cutItem(t *Type, at *node) {
	n := r.refs.follow(at)
	switch {
	case n == nil || len(n.children) == 0:
		r.element(t, at)
	case r.expand(n.weight() + len(n.children)):
		r.cutObject(t, n, cmp.Or(r.refs.shared[n], &shared{}))
	}
}

// firstType returns the type that an element had where it was first written, if it is
// referred to. .NET names no xsi:type there unless it differs from the one declared there.
func (refs *references) firstType(n *node) *Type {
	if refs == nil || refs.shared[n] == nil {
		return nil
	}
	return refs.shared[n].first
}

// weight estimates the bytes that are read and written for an element, without its children.
func (n *node) weight() int {
	const punctuation = 8
	sum := len(n.Name.Local) + len(n.text) + punctuation
	for _, a := range n.Attr {
		sum += len(a.Name.Local) + len(a.Value) + punctuation
	}
	return sum
}

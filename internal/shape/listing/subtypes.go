package listing

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// flat returns an object that has subtypes as one plain object with the members of them
// all, each of which says whose it is. Clients refuse a union at the root, and elsewhere
// one would repeat the base for each subtype. Any other schema is returned as it is.
func (w *writer) flat(n *schema.Node) *schema.Node {
	if !n.HasSubtypes() || len(n.Subs) == 0 {
		return n
	}
	key := &n.Subs[0] // The same for the copies that merged makes.
	if w.flattened[key] == nil {
		w.flattened[key] = w.flatten(n)
	}
	flat := *w.flattened[key]
	if flat.Name = n.Name; n.Description != "" {
		flat.Description = n.Description
	}
	flat.Values = slices.DeleteFunc(slices.Clone(n.Values), func(v schema.Value) bool { return v.Keyword == schema.SubtypesKeyword })
	return &flat
}

// A subtype is what one branch, with the schema around it, says of an object.
type subtype struct {
	// values are those of the selector that choose it. The one for any other value has none.
	values []json.RawMessage
	// members holds the schemas that a member must all fit.
	members  map[string][]*schema.Node
	required []string
}

// A family is all the subtypes of an object.
type family struct {
	subtypes []subtype
	// selector is the member that tells them apart, unless rules have taken it away.
	selector string
	// names are those of all members, in the order of their first declarations.
	names []string
}

func (w *writer) flatten(n *schema.Node) *schema.Node {
	var f family
	flat := &schema.Node{Closed: n.Closed}
	if flat.Types = w.typing.Of(n); flat.Types == schema.AnyType {
		flat.Types = 0
	}
	var rest []schema.Sub
	for _, branch := range n.Each(schema.AnyOf) {
		if w.typing.Of(branch) == 0 {
			continue
		}
		parts := schema.Place{n}
		for _, part := range schema.Certain(branch) {
			parts = append(parts, w.flat(part))
			flat.Closed = flat.Closed || part.Closed
		}
		// The last branch is the base's.
		if flat.Description = ""; len(parts) > 2 {
			flat.Description = merged(parts[2]).Description
		}
		all := append(schema.Place{n}, schema.At(branch)...)
		f.add(branch, parts, all)
		for _, part := range all {
			for _, s := range part.Subs {
				if s.Keyword.OnRest() && !s.Node.Never && !slices.Contains(rest, s) {
					rest = append(rest, s)
				}
			}
		}
	}
	for _, name := range f.names {
		flat.Subs = append(flat.Subs, schema.Sub{Keyword: schema.Properties, Key: name, Node: f.member(name)})
		if !slices.ContainsFunc(f.subtypes, func(s subtype) bool { return !slices.Contains(s.required, name) }) {
			flat.Required = append(flat.Required, name)
		}
	}
	if len(rest) == 1 && rest[0].Node == n.Sub(schema.AdditionalProperties) {
		flat.Subs = append(flat.Subs, rest[0])
	} else if rest != nil {
		flat.Subs = append(flat.Subs, schema.Sub{Keyword: schema.AdditionalProperties, Node: &schema.Node{}})
	}
	return flat
}

// add notes a branch, given the schemas that certainly apply with it, and all that may.
func (f *family) add(branch *schema.Node, certain, all schema.Place) {
	s := subtype{members: map[string][]*schema.Node{}}
	declare := func(name string, declarations ...*schema.Node) {
		if !slices.Contains(f.names, name) {
			f.names = append(f.names, name)
		}
		s.members[name] = appendNew(s.members[name], declarations...)
	}
	name, selector := branch.Selector()
	if selector != nil {
		f.selector = name
		_ = json.Unmarshal(selector.Value("examples"), &s.values) // The parser has checked any that are there.
	}
	for _, part := range certain {
		for name, property := range part.Each(schema.Properties) {
			if declare(name); property != selector {
				declare(name, property)
			}
		}
		s.required = append(s.required, part.Required...)
	}
	for _, name := range slices.Concat(all.Names(), s.required) {
		if _, known := s.members[name]; !known {
			declare(name, composed(schema.AnyOf, appendNew(nil, all.Property(name)...)))
		}
	}
	f.subtypes = append(f.subtypes, s)
}

// member returns a schema that accepts what any subtype does in a member.
func (f *family) member(name string) *schema.Node {
	if name == f.selector {
		return f.selectorMember()
	}
	var having, requiring []subtype
	var forms []*schema.Node
	var users [][]subtype
	for _, s := range f.subtypes {
		declarations, has := s.members[name]
		if !has {
			continue
		}
		if having = append(having, s); slices.Contains(s.required, name) {
			requiring = append(requiring, s)
		}
		form := composed(schema.AllOf, declarations)
		i := slices.IndexFunc(forms, func(other *schema.Node) bool { return alike(form, other) })
		if i < 0 {
			i, forms, users = len(forms), append(forms, form), append(users, nil)
		}
		users[i] = append(users[i], s)
	}
	if len(forms) > 1 {
		for i := range forms {
			forms[i] = noted(forms[i], f.sentence("If", users[i], ""))
		}
	}
	member, everyone := composed(schema.AnyOf, forms), len(f.subtypes)
	switch {
	case len(having) < everyone && len(requiring) == len(having):
		return noted(member, f.sentence("Only if", having, ", and then required"))
	case len(requiring) > 0 && len(requiring) < everyone:
		member = noted(member, f.sentence("Required if", requiring, ""))
	}
	if len(having) < everyone {
		member = noted(member, f.sentence("Only if", having, ""))
	}
	return member
}

// selectorMember returns what the base says of the selector, with the subtypes' values
// if it does not have them. Those are not all that it accepts.
func (f *family) selectorMember() *schema.Node {
	declarations := slices.DeleteFunc(slices.Clone(f.subtypes[len(f.subtypes)-1].members[f.selector]), func(n *schema.Node) bool {
		return slices.ContainsFunc(f.subtypes, func(s subtype) bool {
			return !slices.ContainsFunc(s.members[f.selector], func(other *schema.Node) bool { return alike(n, other) })
		})
	})
	base, values := *merged(composed(schema.AllOf, declarations)), valuesOf(f.subtypes)
	if values == nil || schema.Certain(&base).Any(func(n *schema.Node) bool { return n.Choices() != nil }) {
		return &base
	}
	known := &schema.Node{Types: base.Types &^ schema.Null, Values: []schema.Value{{Keyword: "enum", JSON: jsonList(values)}}}
	member := composed(schema.AnyOf, []*schema.Node{known, &base})
	member.Description, base.Description = base.Description, ""
	return member
}

func valuesOf(subtypes []subtype) (values []json.RawMessage) {
	for _, s := range subtypes {
		for _, value := range s.values {
			if !slices.ContainsFunc(values, func(other json.RawMessage) bool { return bytes.Equal(value, other) }) {
				values = append(values, value)
			}
		}
	}
	return values
}

// sentence says which values of the selector mean the subtypes. It is empty if no list of them would.
func (f *family) sentence(opening string, subtypes []subtype, ending string) string {
	if slices.ContainsFunc(subtypes, func(s subtype) bool { return s.values == nil }) {
		return ""
	}
	var values []string
	for _, value := range valuesOf(subtypes) {
		values = append(values, strings.Trim(string(value), `"`))
	}
	return opening + " " + f.selector + " is " + strings.Join(values, " or ") + ending + "."
}

// noted puts a sentence before a schema's description, where a cut spares it.
func noted(n *schema.Node, sentence string) *schema.Node {
	described := *merged(n)
	described.Description = strings.TrimSpace(sentence + " " + described.Description)
	return &described
}

// composed joins schemas under allOf or anyOf, unless there is just one.
func composed(k schema.Keyword, parts []*schema.Node) *schema.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	n := &schema.Node{}
	for _, part := range parts {
		n.Subs = append(n.Subs, schema.Sub{Keyword: k, Node: part})
	}
	return n
}

func appendNew(nodes []*schema.Node, more ...*schema.Node) []*schema.Node {
	for _, n := range more {
		if !slices.ContainsFunc(nodes, func(other *schema.Node) bool { return alike(n, other) }) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// alike reports whether two schemas of one member would be listed the same.
func alike(a, b *schema.Node) bool {
	if a == b || a.Name != "" || b.Name != "" {
		return a.Name == b.Name
	}
	return a.Types == b.Types && a.Never == b.Never && a.Description == b.Description && slices.Equal(a.Required, b.Required) &&
		len(a.Dependents)+len(b.Dependents) == 0 &&
		slices.EqualFunc(a.Values, b.Values, func(x, y schema.Value) bool { return x.Keyword == y.Keyword && bytes.Equal(x.JSON, y.JSON) }) &&
		slices.EqualFunc(a.Subs, b.Subs, func(x, y schema.Sub) bool { return x.Keyword == y.Keyword && x.Key == y.Key && alike(x.Node, y.Node) })
}

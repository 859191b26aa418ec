package wsdl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// choices reports each choice that is made at most once, in words and, if it is
// between single members, as a schema. The codec enforces the rest.
func (o *object) choices(p *xsd.Particle, required bool, report func(string, *schema)) {
	if p == nil || p.Max != 1 {
		return
	}
	required = required && p.Min > 0
	if !p.Choice {
		for _, child := range p.Children {
			o.choices(child, required, report)
		}
		return
	}
	exact, single, repeated, optional := &schema{}, true, false, !required
	var alternatives []string
	for _, branch := range p.Children {
		var members []string
		shared := false
		branch.Walk(func(p *xsd.Particle) {
			if p.Element != nil {
				m := o.elements[p.Element.Name]
				members, shared = append(members, m.name), shared || m.places > 1
				repeated = repeated || m.repeated()
			}
		})
		if shared {
			report(o.combinations(p, optional))
		}
		if shared || members == nil {
			return
		}
		required, single = required && !emptiable(branch), single && branch.Element != nil
		exact.OneOf = append(exact.OneOf, &schema{Required: members})
		if len(members) > 1 {
			members = []string{"(" + strings.Join(members, ", ") + ")"}
		}
		alternatives = append(alternatives, members[0])
	}
	switch {
	case !single || !required && repeated: // An empty array beside another alternative is no element.
		exact = nil
	case !required:
		exact.OneOf = append(exact.OneOf, &schema{Not: &schema{AnyOf: slices.Clone(exact.OneOf)}})
	}
	switch list := strings.Join(alternatives, ", "); {
	case len(alternatives) < 2:
	case required:
		report("Give exactly one of: "+list+".", exact)
	default:
		report("Give at most one of: "+list+".", exact)
	}
}

// maxCombinations bounds those that a schema lists for one choice.
const maxCombinations = 16

// combinations returns the rule of a choice whose alternatives share members, by listing what
// it may hold. It returns none if that is too much, or the members also stand outside the choice.
func (o *object) combinations(p *xsd.Particle, optional bool) (rule string, exact *schema) {
	var members []*member
	places := map[*member]int{}
	p.Walk(func(p *xsd.Particle) {
		if p.Element != nil {
			m := o.elements[p.Element.Name]
			if places[m]++; places[m] == 1 {
				members = append(members, m)
			}
		}
	})
	choice := *p
	if optional {
		choice.Min = 0
	}
	if len(members) > maxCombinations || slices.ContainsFunc(members, func(m *member) bool { return places[m] < m.places || m.places > maxCombinations }) {
		return "", nil
	}
	all := o.contents(&choice)
	if all == nil {
		return "", nil
	}
	exact = &schema{}
	var words []string
	for _, content := range all {
		branch, absent := &schema{Required: slices.Compact(slices.Clone(content))}, &schema{}
		for _, m := range members {
			n := int64(len(slices.DeleteFunc(slices.Clone(content), func(name string) bool { return name != m.name })))
			if m.repeated() {
				branch.Properties = cmp.Or(branch.Properties, &properties{})
				branch.add(m.name, &schema{MinItems: n, MaxItems: &n}, false)
			} else if n == 0 {
				absent.AnyOf, branch.Not = append(absent.AnyOf, &schema{Required: []string{m.name}}), absent
			}
		}
		exact.AnyOf, words = append(exact.AnyOf, branch), append(words, "("+cmp.Or(strings.Join(content, ", "), "none")+")")
	}
	return "Give one of these combinations: " + strings.Join(words, ", ") + ".", exact
}

// contents returns the sorted members of each content that fits a particle, or nil if
// those are too many or it repeats.
func (o *object) contents(p *xsd.Particle) (all [][]string) {
	switch {
	case p.Max != 1 || p.Wildcard != nil:
		return nil
	case p.Element != nil:
		all = [][]string{{o.elements[p.Element.Name].name}}
	case !p.Choice:
		all = [][]string{{}}
	}
	for _, child := range p.Children {
		more := o.contents(child)
		if p.Choice {
			all = append(all, more...)
		} else {
			all = product(all, more)
		}
		slices.SortFunc(all, slices.Compare)
		if all = slices.CompactFunc(all, slices.Equal); more == nil || len(all) > maxCombinations {
			return nil
		}
	}
	if p.Min == 0 && len(all) > 0 && len(all[0]) > 0 {
		all = slices.Insert(all, 0, []string{})
	}
	return all
}

func product(firsts, seconds [][]string) (all [][]string) {
	for _, first := range firsts {
		for _, second := range seconds {
			all = append(all, slices.Sorted(slices.Values(slices.Concat(first, second))))
		}
	}
	return all
}

// repeatedChoices reports the members of each choice that is made once or more.
func (o *object) repeatedChoices(p *xsd.Particle, repeats bool, report func(members []string)) {
	if p == nil || emptiable(p) {
		return
	}
	repeats = repeats || p.Max != 1
	if !p.Choice {
		for _, child := range p.Children {
			o.repeatedChoices(child, repeats, report)
		}
		return
	}
	var members []string
	open := false
	p.Walk(func(p *xsd.Particle) {
		open = open || p.Wildcard != nil
		if p.Element != nil && !slices.Contains(members, o.elements[p.Element.Name].name) {
			members = append(members, o.elements[p.Element.Name].name)
		}
	})
	if repeats && !open && len(members) > 1 {
		report(members)
	}
}

// pair returns the rule of an object that is only a choice made up to twice, as between the
// operands of And: one member with enough items, or two with one each. Otherwise it returns nil.
func (o *object) pair(p *xsd.Particle) (rule string, exact *schema) {
	if p == nil || !p.Choice || p.Min == 0 || p.Max != 2 || len(p.Children) != len(o.members) ||
		slices.ContainsFunc(p.Children, func(branch *xsd.Particle) bool { return branch.Element == nil || branch.Min != 1 || branch.Max != 1 }) {
		return "", nil
	}
	one, two := &schema{MaxProperties: 1, Properties: &properties{}}, &schema{MinProperties: 2, MaxProperties: 2, Properties: &properties{}}
	for _, m := range o.members {
		one.add(m.name, &schema{MinItems: int64(p.Min)}, false)
		two.add(m.name, &schema{MaxItems: new(int64(1))}, false)
	}
	if rule = "Give 2 items in all."; p.Min == 1 {
		rule = "Give 1 or 2 items in all."
	}
	return rule, &schema{AnyOf: []*schema{one, two}}
}

package publish

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// maxWithheld is the most rules that one side of an endpoint gets for single fields.
	maxWithheld = 500
	// maxRounds bounds the depths at which added fields are looked for one by one.
	maxRounds = 32
	// maxGrowth bounds how many more kinds of object those rules may tell apart by recurring.
	maxGrowth = 2000
)

// shown is the fields that a model saw of an endpoint. It is stored, as [mapping.Gone.Outline].
type shown struct {
	Request  objects `json:"request,omitempty"`
	Response objects `json:"response,omitempty"`
	// Unkept are the names, in lower case, that a keep list took out of the response altogether.
	Unkept []string `json:"unkept,omitempty"`
}

// objects are [fieldmap.VisibleFields] in brief: for each field, the index of its own fields.
type objects []map[string]int

// names returns those of all the fields, in lower case.
func (all objects) names() map[string]bool {
	names := map[string]bool{}
	for _, fields := range all {
		for name := range fields {
			names[strings.ToLower(name)] = true
		}
	}
	return names
}

// shown returns what rules show of an endpoint. What cannot be worked out counts as not shown.
func (l *Library) shown(e *mapping.Endpoint, rules mapping.Rules) shown {
	brief := func(rules mapping.Rules, request bool) (all objects) {
		visible, _ := l.shapes.VisibleFields(*e, rules, request, 0)
		for _, members := range visible {
			fields := make(map[string]int, len(members))
			for _, m := range members {
				fields[m.Name] = m.Next
			}
			all = append(all, fields)
		}
		return all
	}
	s := shown{Request: brief(rules, true), Response: brief(rules, false)}
	if len(rules.Keep) > 0 {
		kept, described := s.Response.names(), brief(mapping.Rules{}, false).names()
		s.Unkept = slices.DeleteFunc(slices.Sorted(maps.Keys(described)), func(name string) bool { return kept[name] || name == "*" })
	}
	return s
}

// withArguments returns s with the present names of its arguments.
func (s shown) withArguments(present map[string]string) shown {
	if len(s.Request) == 0 {
		return s
	}
	root := maps.Clone(s.Request[0])
	maps.DeleteFunc(root, func(name string, _ int) bool { return present[name] != "" })
	for from, to := range present {
		if next, ok := s.Request[0][from]; ok {
			root[to] = next
		}
	}
	s.Request = append(objects{root}, s.Request[1:]...)
	return s
}

// withhold returns the rules with one more for each field that they show, that a
// model did not see before, and that has no rule.
func (l *Library) withhold(e *mapping.Endpoint, rules mapping.Rules, before shown) (mapping.Rules, error) {
	return l.withholdBy(e, rules,
		comparison{before: before.Request, hiddenNames: hiddenNames(rules.Request)},
		comparison{before: before.Response, hiddenNames: hiddenNames(rules.Response)})
}

// withholdByName is withhold for a new endpoint that may be the successor of some
// that have gone. It withholds only the fields that have the name of one that they hid.
func (l *Library) withholdByName(e *mapping.Endpoint, rules mapping.Rules, request, response map[string]bool) (mapping.Rules, error) {
	root := pair{before: approved}
	return l.withholdBy(e, rules, comparison{root: root, hiddenNames: request}, comparison{root: root, hiddenNames: response})
}

func (l *Library) withholdBy(e *mapping.Endpoint, rules mapping.Rules, request, response comparison) (_ mapping.Rules, err error) {
	if rules.Request, err = l.withholdSide(e, rules, request, true); err == nil {
		rules.Response, err = l.withholdSide(e, rules, response, false)
	}
	return rules, err
}

// hiddenNames returns the last names, in lower case, of the fields that an admin has hidden.
func hiddenNames(fields map[string]mapping.Field) map[string]bool {
	hidden := map[string]bool{}
	for path, rule := range fields {
		if rule.Conceals() && !rule.Withheld {
			hidden[lastName(path)] = true
		}
	}
	return hidden
}

func lastName(path string) string {
	names := fieldmap.Names(path)
	return strings.ToLower(names[len(names)-1])
}

// withholdSide names each added field if it can. Where definitions are so entangled
// that the paths are too many, it withholds whole fields nearer the root instead.
func (l *Library) withholdSide(e *mapping.Endpoint, rules mapping.Rules, c comparison, request bool) (map[string]mapping.Field, error) {
	fields := &rules.Response
	if request {
		fields = &rules.Request
	}
	stated := *fields
	first, err := l.shapes.VisibleFields(*e, rules, request, 0)
	if err != nil {
		return stated, err
	}
	for _, c.cut = range []int{0, 3, 2, 1} {
		*fields = stated
		for round, now := 0, first; round < maxRounds; round++ {
			added, ok := c.added(now)
			if ok && len(added) == 0 {
				return *fields, nil
			}
			if !ok || c.cut != 1 && len(*fields)-len(stated)+len(added) > maxWithheld {
				break
			}
			more := map[string]mapping.Field{}
			for _, path := range added {
				more[path] = mapping.Field{Hide: true, Withheld: true}
			}
			maps.Copy(more, *fields)
			*fields = more
			// The next round shows which deeper fields these rules have not covered by recurring.
			limit := 2*len(first) + maxGrowth
			if c.cut == 1 {
				limit = 0
			}
			if now, err = l.shapes.VisibleFields(*e, rules, request, limit); err != nil {
				break
			}
		}
	}
	return stated, errors.New("the fields that the description adds cannot be told from the others; list those to show under keep")
}

// A comparison walks the visible fields of two versions side by side.
type comparison struct {
	before objects
	now    fieldmap.VisibleFields
	// root is where it starts.
	root        pair
	hiddenNames map[string]bool
	// cut, if not zero, is the depth at which a field is withheld for what it holds.
	cut int
}

// A pair is an object before and now.
type pair struct{ before, now int }

// approved stands for the earlier object where a new field has been given a rule.
const approved = -2

// step returns the pair that a member leads to, and whether the member is to be withheld instead.
func (c *comparison) step(p pair, m fieldmap.Member) (_ pair, withheld bool) {
	if p.before >= 0 && p.before < len(c.before) {
		if next, known := c.before[p.before][m.Name]; known {
			return pair{max(next, fieldmap.NoObject), m.Next}, false
		}
	}
	switch {
	// A request that hides nothing is better sent with a new required argument than not at all.
	case m.Ruled, m.Required && len(c.hiddenNames) == 0:
		return pair{approved, m.Next}, false
	// To show a new object is not to show a hidden field that has moved into it.
	case p.before == approved:
		return pair{approved, m.Next}, c.hiddenNames[strings.ToLower(m.Name)]
	case m.Name == "*", m.Named && m.Next != fieldmap.NoObject:
		return pair{fieldmap.NoObject, m.Next}, false
	}
	return pair{}, true
}

// distances returns, for each pair that leads to a member to withhold, how far off the nearest is.
func (c *comparison) distances() map[pair]int {
	distances, above := map[pair]int{}, map[pair][]pair{c.root: nil}
	var nearest []pair
	for queue := []pair{c.root}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		for _, m := range c.now[p.now] {
			if next, withheld := c.step(p, m); withheld {
				distances[p], nearest = 1, append(nearest, p)
			} else if next.now != fieldmap.NoObject {
				if _, seen := above[next]; !seen {
					queue = append(queue, next)
				}
				above[next] = append(above[next], p)
			}
		}
	}
	for ; len(nearest) > 0; nearest = nearest[1:] {
		for _, p := range above[nearest[0]] {
			if distances[p] == 0 {
				distances[p], nearest = distances[nearest[0]]+1, append(nearest, p)
			}
		}
	}
	return distances
}

// added returns the paths of the nearest fields to withhold or, with a cut, of all
// down to that depth. It is not ok if there are too many ways to them.
func (c *comparison) added(now fieldmap.VisibleFields) (paths []string, ok bool) {
	if c.now = now; len(now) == 0 {
		return nil, true
	}
	distances, visits := c.distances(), 0
	var visit func(p pair, path string, depth int)
	visit = func(p pair, path string, depth int) {
		if visits++; visits > maxWithheld*maxRounds {
			return
		}
		for _, m := range now[p.now] {
			next, withheld := c.step(p, m)
			switch whole := !m.Named && !m.Required && m.Name != "*"; {
			case withheld, distances[next] > 0 && c.cut > 0 && depth >= c.cut && whole:
				paths = append(paths, m.Below(path))
			case distances[next] > 0 && (c.cut > 0 || distances[next] < distances[p]):
				visit(next, m.Below(path), depth+1)
			}
		}
	}
	visit(c.root, "", 1)
	return paths, visits <= maxWithheld*maxRounds
}

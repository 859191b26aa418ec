package validate

import (
	"fmt"
	"math"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// A size bounds how many characters, items or members a value has.
type size struct{ least, most int32 }

func anySize() size { return size{most: math.MaxInt32} }

// sized holds a count to its bounds. The suffix says more of what is counted.
func (r *run) sized(s size, n int, noun, suffix string, out *faults) bool {
	ok := n >= int(s.least) || r.violates(out, func() string { return "must have at least " + counted(int(s.least), noun) + suffix })
	return (n <= int(s.most) || r.violates(out, func() string { return "must have at most " + counted(int(s.most), noun) + suffix })) && ok
}

// lookup is Get, at a cost in steps.
func (r *run) lookup(object jsontree.Value, name string) bool {
	passed := 0
	for key := range object.Members {
		if passed++; string(key.Chars()) == name {
			r.spend(passed / 4)
			return true
		}
	}
	r.spend(1 + passed/4)
	return false
}

func (r *run) length(v jsontree.Value) int {
	n := v.Len()
	r.spend(n / 4)
	return n
}

func (r *run) object(c *check, v subject, out *faults) bool {
	ok := c.fields == anySize() || r.sized(c.fields, r.length(v.Value), "field", "", out)
	ok = r.has(v.Value, c.node.Required, "", out) && ok
	for _, d := range c.node.Dependents {
		if r.lookup(v.Value, d.Name) {
			ok = r.has(v.Value, d.Needs, d.Name, out) && ok
		}
	}
	if len(c.properties)+len(c.subs) == 0 || !ok && out.done() {
		return ok
	}
	for name, member := range v.Members {
		if ok = r.member(c, name, member, out) && ok; !ok && out.done() {
			return false
		}
	}
	for _, s := range c.subs {
		if s.keyword == schema.DependentSchemas && r.lookup(v.Value, s.key) {
			ok = r.apply(s.check, v, out) && ok
		}
	}
	return ok
}

// has reports whether an object has all of the names, which another that is given may call for.
func (r *run) has(object jsontree.Value, names []string, given string, out *faults) bool {
	ok := true
	for _, name := range names {
		if (ok || !out.done()) && !r.lookup(object, name) {
			ok = r.fail(out, func() fault {
				f := fault{path: []token{{text: name}}, kind: missing, text: "is required"}
				if given != "" {
					f.text += " when " + given + " is given"
				}
				return f
			})
		}
	}
	return ok
}

func (r *run) member(c *check, name, v jsontree.Value, out *faults) bool {
	r.spend(1 + len(c.subs)/16)
	property, at := c.properties[string(name.Chars())], level{name: name}
	declared, ok := property != nil, property == nil || r.descend(property, at, v, out)
	for _, s := range c.subs {
		if s.pattern != nil && r.matches(s.pattern, name) {
			declared, ok = true, r.descend(s.check, at, v, out) && ok
		}
	}
	switch {
	case declared || c.additional == nil:
	case c.additional.node.Never:
		ok = r.fail(out, func() fault { return fault{path: []token{{text: clipName(name)}}, kind: unknown} })
	default:
		ok = r.descend(c.additional, at, v, out) && ok
	}
	if c.names == nil || r.enter(c.names, name, nil) {
		return ok
	}
	return r.violates(out, func() string {
		reason := "is not accepted"
		if causes := (faults{}); !r.enter(c.names, name, &causes) {
			reason = sorted(causes.list)[0].phrase(0)
		}
		return fmt.Sprintf("has the name %q, which %s", clip(clipName(name), maxToken), reason)
	})
}

func (r *run) array(c *check, v jsontree.Value, out *faults) bool {
	ok := c.count == anySize() || r.sized(c.count, r.length(v), "item", "", out)
	if c.unique && (ok || !out.done()) {
		ok = r.distinct(v, out) && ok
	}
	if c.contains != nil && (ok || !out.done()) {
		ok = r.holds(c, v, out) && ok
	}
	for i, item := range v.Items {
		next := c.items
		if i < len(c.prefixItems) {
			next = c.prefixItems[i]
		}
		if next == nil || !ok && out.done() {
			break
		}
		ok = r.descend(next, level{index: i}, item, out) && ok
	}
	return ok
}

func (r *run) distinct(array jsontree.Value, out *faults) bool {
	r.spend(len(array.Raw()) / 2) // Hashing takes longer than reading.
	earlier, later := r.Repeat(array)
	return !later.Exists() || r.violates(out, func() string {
		var indexes []any
		for i, item := range array.Items {
			if item == earlier || item == later {
				indexes = append(indexes, i)
			}
		}
		return fmt.Sprintf("must not repeat an item; items %d and %d are equal", indexes...)
	})
}

// holds applies "contains".
func (r *run) holds(c *check, array jsontree.Value, out *faults) bool {
	fitting := 0
	for i, item := range array.Items {
		if r.surely(func() bool { return r.descend(c.contains, level{index: i}, item, nil) }) {
			fitting++
		}
	}
	if fitting == 0 && !slices.ContainsFunc(c.node.Values, func(v schema.Value) bool { return v.Keyword == "minContains" }) {
		return r.violates(out, func() string { return `must have an item that fits its schema's "contains"` })
	}
	return r.sized(c.contained, fitting, "item", ` fitting its schema's "contains"`, out)
}

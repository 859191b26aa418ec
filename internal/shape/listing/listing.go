// Package listing writes a schema in the form that every AI client accepts:
// with references inlined, and within a fixed size. It has no list of types, and an
// object with subtypes is one object.
//
// A schema that is too large or too deep is cut. Below the cut only what is
// required shows, since a model cannot guess that. Where there is no room
// even for that, a node keeps just its type. Either accepts more than the
// schema does, so a listing never refuses what its schema accepts. Of members that
// are alternatives, a cut listing shows each once and names it elsewhere.
package listing

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

const (
	// MaxBytes is the size of the largest listing. It leaves room, within
	// 64,000 bytes, for the argument that lazy discovery adds.
	MaxBytes = 63_000
	// MaxDepth is how many objects deep a listing shows what is optional.
	MaxDepth = 10
	// maxRepeats is how many times a recursive definition is shown in full within
	// itself. Its required members are shown once more.
	maxRepeats = 1
	// maxNesting bounds schemas within schemas, objects or not.
	maxNesting = 40
	// maxComposed is how far requiredOnly looks into allOf and its like for what is required.
	maxComposed = 2
)

// A detail says how much a listing shows. Sizes are in bytes.
type detail struct {
	depth int
	// topText and deepText bound the descriptions of top-level members and of deeper ones.
	topText, deepText int
	// data bounds one enum, default or other such value.
	data     int
	examples bool
	// once has alternatives shown once even above the cut.
	once bool
}

// details are tried in turn. Each try stops at MaxBytes, so even a schema that
// would inline to terabytes takes a bounded time.
var details = [...]detail{
	{depth: MaxDepth, topText: MaxBytes, deepText: MaxBytes, data: MaxBytes, examples: true},
	{depth: MaxDepth, topText: 2048, deepText: 160, data: 8192},
	{depth: 6, topText: 1024, deepText: 120, data: 2048},
	{depth: 6, topText: 1024, data: 2048},
	{depth: 6, topText: 1024, data: 2048, once: true},
	{depth: 4, topText: 512, data: 16384},
	{depth: 4, topText: 512, data: 1024},
	{depth: 3, topText: 512, data: 16384},
	{depth: 2, topText: 512, data: 16384},
	{depth: 3, topText: 512, data: 1024},
	{depth: 2, topText: 256, data: 512},
	{depth: 1, topText: 256, data: 512},
	{depth: 1, topText: 64, data: 128},
	{depth: 1},
}

// Write lists a schema. The same schema always gives the same bytes.
func Write(root *schema.Node) json.RawMessage {
	w := writer{typing: schema.Typing{}, flattened: map[*schema.Sub]*schema.Node{}}
	for _, w.showRequired = range []bool{true, false} {
		for _, d := range details {
			if (d.data > 0 || !w.showRequired) && w.try(root, d) {
				return slices.Clone(w.out)
			}
		}
	}

	// Even the names are too many. Show those that fit, required ones first.
	root = w.flat(merged(root))
	properties := slices.DeleteFunc(slices.Clone(root.Subs), func(s schema.Sub) bool { return s.Keyword != schema.Properties })
	rank := map[string]int{}
	for _, name := range root.Required {
		rank[name] = -1
	}
	slices.SortStableFunc(properties, func(a, b schema.Sub) int { return cmp.Compare(rank[a.Key], rank[b.Key]) })
	for count := len(properties); ; count = count * 9 / 10 {
		some := &schema.Node{Types: w.typing.Of(root), Subs: properties[:count]}
		for _, p := range some.Subs {
			if rank[p.Key] < 0 {
				some.Required = append(some.Required, p.Key)
			}
		}
		if w.try(some, details[len(details)-1]) {
			return slices.Clone(w.out)
		}
	}
}

// merged folds a reference, or an allOf of one, into the schema around it.
func merged(n *schema.Node) *schema.Node {
	for len(n.Subs) == 1 && n.Subs[0].Keyword == schema.AllOf && len(n.Required)+len(n.Dependents) == 0 {
		inner := *n.Subs[0].Node
		inner.Name = cmp.Or(inner.Name, n.Name)
		inner.Description = cmp.Or(n.Description, inner.Description)
		inner.Types = cmp.Or(inner.Types, n.Types)
		inner.Closed = inner.Closed || n.Closed
		values := slices.Clip(n.Values)
		for _, v := range inner.Values {
			if n.Value(v.Keyword) == nil {
				values = append(values, v)
			}
		}
		inner.Values = values
		n = &inner
	}
	return n
}

// requiredOnly returns n without its optional members, and the names that are not optional.
// Those that the schemas around n require are given.
func requiredOnly(n *schema.Node, around []string) (_ *schema.Node, required []string) {
	required = slices.Concat(around, requiredIn(n, maxComposed))
	short := *n
	short.Subs = slices.DeleteFunc(slices.Clone(n.Subs), func(s schema.Sub) bool {
		return s.Keyword.OnRest() || s.Keyword == schema.Properties && !slices.Contains(required, s.Key)
	})
	short.Closed = n.Closed && len(short.Subs) == len(n.Subs)
	return &short, required
}

// requiredIn returns the names that n requires, itself or in schemas some levels within it.
func requiredIn(n *schema.Node, levels int) []string {
	required := slices.Clone(n.Required)
	for _, s := range n.Subs {
		if levels > 0 && s.Keyword.InPlace() && s.Keyword != schema.Not {
			required = append(required, requiredIn(merged(s.Node), levels-1)...)
		}
	}
	return required
}

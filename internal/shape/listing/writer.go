package listing

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// order is the order in which subschemas are written. Unevaluated keywords come
// last, because they depend on whether any other was cut.
var order = [...]schema.Keyword{
	schema.Properties, schema.PatternProperties, schema.AdditionalProperties, schema.PropertyNames,
	schema.PrefixItems, schema.Items, schema.Contains,
	schema.AllOf, schema.AnyOf, schema.OneOf, schema.Not, schema.If, schema.Then, schema.Else, schema.DependentSchemas,
	schema.UnevaluatedProperties, schema.UnevaluatedItems,
}

// A writer puts a comma after every member and item, and takes the last back.
type writer struct {
	detail
	// showRequired says whether what is required shows below a cut.
	showRequired bool
	out          []byte
	typing       schema.Typing
	// flattened holds the objects with subtypes that have been made plain.
	flattened map[*schema.Sub]*schema.Node
	// path holds the definition names, or "", of the schemas being written.
	path []string
	// cuts counts the places where the listing accepts more than the schema.
	cuts         int
	alternatives alternatives
}

// A position is where in the document a schema applies.
type position struct {
	depth int
	// composed means that other schemas may declare members here too, so this
	// one cannot be written as closed.
	composed bool
	// Below a cut, required holds the names that other schemas require here.
	belowCut bool
	required []string
}

func (w *writer) try(root *schema.Node, d detail) bool {
	w.detail, w.out, w.alternatives = d, w.out[:0], alternatives{detail: d, root: root}
	w.node(root, position{})
	return !w.full()
}

func (w *writer) full() bool { return len(w.out) > MaxBytes }

func (w *writer) node(n *schema.Node, at position) {
	if w.alternatives.whole[n] && w.data > 0 {
		defer func(data int) { w.data = data }(w.data)
		w.data = max(w.data, wholeData)
	}
	if n = merged(n); n.Never {
		w.out = append(w.out, `{"not":{}}`...)
		return
	}
	if n.HasSubtypes() {
		n, w.cuts = w.flat(n), w.cuts+1
	}
	description, types, cut := w.description(n.Description, at), n.Types, w.tooDeep(n, at)
	if cut {
		if types = w.typing.Of(n); types == schema.AnyType {
			types = 0
		}
	}
	if cut && w.showRequired && !w.pastLimit(n, maxRepeats+1) {
		cut, at.belowCut = false, true
	}
	if !cut {
		short, kept, others := w.alternatives.fewer(n, at)
		if short != n {
			w.cuts++
		}
		if n, description = short, withOthers(description, others); at.belowCut {
			at.required = slices.Concat(at.required, kept)
		}
	}
	if at.belowCut && !cut {
		whole := len(n.Subs)
		n, at.required = requiredOnly(n, at.required)
		w.cuts += whole - len(n.Subs)
	}
	var branches []*schema.Node
	switch {
	case !several(types):
	case cut:
		types, branches = 0, eachType(types)
	case several(n.Types):
		n, branches = w.byType(n)
		fallthrough
	default:
		types = n.Types
	}

	w.out = append(w.out, '{')
	if types != 0 {
		w.key("type")
		w.text(types.Names()[0])
	}
	if description != "" {
		w.key("description")
		w.text(description)
	}
	w.values(n, cut)
	if cut {
		w.cuts++
	} else {
		w.path = append(w.path, n.Name)
		w.structure(n, at)
		w.path = w.path[:len(w.path)-1]
	}
	// Some clients refuse an array without items.
	if types == schema.Array && (cut || n.Sub(schema.Items) == nil) {
		w.out = append(w.out, `"items":{},`...)
	}
	if branches != nil {
		at.composed = at.composed || composes(n)
		w.out = append(w.out, `"anyOf":[`...)
		for _, branch := range branches {
			w.node(branch, at)
			w.out = append(w.out, ',')
		}
		w.close(']')
		w.out = append(w.out, ',')
	}
	w.close('}')
}

func composes(n *schema.Node) bool {
	return slices.ContainsFunc(n.Subs, func(s schema.Sub) bool { return s.Keyword.InPlace() })
}

func (w *writer) tooDeep(n *schema.Node, at position) bool {
	if len(n.Subs) == 0 {
		return false
	}
	if w.pastLimit(n, maxRepeats) {
		return true
	}
	// At the last depth, lists and unions still show, unless room is very short.
	return at.depth >= w.depth && (w.data == 0 || slices.ContainsFunc(n.Subs, func(s schema.Sub) bool {
		return s.Keyword == schema.Properties || s.Keyword.OnRest()
	}))
}

// pastLimit reports whether n is nested too deep, or within itself more often than allowed.
func (w *writer) pastLimit(n *schema.Node, allowed int) bool {
	repeats := 0
	for _, name := range w.path {
		if name != "" && name == n.Name {
			repeats++
		}
	}
	return repeats > allowed || len(w.path) >= maxNesting
}

func (w *writer) structure(n *schema.Node, at position) {
	at.composed = at.composed || composes(n)
	if len(w.path) == 1 && n.Closed && n.Sub(schema.Properties) == nil {
		w.out = append(w.out, `"properties":{},`...)
	}
	cutsBefore, asked := w.cuts, true
	for _, k := range order {
		start, cuts := len(w.out), w.cuts
		if w.full() || (k == schema.Then || k == schema.Else) && !asked || !w.keyword(n, k, at) {
			continue
		}
		// A cut makes a subschema accept more, which would make these accept less.
		switch cut := w.cuts > cuts; {
		case k == schema.OneOf && cut && n.Sub(schema.AnyOf) == nil:
			copy(w.out[start:], `"anyOf"`)
		case cut && (k == schema.OneOf || k == schema.Not || k == schema.If || k == schema.Contains),
			w.cuts > cutsBefore && composes(n) && (k == schema.UnevaluatedProperties || k == schema.UnevaluatedItems):
			if !w.full() {
				w.out, asked = w.out[:start], asked && k != schema.If
			}
		}
	}
	if len(n.Required) > 0 {
		w.key("required")
		w.list(n.Required)
	}
	if len(n.Dependents) > 0 {
		w.out = append(w.out, `"dependentRequired":{`...)
		for _, d := range n.Dependents {
			w.key(d.Name)
			w.list(d.Needs)
		}
		w.close('}')
		w.out = append(w.out, ',')
	}
	undeclared := slices.ContainsFunc(n.Required, func(name string) bool { return len(schema.Place{n}.Property(name)) == 0 })
	if n.Closed && !at.composed && !undeclared && n.Sub(schema.AdditionalProperties) == nil && n.Sub(schema.UnevaluatedProperties) == nil {
		w.out = append(w.out, `"additionalProperties":false,`...)
	}
}

// keyword writes the subschemas under k, and reports whether n has any.
func (w *writer) keyword(n *schema.Node, k schema.Keyword, at position) bool {
	first := n.Sub(k)
	if first == nil {
		return false
	}
	if k == schema.Properties || k.OnRest() {
		at.depth++
	}
	if !k.InPlace() {
		at.required = nil
	}
	w.key(string(k))
	switch {
	case k.IsMap():
		w.out = append(w.out, '{')
		for key, sub := range n.Each(k) {
			if !w.full() {
				w.key(key)
				w.node(sub, at)
				w.out = append(w.out, ',')
			}
		}
		w.close('}')
	case k.IsList():
		w.out = append(w.out, '[')
		for _, sub := range n.Each(k) {
			if !w.full() && (!k.IsUnion() || w.typing.Of(sub) != 0) {
				w.node(sub, at)
				w.out = append(w.out, ',')
			}
		}
		if w.out[len(w.out)-1] == '[' {
			w.node(&schema.Node{Never: true}, at)
		}
		w.close(']')
	case k.OnRest() && first.Never:
		w.out = append(w.out, "false"...)
	case k.OnRest() && first.Types == 0 && first.Description == "" && len(first.Subs)+len(first.Values)+len(first.Required)+len(first.Dependents) == 0:
		w.out = append(w.out, "true"...)
	default:
		w.node(first, at)
	}
	w.out = append(w.out, ',')
	return true
}

// description returns as much of a text as shows at a position.
func (w *writer) description(text string, at position) string {
	limit := w.deepText
	if at.depth <= 1 {
		limit = w.topText
	}
	if at.belowCut || limit == 0 {
		return ""
	}
	if len(text) > limit {
		text = text[:limit]
		if end := strings.LastIndex(text, ". "); end > limit/4 {
			text = text[:end+1]
		} else {
			text = strings.ToValidUTF8(text, "") + "…"
		}
	}
	return text
}

func (w *writer) values(n *schema.Node, cut bool) {
	for _, v := range n.Values {
		annotation := v.Keyword == "examples" || v.Keyword == "$comment" || v.Keyword == "title"
		switch {
		case cut, annotation && !w.examples, v.Keyword == schema.SelectorKeyword:
		case len(v.JSON) > w.data:
			w.cuts++
		default:
			w.key(v.Keyword)
			w.out = append(append(w.out, v.JSON...), ',')
		}
	}
}

func (w *writer) key(name string) {
	w.text(name)
	w.out[len(w.out)-1] = ':'
}

func (w *writer) text(text string) {
	w.out = append(jsontree.AppendString(w.out, text), ',')
}

func (w *writer) list(texts []string) {
	w.out = append(w.out, '[')
	for _, text := range texts {
		w.text(text)
	}
	w.close(']')
	w.out = append(w.out, ',')
}

func (w *writer) close(bracket byte) { w.out = jsontree.AppendClose(w.out, bracket) }

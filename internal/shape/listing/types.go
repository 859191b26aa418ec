package listing

import (
	"encoding/json"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// Some clients refuse every request once a listed schema has a list of types. So a
// schema of several types is written as an anyOf, with a branch for each.

const numbers = schema.Integer | schema.Number

func several(types schema.Types) bool { return len(types.Names()) > 1 }

// eachType returns a schema for each of the types, which says nothing else.
func eachType(types schema.Types) (branches []*schema.Node) {
	if types&schema.Number != 0 {
		types &^= schema.Integer
	}
	for one := schema.Object; one <= schema.Null; one <<= 1 {
		if types&one != 0 {
			branches = append(branches, &schema.Node{Types: one})
		}
	}
	return branches
}

// byType divides a schema of several types into what holds for any value, which has no anyOf
// if there are branches, and a branch for each type. There are none if one type, or none, says enough.
func (w *writer) byType(n *schema.Node) (common *schema.Node, branches []*schema.Node) {
	untyped := *n
	untyped.Name, untyped.Types = "", 0
	if w.typing.Of(&untyped)&^w.typing.Of(&schema.Node{Types: n.Types}) == 0 {
		untyped.Name = n.Name
		return &untyped, nil
	}
	// What is unevaluated depends on the schemas that are applied in place, and stays beside them.
	staysCommon := func(s schema.Sub) bool {
		return s.Keyword.InPlace() || composes(n) && (s.Keyword == schema.UnevaluatedProperties || s.Keyword == schema.UnevaluatedItems)
	}
	for _, branch := range eachType(n.Types) {
		if !takeValues(branch, n.Values) {
			continue
		}
		if branch.Name = n.Name; branch.Types == schema.Object {
			branch.Required, branch.Dependents, branch.Closed = n.Required, n.Dependents, n.Closed && n.Sub(schema.UnevaluatedProperties) == nil
		}
		for _, s := range n.Subs {
			if !staysCommon(s) && (s.Keyword.OnItems() && branch.Types == schema.Array || !s.Keyword.OnItems() && branch.Types == schema.Object) {
				branch.Subs = append(branch.Subs, s)
			}
		}
		branches = append(branches, branch)
	}
	if len(branches) < 2 { // An enum or a const has ruled out the others.
		single := *n
		single.Types = append(branches, eachType(n.Types)...)[0].Types
		return &single, nil
	}

	common, union := &schema.Node{Name: n.Name, Description: n.Description}, &schema.Node{}
	common.Values = slices.DeleteFunc(slices.Clone(n.Values), func(v schema.Value) bool { return typesFor(v.Keyword) != 0 })
	for _, s := range n.Subs {
		if s.Keyword == schema.AnyOf {
			union.Subs = append(union.Subs, s)
		} else if staysCommon(s) {
			common.Subs = append(common.Subs, s)
		}
	}
	if union.Subs != nil {
		common.Subs = append(common.Subs, schema.Sub{Keyword: schema.AllOf, Node: union})
	}
	return common, branches
}

// takeValues gives a branch the keywords for its type, and reports whether they allow any value.
func takeValues(branch *schema.Node, values []schema.Value) bool {
	for _, v := range values {
		switch {
		case typesFor(v.Keyword)&branch.Types == 0:
			continue
		case v.Keyword == "const" && schema.TypesOf(jsontree.Root(v.JSON).Kind())&branch.Types == 0:
			return false
		case v.Keyword == "enum":
			var choices []json.RawMessage
			for _, choice := range jsontree.Root(v.JSON).Items {
				if schema.TypesOf(choice.Kind())&branch.Types != 0 {
					choices = append(choices, choice.Raw())
				}
			}
			if v.JSON = jsonList(choices); choices == nil {
				return false
			}
		}
		if branch.Types != schema.Null {
			branch.Values = append(branch.Values, v)
		}
	}
	return true
}

// typesFor returns the types whose branches take a keyword. There are none for one that only annotates.
func typesFor(keyword string) schema.Types {
	switch keyword {
	case "enum", "const":
		return schema.AnyType
	case "format":
		return schema.String | numbers
	case "minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType":
		return schema.String
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return numbers
	case "minItems", "maxItems", "uniqueItems", "minContains", "maxContains":
		return schema.Array
	case "minProperties", "maxProperties":
		return schema.Object
	}
	return 0
}

func jsonList(values []json.RawMessage) json.RawMessage {
	list := []byte{'['}
	for _, value := range values {
		list = append(append(list, value...), ',')
	}
	return jsontree.AppendClose(list, ']')
}

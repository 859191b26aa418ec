package celrule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/access"
)

// Mismatches describes each operation that cannot work as it is written, given the types that
// the arguments may have. CEL's own checker takes every argument to be of any type.
func (c *condition) Mismatches(typesAt func(access.ArgumentPath) schema.Types) []string {
	k := kindChecker{condition: c, functions: c.env.Functions(), typesAt: typesAt, origins: originsOf(c.tree.Expr(), argsVariable), values: map[int64]value{}}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(c.tree), ast.FunctionMatcher("type")) {
		k.tested = append(k.tested, k.origins[call.AsCall().Args()[0].ID()])
	}
	ast.PostOrderVisit(c.tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) { k.values[e.ID()] = k.valueOf(e) }))
	return k.found
}

// kinds is a set of CEL's kinds of value. All numbers are of one, since the caller chooses which an argument is.
type kinds uint32

const (
	aNumber    kinds = 1 << types.IntKind
	aText      kinds = 1 << types.StringKind
	aBoolean   kinds = 1 << types.BoolKind
	aList      kinds = 1 << types.ListKind
	anObject   kinds = 1 << types.MapKind
	aNull      kinds = 1 << types.NullTypeKind
	aTimestamp kinds = 1 << types.TimestampKind
	aDuration  kinds = 1 << types.DurationKind
	anyKind          = ^kinds(0)
)

func kindsOf(t *types.Type) kinds {
	switch t.Kind() {
	case types.DynKind, types.AnyKind, types.TypeParamKind, types.ErrorKind:
		return anyKind
	case types.UintKind, types.DoubleKind:
		return aNumber
	default:
		return 1 << t.Kind()
	}
}

func kindsOfJSON(t schema.Types) (k kinds) {
	if t == schema.AnyType || t == 0 {
		return anyKind
	}
	for from, to := range map[schema.Types]kinds{
		schema.Integer | schema.Number: aNumber, schema.String: aText, schema.Boolean: aBoolean, schema.Array: aList, schema.Object: anObject, schema.Null: aNull,
	} {
		if t&from != 0 {
			k |= to
		}
	}
	return k
}

func (k kinds) String() string {
	if k == anyKind {
		return "any value"
	}
	var nouns []string
	for i, kind := range []kinds{aNumber, aText, aBoolean, aList, anObject, aTimestamp, aDuration} {
		if k&kind != 0 {
			nouns = append(nouns, []string{"a number", "text", "a boolean", "a list", "an object", "a timestamp", "a duration"}[i])
		}
	}
	return cmp.Or(strings.Join(nouns, " or "), "another kind of value")
}

// A value is what is known of an expression before any call.
type value struct {
	kinds kinds
	// items are the kinds of a list's items, or of an object's keys.
	items kinds
	// literal reports that it is written out, as 7 or ["a"] is.
	literal bool
	// argument is the path of the argument that it is, and derived reports that it is one or is made of some.
	argument access.ArgumentPath
	derived  bool
}

func (v value) String() string {
	if v.argument == nil {
		return v.kinds.String()
	}
	return fmt.Sprintf("%s (%s)", written(v.argument), v.kinds)
}

// A kindChecker works out the value of each expression from those of its parts.
type kindChecker struct {
	*condition
	functions map[string]*decls.FunctionDecl
	typesAt   func(access.ArgumentPath) schema.Types
	origins   map[int64]access.ArgumentPath
	// tested are the arguments whose type the condition looks at itself.
	tested []access.ArgumentPath
	values map[int64]value
	found  []string
}

func (k *kindChecker) report(e ast.Expr, format string, args ...any) {
	k.found = append(k.found, position(k.tree.SourceInfo().GetStartLocation(e.ID()))+": "+fmt.Sprintf(format, args...))
}

func (k *kindChecker) kindsAt(path access.ArgumentPath) kinds {
	if slices.ContainsFunc(k.tested, func(tested access.ArgumentPath) bool { return len(tested) > 0 && leads(tested, path) }) {
		return anyKind
	}
	at := kindsOfJSON(k.typesAt(path))
	if last := len(path) - 1; path[last] == access.Each && k.typesAt(path[:last])&schema.Object != 0 {
		at |= aText // A loop over an object goes through its names.
	}
	return at
}

func (k *kindChecker) valueOf(e ast.Expr) value {
	checked := k.tree.GetType(e.ID())
	v := value{kinds: kindsOf(checked), items: anyKind, literal: e.Kind() == ast.LiteralKind || e.Kind() == ast.ListKind}
	if v.kinds == aList || v.kinds == anObject {
		v.items = kindsOf(checked.Parameters()[0])
	}
	switch e.Kind() {
	case ast.CallKind:
		result := k.call(e)
		if v.derived = result.derived; v.kinds == anyKind {
			v.kinds = result.kinds
		}
	case ast.ListKind:
		var items kinds
		for _, element := range e.AsList().Elements() {
			items |= k.values[element.ID()].kinds
		}
		v.items = cmp.Or(items, anyKind)
	case ast.ComprehensionKind:
		if over := k.values[e.AsComprehension().IterRange().ID()]; over.kinds&(aList|anObject) == 0 {
			k.report(e, "%s has no items to go through", over)
		}
	default:
	}
	if path := k.origins[e.ID()]; len(path) > 0 {
		return value{kinds: k.kindsAt(path), items: k.kindsAt(append(slices.Clip(path), access.Each)), argument: path, derived: true}
	}
	return v
}

// call reports a call that no values of its operands suit, and returns what else it may come to.
func (k *kindChecker) call(e ast.Expr) (result value) {
	call := e.AsCall()
	name, parts := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		parts = append([]ast.Expr{call.Target()}, parts...)
	}
	operands := make([]value, len(parts))
	for i, part := range parts {
		operands[i] = k.values[part.ID()]
		result.derived = result.derived || operands[i].derived
	}
	for _, overload := range k.functions[name].OverloadDecls() {
		suits := func(v value, t *types.Type) bool { return v.kinds&kindsOf(t) != 0 }
		if overload.IsMemberFunction() == call.IsMemberFunction() && slices.EqualFunc(operands, overload.ArgTypes(), suits) {
			result.kinds |= kindsOf(overload.ResultType())
		}
	}
	switch {
	case !result.derived:
	case result.kinds == 0:
		k.report(e, "%s cannot take %s%s", symbolOf(name), joined(operands), hintFor(operands...))
	case len(operands) == 2:
		k.comparison(e, operands[0], operands[1])
	}
	result.kinds = cmp.Or(result.kinds, anyKind)
	return result
}

// comparison reports one that CEL would evaluate, though not as its author means.
func (k *kindChecker) comparison(e ast.Expr, left, right value) {
	switch e.AsCall().FunctionName() {
	case operators.Equals, operators.NotEquals:
		if !mayEqual(left.kinds, right.kinds) {
			k.report(e, "%s is never equal to %s%s", left, right, hintFor(left, right))
		}
	case operators.In:
		sought := value{kinds: right.items, literal: right.literal}
		if right.kinds&anObject != 0 && right.argument != nil {
			sought.kinds = aText
		}
		if right.kinds&(aList|anObject) != aList|anObject && !mayEqual(left.kinds, sought.kinds) {
			k.report(e, "%s is looked for in %s, where there is only %s%s", left, right, sought, hintFor(left, sought))
		}
	}
}

// mayEqual lets anything be compared with null, which is a fair precaution.
func mayEqual(a, b kinds) bool { return a&b&^aNull != 0 || a == aNull || b == aNull }

func joined(operands []value) string {
	words := make([]string, len(operands))
	for i, v := range operands {
		words[i] = v.String()
	}
	return strings.Join(words, " and ")
}

// hintFor says how an argument and another operand might be made to fit, or returns "".
func hintFor(operands ...value) string {
	i := slices.IndexFunc(operands, func(v value) bool { return v.argument != nil })
	if i < 0 || len(operands) != 2 {
		return ""
	}
	pair := [2]kinds{operands[i].kinds &^ aNull, operands[1-i].kinds &^ aNull}
	if pair[1] == aText && pair[0]&^(aNumber|aBoolean) == 0 && !operands[1-i].literal { // There are no quotes to leave out.
		return "; convert one side, as with string(…) or double(…)"
	}
	hint := map[[2]kinds]string{
		{aNumber, aText}:    "; write a number without quotes",
		{aBoolean, aText}:   "; write true or false without quotes",
		{aText, aNumber}:    "; convert the argument with double(ARG), or compare it with text in quotes",
		{aText, aTimestamp}: "; convert the argument with timestamp(ARG)",
		{aText, aDuration}:  "; convert the argument with duration(ARG)",
		{aList, aText}:      `; to look in a list, write "value" in ARG`,
		{aList, aNumber}:    "; for its length, write size(ARG)",
	}[pair]
	return strings.ReplaceAll(hint, "ARG", written(operands[i].argument))
}

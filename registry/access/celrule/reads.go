package celrule

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	argsVariable   = "args"
	callerVariable = "caller"
	toolVariable   = "tool"
	claimsField    = "claims"
)

// readsOf returns the paths within a variable that an expression reads, sorted.
// Where it loses track of a value, the path to that value stands for all below it.
func readsOf(e ast.Expr, variable string) []access.ArgumentPath {
	paths := readAll(e, variable).paths
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// originsOf returns the paths of the expressions whose value is a part of the variable, by their IDs.
func originsOf(e ast.Expr, variable string) map[int64]access.ArgumentPath {
	return readAll(e, variable).origins
}

func readAll(e ast.Expr, variable string) *reader {
	r := &reader{variable: variable, origins: map[int64]access.ArgumentPath{}}
	r.read(e, scope{variable: {path: access.ArgumentPath{}}})
	return r
}

// An origin says which part of the variable a value is. It is zero for any other value.
type origin struct {
	path access.ArgumentPath
	// items is set for a list that filter or map has made of parts of the variable.
	items *origin
}

func (o origin) field(name string) origin {
	if o.path == nil {
		return origin{}
	}
	return origin{path: append(slices.Clip(o.path), name)}
}

func (o origin) item() origin {
	if o.items != nil {
		return *o.items
	}
	return o.field(access.Each)
}

// A scope holds the origins of variables.
type scope map[string]origin

type reader struct {
	variable string
	paths    []access.ArgumentPath
	origins  map[int64]access.ArgumentPath
}

// read notes all that e reads, its own value included, and returns that value's origin.
func (r *reader) read(e ast.Expr, s scope) origin {
	o := r.trace(e, s)
	r.note(o)
	return o
}

func (r *reader) note(o origin) {
	if o.path != nil {
		r.paths = append(r.paths, o.path)
	}
}

// isMap reports whether a value is sure to be a map. Anything below args may be a list.
func (r *reader) isMap(o origin) bool {
	if r.variable == callerVariable {
		return slices.Equal(o.path, access.ArgumentPath{claimsField})
	}
	return o.path != nil && len(o.path) == 0
}

// trace is read for a value of which only a part may be wanted.
func (r *reader) trace(e ast.Expr, s scope) origin {
	o := r.originOf(e, s)
	if testsPresence := e.AsSelect().IsTestOnly() || e.AsCall().FunctionName() == operators.In; !testsPresence {
		r.origins[e.ID()] = o.path
	}
	return o
}

func (r *reader) originOf(e ast.Expr, s scope) origin {
	switch e.Kind() {
	case ast.IdentKind:
		if e.AsIdent() == "."+r.variable { // The dot reaches past a loop's variable of that name.
			return origin{path: access.ArgumentPath{}}
		}
		return s[e.AsIdent()]
	case ast.SelectKind: // has() is one too.
		return r.trace(e.AsSelect().Operand(), s).field(e.AsSelect().FieldName())
	case ast.CallKind:
		return r.call(e.AsCall(), s)
	case ast.ComprehensionKind:
		return r.loop(e.AsComprehension(), s)
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			r.read(element, s)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			r.read(entry.AsMapEntry().Key(), s)
			r.read(entry.AsMapEntry().Value(), s)
		}
	case ast.StructKind:
		for _, field := range e.AsStruct().Fields() {
			r.read(field.AsStructField().Value(), s)
		}
	}
	return origin{}
}

func (r *reader) call(call ast.CallExpr, s scope) origin {
	operands := call.Args()
	switch call.FunctionName() {
	case operators.Index:
		if name, ok := operands[1].AsLiteral().(types.String); ok {
			return r.trace(operands[0], s).field(string(name))
		}
		r.read(operands[1], s)
		return r.trace(operands[0], s).item()
	case operators.In: // "a" in args is has(args.a).
		if name, ok := operands[0].AsLiteral().(types.String); ok {
			o := r.trace(operands[1], s)
			if r.isMap(o) {
				return o.field(string(name))
			}
			r.note(o)
			return origin{}
		}
	}
	if call.IsMemberFunction() {
		r.read(call.Target(), s)
	}
	for _, operand := range operands {
		r.read(operand, s)
	}
	return origin{}
}

// loop follows what the macros all, exists, exists_one, filter and map expand to.
func (r *reader) loop(loop ast.ComprehensionExpr, outer scope) origin {
	s := maps.Clone(outer)
	s[loop.IterVar()] = r.read(loop.IterRange(), outer).item()
	step := loop.LoopStep()

	// The step of filter and map is "result + [item]", perhaps as "test ? step : result".
	if call := step.AsCall(); call.FunctionName() == operators.Conditional {
		r.read(call.Args()[0], s)
		step = call.Args()[1]
	}
	if call := step.AsCall(); call.FunctionName() == operators.Add && call.Args()[1].Kind() == ast.ListKind {
		return origin{items: new(r.read(call.Args()[1].AsList().Elements()[0], s))}
	}
	r.read(step, s)
	return origin{}
}

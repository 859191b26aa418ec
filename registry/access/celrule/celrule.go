// Package celrule evaluates the conditions of policies, written in the Common
// Expression Language (https://cel.dev). It is the only package that links CEL.
//
// A condition is a boolean expression over three variables:
//
//	caller  tenant, client, subject: string
//	        roles, groups, scopes: list(string)
//	        claims: map(string, list(string))
//	tool    name, publisher, endpoint, kind: string
//	        readOnly, destructive, idempotent: bool
//	args    the call's validated arguments, under their exposed names
//
// A whole number in args is an int however it is written, or a uint if it is
// too large for that, and any other number a double. All three compare with each
// other, and +, -, * and / mix them as decimals: 19.90 * 3 is 59.70, and 7 / 2 is
// 3.5. An argument that is read, or a result, is an error if it would have to be
// rounded.
//
// A condition that names a claim in [access.Claims.Omitted] cannot be evaluated,
// whatever else it says.
//
// Reading an argument that the call leaves out is an error, so test each optional level:
// !has(args.card) || !has(args.card.limit) || args.card.limit <= 500. A call is also
// refused if it has a name that differs only in case from one that the condition reads.
//
// Binding a condition to a tool checks each argument that it reads against the tool's
// schema, by name and by type. The check cannot follow a computed name, or look inside an
// object that declares no fields. To allow an operation for any type, write dyn(args.a).
package celrule

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	// maxLength is the most characters that a condition may have.
	maxLength = 4096
	// maxCost is the most that one evaluation may cost, in CEL's units: about one
	// for each variable, field or operator that it evaluates.
	maxCost = 100_000
)

// New returns an engine, for mcpgov.Options.Conditions.
func New() access.Engine { return engine{env: sync.OnceValues(newEnv)} }

type engine struct {
	env func() (*cel.Env, error)
}

// caller leaves out the caller's token, which no condition may read.
type caller struct {
	Tenant  string                   `cel:"tenant"`
	Client  string                   `cel:"client"`
	Subject string                   `cel:"subject"`
	Roles   []string                 `cel:"roles"`
	Groups  []string                 `cel:"groups"`
	Scopes  []string                 `cel:"scopes"`
	Claims  map[string]access.Values `cel:"claims"`
}

type tool struct {
	Name        string `cel:"name"`
	Publisher   string `cel:"publisher"`
	Endpoint    string `cel:"endpoint"`
	ReadOnly    bool   `cel:"readOnly"`
	Destructive bool   `cel:"destructive"`
	Idempotent  bool   `cel:"idempotent"`
	Kind        string `cel:"kind"`
}

func newEnv() (*cel.Env, error) {
	return cel.NewEnv(
		ext.NativeTypes(reflect.TypeFor[caller](), reflect.TypeFor[tool](), ext.ParseStructTags(true)),
		cel.Variable(callerVariable, cel.ObjectType("celrule.caller")),
		cel.Variable(toolVariable, cel.ObjectType("celrule.tool")),
		cel.Variable(argsVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), smallDoubles{}),
	)
}

func (e engine) Compile(expression string) (access.Condition, error) {
	if n := utf8.RuneCountInString(expression); n > maxLength {
		return nil, fmt.Errorf("the condition has %d characters, and may have %d", n, maxLength)
	}
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("the condition is blank; write one or remove it")
	}
	env, err := e.env()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, mistakes(env, expression, issues.Errors())
	}
	switch result := checked.OutputType(); {
	case result.IsExactType(cel.DynType):
		return nil, errors.New("the condition must be a boolean, and an argument may be anything; compare it, as in args.confirmed == true")
	case !result.IsExactType(cel.BoolType):
		return nil, fmt.Errorf("the condition must be a boolean, and is %s; compare it with something", nounOf(result.String()))
	}
	tree := checked.NativeRep()
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(100), cel.CustomDecoratorV2(exactArithmetic(tree)))
	if err != nil {
		return nil, err
	}
	return &condition{
		program: program, expression: expression, env: env, tree: tree,
		loops: len(ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.ComprehensionKind))) > 0,
		reads: readsOf(tree.Expr(), argsVariable), callerReads: readsOf(tree.Expr(), callerVariable),
	}, nil
}

// position words a place in the expression. CEL counts columns from zero.
func position(at common.Location) string {
	return fmt.Sprintf("line %d, column %d", max(at.Line(), 1), max(at.Column(), 0)+1)
}

// doubleBits is how many bits of an integer a double keeps.
const doubleBits = 53

// smallDoubles refuses a double so large that CEL would round an integer to
// compare the two.
type smallDoubles struct{}

func (smallDoubles) Name() string { return "celrule.smallDoubles" }

func (smallDoubles) Validate(_ *cel.Env, _ cel.ValidatorConfig, tree *ast.AST, issues *cel.Issues) {
	for _, literal := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.LiteralKind)) {
		if d, ok := literal.AsLiteral().(types.Double); ok && math.Abs(float64(d)) >= 1<<doubleBits {
			issues.ReportErrorAtID(literal.ID(), "a number this large compares exactly only as an integer; write it in digits, with no point or exponent")
		}
	}
}

type condition struct {
	program    cel.Program
	expression string
	env        *cel.Env
	tree       *ast.AST
	// loops reports a comprehension, which is all that a context can interrupt.
	loops bool
	// reads are paths within args, and callerReads within caller.
	reads, callerReads []access.ArgumentPath
}

func (c *condition) Reads() []access.ArgumentPath { return c.reads }

// ReadsClaim goes by the expression and not by an evaluation, in which "in" and
// "==" would pass over an error inside a list.
func (c *condition) ReadsClaim(claim string) bool {
	at := access.ArgumentPath(strings.SplitN(claim, ".", 2))
	return slices.ContainsFunc(c.callerReads, func(path access.ArgumentPath) bool { return leads(path[:min(len(path), len(at))], at) })
}

func (c *condition) Holds(ctx context.Context, call access.Call) (bool, error) {
	return c.evaluate(ctx, call, decode)
}

// HoldsRegardless is Holds for a call whose arguments are not known. It fails unless the
// caller and the tool settle the answer, as one side of || or && can.
func (c *condition) HoldsRegardless(ctx context.Context, call access.Call) (bool, error) {
	return c.evaluate(ctx, call, func([]byte, []access.ArgumentPath) (any, error) { return types.NewErr("not known"), nil })
}

// FailsFor reports whether the condition is false for a tool, whoever calls it and with whatever arguments.
func (c *condition) FailsFor(ctx context.Context, t access.Tool) bool {
	unknown := types.NewErr("not known")
	given, _ := interpreter.NewActivation(map[string]any{callerVariable: unknown, argsVariable: unknown, toolVariable: new(tool(t))}) // A map is never refused.
	result, err := c.run(ctx, given)
	return err == nil && result == types.False
}

func (c *condition) evaluate(ctx context.Context, call access.Call, decode func([]byte, []access.ArgumentPath) (any, error)) (bool, error) {
	who, claims := call.Caller, call.Caller.Claims
	if slices.ContainsFunc(claims.Omitted, c.ReadsClaim) {
		return false, errors.New("it reads a claim that is omitted")
	}
	given := &variables{caller: caller{who.Tenant, who.Client, who.Subject, claims.Roles, claims.Groups, claims.Scopes, claims.Custom}, tool: tool(call.Tool)}
	if len(c.reads) > 0 {
		var err error
		if given.args, err = decode(call.Arguments, c.reads); err != nil {
			return false, err
		}
	}
	result, err := c.run(ctx, given)
	switch {
	case err == nil:
		return result == types.True, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	}
	return false, c.explain(err)
}

func (c *condition) run(ctx context.Context, given interpreter.Activation) (result ref.Val, err error) {
	if c.loops {
		result, _, err = c.program.ContextEval(ctx, given)
	} else {
		result, _, err = c.program.Eval(given)
	}
	return result, err
}

// variables are those of one evaluation, as an [interpreter.Activation].
type variables struct {
	caller caller
	tool   tool
	args   any
}

func (v *variables) ResolveName(name string) (any, bool) {
	switch name {
	case callerVariable:
		return &v.caller, true
	case toolVariable:
		return &v.tool, true
	}
	return v.args, name == argsVariable && v.args != nil
}

func (*variables) Parent() interpreter.Activation { return nil }

// explain words a failed evaluation afresh, since CEL's errors may quote a value.
func (c *condition) explain(err error) error {
	if stop, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && stop.Cause == interpreter.CostLimitExceeded {
		return fmt.Errorf("it costs more than the limit of %d", maxCost)
	}
	what := "an operation failed"
	if key, missing := strings.CutPrefix(err.Error(), "no such key: "); missing {
		if what = "a field is absent"; strings.Contains(c.expression, "."+key) {
			what = fmt.Sprintf("%q is absent", key)
		}
	} else if strings.HasPrefix(err.Error(), "no such overload") {
		what = "a value is not of a type that the operation takes"
	} else if errors.Is(err, errInexact) {
		what = errInexact.Error()
	}
	if failed, ok := errors.AsType[*types.Err](err); ok && failed.NodeID() != 0 {
		return fmt.Errorf("%s: %s", position(c.tree.SourceInfo().GetStartLocation(failed.NodeID())), what)
	}
	return errors.New(what)
}

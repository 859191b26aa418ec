package celrule

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// This file puts into plain words why a condition does not compile, or is unlikely to be meant.

// mistakes returns the problems of an expression that CEL has refused.
func mistakes(env *cel.Env, expression string, issues []*common.Error) (problems problem.List) {
	if i := slices.IndexFunc(issues, func(e *common.Error) bool { return strings.HasPrefix(e.Message, "Syntax error") }); i >= 0 {
		// Whatever else the parser reports follows from the first mistake.
		at, what := syntaxMistake(expression, issues[i].Location)
		problems.Addf("", "%s: %s", position(at), what)
		return problems
	}
	for _, issue := range issues {
		problems.Addf("", "%s: %s", position(issue.Location), reworded(env, expression, issue.Message))
	}
	return problems
}

var decimal = regexp.MustCompile(`^[+-]?\d+(\.\d+)?$`)

// Slip returns an error if the condition orders an argument against a number in quotes. That
// fails for a number, and for text it puts "20" after "100".
func (c *condition) Slip() error {
	origins := originsOf(c.tree.Expr(), argsVariable)
	for _, e := range ast.MatchDescendants(ast.NavigateAST(c.tree), ast.KindMatcher(ast.CallKind)) {
		if !slices.Contains([]string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals}, e.AsCall().FunctionName()) {
			continue
		}
		operands := e.AsCall().Args()
		for i, operand := range operands {
			quoted, _ := operand.AsLiteral().(types.String)
			if argument := origins[operands[1-i].ID()]; argument != nil && decimal.MatchString(string(quoted)) {
				return fmt.Errorf("%s: write %s without quotes, since text is compared letter by letter; if %s is text, convert it with double(%[3]s), "+
					"or write string(%[3]s) to compare letters", position(c.tree.SourceInfo().GetStartLocation(operand.ID())), string(quoted), written(argument))
			}
		}
	}
	return nil
}

// tokens matches a comment, a quoted text, a word, or an operator or any other character.
var tokens = regexp.MustCompile(`//.*|(?s:""".*?"""|'''.*?''')|[rR](?:"[^"\n]*"|'[^'\n]*')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|` +
	`[!=]==|<>|=[<>~]|[<>!=]=|&&|\|\||\S`)

// inCEL has what CEL writes in place of other languages' words and signs.
var inCEL = map[string]string{
	"=": "==", "===": "==", "is": "==", "eq": "==", "!==": "!=", "<>": "!=", "≠": "!=", "=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=",
	"and": "&&", "&": "&&", "or": "||", "|": "||", "not": "!(…)", "=~": `text.matches("pattern")`, "like": `text.matches("pattern")`,
	"true": "true", "false": "false", "null": "null", "none": "null", "nil": "null", "in": "in",
	"len": "size(…)", "length": "size(…)", "includes": "value in list", "any": "exists",
	"“": `a straight quote (")`, "”": `a straight quote (")`, "„": `a straight quote (")`, "‘": "a straight quote (')", "’": "a straight quote (')",
}

// advice returns "" unless CEL has another way to write the token.
func advice(token string) string {
	if right := inCEL[strings.ToLower(token)]; right != "" && right != token {
		return fmt.Sprintf("write %s in place of %s", right, token)
	}
	return ""
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

// syntaxMistake finds the first mistake that the tokens show, no later than where the parser stopped.
func syntaxMistake(expression string, stopped common.Location) (common.Location, string) {
	source := common.NewTextSource(expression)
	var open []common.Location
	var awaited []string
	var previous string
	at := stopped
	for _, span := range tokens.FindAllStringIndex(expression, -1) {
		token := expression[span[0]:span[1]]
		if strings.HasPrefix(token, "//") {
			continue
		}
		at, _ = source.OffsetLocation(int32(len([]rune(expression[:span[0]]))))
		reached := cmp.Or(at.Line()-stopped.Line(), at.Column()+len([]rune(token))-1-stopped.Column()) >= 0
		switch last := len(awaited) - 1; {
		case token == `"` || token == "'":
			return at, fmt.Sprintf("this text has no closing %s on its line", token)
		case reached && advice(token) != "":
			return at, advice(token)
		case reached && strings.EqualFold(previous, "not"):
			return at, advice(previous)
		case closers[token] != "" && !reached:
			open, awaited = append(open, at), append(awaited, closers[token])
		case last >= 0 && token == awaited[last] && !reached:
			open, awaited = open[:last], awaited[:last]
		case reached:
			return at, unexpected(token, previous, awaited)
		}
		previous = token
	}
	if last := len(open) - 1; last >= 0 {
		return open[last], fmt.Sprintf("this bracket is never closed; add %s", awaited[last])
	}
	if previous == "" {
		return at, "the condition holds only a comment; write one or remove it"
	}
	return at, fmt.Sprintf("the condition ends too soon; something must follow %.40s", previous)
}

func unexpected(token, previous string, awaited []string) string {
	first, closes := []rune(token)[0], token == ")" || token == "]" || token == "}"
	switch {
	case unicode.IsSpace(first) || !unicode.IsGraphic(first):
		return fmt.Sprintf("there is an invisible character, %U; type it again as a plain space, or remove it", first)
	case (first == '"' || first == '\'') && strings.Contains(token, `\`):
		return `this text has a backslash that is no escape; write \\ for one, or put r before the opening quote`
	case closes && len(awaited) == 0:
		return token + " closes no bracket; remove it"
	case closes && token != awaited[len(awaited)-1]:
		return fmt.Sprintf("%s is needed before %s", awaited[len(awaited)-1], token)
	case previous == "":
		return fmt.Sprintf("a condition cannot begin with %.40s", token)
	case token == "," && slices.Contains(awaited, ")"):
		return "a comma is not expected here; a list is written in square brackets, as in [1, 2]"
	case previous == "." && (unicode.IsLetter(first) || unicode.IsDigit(first)):
		return fmt.Sprintf(`%.40s cannot follow a dot; write such a name in brackets, as in args["%.40[1]s"]`, token)
	}
	return fmt.Sprintf("%.40s cannot follow %.40s; a value or an operator may be missing, and conditions are joined by && or ||", token, previous)
}

// These match the messages of CEL's type checker.
var (
	undeclared  = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	noField     = regexp.MustCompile(`^undefined field '([^']*)'`)
	noFields    = regexp.MustCompile(`^type '([^']*)' does not support field selection`)
	noOverload  = regexp.MustCompile(`^found no matching overload for '([^']*)' applied to '([^']*)'`)
	wrongType   = regexp.MustCompile(`^expected type '([^']*)' but found '([^']*)'`)
	notIterable = regexp.MustCompile(`^expression of type '([^']*)' cannot be range`)
	// typeName matches each operand in a signature such as "list(string).(int, bool)".
	typeName = regexp.MustCompile(`\w+(?:\.\w+)*(?:\([^()]*(?:\([^()]*\)[^()]*)*\))?`)
)

// reworded returns a message of CEL's in plain words, or else as it is.
func reworded(env *cel.Env, expression, message string) string {
	if m := undeclared.FindStringSubmatch(message); m != nil {
		return unknownName(env, expression, m[1])
	}
	if m := noField.FindStringSubmatch(message); m != nil {
		callers, tools := fieldsOf[caller](), fieldsOf[tool]()
		return fmt.Sprintf("there is no field %q%s", m[1], cmp.Or(names.Suggest(m[1], slices.Concat(callers, tools)),
			fmt.Sprintf("; caller has %s, and tool has %s", strings.Join(callers, ", "), strings.Join(tools, ", "))))
	}
	if m := noFields.FindStringSubmatch(message); m != nil {
		return nounOf(m[1]) + " has no fields; for a length, write size(…)"
	}
	if m := noOverload.FindStringSubmatch(message); m != nil {
		return noSuchOperation(m[1], typeName.FindAllString(m[2], -1))
	}
	if m := wrongType.FindStringSubmatch(message); m != nil {
		return fmt.Sprintf("%s is needed here, not %s", nounOf(m[1]), nounOf(m[2]))
	}
	if m := notIterable.FindStringSubmatch(message); m != nil {
		return nounOf(m[1]) + " has no items to go through"
	}
	return cmp.Or(map[string]string{
		"invalid argument to has() macro": "has takes a field, as in has(args.amount)",
		"invalid matches argument":        "the pattern is not a valid regular expression",
		"invalid duration argument":       `a duration is written as "90s", "15m" or "24h"`,
		"invalid timestamp argument":      `a timestamp is written as "2030-01-31T17:00:00Z"`,
	}[message], message)
}

func unknownName(env *cel.Env, expression, name string) string {
	switch {
	case advice(name) != "":
		return advice(name)
	case strings.Contains(expression, name+"("):
		return fmt.Sprintf("there is no function %q%s", name, names.Suggest(name, slices.Sorted(maps.Keys(env.Functions()))))
	case strings.Contains(expression, "-"+name):
		return fmt.Sprintf(`%q is no variable; a name with a hyphen is written in brackets, as in args["request-id"]`, name)
	case slices.Contains(fieldsOf[caller](), name):
		return fmt.Sprintf("%q is no variable; write caller.%[1]s for the caller's, or args.%[1]s for an argument", name)
	}
	near := names.Suggest(name, slices.DeleteFunc([]string{argsVariable, callerVariable, toolVariable}, func(variable string) bool {
		return names.Distance(strings.ToLower(name), variable) > 1
	}))
	return fmt.Sprintf("%q is no variable%s", name, cmp.Or(near, "; an argument is written as args."+name+", and text in quotes"))
}

func fieldsOf[T any]() (fields []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		fields = append(fields, field.Tag.Get("cel"))
	}
	return fields
}

// noSuchOperation says that a function or an operator does not take operands of the named types.
func noSuchOperation(function string, operands []string) string {
	nouns := make([]string, len(operands))
	for i, name := range operands {
		nouns[i] = nounOf(name)
	}
	has := func(prefix string) bool {
		return slices.ContainsFunc(operands, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	var hint string
	switch {
	case has("int") && has("double"):
		hint = "; give the whole number a point, as in 2.0"
	case has("list") && has("string"):
		hint = `; to look in a list, write "value" in list`
	case has("string") && (has("int") || has("double")):
		hint = "; a number is written without quotes"
	}
	return fmt.Sprintf("%s cannot take %s%s", symbolOf(function), strings.Join(nouns, " and "), hint)
}

// symbolOf returns a function or an operator as it is written.
func symbolOf(function string) string {
	symbol, _ := operators.FindReverse(function)
	return cmp.Or(symbol, map[string]string{operators.Index: "[…]", operators.Conditional: "… ? … : …"}[function], function)
}

// nounOf returns the words for one of CEL's types.
func nounOf(name string) string {
	base, _, _ := strings.Cut(name, "(")
	return cmp.Or(map[string]string{
		"string": "text", "int": "a whole number", "uint": "an unsigned number", "double": "a fraction", "bool": "a boolean", "dyn": "an argument",
		"list": "a list", "map": "an object", "timestamp": "a timestamp", "duration": "a duration",
	}[base], strings.TrimPrefix(name, "celrule."))
}

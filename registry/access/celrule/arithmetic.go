package celrule

import (
	"errors"
	"math/big"
	"strconv"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

var errInexact = errors.New("the result is too large or too precise to hold exactly; in place of a / b <= c, write a <= b * c")

// exactArithmetic makes + - * and / treat numbers as the decimals that they are
// written as. Whether an argument is an int or a double is the caller's choice, so
// CEL's own would refuse 19.90 * 3, and would let 599 / 100 pass for 5.
func exactArithmetic(tree *ast.AST) interpreter.InterpretableDecoratorV2 {
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := step.(interpreter.InterpretableCall)
		if !ok {
			return step, nil
		}
		var run func(operands ...ref.Val) ref.Val
		switch name, checked := call.Function(), tree.GetType(call.ID()); name {
		case operators.Add, operators.Subtract, operators.Multiply, operators.Divide:
			run = func(operands ...ref.Val) ref.Val { return calculate(name, operands[0], operands[1], checked) }
		case overloads.TypeConvertInt, overloads.TypeConvertDouble: // The checker takes args.n / 2 for an int.
			run = func(operands ...ref.Val) ref.Val { return operands[0].ConvertToType(checked) }
		default:
			return step, nil
		}
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), run), nil
	}
}

// calculate gives a whole result the type that the checker expects of it, where
// that is exact.
func calculate(operator string, left, right ref.Val, checked *types.Type) ref.Val {
	x, y := decimalOf(left), decimalOf(right)
	switch {
	case x == nil || y == nil:
		return combine(operator, left, right)
	case operator == operators.Add:
		x.Add(x, y)
	case operator == operators.Subtract:
		x.Sub(x, y)
	case operator == operators.Multiply:
		x.Mul(x, y)
	case y.Sign() == 0:
		return types.NewErr("division by zero")
	default:
		x.Quo(x, y)
	}
	number, ok := held(x)
	if !ok {
		return types.WrapErr(errInexact)
	}
	result := types.DefaultTypeAdapter.NativeToValue(number)
	if x.IsInt() && (checked.Kind() == types.UintKind || checked.Kind() == types.DoubleKind && x.Num().BitLen() <= doubleBits) {
		return result.ConvertToType(checked)
	}
	return result
}

// combine is an operator on what is not two numbers: strings, lists and times.
func combine(operator string, left, right ref.Val) ref.Val {
	if adder, ok := left.(traits.Adder); ok && operator == operators.Add {
		return adder.Add(right)
	}
	if subtractor, ok := left.(traits.Subtractor); ok && operator == operators.Subtract {
		return subtractor.Subtract(right)
	}
	return types.NoSuchOverloadErr()
}

// decimalOf returns nil for what is not a finite number.
func decimalOf(value ref.Val) *big.Rat {
	switch n := value.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(n))
	case types.Uint:
		return new(big.Rat).SetUint64(uint64(n))
	case types.Double:
		decimal, _ := new(big.Rat).SetString(strconv.FormatFloat(float64(n), 'g', -1, 64))
		return decimal
	}
	return nil
}

// held returns a whole number as an int64 or a uint64. It returns a fraction as
// a float64 if it is the very decimal that the float64 prints as: no two such
// fractions share a float64, so they compare as their decimals do.
func held(value *big.Rat) (number any, ok bool) {
	switch {
	case value.IsInt() && value.Num().IsInt64():
		return value.Num().Int64(), true
	case value.IsInt():
		return value.Num().Uint64(), value.Num().IsUint64()
	}
	f, _ := value.Float64()
	printed := decimalOf(types.Double(f))
	return f, printed != nil && printed.Cmp(value) == 0
}

package celrule_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
)

func compile(t testing.TB, expression string) access.Condition {
	t.Helper()
	condition, err := celrule.New().Compile(expression)
	require.NoError(t, err, expression)
	return condition
}

func with(arguments string) access.Call { return access.Call{Arguments: json.RawMessage(arguments)} }

func TestNumbersCompareExactlyOrNotAtAll(t *testing.T) {
	const inexact = "inexact"
	for expression, outcomes := range map[string]map[string]any{
		"args.n <= 500": {
			"500": true, "501": false, "19.90": true, "500.0": true, "5e2": true, "5.01E2": false, "500.01": false, "-0": true, "-0.0": true,
			"500.0000000000001": false, "500.0000000000000001": inexact, "499.99999999999999999": inexact, "1e-999": inexact,
			"18446744073709551615": false, "18446744073709551616": inexact, "-9223372036854775809": inexact, "1e30": inexact, "1e999999999": inexact,
		},
		"args.n <= 499.99":                {"499": true, "500": false, "499.990": true, "499.991": false},
		"args.n == 9007199254740993":      {"9007199254740993": true, "9007199254740992": false, "9007199254740993.0": true, "9.007199254740993e15": true, "9007199254740992.5": inexact},
		"args.n == 18446744073709551615u": {"18446744073709551615": true, "18446744073709551614": false},
		"args.n in [1, 2.5]":              {"1.0": true, "2.50": true, "2": false},
		"!(500 in args.n)":                {"[1]": true, "[5e2]": false, "[500.0000000000000001]": inexact},
		"double(args.n) * 2.0 <= 40.0":    {"20": true, "19.90": true, "20.5": false},
	} {
		condition := compile(t, expression)
		for number, want := range outcomes {
			holds, err := condition.Holds(t.Context(), with(`{"n":`+number+`,"unread":1e30}`))
			if want == inexact {
				assert.ErrorContains(t, err, "args.n is too large or too precise", "%s with %s", expression, number)
			} else if assert.NoError(t, err, "%s with %s", expression, number) {
				assert.Equal(t, want, holds, "%s with %s", expression, number)
			}
		}
	}
}

func TestArithmeticIsThatOfDecimals(t *testing.T) {
	for _, c := range []struct {
		expression, arguments string
		want                  bool
	}{
		{`args.price * args.qty <= 500`, `{"price":19.90,"qty":25}`, true},
		{`args.price * args.qty <= 500`, `{"price":19.90,"qty":26}`, false},
		{`args.price * args.qty <= 500`, `{"price":20,"qty":25}`, true},
		{`args.price * args.qty == 59.7`, `{"price":19.90,"qty":3}`, true},
		{`args.a + args.b <= 0.3`, `{"a":0.1,"b":0.2}`, true},
		{`args.a - args.b == 1`, `{"a":9007199254740993,"b":9007199254740992}`, true},
		{`args.a + 1 > 9223372036854775807`, `{"a":9223372036854775807}`, true},
		{`args.a * 1.0 > 9007199254740992`, `{"a":9007199254740993}`, true},
		{`args.cents / 100 <= 5`, `{"cents":599}`, false},
		{`args.cents / 100 <= 5`, `{"cents":500}`, true},
		{`int(args.cents / 100.0) == 5 && int(args.cents / 100) == 5 && double(args.cents / 100) == 5.99`, `{"cents":599}`, true},
		{`args.l.exists_one(n, n * 2 > 3)`, `{"l":[1.5,1.75]}`, true},
		{`args.net * 1.19 <= 119`, `{"net":100}`, true},
		{`args.net * 2 <= 39.8`, `{"net":19.90}`, true},
		{`int(args.price * 100.0) == 1990 && args.price * 100 % 5 == 0 && (1u + 2u) % 2u == 1u`, `{"price":19.90}`, true},
		{`args.lines.map(l, l.price * l.qty).all(sum, sum <= 500)`, `{"lines":[{"price":0.5,"qty":2},{"price":166.67,"qty":3}]}`, false},
		{`args.a + "b" == "ab" && args.l + [2] == [1, 2]`, `{"a":"a","l":[1]}`, true},
		{`timestamp(args.to) - timestamp(args.from) <= duration("24h")`, `{"from":"2026-01-01T00:00:00Z","to":"2026-01-03T00:00:00Z"}`, false},
	} {
		holds, err := compile(t, c.expression).Holds(t.Context(), with(c.arguments))
		require.NoError(t, err, "%s with %s", c.expression, c.arguments)
		assert.Equal(t, c.want, holds, "%s with %s", c.expression, c.arguments)
	}
}

func TestNoDecimalNearALimitIsRoundedAcrossIt(t *testing.T) {
	random, decided := rand.New(rand.NewPCG(1, 2)), 0
	for _, limit := range []string{"500", "0.1", "499.99", "4503599627370497", "9007199254740993"} {
		condition := compile(t, "args.n <= "+limit)
		bound, _ := new(big.Rat).SetString(limit)
		for range 500 {
			digits := random.IntN(22)
			offset, _ := new(big.Rat).SetString(fmt.Sprintf("%de-%d", random.IntN(19)-9, digits))
			number := new(big.Rat).Add(bound, offset).FloatString(digits + 2)
			if holds, err := condition.Holds(t.Context(), with(`{"n":`+number+`}`)); err == nil {
				require.Equal(t, offset.Sign() <= 0, holds, "%s <= %s", number, limit)
				decided++
			}
		}
	}
	assert.Greater(t, decided, 1000)
}

func TestAFaultyConditionIsRefusedWithItsCauseAndPlace(t *testing.T) {
	for expression, want := range map[string]string{
		"args.amount <=":                         "line 1, column 13: the condition ends too soon; something must follow <=",
		"args.amount = 5":                        "line 1, column 13: write == in place of =",
		"args.amount === 5":                      "column 13: write == in place of ===",
		"args.amount =< 5":                       "column 13: write <= in place of =<",
		"args.amount <> 5":                       "column 13: write != in place of <>",
		`args.a == "é = and" AND args.b == 2`:    "column 21: write && in place of AND",
		"args.or == 1 & args.b == 2":             "column 14: write && in place of &",
		"args.a == 1 or\nargs.b == 2":            "line 1, column 13: write || in place of or",
		"not tool.readOnly":                      "write !(…) in place of not",
		"not(tool.readOnly)":                     "write !(…) in place of not",
		"args.rush == True":                      "write true in place of True",
		`args.tier == "gold`:                     `column 14: this text has no closing "`,
		"args.tier == “gold”":                    "column 14: write a straight quote",
		"args.a ==\u00a01":                       "column 10: there is an invisible character, U+00A0",
		`args.id.matches("\d+")`:                 "column 17: this text has a backslash that is no escape",
		"(args.a == 1 || (args.b == 2)":          "column 1: this bracket is never closed; add )",
		"args.a == 1)":                           "column 12: ) closes no bracket",
		"(args.a in [1, 2)":                      "] is needed before )",
		"args.a == 1\nargs.b == 2":               "line 2, column 1: args cannot follow 1",
		"args.in == 1":                           `as in args["in"]`,
		`args.tier in ("a", "b")`:                "a list is written in square brackets",
		`args.request-id == "a"`:                 "a name with a hyphen is written in brackets",
		`args.s.lower() == "a"`:                  `there is no function "lower"`,
		"&& true":                                "cannot begin with &&",
		"// later":                               "holds only a comment",
		"true &&\n  amount < 5":                  `line 2, column 3: "amount" is no variable; an argument is written as args.amount`,
		"arg.amount < 5":                         `did you mean "args"?`,
		`"a" in roles`:                           "write caller.roles",
		`tool.name.startswith("a")`:              `did you mean "startsWith"?`,
		`"a" in caller.rolez`:                    `line 1, column 14: there is no field "rolez"; did you mean "roles"?`,
		`caller.token != ""`:                     `there is no field "token"; caller has tenant, client`,
		"caller.roles.length > 1":                "a list has no fields; for a length, write size(…)",
		`caller.claims.region == "eu"`:           `== cannot take a list and text; to look in a list, write "value" in list`,
		`caller.roles.contains("a")`:             "contains cannot take a list and text",
		"tool.name && true":                      "a boolean is needed here, not text",
		"tool.name.all(c, true)":                 "text has no items to go through",
		`has(args["a"])`:                         "has takes a field",
		`tool.name.matches("(")`:                 "not a valid regular expression",
		`duration("1d") > duration("1h")`:        "a duration is written as",
		`timestamp("2030-01-31") > timestamp(0)`: "a timestamp is written as",
		"args.id <= 1e18":                        "line 1, column 12: a number this large",
		"args.net * 2 + 0.5 < 9":                 "+ cannot take a whole number and a fraction; give the whole number a point",
		"args.net * 2 == 39.8":                   "== cannot take a whole number and a fraction",
		"args.confirmed":                         "must be a boolean",
		"tool.name":                              "must be a boolean, and is text",
		" \n":                                    "blank",
		"true" + strings.Repeat(" && true", 600): "may have 4096",
	} {
		_, err := celrule.New().Compile(expression)
		assert.ErrorContains(t, err, want, expression)
	}
}

func TestAConditionKnowsWhichArgumentsItReads(t *testing.T) {
	for expression, want := range map[string]string{
		`"args" in caller.roles`:                               "[]",
		`caller.roles.all(args, args.size() > 1)`:              "[]",
		`caller.roles.all(args, args == .args.role)`:           "[role]",
		`args.a.b == args["c-d"]["e"] && args.a.b > 0`:         "[a.b c-d.e]",
		`has(args.a) || has(args.b.c) || "d" in args`:          "[a b.c d]",
		`"x" in args.tags && args.name.startsWith("a")`:        "[name tags]",
		`args.lines[0].sku == args.prices[args.key].sku`:       "[key lines[].sku prices[].sku]",
		`args.lines.all(l, l.parts.exists(p, p.n < args.max))`: "[lines lines[].parts lines[].parts[].n max]",
		`args.lines.exists_one(l, l.gift == true)`:             "[lines lines[].gift]",
		`args.lines.filter(l, l.n > 1).all(l, l.price < 5)`:    "[lines lines[] lines[].n lines[].price]",
		`args.lines.map(l, l.item).exists(i, i.sku == "a")`:    "[lines lines[].item lines[].item.sku]",
		`[args.a, {"k": args.b}].size() == 2`:                  "[a b]",
		`(tool.readOnly ? args.a : args.b).c == 1`:             "[a b]",
		`size(args) < 3`: "[]", // one path, the empty one
		`caller.groups.exists(g, g == args.group)`:              "[group]",
		`args.lines.all(args, args.n > 0) && has(args.comment)`: "[comment lines lines[].n]",
	} {
		assert.Equal(t, want, fmt.Sprint(compile(t, expression).Reads()), expression)
	}
	assert.Len(t, compile(t, `size(args) < 3`).Reads(), 1)
	assert.Empty(t, compile(t, `caller.roles.all(args, args.size() > 1)`).Reads())
}

func TestAConditionSeesTheCallerTheToolAndTheArguments(t *testing.T) {
	call := with(`{"region":"eu","note":null,"rush":true,"lines":[{"n":1},{"n":2.5}]}`)
	call.Tool = access.Tool{Name: "shop-order", Publisher: "shop", Endpoint: "order", Idempotent: true}
	call.Caller = access.Caller{Tenant: "acme", Client: "desk", Subject: "u1", Claims: access.Claims{
		Roles: []string{"agent"}, Groups: []string{"day"}, Scopes: []string{"write"}, Custom: map[string]access.Values{"region": {"uk", "eu"}},
	}}
	for _, expression := range []string{
		`[caller.tenant, caller.client, caller.subject] == ["acme", "desk", "u1"]`,
		`caller.roles + caller.groups + caller.scopes == ["agent", "day", "write"]`,
		`has(caller.claims.region) && !has(caller.claims.tier) && args.region in caller.claims.region`,
		`[tool.name, tool.publisher, tool.endpoint] == ["shop-order", "shop", "order"]`,
		`tool.idempotent && !tool.readOnly && !tool.destructive`,
		`has(args.note) && args.note == null && args.rush == true && args.lines.map(l, l.n) == [1, 2.5]`,
	} {
		condition := compile(t, expression)
		holds, err := condition.Holds(t.Context(), call)
		require.NoError(t, err, expression)
		assert.True(t, holds, expression)
		holds, err = condition.Holds(t.Context(), access.Call{})
		require.NoError(t, err, expression)
		assert.False(t, holds, expression)
	}
}

func TestAFailedEvaluationSaysWhyAndQuotesNoValue(t *testing.T) {
	for _, c := range []struct{ expression, arguments, want string }{
		{`args.amount <= 500`, `null`, `"amount" is absent`},
		{`args.amount <= 500`, `{"amount":"hunter2"}`, "line 1, column 13: a value is not of a type"},
		{`args.amount <= 500`, `{"amount":null}`, "a value is not of a type"},
		{`args.amount <= 500`, `{"amount":900,"amount":1}`, "each name once"},
		{`args.amount <= 500`, `["hunter2"]`, "not a JSON object"},
		{`args.amount <= 500`, `{"amount":[1,`, "not a JSON object"},
		{`args.a / args.b < 50`, `{"a":100,"b":3}`, "line 1, column 8: the result is too large or too precise"},
		{`args.a * args.a > 0`, `{"a":9007199254740993}`, "the result is too large or too precise"},
		{`args.a + args.b <= 500`, `{"a":500,"b":1e-20}`, "the result is too large or too precise"},
		{`args.a / args.b > 0`, `{"a":1.5,"b":0}`, "an operation failed"},
		{`int(args.a) > 0`, `{"a":"hunter2"}`, "an operation failed"},
		{`int(args.a) > 0`, `{"a":true}`, "an operation failed"},
		{`args.a * args.b > 0`, `{"a":"hunter2","b":2}`, "a value is not of a type"},
		{`args.l.all(a, (args.s + args.s + "a").size() > 0)`, `{"s":"` + strings.Repeat("a", 50000) + `","l":[1` + strings.Repeat(",1", 100) + `]}`, "costs more than the limit"},
		{`args.m[args.k] == 1`, `{"m":{},"k":"hunter2"}`, "a field is absent"},
		{`timestamp(args.at) > timestamp(0)`, `{"at":"hunter2"}`, "an operation failed"},
		{`args.l.all(a, args.l.all(b, a == b))`, `{"l":[1` + strings.Repeat(",1", 1000) + `]}`, "costs more than the limit"},
	} {
		holds, err := compile(t, c.expression).Holds(t.Context(), with(c.arguments))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.False(t, holds)
	}
}

func TestANameThatAnAPICouldTakeForOneThatIsReadFailsTheCondition(t *testing.T) {
	condition := compile(t, `args.lines.all(l, !has(l.price) || l.price < 5)`)
	for _, line := range []string{`{"Price":9}`, `{"price":1,"PRICE":9}`} {
		_, err := condition.Holds(t.Context(), with(`{"lines":[`+line+`]}`))
		assert.EqualError(t, err, "a name differs from args.lines[].price only in its case")
	}
	for _, condition := range []access.Condition{condition, compile(t, `args.price == 8 && args.Price == 9`)} {
		holds, err := condition.Holds(t.Context(), with(`{"lines":[{"price":1,"was":{"Price":9}}],"price":8,"Price":9}`))
		require.NoError(t, err)
		assert.True(t, holds)
	}
}

func TestALoopStopsWhenItsCallIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := compile(t, `args.l.all(n, n == 1)`).Holds(ctx, with(`{"l":[1`+strings.Repeat(",1", 1000)+`]}`))
	assert.ErrorIs(t, err, context.Canceled)
}

func BenchmarkHolds(b *testing.B) {
	condition, call := compile(b, "args.amount <= 500"), with(`{"order":"A-17","amount":19.90}`)
	b.ReportAllocs()
	for b.Loop() {
		if holds, err := condition.Holds(b.Context(), call); !holds {
			b.Fatal(err)
		}
	}
}

func BenchmarkHoldsAtTheCostLimit(b *testing.B) {
	condition, call := compile(b, "args.l.all(n, n == 1)"), with(`{"l":[1`+strings.Repeat(",1", 100_000)+`]}`)
	for b.Loop() {
		if _, err := condition.Holds(b.Context(), call); err == nil {
			b.Fatal("the limit was not reached")
		}
	}
}

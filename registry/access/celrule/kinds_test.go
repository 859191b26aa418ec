package celrule_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func mismatches(t *testing.T, expression string) string {
	t.Helper()
	s, err := shape.NewLibrary(nil).Compile(mapping.Endpoint{Input: json.RawMessage(`{"type":"object","properties":{
		"n":{"type":"number"}, "i":{"type":["integer","null"]}, "s":{"type":"string"}, "b":{"type":"boolean"}, "anything":{},
		"id":{"oneOf":[{"type":"string"},{"type":"integer"}]}, "tags":{"type":"array","items":{"type":"string"}}, "free":{"type":"object"},
		"lines":{"type":"array","items":{"type":"object","properties":{"qty":{"type":"integer"}}}},
		"prices":{"type":"object","additionalProperties":{"type":"number"}}}}`)}, mapping.Rules{}, nil)
	require.NoError(t, err)
	return strings.Join(toolrows.Mismatches(compile(t, expression), s.ArgumentTypes()), "\n")
}

func TestAnOperationThatNoValidArgumentSuitsIsAMismatch(t *testing.T) {
	for expression, want := range map[string]string{
		`args.n <= "100"`:                                "line 1, column 8: <= cannot take args.n (a number) and text; write a number without quotes",
		`tool.readOnly || "1" > args.i`:                  "> cannot take text and args.i (a number)",
		`args.s <= 100`:                                  "convert the argument with double(args.s)",
		`args.n != "100"`:                                "args.n (a number) is never equal to text",
		`args.b == "true"`:                               "write true or false without quotes",
		`args.n == args.s`:                               "args.n (a number) is never equal to args.s (text)",
		`args.i == caller.subject`:                       "is never equal to text",
		`args.tags == "a"`:                               `write "value" in args.tags`,
		`args.n in ["1", "2"]`:                           "args.n (a number) is looked for in a list, where there is only text; write a number without quotes",
		`args.i in caller.claims.accounts`:               "where there is only text; convert one side",
		`args.n <= caller.claims.limit[0]`:               "<= cannot take args.n (a number) and text; convert one side",
		`args.i in {"1": true}`:                          "where there is only text",
		`1 in args.prices`:                               "where there is only text",
		`1 in args.tags`:                                 "a number is looked for in args.tags (a list)",
		`"a" in args.s`:                                  "in cannot take text and args.s (text)",
		`args.n.startsWith("1")`:                         "startsWith cannot take args.n (a number) and text",
		`size(args.n) < 3`:                               "size cannot take args.n (a number)",
		`args.tags < 3`:                                  "write size(args.tags)",
		`args.s > timestamp("2030-01-01T00:00:00Z")`:     "timestamp(args.s)",
		`args.s * 2 < 9`:                                 "* cannot take args.s (text) and a number",
		`args.n * args.i <= "9"`:                         "<= cannot take a number and text",
		`args.n && tool.readOnly`:                        "&& cannot take args.n (a number)",
		`!args.s`:                                        "! cannot take args.s (text)",
		`args.s[0] == "a"`:                               "[…] cannot take args.s (text)",
		`args.s.all(c, c == "a")`:                        "args.s (text) has no items",
		`args.lines.all(l, l.qty <= "5")`:                "args.lines[].qty (a number)",
		`args.lines.map(l, l.qty).exists(q, q == "one")`: "args.lines[].qty (a number) is never equal",
		`args.prices["eur"] == "9"`:                      "args.prices.eur (a number)",
	} {
		assert.Contains(t, mismatches(t, expression), want, expression)
	}
}

func TestAnOperationThatSomeValidArgumentSuitsIsNoMismatch(t *testing.T) {
	for _, expression := range []string{
		`args.n <= 100 && args.i <= 0.5 && args.n == args.i && args.n * args.i / 2 < 9 && -args.n < 0 && args.i % 2 == 0`,
		`args.s != null && args.i == null && has(args.n) && "n" in args && !has(args.free.a) && size(args) > 0`,
		`args.id == 7 || args.id == "7" || args.id.startsWith("a") || args.n in [7, "7"] || args.n in []`,
		`args.anything == 1 || args.anything == "a" || args.free.a.b > 1 || args.anything.all(x, x == 1) || 1 in args.anything`,
		`args.s <= "100" && double(args.s) <= 100 && string(args.n) == "7"`,
		`timestamp(args.s) - timestamp(args.s) < duration("1h") && timestamp(args.s).getHours() < 9`,
		`"a" in args.tags && args.s in caller.roles && args.s in args.prices && args.tags + ["a"] != [] && args.tags[0].size() > 1`,
		`args.prices.all(k, k.startsWith("e") && args.prices[k] < 9) && args.prices.filter(k, k != "a")[0] == "b"`,
		`args.lines.exists_one(l, l.qty > 1) && args.lines.filter(l, has(l.qty)).size() > 0 && args.lines.map(l, l.qty > 1, l.qty) == [2]`,
		`(args.b ? args.n : args.s) == "a" && (args.b || !args.b) && args.b == true`,
		`type(args.n) == string ? args.n == "7" : args.n == 7`,
		`args.i in {1: 100, 2: 500} && args.n <= {1: 100, 2: 500}[args.i] && args.s in {"a": 1} && args.s in caller.claims`,
		`dyn(args.n) == "7"`,
		`args.tags.all(args, args.startsWith("a"))`,
	} {
		assert.Empty(t, mismatches(t, expression), expression)
	}
}

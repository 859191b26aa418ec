package jsontree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

func ExampleParse() {
	root, _ := jsontree.Parse([]byte(`{"id": 9007199254740993, "price": 1.10}`), jsontree.Strict, jsontree.MaxArgumentDepth)
	fmt.Printf("%s\n", root.Set("currency", jsontree.NewString("EUR")).JSON())
	// Output: {"id":9007199254740993,"price":1.10,"currency":"EUR"}
}

func TestParsedValuesKnowWhereTheyWereWritten(t *testing.T) {
	root, err := jsontree.Parse([]byte("{\"a/b\": [\n1,\n{\"c\": true}]}"), jsontree.Strict, 3)
	require.NoError(t, err)
	c := root.At("/a~1b/1/c")
	require.True(t, c.IsBool(true))
	jsontree.NewObject().Set("other", c)
	assert.Equal(t, "c", c.Key)
	assert.Equal(t, 3, c.Line)
	assert.Same(t, root, c.Parent.Parent.Parent)
	assert.Nil(t, root.At("/a~1b/2/c"))
}

func TestParseGivesTheLineOfAFault(t *testing.T) {
	for text, want := range map[string]string{
		"[\n[\n[]]]":          "line 3: it is nested too deep",
		"{}\n{}":              "line 2: there is more text",
		"[1,\n2,\nx]":         "line 3: jsontext: invalid character",
		"{\"a\":1,\n\"a\":2}": "line 2: jsontext: duplicate object member name",
	} {
		_, err := jsontree.Parse([]byte(text), jsontree.Strict, 2)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheFirstOfARepeatedKeyIsFoundInObjectsOfAnySize(t *testing.T) {
	for size := range 30 {
		members := []string{`"a":"first"`}
		for i := range size {
			members = append(members, fmt.Sprintf(`"k%d":%[1]d`, i))
		}
		text := "{" + strings.Join(members, ",") + `,"a":"second"}`
		root, err := jsontree.Parse([]byte(text), jsontree.RepeatedNames, 1)
		require.NoError(t, err)
		assert.Equal(t, text, string(root.JSON()))
		assert.Equal(t, "first", root.Get("a").Text)
		assert.Nil(t, root.Get("b"))
		assert.Equal(t, "first", root.Take("a").Text)
		assert.Equal(t, "second", root.Get("a").Text)
		for i := range size {
			assert.Equal(t, fmt.Sprint(i), root.Get(fmt.Sprint("k", i)).Text)
		}
	}
}

func TestMembersYieldsSlicesOfTheTextAndThenItsFault(t *testing.T) {
	const text = `{ "\u0061" : [1, 2] , "b": "x", "c": nul }`
	var got []string
	for m, err := range jsontree.Members([]byte(text), jsontree.Strict) {
		assert.Equal(t, text[m.Start:m.End], string(m.Value))
		got = append(got, fmt.Sprintf("%s=%s %t", m.Name, m.Value, err != nil))
	}
	assert.Equal(t, []string{"a=[1, 2] false", `b="x" false`, "= true"}, got)

	for m := range jsontree.Members([]byte(text), jsontree.Strict) {
		assert.Equal(t, "a", m.Name)
		break
	}
}

func TestDepthCountsNoBracketInAString(t *testing.T) {
	text := []byte(`[{"a":"\"[[[["},[],[]]`)
	assert.False(t, jsontree.DeeperThan(text, 2))
	assert.True(t, jsontree.DeeperThan(text, 1))
}

package document

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

func nodesOf(text string) (nodes int, valid bool) {
	var count func(*yaml.Node)
	count = func(n *yaml.Node) {
		nodes++
		for _, child := range n.Content {
			count(child)
		}
	}
	var documents []yaml.Node
	err := yaml.Load([]byte(text), &documents, yaml.WithAllDocuments())
	for i := range documents {
		count(&documents[i])
	}
	return nodes, err == nil
}

// The list is in a scalar or a comment, or it is values. The library says which.
func TestNoSpellingHidesValuesFromTheCount(t *testing.T) {
	const items = 200
	list := "[" + strings.Repeat("0,", items) + "0]"
	pieces := []string{
		"\n", "\n", "\n ", "\n  ", "\n   ", "\r\n", "\r", "\u2028", "\u0085", " ", "\t", "a", "é", "a: ", "b: ", "c:", ": ", ":", "- ", "-", "? ", "?",
		`"`, `"`, `'`, `''`, `\`, `"a"`, "|\n", "|\n ", "|1\n ", ">-\n  ", "|+2", "#", " #", "[", "]", "{", "}", ",", "&a ", "*a", "!t ", "!<t> ", "---", "...", "%",
	}
	random, shown, hidden := rand.New(rand.NewPCG(1, 0)), 0, 0
	some := func(most int) (text string) {
		for range random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 20_000 {
		before, after := some(8), some(4)
		if _, valid := nodesOf(before + "[0]" + after); !valid {
			continue
		}
		text := before + list + after
		nodes, _ := nodesOf(text)
		tokens, _, _ := countTokens(text, math.MaxInt)
		if nodes > items {
			shown++
			require.Greater(t, tokens, 2*items, "%q and %q", before, after)
		} else if tokens < items {
			hidden++
		}
	}
	assert.Greater(t, min(shown, hidden), 300)
}

func TestWhatIsQuotedIsNotCounted(t *testing.T) {
	quoted := strings.Repeat("{a: [b, c]} - d ", 100)
	for _, text := range []string{
		"a:\n  - text: |\n      " + quoted + "\n\n      '" + quoted + "\n    b: it's\n",
		"a: &a >2- # c\r\n    x\r\n  " + quoted + "\r\nb: *a",
		`{"a":"\"` + quoted + `", b: '''` + quoted + `'}`,
		"%YAML 1.1\n---\n? a\n: !!str x\n  " + strings.ReplaceAll(quoted, ":", "") + "\n...\n",
	} {
		_, valid := nodesOf(text)
		require.True(t, valid, text)
		tokens, _, _ := countTokens(text, math.MaxInt)
		assert.Less(t, tokens, 20, text)
	}
}

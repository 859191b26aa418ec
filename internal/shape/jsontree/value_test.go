package jsontree_test

import (
	"hash/maphash"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

func TestAValueReadsWhatANodeDoes(t *testing.T) {
	var same func(*jsontree.Node, jsontree.Value)
	same = func(n *jsontree.Node, v jsontree.Value) {
		require.Equal(t, n.Kind, v.Kind())
		require.Equal(t, len(n.Children), v.Len())
		switch n.Kind {
		case jsontree.Object:
			for key, member := range n.Members {
				same(member, v.Get(key))
			}
		case jsontree.Array:
			for i, item := range v.Items {
				same(n.Children[i], v.At(item.Offset()))
			}
		default:
			assert.Equal(t, n.Text, string(v.Chars()))
		}
	}
	small := ` { "a" : [ 1 , -2e3,true,null, [ ] ,{}] ,"\u0062\\":"]}\"\\", "":{"c":"` + strings.Repeat(`\"[`, 300) + `"}}`
	for _, text := range []string{"7", `"x"`, small, "[" + strings.Repeat(small+",\n", 5) + "0]"} {
		n, err := jsontree.Parse([]byte(text), jsontree.Strict, jsontree.AnyDepth)
		require.NoError(t, err)
		same(n, jsontree.Root([]byte(text)))
	}
}

func TestDecimalsCompareAsFractionsDo(t *testing.T) {
	numbers := strings.Fields(`0 -0 0.0e5 1 1.0 10e-1 0.1E+1 -1 -1.50 15 100 1e2 0.001 1e-400 -1e-400 1e400 0.99999999999999999999 9007199254740993 101 -100`)
	for _, a := range numbers {
		for _, b := range numbers {
			x, _ := new(big.Rat).SetString(a)
			y, _ := new(big.Rat).SetString(b)
			assert.Equal(t, x.Cmp(y), new(jsontree.Decimal).Set([]byte(a)).Compare(new(jsontree.Decimal).Set([]byte(b))), "%s and %s", a, b)
		}
	}
}

func TestValuesAreEqualHoweverTheyAreSpelled(t *testing.T) {
	alike := [][]string{
		{`1`, `1.0`, `10e-1`}, {`-1`}, {`"1"`, `"\u0031"`}, {`true`}, {`"true"`}, {`[]`, `[ ]`}, {`{}`}, {`[1,2]`}, {`[2,1]`}, {`[1,2,2]`},
		{`{"a":1,"b":[2]}`, `{"b":[2.0],"\u0061":1}`}, {`{"a":[2],"b":1}`}, {`{"a":1,"c":[2]}`}, {`{"a":1}`},
	}
	c := jsontree.NewComparer(maphash.MakeSeed())
	for i, these := range alike {
		for j, those := range alike {
			pair := jsontree.Root([]byte("[" + these[0] + "," + those[len(those)-1] + "]"))
			assert.Equal(t, i == j, c.Equal(pair.First(), pair.First().Next()), "%s", pair.Raw())
			assert.Equal(t, i == j, pair.HasRepeat(), "%s", pair.Raw())
		}
	}
}

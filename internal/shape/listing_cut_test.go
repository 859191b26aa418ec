package shape_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatIsRequiredShowsBelowTheCut(t *testing.T) {
	const deep = `{"type":"object","required":["terms"],"oneOf":[{"required":["a"]},{"required":["b"]}],"properties":{
		"a":{"type":"integer"},"b":{"type":"integer"},"note":{"type":"string"},
		"terms":{"type":"array","description":"Long.","items":{"required":["op"],"properties":{"op":{"enum":["In"]},"hint":{}}}}}}`
	nest := func(open, inner, end string) string { return strings.Repeat(open, 9) + inner + strings.Repeat(end, 9) }
	f := fixture{args: `"x":` + nest(`{"properties":{"x":`, deep, `}}`)}
	listed := f.shape(t).Input()
	assert.NotRegexp(t, "note|hint|Long", string(listed))

	for inner, valid := range map[string]bool{
		`{"a":1,"terms":[{"op":"In"}]}`:                     true,
		`{"b":1,"note":"n","terms":[{"op":"In","hint":1}]}`: true,
		`{"a":1}`:                        false,
		`{"terms":[]}`:                   false,
		`{"a":"one","terms":[]}`:         false,
		`{"a":1,"terms":[{}]}`:           false,
		`{"a":1,"terms":[{"op":"Out"}]}`: false,
	} {
		arguments := `{"x":` + nest(`{"x":`, inner, `}`) + `}`
		assert.Equal(t, valid, f.faults(t, arguments) == "", "the schema: %s", inner)
		assert.Equal(t, valid, judge(t, listed).Validate(parsed(t, []byte(arguments))) == nil, "the listing: %s", inner)
	}
}

func TestACutListingFindsWhatAUnionWithinAnAllOfRequires(t *testing.T) {
	const deep = `{"properties":{"a":{"enum":["A"]},"b":{"enum":["B"]},"c":{}},
		"allOf":[{"oneOf":[{"required":["a"]},{"required":["b"]}]},{"required":["c"]}]}`
	f := fixture{args: `"x":` + strings.Repeat(`{"properties":{"x":`, 9) + deep + strings.Repeat(`}}`, 9)}
	assert.Contains(t, string(f.shape(t).Input()), `"a":{"enum":["A"]},"b":{"enum":["B"]}`)
}

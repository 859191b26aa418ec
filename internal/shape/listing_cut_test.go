package shape_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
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

// oneOf is an object that takes exactly one of some members, given as names and definitions.
func oneOf(members ...string) json.RawMessage {
	var properties, branches []string
	for i := 0; i < len(members); i += 2 {
		properties = append(properties, fmt.Sprintf(`%q:{"$ref":"#/$defs/%s"}`, members[i], members[i+1]))
		branches = append(branches, fmt.Sprintf(`{"required":[%q]}`, members[i]))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"oneOf":[%s]}`, strings.Join(properties, ","), strings.Join(branches, ","))
}

func TestACutListingShowsEachAlternativeWholeOnceAndNamesItElsewhere(t *testing.T) {
	var fields []string
	for i := range 600 {
		fields = append(fields, fmt.Sprintf(`"item:field%d"`, i))
	}
	s, _, err := shape.NewLibrary(map[string]json.RawMessage{
		"Filter": oneOf("not", "Filter", "all", "Filter", "any", "Filter", "eq", "Test", "lt", "Test", "gt", "Test", "has", "Test"),
		"Test":   oneOf("field", "Field", "index", "Index", "tag", "Index"),
		"Field":  []byte(`{"type":"object","required":["uri"],"properties":{"uri":{"enum":[` + strings.Join(fields, ",") + `]}}}`),
		"Index":  []byte(`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`),
	}).Resolve(mapping.Endpoint{Input: []byte(`{"type":"object","properties":{"where":{"$ref":"#/$defs/Filter"}}}`)}, mapping.Rules{}, nil)
	require.NoError(t, err)
	listed := string(s.Input())
	assert.Equal(t, 1, strings.Count(listed, "item:field599"))
	assert.Contains(t, listed, "Further alternatives, as described elsewhere: field.")
	assert.NotContains(t, listed, `{"type":"object"}`, "nothing is shown without what it requires")

	judged := judge(t, s.Input())
	for depth := range 12 {
		for test, valid := range map[string]bool{
			`{"eq":{"field":{"uri":"item:field7"}}}`: true, `{"gt":{"tag":{"n":1}}}`: true,
			`{}`: false, `{"lt":{}}`: false, `{"lt":{"index":{}}}`: false, `{"lt":{"index":{"n":1},"tag":{"n":1}}}`: false,
		} {
			where := strings.Repeat(`{"not":`, depth) + test + strings.Repeat(`}`, depth)
			accepted := judged.Validate(parsed(t, []byte(`{"where":`+where+`}`))) == nil
			if valid || depth < 2 { // Deeper down, a listing may accept more.
				assert.Equal(t, valid, accepted, where)
			}
		}
	}
}

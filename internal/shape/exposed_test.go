package shape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASourcePathIsToldUnderItsExposedNames(t *testing.T) {
	s := fixture{
		args:  `"people":{"type":"array","items":{"$ref":"#/$defs/Person"}},"a.b":{"type":"string"}`,
		rules: `{"request":{"people":{"as":"staff"},"people[].home.zip_cd":{"as":"postcode"},"people[].ssn":{"hide":true},"a.b":{"as":"c"}}}`,
	}.shape(t)
	for source, exposed := range map[string]string{
		"people[2].home.zip_cd": "staff[2].home.postcode",
		"people[0].ssn":         "staff[0]",
		"people[0].nm":          "staff[0].nm",
		"a.b":                   "c",
		"other[1][2].x":         "other[1][2].x",
		"":                      "",
	} {
		assert.Equal(t, exposed, s.Exposed(source))
	}
}

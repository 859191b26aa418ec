package shape_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPatternMatchesAsInPackageRegexp(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(1, 0))}
	join := func(from []string, most int) (text string) {
		for range d.IntN(most) {
			text += d.pick(from)
		}
		return text
	}
	parts := strings.Fields(`a b é . [^a] \w \b \B ^ $ * + ? *? {2} {1,3} | (a|b) (a*) (?i) (?m) (?s) () \n [^\s\S]`)
	for range 1000 {
		source := join(parts, 6)
		want, err := regexp.Compile(source)
		if err != nil {
			continue
		}
		v := fixture{args: fmt.Sprintf(`"v":{"pattern":%q}`, source)}.validator(t)
		for range 10 {
			text := join([]string{"a", "a", "b", "A", "é", " ", "\n"}, 6)
			require.Equal(t, want.MatchString(text), v.ValidateFull(fmt.Appendf(nil, `{"v":%q}`, text)) == nil, "%s on %q", source, text)
		}
	}
}

func TestMultiplesAreExact(t *testing.T) {
	numbers := strings.Fields(`1 3 7 10 0.1 0.01 0.25 19.99 1024 0.0009765625 1e300 3e-300 21e20 123456789012345678901234567890 246913578024691357802469135780`)
	for _, divisor := range numbers {
		v := fixture{args: `"v":{"multipleOf":` + divisor + `}`}.validator(t)
		for _, number := range append(numbers, "0", "-21") {
			x, _ := new(big.Rat).SetString(number)
			y, _ := new(big.Rat).SetString(divisor)
			assert.Equal(t, x.Quo(x, y).IsInt(), v.Validate([]byte(`{"v":`+number+`}`)) == nil, "%s by %s", number, divisor)
		}
	}
}

func TestACostlyPatternIsMatchedLastAndNeverAssumedInTheEnd(t *testing.T) {
	const costly = `{"pattern":"[a-z]{1,999}@"}`
	long, huge := `"`+strings.Repeat("a", 2000)+`"`, `"`+strings.Repeat("a", 200_000)+`"`
	for _, c := range [][3]string{
		{`{"allOf":[` + costly + `,{"maxLength":320}]}`, huge, "v: must have at most 320 characters"},
		{`{"items":` + costly + `,"maxItems":1}`, `[` + huge + `,` + huge + `]`, "v: must have at most 1 item"},
		{`{"maxLength":1,"pattern":"^b"}`, `"aa"`, "v: must have at most 1 character; v: must match the pattern ^b"},
		{`{"pattern":"^b"}`, long, "v: must match the pattern ^b"},
		{`{"anyOf":[{"pattern":"^b"},{"type":"null"}]}`, long, "v: must match the pattern ^b"},
		{`{"not":{"pattern":"^b"}}`, long, ""},
		{`{"if":{"pattern":"^b"},"then":false}`, long, ""},
		{`{"contains":{"pattern":"^b"},"maxContains":1}`, `["b",` + long + `]`, ""},
	} {
		assert.Equal(t, c[2], fixture{args: `"v":` + c[0]}.validator(t).ValidateFull([]byte(`{"v":`+c[1]+`}`)).Error(), c[0])
	}
}

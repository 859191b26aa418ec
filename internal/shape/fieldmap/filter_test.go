package fieldmap

import (
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
)

func TestANamesFilterAdmitsItsOtherCases(t *testing.T) {
	for r := range rune(0x3000) {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			a, b := string(r), string(other)
			for name, variant := range map[string]string{a: b, a + "_x": b + "_X", "x_" + a: "X_" + b, "x" + a + "y": "x" + b + "y"} {
				require.NotZero(t, filterOf(name)&filterOf([]byte(variant)), "%q and %q", name, variant)
			}
		}
	}
}

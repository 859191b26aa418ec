package soap

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// maxExponent bounds the digits that writing out an exponent can add.
const maxExponent = 1000

// withoutExponent rewrites a JSON number for xs:decimal, which has none.
func withoutExponent(number string) (plain string, ok bool) {
	mantissa, exponent, found := strings.Cut(strings.ToLower(number), "e")
	if !found {
		return number, true
	}
	shift, err := strconv.Atoi(exponent)
	if err != nil || shift > maxExponent || shift < -maxExponent {
		return "", false
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits, point := whole+fraction, len(whole)+shift
	digits = strings.Repeat("0", max(-point, 0)) + digits + strings.Repeat("0", max(point-len(digits), 0))
	point = max(point, 0)
	return joinNumber(len(unsigned) < len(mantissa), digits[:point], digits[point:]), true
}

var xmlNumber = regexp.MustCompile(`^([+-]?)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$`)

// jsonNumber rewrites the forms that XML allows and JSON does not, such as +5,
// 007 and .5.
func jsonNumber(text string) (number string, ok bool) {
	m := xmlNumber.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return "", false
	}
	return joinNumber(m[1] == "-", m[2], m[3]) + m[4], true
}

func joinNumber(negative bool, whole, fraction string) string {
	number := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if negative {
		number = "-" + number
	}
	if fraction != "" {
		number += "." + fraction
	}
	return number
}

package names

import "strings"

// MethodOverride reports whether servers take a header, a query parameter or a
// field of a body with this name for the request's method.
func MethodOverride(name string) bool {
	// PHP drops leading spaces, reads a dot or a space as an underscore, and takes
	// what is in brackets for an index. CGI reads a hyphen as an underscore.
	name, _, _ = strings.Cut(strings.TrimLeft(name, " "), "[")
	for _, known := range [...]string{"_method", "_httpmethod", "$httpmethod", "x_http_method", "x_http_method_override", "x_method_override"} {
		if len(name) == len(known) && strings.EqualFold(strings.Map(underscore, name), known) {
			return true
		}
	}
	return false
}

func underscore(r rune) rune {
	if r == '-' || r == '.' || r == ' ' {
		return '_'
	}
	return r
}

// Package names holds the rules for what things may be called.
package names

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// MaxLength is the longest name of any kind.
const MaxLength = 64

var (
	identifier = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	metaTools  = []string{"describe_tools", "search_tools", "call_tool", "read_result"}
)

// Slug checks the name of a tenant or a secret. The two are joined into the
// name of an environment variable, which this form keeps unambiguous.
func Slug(name string) error {
	return check(name, isSlug, "lower-case letters and digits, with single hyphens between them")
}

// isSlug is no regular expression, because each call may ask it twice.
func isSlug(name string) bool {
	for word := range strings.SplitSeq(name, "-") {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
			return false
		}
	}
	return true
}

// Identifier checks the name of an object, an endpoint or an argument against
// the form that every major AI client accepts.
func Identifier(name string) error {
	return check(name, identifier.MatchString, "letters, digits, _ and -")
}

// Pattern checks an identifier that may have wildcards, as [Match] takes it.
func Pattern(pattern string) error {
	fits := func(pattern string) bool { return identifier.MatchString(strings.ReplaceAll(pattern, "*", "_")) }
	return check(pattern, fits, "letters, digits, _ and -, and * for any text")
}

// Tool checks a tool's name. Beyond being an identifier, it must not be
// mistakable for a meta-tool, or for a tool that is listed by its UUID.
func Tool(name string) error {
	switch {
	case slices.Contains(metaTools, name):
		return fmt.Errorf("%q is the name of a built-in tool; choose another", name)
	case len(name) == len(uuid.Nil.String()) && uuid.Validate(name) == nil:
		return fmt.Errorf("%q has the form of a UUID; choose another name", name)
	}
	return Identifier(name)
}

func check(name string, fits func(string) bool, allowed string) error {
	switch {
	case name == "":
		return fmt.Errorf("a name is required: use %s", allowed)
	case !fits(name):
		return fmt.Errorf("%.100q is not a valid name: use %s", name, allowed)
	case len(name) > MaxLength:
		return fmt.Errorf("%.100q has %d characters; the most is %d", name, len(name), MaxLength)
	}
	return nil
}

package document

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A mistake is something that copying or typing leaves in a line, and that the
// parsers report obscurely.
type mistake struct {
	line  *regexp.Regexp
	cause string
}

var (
	fence   = mistake{regexp.MustCompile("^```"), "this is a Markdown code fence: remove it, and the one at the other end"}
	tab     = mistake{regexp.MustCompile(`^ *\t`), "a tab indents this line, and YAML allows only spaces: replace the tabs"}
	comment = mistake{
		regexp.MustCompile(`^(?:[^"'#]|"(?:[^"\\]|\\.)*")*?(?:^|[\s,{\[])(?://|/\*)(?:\s|\*|$)|^\s*(?://|/\*)[^:]*$`),
		"JSON and YAML have no // or /* comments: remove this one",
	}
	noBreak = mistake{
		regexp.MustCompile(`^[ \t-]*(?:[^\s:]+:)?\x{a0}`),
		"a no-break space (U+00A0) stands where a space should, as in text copied from a web page: replace each with a space",
	}
	star     = mistake{regexp.MustCompile(`(?:\[|[-:] )\s*\*\s*(?:[],}]|$)`), `in YAML a bare * is an alias: write "*"`}
	variable = mistake{
		regexp.MustCompile(`^(?:[^"'#]|"(?:[^"\\]|\\.)*"|'[^']*')*\$\{\w+\}[^"'#{\[]*[,}\]]`),
		`within { } or [ ], a value that has ${…} needs quotes, as in {url: "${URL}"}`,
	}

	jsonMistakes = []mistake{fence, comment, noBreak, variable}
	yamlMistakes = []mistake{fence, tab, comment, noBreak, star, variable}
)

// findMistake explains why parsing failed on a line, or returns nil. A parser may
// notice a mistake only a line or two further on.
func findMistake(text string, failed int, mistakes []mistake) error {
	const lookBack = 2
	number := 0
	for line := range strings.Lines(text) {
		if number++; number > failed {
			break
		}
		for _, s := range mistakes {
			if number >= failed-lookBack && s.line.MatchString(line) {
				return errorf(number, "%s", s.cause)
			}
		}
	}
	return nil
}

// checkSpaces refuses a member in which a no-break space is valid YAML with
// another meaning: as indentation it joins the key, and after a colon it turns
// an object into text.
func checkSpaces(key, value *yaml.Node) error {
	for _, y := range []*yaml.Node{key, value} {
		startsLine := y == key || y.Line > key.Line
		if startsLine && y.Kind == yaml.ScalarNode && y.Style == 0 && strings.Contains(y.Value, "\u00a0") && noBreak.line.MatchString(y.Value) {
			return errorf(y.Line, "%s", noBreak.cause)
		}
	}
	return nil
}

package validate

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// patternTime is how long one call may spend on patterns that backtrack.
const patternTime = 250 * time.Millisecond

const tooSlow = "takes too long to check against its pattern; send shorter or fewer values"

// A pattern runs in linear time if it can, and otherwise backtracks under a
// time limit. The limit's clock is a goroutine of regexp2's, which ends by
// itself within two seconds of the last such match.
type pattern struct {
	source       string
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

// patterns are compiled patterns by their source. An API repeats a few, and each takes kilobytes.
type patterns map[string]*pattern

func (known patterns) compile(source string) (p *pattern, err error) {
	if p = known[source]; p == nil {
		if p, err = compilePattern(source); err == nil {
			known[source] = p
		}
	}
	return p, err
}

func compilePattern(source string) (*pattern, error) {
	if linear, err := regexp.Compile(source); err == nil {
		return &pattern{source: source, linear: linear}, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		// Without the Unicode flag, ECMAScript allows more escapes.
		if re, err = regexp2.Compile(source, regexp2.ECMAScript); err != nil {
			return nil, fmt.Errorf("%.200q is not a regular expression: %w", source, err)
		}
	}
	re.MatchTimeout = patternTime
	return &pattern{source: source, backtracking: re}, nil
}

func (p *pattern) String() string { return p.source }

// MatchString abandons the validation if the match cannot be decided.
func (p *pattern) MatchString(text string) bool {
	if p.linear != nil {
		return p.linear.MatchString(text)
	}
	matched, err := p.backtracking.MatchString(text)
	if err != nil {
		panic(overLimit{reason: "a value " + tooSlow})
	}
	return matched
}

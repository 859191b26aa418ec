package sample

import (
	"regexp"
	"regexp/syntax"
	"unicode"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Regexp compiles a pattern of JSON Schema, which may use more than Go's regexp has.
func Regexp(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	return ecmaRegexp{re}, nil
}

type ecmaRegexp struct{ *regexp2.Regexp }

func (re ecmaRegexp) MatchString(text string) bool {
	matched, err := re.Regexp.MatchString(text)
	return matched && err == nil
}

var (
	lookaround    = regexp.MustCompile(`\(\?<?[=!]`)
	unicodeEscape = regexp.MustCompile(`\\u([[:xdigit:]]{4})`)
)

// matching guesses at a text of some least length that matches a pattern. Lookaround
// is ignored, and left to validation.
func (g *generator) matching(pattern string, least int) (string, error) {
	const skipped = "lookaround"
	pattern = lookaround.ReplaceAllString(pattern, "(?P<"+skipped+">")
	re, err := syntax.Parse(unicodeEscape.ReplaceAllString(pattern, `\x{$1}`), syntax.Perl)
	if err != nil {
		return "", err
	}

	var text []rune
	var write func(re *syntax.Regexp)
	repeat := func(re *syntax.Regexp, low, high int) {
		want := low + g.IntN(4)
		for i := 0; i != high && (i < want || len(text) < least && i < least); i++ {
			write(re.Sub[0])
		}
	}
	write = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpLiteral:
			text = append(text, re.Rune...)
		case syntax.OpCharClass:
			text = append(text, g.member(re.Rune)...)
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			text = append(text, g.member([]rune{'a', 'z'})...)
		case syntax.OpAlternate:
			write(pick(g, re.Sub))
		case syntax.OpQuest:
			repeat(re, 0, g.IntN(2))
		case syntax.OpStar, syntax.OpPlus:
			repeat(re, 1, -1)
		case syntax.OpRepeat:
			repeat(re, re.Min, re.Max)
		default:
			if re.Name != skipped {
				for _, sub := range re.Sub {
					write(sub)
				}
			}
		}
	}
	write(re)
	return string(text), nil
}

// member picks a character from pairs of bounds, a visible one of ASCII if there is any.
func (g *generator) member(ranges []rune) []rune {
	var visible []rune
	for i := 0; i < len(ranges); i += 2 {
		for r := max(ranges[i], '!'); r <= ranges[i+1] && r < unicode.MaxASCII; r++ {
			visible = append(visible, r)
		}
	}
	if visible == nil {
		return ranges[:min(1, len(ranges))]
	}
	return []rune{pick(g, visible)}
}

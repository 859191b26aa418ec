package xsd

import (
	"regexp"
	"strings"
)

var (
	// patternToken matches one escape, one quantifier in braces, or one character.
	patternToken = regexp.MustCompile(`(?s)\\[pP]\{[^}]*\}|\\.|\{\d+(?:,\d*)?\}|\(\?:?|.`)
	category     = regexp.MustCompile(`^\\[pP]\{[LMNPZSC][a-z]?\}$`)
)

// Pattern translates a pattern facet into an anchored expression that means the
// same in ECMAScript and in Go. It reports false if it cannot, as for the
// subtraction of classes and most Unicode blocks.
func Pattern(facet string) (string, bool) {
	// XML Schema takes these literally, but whoever writes them mostly means anchors.
	if strings.HasPrefix(facet, "^") || strings.HasSuffix(facet, "$") && !strings.HasSuffix(facet, `\$`) {
		return "", false
	}
	const longest = 10_000
	if len(facet) > longest {
		return "", false
	}
	var out strings.Builder
	inClass, depth := false, 0
	tokens := patternToken.FindAllString(facet, -1)
	for i, token := range tokens {
		switch {
		case token[0] == '\\':
			if token = escape(token, inClass); token == "" {
				return "", false
			}
		case token == "[" && inClass, token == "(?" && !inClass:
			return "", false
		case token == "[":
			inClass = true
		case token == "]" && inClass:
			inClass = false
		case token == "-" && inClass && (isClass(tokens[i-1]) || i+1 < len(tokens) && isClass(tokens[i+1])):
			token = `\-`
		case inClass:
		case token == ".":
			token = `[^\n\r]`
		case token[0] == '(':
			depth++
		case token == ")":
			if depth--; depth < 0 {
				return "", false
			}
		case len(token) == 1 && strings.ContainsAny(token, "^${}]"):
			token = `\` + token
		}
		out.WriteString(token)
	}
	translated := "^(?:" + out.String() + ")$"
	_, err := regexp.Compile(translated)
	return translated, err == nil
}

// isClass reports whether a token is an escape that stands for many characters.
func isClass(token string) bool {
	return len(token) > 1 && token[0] == '\\' && strings.ContainsRune("dDsSwWiIcCpP", rune(token[1]))
}

// escape translates an escape sequence, or returns "".
func escape(token string, inClass bool) string {
	switch {
	case token == `\-` && !inClass:
		return "-"
	case len(token) == 2 && strings.ContainsAny(token[1:], `nrtdD\|.?*+(){}-[]^$/`), category.MatchString(token):
		return token
	case len(token) == 2 && strings.ContainsAny(token[1:], " !\"#%&',:;<=>@_`~"):
		return token[1:]
	case !isClass(token):
		return ""
	}
	var class string
	switch strings.ToLower(token[1:2]) + token[2:] {
	case "s":
		class = ` \t\n\r`
	case "w":
		class = `\p{L}\p{M}\p{N}\p{S}`
	case "i":
		class = `\p{L}_:`
	case "c":
		class = `\p{L}\p{M}\p{Nd}._:\-`
	case "p{IsBasicLatin}":
		class = `\x00-\x7F`
	case "p{IsLatin-1Supplement}":
		class = `\x80-\xFF`
	default:
		return ""
	}
	switch negated := token[1] < 'a'; {
	case negated && inClass && token == `\S`:
		return token
	case negated && inClass:
		return ""
	case negated:
		return "[^" + class + "]"
	case inClass:
		return class
	}
	return "[" + class + "]"
}

package uri

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxVariables bounds, with [MaxLength], the time that a match takes.
const maxVariables = 64

// A Template is an RFC 6570 URI template whose variables are strings. It matches what MCP's
// SDKs do, which is more than the RFC would expand: users://{email} takes a bare "@".
type Template struct {
	// literals has one more item than expressions, and they alternate.
	literals    []string
	expressions []expansion
	variables   []string
	// A variable takes as little as it can in exact. In greedy, one before a literal takes as much.
	exact, greedy *regexp.Regexp
	// loose is what wide is made from. See [Template.loosen].
	loose        Loose
	wide, narrow Pattern
}

// An expansion is one expression in braces.
type expansion struct {
	operator
	variables []variable
}

type variable struct {
	name     string
	exploded bool
}

// An operator is a row of the table in RFC 6570, appendix A.
type operator struct {
	first, separator     string
	named, keepsReserved bool
}

var operators = map[byte]operator{
	'+': {"", ",", false, true},
	'#': {"#", ",", false, true},
	'.': {".", ".", false, false},
	'/': {"/", "/", false, false},
	';': {";", ";", true, false},
	'?': {"?", "&", true, false},
	'&': {"&", "&", true, false},
}

func (o operator) isQuery() bool { return o.separator == "&" }

var variableSpec = regexp.MustCompile(`^\s*(\w[\w.%-]*)(\*|:\d+)?\s*$`)

// ParseTemplate returns the template, or says what is wrong with it.
func ParseTemplate(text string) (*Template, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the URI template is longer than %d bytes", MaxLength)
	}
	t := &Template{literals: expression.Split(text, -1)}
	for i, literal := range t.literals {
		if strings.ContainsAny(literal, "{}") {
			return nil, errors.New("the URI template has a brace without its partner, or an empty pair")
		}
		t.literals[i] = normalEncoding(literal)
	}
	count := 0
	for _, braced := range expression.FindAllString(text, -1) {
		list := braced[1 : len(braced)-1]
		e := expansion{operator: operator{separator: ","}}
		if o, found := operators[list[0]]; found {
			e.operator, list = o, list[1:]
		}
		for spec := range strings.SplitSeq(list, ",") {
			parts := variableSpec.FindStringSubmatch(spec)
			if parts == nil {
				return nil, fmt.Errorf("%.40q in the URI template is no variable", spec)
			}
			if count++; count > maxVariables {
				return nil, fmt.Errorf("the URI template has more than %d variables", maxVariables)
			}
			if e.variables = append(e.variables, variable{parts[1], parts[2] == "*"}); !slices.Contains(t.variables, parts[1]) {
				t.variables = append(t.variables, parts[1])
			}
		}
		t.expressions = append(t.expressions, e)
	}
	t.exact, t.greedy, t.loose = t.exactPattern(false), t.exactPattern(true), t.loosen(false)
	t.wide, t.narrow = newPattern(t.loose), newPattern(t.loosen(true))
	return t, nil
}

// Variables returns the names of the variables, in order. They must not be changed.
func (t *Template) Variables() []string { return t.variables }

// Specificity is how much of a URI the template spells out.
func (t *Template) Specificity() (bytes int) {
	for _, literal := range t.literals {
		bytes += len(literal)
	}
	return bytes
}

// exactPattern has a group for each variable, except that a query has one for all of its own.
func (t *Template) exactPattern(greedy bool) *regexp.Regexp {
	head := components.FindStringSubmatch(strings.Join(t.literals, "\x00"))
	caseless := len(head[1]) + len(head[2]) // The scheme and the host.
	var pattern strings.Builder
	var inQuery bool
	for i, literal := range t.literals {
		n := min(max(caseless, 0), len(literal))
		caseless -= len(literal) + 1
		fmt.Fprintf(&pattern, "(?i:%s)%s", regexp.QuoteMeta(literal[:n]), regexp.QuoteMeta(literal[n:]))
		if inQuery = inQuery || strings.Contains(literal, "?"); i < len(t.expressions) {
			pattern.WriteString(t.expressions[i].pattern(inQuery, greedy && t.literals[i+1] != ""))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}

func (e expansion) pattern(inQuery, greedy bool) (pattern string) {
	if e.isQuery() {
		return `([?&][^#]*?)?`
	}
	for i, v := range e.variables {
		lead, value := e.separator, `[^/?#]+?`
		if i == 0 {
			lead = e.first
		}
		switch {
		case e.keepsReserved:
			value = `.*?`
		case inQuery: // It must not add a parameter.
			value = `[^/?#&]+?`
		case v.exploded:
			value = `[^?#]+?`
		case e.first == ".":
			value = `[^/?#.]+?`
		}
		if greedy && i == len(e.variables)-1 {
			value = strings.TrimSuffix(value, "?")
		}
		if e.named {
			lead += v.name + "="
		}
		if lead == "" {
			pattern += "(" + value + ")"
		} else {
			pattern += "(?:" + regexp.QuoteMeta(lead) + "(" + value + "))?"
		}
	}
	return pattern
}

// Match returns the decoded values of the variables in a URI that is [Clean]. No URI
// matches in which a variable has two values, or one that climbs out of its place.
func (t *Template) Match(uri string) (values map[string]string, ok bool) {
	groups := t.exact.FindStringSubmatch(uri)
	if groups == nil || Climbs(uri) { // A literal or another variable may have half of the "..".
		return nil, false
	}
	values = map[string]string{}
	set := func(name, encoded string) bool {
		value := decoded(encoded)
		earlier, repeated := values[name]
		values[name] = value
		return (!repeated || earlier == value) && utf8.ValidString(value) && !strings.Contains(value, "\x00") && !Climbs(encoded)
	}
	for _, e := range t.expressions {
		if !e.isQuery() {
			for _, v := range e.variables {
				if groups = groups[1:]; groups[0] != "" && !set(v.name, groups[0]) {
					return nil, false
				}
			}
			continue
		}
		if groups = groups[1:]; groups[0] == "" {
			continue
		}
		for parameter := range strings.SplitSeq(groups[0][1:], "&") {
			if name, value, _ := strings.Cut(parameter, "="); !t.takesInQuery(name) || !set(name, value) {
				return nil, false
			}
		}
	}
	return values, true
}

func (t *Template) takesInQuery(name string) bool {
	return slices.ContainsFunc(t.expressions, func(e expansion) bool {
		return e.isQuery() && slices.ContainsFunc(e.variables, func(v variable) bool { return v.name == name })
	})
}

// IsAmbiguous reports whether a server may find other values in a URI than [Template.Match] does.
// In x://{org}-{name}, the name of x://a-b-c is "b-c" to some, and "c" to others.
func (t *Template) IsAmbiguous(uri string) bool {
	return !slices.Equal(t.exact.FindStringSubmatch(uri), t.greedy.FindStringSubmatch(uri))
}

// Expand returns the URI for some values. A variable without one is left out.
func (t *Template) Expand(values map[string]string) string {
	var uri strings.Builder
	for i, e := range t.expressions {
		uri.WriteString(t.literals[i])
		lead := e.first
		for _, v := range e.variables {
			value, defined := values[v.name]
			if !defined {
				continue
			}
			if uri.WriteString(lead); e.named {
				uri.WriteString(v.name + "=")
			}
			uri.WriteString(e.encode(v, value))
			lead = e.separator
		}
	}
	return uri.String() + t.literals[len(t.expressions)]
}

func (e expansion) encode(v variable, value string) string {
	if e.keepsReserved {
		return normalEncoding(strings.ReplaceAll(value, "%", "%25"))
	}
	encoded := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	if v.exploded && !e.named {
		return strings.ReplaceAll(encoded, "%2F", "/")
	}
	return encoded
}

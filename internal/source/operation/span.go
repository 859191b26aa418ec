package operation

import (
	"net/http"
	"net/url"
	"strings"
)

// span stands for a variable such as {+name}, whose value may be several segments. An
// operation's name has [variable] in its place, so that its spelling changes no name.
const span = "{+}"

// Spans reports whether a path template has a variable that may be several segments.
func Spans(template string) bool { return strings.Contains(template, "{+") }

// Spanned is [REST], except that it tells such a variable from the others.
func Spanned(targetURL, method, template string) string {
	return named(targetURL, method, template, func(written string) string {
		if Spans(written) {
			return span
		}
		return variable
	})
}

func named(targetURL, method, template string, anonymous func(variable string) string) string {
	template, _, _ = strings.Cut(template, "?")
	template, _, _ = strings.Cut(template, "#")
	if unescaped, err := url.PathUnescape(template); err == nil {
		template = unescaped
	}
	return strings.ToUpper(method) + " " + address(targetURL, namedVariable.ReplaceAllStringFunc(template, anonymous))
}

// Spanned returns p with the variables of a template that may be several segments, if it has any and p was made from it.
func (p Pattern) Spanned(template string) (_ Pattern, ok bool) {
	if !Spans(template) {
		return p, false
	}
	base, ok := strings.CutSuffix(p.Path, Parse(REST("", http.MethodGet, template)).Path)
	p.Path = base + Parse(Spanned("", http.MethodGet, template)).Path
	return p, ok
}

// spanFits is [Fits] for a template with a span. It takes time in proportion to the product of their lengths.
func spanFits(template, requested string) bool {
	if !strings.HasPrefix(requested, template[:strings.IndexByte(template, '{')]) ||
		!strings.HasSuffix(requested, template[strings.LastIndexByte(template, '}')+1:]) {
		return false
	}
	// reached says, for each length, whether so much of the request fits the template so far.
	reached := make([]bool, len(requested)+1)
	reached[0] = true
	for template != "" {
		if rest, ok := strings.CutPrefix(template, span); ok || strings.HasPrefix(template, variable) {
			for i := range len(requested) {
				reached[i+1] = reached[i+1] || reached[i] && (ok || requested[i] != '/')
			}
			if template = rest; !ok {
				template = rest[len(variable):]
			}
			continue
		}
		length := 1 + strings.IndexByte(template[1:]+"{", '{')
		for end := len(requested); end >= 0; end-- {
			reached[end] = end >= length && reached[end-length] && requested[end-length:end] == template[:length]
		}
		template = template[length:]
	}
	return reached[len(requested)]
}

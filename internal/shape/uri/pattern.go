package uri

import (
	"regexp"
	"slices"
	"strings"
)

// These stand for a wildcard or an expression while a text is loosened. They are for
// private use, so no Unicode form changes them.
const anything, oneSegment = "\uE000", "\uE001"

var wildcards = strings.NewReplacer(anything, ".*", oneSegment, "[^/]*")

// A Pattern is a [Loose] with wildcards.
type Pattern struct {
	path       *regexp.Regexp
	parameters []*regexp.Regexp
}

// Glob returns the pattern of a URI in which * is any text.
func Glob(text string) Pattern { return newPattern(Loosen(strings.ReplaceAll(text, "*", anything))) }

func newPattern(l Loose) (p Pattern) {
	compile := func(lead, text string) *regexp.Regexp {
		return regexp.MustCompile("^" + lead + wildcards.Replace(regexp.QuoteMeta(text)) + "$")
	}
	// A path without a scheme has been given a slash. Its first wildcard may stand for the scheme.
	p.path = compile("/?", strings.TrimPrefix(l.Path, "/"))
	for _, parameter := range l.parameters {
		p.parameters = append(p.parameters, compile("", parameter))
	}
	return p
}

// Covers reports whether a server may take a URI for one of the pattern's.
func (p Pattern) Covers(l Loose) bool {
	return p.path.MatchString(l.Path) &&
		!slices.ContainsFunc(p.parameters, func(r *regexp.Regexp) bool { return !slices.ContainsFunc(l.parameters, r.MatchString) })
}

// loosen returns the template's loose form. With narrow, a plain variable stays within its segment.
func (t *Template) loosen(narrow bool) Loose {
	var text strings.Builder
	for i, e := range t.expressions {
		switch text.WriteString(t.literals[i]); {
		case e.named || e.first == "#":
		case narrow && !e.keepsReserved && e.first != "/" && !slices.ContainsFunc(e.variables, func(v variable) bool { return v.exploded }):
			text.WriteString(oneSegment)
		default:
			text.WriteString(anything)
		}
	}
	return Loosen(text.String() + t.literals[len(t.expressions)])
}

// Claims reports whether a server may take a URI for this template's, though it is read through
// another, which may be nil. The URI is given [Clean] and loose. Only a template that is a
// special case of this one keeps its URIs from it.
func (t *Template) Claims(clean string, loose Loose, through *Template) bool {
	pattern := t.narrow
	switch {
	case through == nil, t.Specificity() > through.Specificity():
		pattern = t.wide
	case t.Specificity() < through.Specificity() && t.wide.Covers(through.loose):
		return false
	}
	return pattern.Covers(loose) || t.exact.MatchString(clean)
}

package operation

import "strings"

// Shadows reports whether a server would give other a request that was made from
// own's template, if it fits both: "/user/logout" shadows "/user/{}". Routers
// prefer the template that is more literal where the two first differ. Beside
// a span, only a template that all of own's requests fit is sure not to be preferred.
func Shadows(other, own string) bool {
	if Spans(other) || Spans(own) {
		return !Fits(other, own)
	}
	others, owns := strings.Split(other, "/"), strings.Split(own, "/")
	if len(others) != len(owns) {
		return false
	}
	preferred := 0
	for i, theirs := range others {
		ours := owns[i]
		switch {
		case theirs == ours:
		case !segmentsOverlap(theirs, ours):
			return false
		case preferred == 0:
			preferred = literalness(theirs) - literalness(ours)
		}
	}
	return preferred > 0
}

// segmentsOverlap reports whether some text may fit both templates.
func segmentsOverlap(a, b string) bool {
	return segmentFits(a, b) || segmentFits(b, a) || strings.Contains(a, variable) && strings.Contains(b, variable)
}

func literalness(segment string) int {
	if !strings.Contains(segment, variable) {
		return len(segment) + 1
	}
	return len(strings.ReplaceAll(segment, variable, ""))
}

// Fits reports whether what was requested fits an operation's template.
func Fits(template, requested string) bool {
	if strings.Contains(template, span) {
		return spanFits(template, requested)
	}
	wanted, got := strings.Split(template, "/"), strings.Split(requested, "/")
	if len(wanted) != len(got) {
		return false
	}
	for i := range wanted {
		if !segmentFits(wanted[i], got[i]) {
			return false
		}
	}
	return true
}

func segmentFits(template, text string) bool {
	if !strings.Contains(template, variable) {
		return template == text
	}
	literals := strings.Split(template, variable)
	rest, ok := strings.CutPrefix(text, literals[0])
	if !ok {
		return false
	}
	last := len(literals) - 1
	for _, literal := range literals[1:last] {
		if _, rest, ok = strings.Cut(rest, literal); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, literals[last])
}

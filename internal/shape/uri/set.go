package uri

import "slices"

// A Set holds some URIs, and all that fit some templates. The zero value is empty.
type Set struct {
	normal    map[string]bool
	templates []*Template
}

// Add adds a URI or a template. A template that does not parse holds nothing.
func (s *Set) Add(text string, isTemplate bool) {
	if !isTemplate {
		if s.normal == nil {
			s.normal = map[string]bool{}
		}
		s.normal[Normal(text)] = true
	} else if t, err := ParseTemplate(text); err == nil {
		s.templates = append(s.templates, t)
	}
}

// Has reports whether the set holds a URI, once that is normalised.
func (s *Set) Has(uri string) bool {
	clean := Clean(uri)
	return s.normal[Normal(uri)] || slices.ContainsFunc(s.templates, func(t *Template) bool {
		_, fits := t.Match(clean)
		return fits
	})
}

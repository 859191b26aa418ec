package shape

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/shape/scrub"
	"github.com/mcpgov/mcpgov/registry/access"
)

var byteOrderMark = []byte("\uFEFF")

// Response appends a JSON body to dst under its exposed names, compact and
// with its order and digits kept. Bytes that are not UTF-8 become U+FFFD.
//
// If body is not exactly one JSON value, it returns dst as it was, and an error
// that quotes nothing of the body.
func (s *Shape) Response(dst, body []byte) (out []byte, facts Facts, err error) {
	body = bytes.TrimPrefix(body, byteOrderMark)
	if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte("\uFFFD"))
	}
	out, read, err := s.response.ToExposed(dst, body)
	if err != nil {
		return dst, Facts{}, fmt.Errorf("the response is %w", err)
	}
	return out, s.factsOf(read, out, func() bool { return s.lastPage(body) }), nil
}

// Filters reports whether fields are hidden from the response or only some are
// kept, so that a body which cannot be parsed must not be shown.
func (s *Shape) Filters() bool { return s.filters }

// Rewrites reports whether the response's body has any rule.
func (s *Shape) Rewrites() bool { return s.rewrites }

// Failure makes a downstream error body, JSON or text, fit for a model: fields
// of the request and the response are renamed and hidden by name, as keys and
// as words. It returns "" if nothing of the body is known to be safe. The result
// is neither shortened nor redacted.
func (s *Shape) Failure(body []byte) string { return s.FailureOf(nil, body) }

// FailureOf is Failure for a call. It also masks the caller's claims that fill
// fields, and the hidden values in any JSON that came beside the body.
func (s *Shape) FailureOf(claims map[string]access.Values, body []byte, beside ...[]byte) string {
	return s.byName(claims, beside).Body(bytes.TrimPrefix(body, byteOrderMark))
}

// URLOf masks each part of a URL that is a value which the call hides: a fixed one, a claim,
// or that of a hidden field of the body.
func (s *Shape) URLOf(claims map[string]access.Values, url string, body []byte) string {
	return s.byName(claims, [][]byte{body}).URL(url)
}

// byName returns the rules as they apply where no description says what stands where.
func (s *Shape) byName(claims map[string]access.Values, beside [][]byte) scrub.Fields {
	rules := scrub.Fields{Beside: beside, Hidden: s.response.HiddenNames().All()}
	for _, claim := range s.claims {
		if value, err := claim.Append(nil, claims); err == nil {
			rules.Values = append(rules.Values, value)
		}
	}
	var unkept []string
	for _, object := range [...]*fieldmap.ObjectRules{s.request, s.response} {
		for f := range object.All() {
			names := []string{f.Source}
			// The API knows an argument by its original name.
			if original, ok := s.aliases[f.Source]; ok && s.request.Field(f.Source) == f {
				names = append(names, original)
			}
			switch f.Handling {
			case fieldmap.Hidden, fieldmap.Filled:
				rules.Hidden = append(rules.Hidden, names...)
			case fieldmap.NotKept:
				unkept = append(unkept, f.Source)
			case fieldmap.Shown:
				for _, name := range names {
					if f.Renamed() {
						rules.Renames = append(rules.Renames, scrub.Rename{From: name, To: f.Exposed})
					}
				}
				if s.keep && object == s.response {
					rules.Kept = append(rules.Kept, f.Source)
				}
			}
			if f.Fixed() != nil {
				rules.Values = append(rules.Values, f.Fixed())
			}
		}
	}
	if s.keep {
		// A message may still speak of an argument that shares its name with a field that is not kept.
		var arguments []string
		if input, err := s.parseInput(); err == nil {
			arguments = schema.At(input).Names()
		}
		rules.Only = true
		for _, name := range unkept {
			if !slices.Contains(rules.Kept, name) && !slices.Contains(arguments, name) {
				rules.Unkept = append(rules.Unkept, name)
			}
		}
	}
	return rules
}

package shape

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// HeadersField is the field under which rules find a response's headers, as in
// "headers.ETag". It stands beside the body's own fields, so one set of rules covers both.
const HeadersField = "headers"

// StandardHeaders are the HTTP headers that a REST endpoint shows without declaring them.
var StandardHeaders = []string{"Location", "ETag", "X-Total-Count", "Content-Disposition", "Content-Range"}

// HTTPHeaders returns the names of the HTTP response headers that belong in a result,
// before any rule. The slice is shared.
func (s *Shape) HTTPHeaders() []string { return s.httpHeaders }

// Headers puts a JSON object of headers under the rules. It returns nil if none is left.
func (s *Shape) Headers(headers json.RawMessage) (json.RawMessage, Facts, error) {
	if len(headers) == 0 {
		return nil, Facts{Complete: s.sign == signInHeaders}, nil
	}
	out, read, err := s.response.HeadersToExposed(fmt.Appendf(nil, "{%q:%s}", HeadersField, headers))
	if err != nil {
		return nil, Facts{}, fmt.Errorf("the response's headers are %w", err)
	}
	facts := s.factsOf(read, out, func() bool { return s.sign == signInHeaders })
	for _, shown := range jsontree.Root(out).Members { // A rule may have renamed the one member.
		if shown.First().Exists() {
			return shown.Raw(), facts, nil
		}
	}
	return nil, facts, nil
}

// OutputHeaders is like Output for the headers. It names those that are declared and
// shown, and leaves their values open. It is nil if the endpoint has none.
func (s *Shape) OutputHeaders() json.RawMessage {
	if len(s.headers)+len(s.httpHeaders) == 0 {
		return nil
	}
	properties := jsontree.NewObject()
	for name, header := range s.declaredHeaders().Each(schema.Properties) {
		property := jsontree.NewObject()
		if header.Description != "" {
			property.Set("description", jsontree.NewString(header.Description))
		}
		if shown, _, _ := s.Headers(jsontree.NewObject().Set(name, jsontree.NewObject()).JSON()); shown != nil {
			properties.Set(string(jsontree.Root(shown).First().Chars()), property)
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":%s}`, properties.JSON())
}

// declaredHeaders returns the schema of the headers. One that is broken declares none.
func (s *Shape) declaredHeaders() *schema.Node {
	if len(s.headers) > 0 {
		if declared, err := s.library.definitions.Parse(s.headers); err == nil {
			return declared
		}
	}
	return &schema.Node{}
}

// useHeaders takes note of the endpoint's headers.
func (s *Shape) useHeaders(e mapping.Endpoint) {
	if s.headers = e.OutputHeaders; e.REST != nil {
		s.httpHeaders = slices.Clip(StandardHeaders)
		for name := range s.declaredHeaders().Each(schema.Properties) {
			s.addHTTPHeader(name)
		}
	}
}

// useNamedHeaders adds the HTTP headers that provenance is read from, as few descriptions declare them.
func (s *Shape) useNamedHeaders() {
	for _, path := range fieldmap.ProvenancePaths(s.provenance) {
		name, named := strings.CutPrefix(path, HeadersField+".")
		if named && s.httpHeaders != nil && !names.PrivateHeader(name) && !s.bodyHasHeaders() {
			s.addHTTPHeader(name)
		}
	}
}

// bodyHasHeaders reports whether the body has a field of its own that is named like the headers.
func (s *Shape) bodyHasHeaders() bool {
	return len(schema.Within(s.reparseOutput()).Property(HeadersField)) > 0
}

// HeadersSchema returns the schema of an object whose one field is an endpoint's headers, or nil if it has none.
func HeadersSchema(definitions *schema.Definitions, e mapping.Endpoint) *schema.Node {
	s := &Shape{library: &Library{definitions: definitions}}
	if s.useHeaders(e); len(s.headers)+len(s.httpHeaders) == 0 {
		return nil
	}
	return withProperty(&schema.Node{}, HeadersField, s.headersSchema())
}

func (s *Shape) addHTTPHeader(name string) {
	if !slices.ContainsFunc(s.httpHeaders, func(known string) bool { return strings.EqualFold(known, name) }) {
		s.httpHeaders = append(s.httpHeaders, name)
	}
}

// headersSchema returns the schema of all the headers.
func (s *Shape) headersSchema() *schema.Node {
	headers := s.declaredHeaders()
	for _, name := range s.httpHeaders {
		if len(schema.Place{headers}.Property(name)) == 0 {
			headers = withProperty(headers, name, &schema.Node{Types: schema.String})
		}
	}
	return headers
}

// withHeaders adds the headers to the schema of the body, if a rule may be about them.
func (s *Shape) withHeaders(body *schema.Node, rules mapping.Rules) *schema.Node {
	paths := slices.Concat(slices.Collect(maps.Keys(rules.Response)), rules.Keep, fieldmap.ProvenancePaths(rules.Provenance))
	if len(s.headers)+len(s.httpHeaders) == 0 || !slices.ContainsFunc(paths, func(path string) bool { return fieldmap.Names(path)[0] == HeadersField }) {
		return body
	}
	return withProperty(body, HeadersField, s.headersSchema())
}

// onlyHeader reports whether a path is a header's, and no field's of the body. Its rule
// is then no reason to refuse a body that is not JSON.
func (s *Shape) onlyHeader(path string) bool {
	steps := fieldmap.Names(path)
	return len(steps) > 1 && steps[0] == HeadersField && len(schema.At(s.headersSchema()).Property(steps[1])) > 0 && !s.bodyHasHeaders()
}

func withProperty(object *schema.Node, name string, property *schema.Node) *schema.Node {
	extended := *object
	extended.Subs = append(slices.Clip(object.Subs), schema.Sub{Keyword: schema.Properties, Key: name, Node: property})
	return &extended
}

// visibleResponse is [Library.VisibleFields] for a response. Of the headers, only the
// declared ones count, each by itself: the others come with no description.
func (l *Library) visibleResponse(e mapping.Endpoint, side fieldmap.Side, limit int) (fieldmap.VisibleFields, error) {
	if len(e.OutputHeaders) == 0 {
		return side.VisibleFields(limit)
	}
	side.Schema = withProperty(side.Schema, HeadersField, (&Shape{library: l, headers: e.OutputHeaders}).declaredHeaders())
	visible, err := side.VisibleFields(limit)
	for i := 0; len(visible) > 0 && i < len(visible[0]); i++ {
		visible[0][i].Named = visible[0][i].Named || visible[0][i].Name == HeadersField
	}
	return visible, err
}

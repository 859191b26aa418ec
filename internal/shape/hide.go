package shape

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/packed"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// HiddenNames returns what hides the fields that have these source names, under every
// name that they have in the API's responses. It is nil if there are none.
func (l *Library) HiddenNames(hide []string) *fieldmap.HiddenNames {
	last := l.lastHidden.Load()
	if last == nil || !slices.Equal(last.hide, hide) {
		last = &hiddenNames{slices.Clone(hide), l.newHiddenNames(hide)}
		l.lastHidden.Store(last)
	}
	return last.names
}

// hiddenNames are an answer of [Library.HiddenNames], which all the tools of a mapping ask for.
type hiddenNames struct {
	hide  []string
	names *fieldmap.HiddenNames
}

func (l *Library) newHiddenNames(hide []string) *fieldmap.HiddenNames {
	given := fieldmap.NewHiddenNames(hide)
	if given == nil || l.sourceNames == nil {
		return given
	}
	hide = slices.Clone(hide)
	for member, sourceNames := range l.sourceNames() {
		if slices.ContainsFunc(sourceNames, given.Has) {
			hide = append(hide, member)
		}
	}
	return fieldmap.NewHiddenNames(hide)
}

// ResponseNames counts the declarations of each name in the endpoints' responses, at any
// depth. A header counts under each name that would hide it.
func (l *Library) ResponseNames(endpoints ...mapping.Endpoint) map[string]int {
	all, counts := &schema.Node{}, map[string]int{}
	for _, e := range endpoints {
		s := &Shape{library: l, output: packed.Alone(e.Output)}
		s.useHeaders(e)
		all.Subs = append(all.Subs, schema.Sub{Node: s.reparseOutput()}, schema.Sub{Node: s.declaredHeaders()})
		for _, header := range s.httpHeaders {
			for _, name := range namesOfHeader(header) {
				counts[name]++
			}
		}
	}
	for n := range all.Walk() {
		for name := range n.Each(schema.Properties) {
			counts[name]++
		}
	}
	return counts
}

// namesOfHeader returns the names of the fields that an HTTP header stands for:
// X-Tax-Id is tax-id, tax_id and taxId, in any case.
func namesOfHeader(header string) []string {
	name := header
	if len(name) > len("X-") && strings.EqualFold(name[:len("X-")], "X-") {
		name = name[len("X-"):]
	}
	return []string{header, name, strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(name, "-", "")}
}

// Hiding returns the shape with the fields of these source names hidden too, wherever they
// stand in a response or an error.
func (s *Shape) Hiding(hide []string) *Shape {
	hidden := s.library.HiddenNames(hide)
	if hidden == nil {
		return s
	}
	hiding := *s
	hiding.response = s.response.Hiding(hidden)
	hiding.httpHeaders = slices.DeleteFunc(slices.Clone(s.httpHeaders), func(header string) bool {
		return slices.ContainsFunc(namesOfHeader(header), hidden.Has)
	})
	if s.sign == signInHeaders && len(hiding.httpHeaders) < len(s.httpHeaders) {
		hiding.sign = signUndeclared // The header may be absent only because it is hidden.
	}
	return &hiding
}

// HidesNames reports whether the mapping hides fields wherever they stand.
func (s *Shape) HidesNames() bool { return s.response.HiddenNames() != nil }

// HidesName reports whether the mapping hides the fields of this source name.
func (s *Shape) HidesName(name string) bool { return s.response.HiddenNames().Has(name) }

// ReturnsFile reports whether a body is a file, which has no fields for the mapping to hide.
func (s *Shape) ReturnsFile() bool { return s.file }

// DescribedWithFields reports whether the response is described as an object or a list, and never as text.
func (s *Shape) DescribedWithFields() bool {
	output := s.reparseOutput()
	types := schema.Typing{}.Of(output)
	return types&schema.String == 0 && types&(schema.Object|schema.Array) != 0
}

// Mentions reports whether something that is not JSON has a name that the mapping hides.
func (s *Shape) Mentions(text []byte) bool { return s.response.HiddenNames().MentionedIn(text) }

func returnsFile(e mapping.Endpoint) bool {
	return e.ReturnsFile || e.REST != nil && AcceptsOnlyFiles(e.REST.Accept)
}

// AcceptsOnlyFiles reports whether an Accept header lists nothing but types of file, as
// opposed to text or to data with fields.
func AcceptsOnlyFiles(accept string) bool {
	for mediaType := range strings.SplitSeq(strings.ToLower(accept), ",") {
		essence, _, _ := strings.Cut(mediaType, ";")
		switch major, minor, _ := strings.Cut(strings.TrimSpace(essence), "/"); {
		case major == "image", major == "audio", major == "video", major == "font":
		case major != "application", !slices.Contains([]string{"octet-stream", "pdf", "zip", "gzip", "x-tar"}, minor):
			return false
		}
	}
	return true
}

package source

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// Methods are HTTP methods in upper case, each once.
type Methods []string

// maxMethods is how many are told apart. A request that names more may be taken for any.
const maxMethods = 16

// MethodsOf returns a request's own method, and then, sorted, those that an override
// names in a header or the query.
func MethodsOf(req *http.Request) Methods {
	methods := Methods{req.Method}
	for name, values := range req.Header {
		for _, text := range values {
			methods.AddOverride(name, text)
		}
	}
	methods.AddQuery(req.URL.RawQuery)
	slices.Sort(methods[1:])
	return methods
}

// Add takes a list too, of which one server reads the first and another the last.
func (l *Methods) Add(text string) {
	for method := range strings.SplitSeq(text, ",") {
		if len(*l) >= maxMethods {
			method = operation.AnyMethod
		}
		if method = strings.ToUpper(strings.TrimSpace(method)); method != "" && !slices.Contains(*l, method) {
			*l = append(*l, method)
		}
	}
}

// AddOverride adds the text if the name is that of a method override.
func (l *Methods) AddOverride(name, text string) {
	if names.MethodOverride(name) {
		l.Add(text)
	}
}

// AddQuery reads a query or a form. Some servers also split one at a semicolon.
func (l *Methods) AddQuery(query string) {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, text, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name) // What does not decode is neither an override nor a method.
		text, _ = url.QueryUnescape(text)
		l.AddOverride(name, text)
	}
}

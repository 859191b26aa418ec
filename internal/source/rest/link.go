package rest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var _ source.LinkReader = endpoint{}

// position fits the parameters that say where a page starts. A link that lacks one has
// replaced it, as "after" does "before", so it must not be sent again.
var position = regexp.MustCompile(`(?i)^(?:page\W?)?(?:after|before|cursor|marker|offset|page|page_?token|next_?token|starting_after|ending_before)\W?$`)

// LinkArguments gives all that the link's query holds, those parts of its path that differ,
// and null for a position that it drops.
func (e endpoint) LinkArguments(link *url.URL, input *schema.Node, sent json.RawMessage) *jsontree.Node {
	arguments, query, path := jsontree.NewObject(), queryOf(link), pathValues(e.Endpoint.REST, link)
	for _, p := range e.Endpoint.REST.Parameters {
		described, was := schema.At(input).Property(p.Argument), jsontree.Root(sent).Get(p.Argument)
		var value *jsontree.Node
		if text, ok := path[p.Argument]; ok && was.Exists() && text != string(was.Chars()) {
			value = schema.FromText(described, text)
		} else if p.In == mapping.InQuery {
			if value = readQuery(p, described, query, was); value == nil && was.Exists() && was.Kind() != jsontree.Object && position.MatchString(p.Name) {
				value = &jsontree.Node{Kind: jsontree.Null, Text: "null"}
			}
		}
		if value != nil {
			arguments.Set(p.Argument, value)
		}
	}
	return arguments
}

// Requests overlooks the link's host, and a base path that it lacks: an API behind a proxy
// does not know the URL by which the gateway reaches it.
func (e endpoint) Requests(route *source.Route, req *http.Request, link *url.URL) bool {
	base, errBase := route.URL()
	if _, err := url.ParseQuery(link.RawQuery); err != nil || errBase != nil {
		return false
	}
	asked, linked := strings.TrimSuffix(req.URL.Path, "/"), strings.TrimSuffix(link.Path, "/")
	if asked != linked && asked != strings.TrimRight(base.Path, "/")+linked {
		return false
	}
	query := req.URL.Query()
	for name, values := range queryOf(link) {
		if !slices.Equal(query[name], values) && (route.Auth == nil || name != route.Auth.Query) {
			return false
		}
	}
	return true
}

// queryOf returns a link's query without its empty parameters, which ask for nothing.
func queryOf(link *url.URL) url.Values {
	query := link.Query()
	maps.DeleteFunc(query, func(_ string, values []string) bool { return slices.Equal(values, []string{""}) })
	return query
}

// pathValues returns the text of each argument of the path, if its template fits the end of a link's.
func pathValues(binding *mapping.REST, link *url.URL) map[string]string {
	template, _, _ := strings.Cut(binding.Path, "?")
	var pattern string
	var arguments []string
	for more := true; more; {
		var literal, name string
		literal, name, template, more = cutVariable(template)
		switch pattern += regexp.QuoteMeta(escapeLiteral(literal)); {
		case isReserved(name): // Where it starts is not known, so it stays as it was sent.
			pattern += `.+`
		case more:
			pattern, arguments = pattern+`([^/]+)`, append(arguments, pathParameter(binding, name).Argument)
		}
	}
	values := map[string]string{}
	found := regexp.MustCompile(strings.TrimSuffix(pattern, "/") + `/?$`).FindStringSubmatch(link.EscapedPath())
	for i := 1; i < len(found); i++ {
		values[arguments[i-1]], _ = url.PathUnescape(found[i]) // Requests refuses what this gets wrong.
	}
	return values
}

// readQuery undoes [expandPairs]. It returns nil if the query lacks the parameter.
func readQuery(p mapping.Parameter, described []*schema.Node, query url.Values, sent jsontree.Value) *jsontree.Node {
	if values := query[p.Name]; values != nil {
		return readValues(p.Encoding, described, values)
	}
	place, object := schema.At(described...), jsontree.NewObject()
	for _, key := range slices.Sorted(maps.Keys(query)) {
		name, belongs := key, p.Explode && (len(place.Property(key)) > 0 || sent.Get(key).Exists())
		if p.Style == mapping.StyleDeepObject {
			name, belongs = strings.CutPrefix(strings.TrimSuffix(key, "]"), p.Name+"[")
		}
		if !belongs {
			continue
		}
		member := place.Property(name)
		if len(member) == 0 {
			member = place.Rest()
		}
		object.Set(name, readValues(mapping.Encoding{Explode: true}, member, query[key]))
	}
	if len(object.Keys) == 0 {
		return nil
	}
	return object
}

func readValues(enc mapping.Encoding, described []*schema.Node, values []string) *jsontree.Node {
	if isJSON(enc.ContentType) {
		value, _ := jsontree.Parse([]byte(values[0]), jsontree.Lenient, jsontree.MaxArgumentDepth) // Nil, if it is not JSON.
		return value
	}
	if types := schema.AdmittedBy(described); len(values) == 1 && (types&schema.Array == 0 || types&schema.String != 0) {
		return schema.FromText(described, values[0])
	}
	if !enc.Explode {
		delimiters := map[mapping.Style]string{mapping.StyleSpaceDelimited: " ", mapping.StylePipeDelimited: "|", mapping.StyleTabDelimited: "\t"}
		values = strings.Split(values[0], cmp.Or(delimiters[enc.Style], ","))
	}
	list := jsontree.NewArray()
	for _, text := range values {
		list.Add("", schema.FromText(schema.At(described...).Items(), text))
	}
	return list
}

package rest

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yaml "github.com/pb33f/go-yaml" // The JSON Schema reflector links this one already.

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Restore gives the endpoints of a stored API the method overrides that
// their description requires. The first release imported them without, so that a
// search would go out as a create. The importer cannot be run again here, since a
// gateway does not link it. An endpoint that takes more than a constant header to
// fix is not served until its mapping is republished.
func (sourceKind) Restore(api *mapping.API, stored source.Description, log *slog.Logger) {
	endpoints := api.Endpoints
	if !slices.ContainsFunc(endpoints, func(e mapping.Endpoint) bool { return e.REST != nil }) || slices.ContainsFunc(endpoints, hasOverrideHeader) {
		return
	}
	text, err := stored("x-http-method", "x-method-override")
	var d description
	if err == nil && text.Text != "" {
		d, err = readDescription(text)
	}
	required := d.requiredOverrides()
	api.Endpoints = slices.DeleteFunc(endpoints, func(e mapping.Endpoint) bool {
		if e.REST == nil {
			return false
		}
		headers := required[[2]string{e.REST.Method, e.Key}]
		// Where the description cannot be read, any POST may need an override.
		unknown := err != nil && e.REST.Method == http.MethodPost
		for name, method := range headers {
			if e.REST.Headers == nil {
				e.REST.Headers = map[string]string{}
			}
			e.REST.Headers[name], unknown = method, unknown || method == ""
		}
		if unknown {
			log.Error("mcpgov: an endpoint was stored without its method override, and is not served until its mapping is republished",
				"api", api.Title, "endpoint", e.Key)
		}
		return unknown
	})
}

func hasOverrideHeader(e mapping.Endpoint) bool {
	return e.REST != nil && (len(e.REST.Headers) > 0 || slices.ContainsFunc(e.REST.Parameters, func(p mapping.Parameter) bool {
		return p.In == mapping.InHeader && names.MethodOverride(p.Name)
	}))
}

// A description holds the files of an OpenAPI description by path, and the main one under "" too.
type description map[string]place

// A place is a value in one of those files.
type place struct {
	file string
	// A file in JSON has a value, which is read in place. That is many times quicker than YAML's nodes.
	value jsontree.Value
	node  *yaml.Node
}

func readDescription(stored mapping.Source) (description, error) {
	main := path.Clean(stored.Name)
	texts := map[string]string{main: stored.Text}
	for name, text := range stored.Files {
		texts[path.Join(path.Dir(main), name)] = text
	}
	d := description{}
	for name, text := range texts {
		data := []byte(strings.TrimPrefix(text, "\ufeff"))
		if jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) {
			d[name] = place{file: name, value: jsontree.Root(data)}
			continue
		}
		var root yaml.Node
		if err := yaml.Unmarshal(data, &root); err != nil {
			return nil, err
		}
		if len(root.Content) > 0 {
			d[name] = place{file: name, node: root.Content[0]}
		}
	}
	d[""] = d[main]
	return d, nil
}

// requiredOverrides returns the required headers that override the method, by an
// operation's method and each key that it may have. A header's value is "" unless it is constant.
func (d description) requiredOverrides() map[[2]string]map[string]string {
	required := map[[2]string]map[string]string{}
	for op := range d.operations {
		headers := map[string]string{}
		for _, owner := range []place{op.pathItem, op.place} {
			for _, p := range d.members(d.get(owner, "parameters")) {
				d.noteOverride(p, headers)
			}
		}
		if len(headers) > 0 {
			required[[2]string{op.method, op.method + " " + op.route}] = headers
			required[[2]string{op.method, d.get(op.place, "operationId").text()}] = headers
		}
	}
	return required
}

func (d description) noteOverride(parameter place, headers map[string]string) {
	name := http.CanonicalHeaderKey(d.get(parameter, "name").text())
	if d.get(parameter, "in").text() != "header" || !names.MethodOverride(name) {
		return
	}
	if delete(headers, name); !strings.EqualFold(d.get(parameter, "required").text(), "true") {
		return
	}
	schema := cmp.Or(d.get(parameter, "schema"), parameter)
	switch choices := d.members(d.get(schema, "enum")); len(choices) {
	case 0:
		headers[name] = cmp.Or(d.get(schema, "const"), d.get(schema, "default")).text()
	case 1:
		headers[name] = choices["0"].text()
	default:
		headers[name] = ""
	}
}

func (d description) get(p place, key string) place { return d.members(p)[key] }

// members returns the entries of an object or a list, with those that it takes in
// by a reference or a merge key.
func (d description) members(p place) map[string]place {
	members, seen := map[string]place{}, map[place]bool{}
	for pending := []place{p}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		for key, child := range at.children {
			switch _, taken := members[key]; {
			case key == "$ref":
				pending = append(pending, d.resolve(child))
			case key == "<<" && child.node != nil && child.node.Kind == yaml.SequenceNode:
				for _, merged := range child.children {
					pending = append(pending, merged)
				}
			case key == "<<":
				pending = append(pending, child)
			case !taken:
				members[key] = child
			}
		}
	}
	return members
}

func (d description) resolve(reference place) place {
	target, _ := url.PathUnescape(reference.text()) // The importer has followed it.
	file, pointer, _ := strings.Cut(cmp.Or(target, reference.text()), "#")
	p := d[reference.file]
	if file != "" {
		p = d[path.Join(path.Dir(reference.file), file)]
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		var next place
		for key, child := range p.children {
			if key == token {
				next = child
			}
		}
		p = next
	}
	return p
}

// children yields the entries that are written at p, under their keys or indexes.
func (p place) children(yield func(string, place) bool) {
	switch {
	case p.node != nil:
		p.yamlChildren(yield)
	case !p.value.Exists():
	case p.value.Kind() == jsontree.Object:
		p.value.Members(func(name, value jsontree.Value) bool {
			return yield(string(name.Chars()), place{file: p.file, value: value})
		})
	default:
		p.value.Items(func(i int, item jsontree.Value) bool { return yield(strconv.Itoa(i), place{file: p.file, value: item}) })
	}
}

func (p place) yamlChildren(yield func(string, place) bool) {
	for i, child := range p.node.Content {
		key := strconv.Itoa(i)
		if p.node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			key = p.node.Content[i-1].Value
		}
		if !yield(key, place{file: p.file, node: cmp.Or(child.Alias, child)}) {
			return
		}
	}
}

func (p place) text() string {
	switch {
	case p.node != nil:
		return strings.TrimSpace(p.node.Value)
	case !p.value.Exists() || p.value.Kind() == jsontree.Object || p.value.Kind() == jsontree.Array:
		return ""
	}
	return strings.TrimSpace(string(p.value.Chars()))
}

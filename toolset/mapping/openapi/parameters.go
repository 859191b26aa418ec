package openapi

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// declaredParameters returns the path's parameters, as the operation overrides
// and adds to them.
func (d *draft) declaredParameters() ([]*node, error) {
	declared := jsontree.NewObject()
	for _, owner := range []*node{d.pathItem, d.node} {
		list, err := d.follow(owner.Get("parameters"))
		if err != nil {
			return nil, err
		}
		if !list.Empty() && !list.Is(jsontree.Array) {
			return nil, errorAt(list, "parameters must be a list")
		}
		for _, written := range list.Items() {
			p, err := d.follow(written)
			if err != nil {
				return nil, err
			}
			in, name := p.Get("in").Scalar(), p.Get("name").Scalar()
			switch {
			case in == "body":
				name = ""
			case in == "" || name == "":
				return nil, errorAt(p, `a parameter needs a "name" and an "in"`)
			case in == "header":
				name = strings.ToLower(name)
			}
			declared.Set(in+" "+name, p)
		}
	}
	return declared.Children, nil
}

func (d *draft) readParameters(declared []*node) {
	path := readPathKey(d.path)
	d.binding.Path = path.template
	variables := rest.Variables(path.template)
	for _, p := range declared {
		name, in := p.Get("name").Scalar(), mapping.Location(p.Get("in").Scalar())
		if key, ok := path.queryVariables[name]; ok && (in == mapping.InPath || in == mapping.InQuery) {
			delete(path.queryVariables, name)
			name, in = key, mapping.InQuery
		}
		if in == mapping.InPath && slices.Contains(variables, "+"+name) && !slices.Contains(variables, name) {
			name = "+" + name
		} else if in == mapping.InPath && d.keepsSlashes(p) {
			d.binding.Path = strings.ReplaceAll(d.binding.Path, "{"+name+"}", "{+"+name+"}")
		}
		switch {
		case in == "body", in == "formData":
		case in == mapping.InPath && !slices.Contains(variables, name):
		case in == mapping.InQuery && path.fixed.Has(name):
		case in == mapping.InHeader && names.MethodOverride(name):
			d.readOverride(p, name)
		case in == mapping.InHeader && names.ReservedHeader(name):
			if strings.EqualFold(name, "Upgrade") {
				d.flags = append(d.flags, flagUpgrade)
			}
		case in == mapping.InPath, in == mapping.InQuery, in == mapping.InHeader, in == mapping.InCookie, in == "querystring":
			d.addParameter(p, name, in)
		default:
			d.fail(errorAt(p, "%.40q is not a place for a parameter: use path, query, header or cookie", in))
		}
	}

	// A variable that nothing declares still has to be filled.
	undeclared := func(name string, in mapping.Location) {
		if !slices.ContainsFunc(d.arguments, func(a *argument) bool { return a.in == in && a.wire == name }) {
			d.arguments = append(d.arguments, &argument{wire: name, in: in, schema: `{"type":"string"}`, required: true})
		}
	}
	for _, name := range variables {
		undeclared(name, mapping.InPath)
	}
	for _, name := range slices.Sorted(maps.Values(path.queryVariables)) {
		undeclared(name, mapping.InQuery)
	}
}

// keepsSlashes reports whether a path parameter says of itself what {+name} says. Before 3.2, allowReserved is only for a query.
func (d *draft) keepsSlashes(p *node) bool {
	return isTrue(p.Get("x-ms-skip-url-encoding")) || d.reservesInPath && isTrue(p.Get("allowReserved"))
}

func (d *draft) addParameter(p *node, name string, in mapping.Location) {
	a := &argument{wire: name, in: in, required: in == mapping.InPath || isTrue(p.Get("required"))}
	source := p.Get("schema")
	switch content := p.Get("content"); {
	case content.Is(jsontree.Object) && len(content.Keys) > 0:
		media, err := d.follow(content.Children[0])
		d.fail(err)
		source, a.encoding.ContentType = media.Get("schema"), content.Keys[0]
	case source == nil:
		// In 2.0 a parameter is its own schema.
		source, a.encoding = p, collectionFormat(p)
	case in == mapping.InQuery, in == mapping.InCookie:
		a.encoding = styled(p, mapping.StyleForm)
	default:
		a.encoding = styled(p, mapping.StyleSimple)
	}
	if in == "querystring" {
		a.in, a.encoding.Style = mapping.InQuery, mapping.StyleSimple
		if rest.FormatOf(a.encoding.ContentType) == rest.Form {
			a.encoding = mapping.Encoding{Explode: true}
		}
	} else if !d.mayBeComposite(source) && a.encoding.Style != mapping.StyleLabel &&
		a.encoding.Style != mapping.StyleMatrix && a.encoding.Style != mapping.StyleCookie {
		// The other styles all write a scalar alike, so a misplaced one does no harm.
		a.encoding.Style, a.encoding.Explode = "", false
	}

	// A parameter is sent whatever its schema says of the same value in a body.
	schema := d.schema(source).Without("readOnly")
	if d.readOnly(source) {
		schema = d.writable(source)
	}
	for _, key := range []string{"description", "deprecated", "example"} {
		if p.Has(key) {
			annotate(schema, key, p.Get(key), source)
		}
	}
	a.schema = d.encode(schema)
	d.arguments = append(d.arguments, a)
}

// writable converts a read-only schema without that mark, by opening the
// references that lead to it.
func (d *draft) writable(source *node) *node {
	var parts []*node
	for _, part := range d.flatten(source).parts {
		if own := part.Without("$ref", "allOf", "readOnly"); len(own.Keys) > 0 {
			parts = append(parts, d.schema(own))
		}
	}
	return combine("allOf", parts)
}

func (d *draft) mayBeComposite(schema *node) bool {
	types := d.flatten(schema).types
	return len(types) == 0 || slices.Contains(types, "array") || slices.Contains(types, "object")
}

// styled reads the serialization of a parameter, or of a field in a form.
func styled(n *node, defaultStyle mapping.Style) mapping.Encoding {
	style := cmp.Or(mapping.Style(n.Get("style").Scalar()), defaultStyle)
	explode := style == mapping.StyleForm || style == mapping.StyleCookie
	if n.Has("explode") {
		explode = isTrue(n.Get("explode"))
	}
	return mapping.Encoding{Style: style, Explode: explode, AllowReserved: isTrue(n.Get("allowReserved"))}
}

// collectionFormat reads the serialization of a 2.0 parameter. The zero
// encoding is csv, which is also 2.0's default.
func collectionFormat(p *node) mapping.Encoding {
	switch p.Get("collectionFormat").Scalar() {
	case "ssv":
		return mapping.Encoding{Style: mapping.StyleSpaceDelimited}
	case "tsv":
		return mapping.Encoding{Style: mapping.StyleTabDelimited}
	case "pipes":
		return mapping.Encoding{Style: mapping.StylePipeDelimited}
	case "multi":
		return mapping.Encoding{Explode: true}
	}
	return mapping.Encoding{}
}

// A pathKey is a key of "paths". Since keys must differ, people add a query or
// a fragment to describe two operations on one path.
type pathKey struct {
	template string
	// fixed is the query that is always sent.
	fixed url.Values
	// queryVariables maps v to q for each q={v} in the query.
	queryVariables map[string]string
}

func readPathKey(key string) pathKey {
	key, _, _ = strings.Cut(strings.TrimSpace(key), "#")
	// "/items{?page,size}" repeats what the parameters say.
	key, _, _ = strings.Cut(key, "{?")
	template, query, _ := strings.Cut(key, "?")
	p := pathKey{template: "/" + strings.TrimPrefix(template, "/"), queryVariables: map[string]string{}}
	var fixed []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if variables := rest.Variables(value); len(variables) == 1 && value == "{"+variables[0]+"}" {
			p.queryVariables[variables[0]] = unescape(name)
		} else if pair != "" {
			fixed = append(fixed, pair)
		}
	}
	if len(fixed) > 0 {
		query = strings.Join(fixed, "&")
		p.template += "?" + query
		p.fixed, _ = url.ParseQuery(query) // A pair that does not parse is still sent.
	}
	return p
}

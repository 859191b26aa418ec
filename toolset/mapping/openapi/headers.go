package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// readOverride reads a header that names the method. It is an argument only where
// the operation cannot be called without a choice, since it can make the request any other.
func (d *draft) readOverride(p *node, name string) {
	switch values := d.listedValues(p); {
	case !isTrue(p.Get("required")):
	case len(values) == 1:
		d.alwaysSend(name, values[0])
	default:
		d.addParameter(p, name, mapping.InHeader)
	}
}

// readMediaHeaders heeds required headers that say what the body is, or what the
// response is to be. None of them is an argument.
func (d *draft) readMediaHeaders(parameters []*node) {
	for _, p := range parameters {
		if p.Get("in").Scalar() != "header" || !isTrue(p.Get("required")) {
			continue
		}
		body := d.binding.Body
		switch name, values := http.CanonicalHeaderKey(p.Get("name").Scalar()), d.listedValues(p); {
		case name == "Accept" && len(values) > 0:
			d.binding.Accept = values[max(0, slices.IndexFunc(values, func(t string) bool { return rest.FormatOf(t) == rest.JSON }))]
		case name == "Content-Type" && body == nil:
			d.alwaysSend(name, append(values, jsonType)[0])
		case name == "Content-Type" && len(values) > 0 && !slices.Contains(values, body.ContentTypes[0]):
			fits := func(t string) bool { return body.Binary || rest.FormatOf(t) == rest.FormatOf(body.ContentTypes[0]) }
			if i := slices.IndexFunc(values, fits); i >= 0 {
				body.ContentTypes = unique(slices.Insert(body.ContentTypes, 0, values[i]))
			}
		case name != "Content-Encoding":
		case slices.Contains(values, "identity"):
			d.alwaysSend(name, "identity")
		case len(values) == 1 && body != nil && body.Binary:
			d.alwaysSend(name, values[0])
		default:
			d.fail(errorAt(p, "the header Content-Encoding is required, and the gateway does not compress a body"))
		}
	}
}

func (d *draft) alwaysSend(name, value string) {
	if d.binding.Headers == nil {
		d.binding.Headers = map[string]string{}
	}
	d.binding.Headers[name] = strings.TrimSpace(value)
}

// listedValues returns the texts that a parameter is limited to, or else its default.
func (d *draft) listedValues(p *node) (values []string) {
	for _, part := range d.flatten(cmp.Or(p.Get("schema"), p)).parts {
		switch {
		case part.Get("const").Is(jsontree.String):
			return []string{part.Get("const").Scalar()}
		case part.Has("enum"):
			return stringsOf(part.Get("enum"))
		case part.Get("default").Is(jsontree.String) && values == nil:
			values = []string{part.Get("default").Scalar()}
		}
	}
	return values
}

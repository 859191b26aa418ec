package soap

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// NewRequest makes the request for arguments under their source names, with
// security, if any, as its first header block. The error is a problem.List if the
// arguments do not fit the operation's XML.
func (c *Codec) NewRequest(ctx context.Context, target *url.URL, op *mapping.SOAP, arguments json.RawMessage, security []byte) (*http.Request, error) {
	w, err := c.content(op, arguments, security)
	if err != nil {
		return nil, err
	}
	// No default namespace is ever declared, so a name without a prefix has none.
	start := fmt.Appendf(nil, `%s<soap:Envelope xmlns:soap="%s"`, xml.Header, envelopes[op.Version])
	for i, space := range w.spaces {
		start = fmt.Appendf(start, ` xmlns:%s="%s"`, strings.TrimSuffix(w.prefixes[i], ":"), escape(space))
	}
	w.out.Print("</soap:Envelope>")
	req, err := w.out.NewRequest(ctx, http.MethodPost, target.String(), append(start, '>'))
	if err != nil {
		return nil, err
	}
	action := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(op.Action) + `"`
	switch {
	case op.Version == "1.1":
		req.Header.Set("Content-Type", "text/xml; charset=utf-8")
		req.Header["SOAPAction"] = []string{action} // Some servers mind the case.
	case op.Action == "":
		req.Header.Set("Content-Type", "application/soap+xml; charset=utf-8")
	default:
		req.Header.Set("Content-Type", "application/soap+xml; charset=utf-8; action="+action)
	}
	return req, nil
}

// content writes what is inside the envelope.
func (c *Codec) content(op *mapping.SOAP, arguments json.RawMessage, security []byte) (*writer, error) {
	types, layout, err := c.load(op)
	if err != nil {
		return nil, err
	}
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	if !jsontext.Value(arguments).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("the arguments are not JSON")
	}
	w, root := &writer{types: types, declared: map[*Particle]map[string]*Element{}}, value{Value: jsontree.Root(arguments)}
	w.header(layout.Headers, root, security)
	w.body(layout.Request, root)
	if w.tooLarge() {
		return nil, problem.List{{Message: fmt.Sprintf("the request would exceed %d MiB or %d namespaces; send less", maxEnvelope>>20, maxNamespaces)}}
	}
	return w, w.problems.Err()
}

// header takes the header blocks out of the arguments, and writes them.
func (w *writer) header(blocks []Element, arguments value, security []byte) {
	for _, e := range blocks {
		w.take(arguments, e.Member)
	}
	if len(w.taken) > 0 || len(security) > 0 {
		w.out.Print("<soap:Header>", string(security))
		w.children(allOf(blocks).Content, arguments, true)
		w.out.Print("</soap:Header>")
	}
}

func (w *writer) body(m Message, arguments value) {
	if m.Member != "" {
		var given bool
		if arguments, given = w.take(arguments, m.Member); !given {
			w.problems.Addf(m.Member, "is required")
			return
		}
		w.open = append(w.open, arguments)
	}
	w.out.Print("<soap:Body>")
	if m.Wrapper == "" {
		w.children(w.types[m.Type].Content, arguments, false)
	} else {
		w.element(m.Wrapper.split(), w.types[m.Type], arguments)
	}
	w.out.Print("</soap:Body>")
}

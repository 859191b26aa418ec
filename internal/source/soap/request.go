package soap

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// NewRequest makes the request for arguments under their source names, with
// security, if any, as its first header block. The error is a problem.List if the
// arguments do not fit the operation's XML.
func (c *Codec) NewRequest(ctx context.Context, target *url.URL, op *mapping.SOAP, arguments json.RawMessage, security []byte) (*http.Request, error) {
	body, err := c.envelope(op, arguments, security)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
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

func (c *Codec) envelope(op *mapping.SOAP, arguments json.RawMessage, security []byte) ([]byte, error) {
	types, layout, err := c.load(op)
	if err != nil {
		return nil, err
	}
	root := jsontree.NewObject()
	if len(arguments) > 0 {
		if root, err = jsontree.Parse(arguments, jsontree.Strict, jsontree.AnyDepth); err != nil {
			return nil, fmt.Errorf("the arguments are not JSON: %w", err)
		}
	}
	w := &writer{types: types}
	w.header(layout.Headers, root, security)
	w.body(layout.Request, root)
	if w.tooLarge() {
		return nil, problem.List{{Message: fmt.Sprintf("the request would exceed %d MiB or %d namespaces; send less", maxEnvelope>>20, maxNamespaces)}}
	}
	if err := w.problems.Err(); err != nil {
		return nil, err
	}

	// No default namespace is ever declared, so a name without a prefix has none.
	out := fmt.Appendf(nil, `%s<soap:Envelope xmlns:soap="%s"`, xml.Header, envelopes[op.Version])
	for i, space := range w.spaces {
		out = fmt.Appendf(out, ` xmlns:%s="%s"`, prefix(i, space), escape(space))
	}
	return fmt.Appendf(out, ">%s</soap:Envelope>", w.out), nil
}

// header takes the header blocks out of the arguments, and writes them.
func (w *writer) header(blocks []Element, arguments *value, security []byte) {
	given := jsontree.NewObject()
	for _, e := range blocks {
		if v := arguments.Take(e.Member); v != nil {
			given.Set(e.Member, v)
		}
	}
	if len(given.Children) > 0 || len(security) > 0 {
		w.print("<soap:Header>", string(security))
		w.children(allOf(blocks).Content, given)
		w.print("</soap:Header>")
	}
}

func (w *writer) body(m Message, arguments *value) {
	if m.Member != "" {
		if arguments = arguments.Take(m.Member); arguments == nil {
			w.problems.Addf(m.Member, "is required")
			return
		}
	}
	w.print("<soap:Body>")
	if m.Wrapper == "" {
		w.children(w.types[m.Type].Content, arguments)
	} else {
		w.element(m.Wrapper, w.types[m.Type], arguments)
	}
	w.print("</soap:Body>")
}

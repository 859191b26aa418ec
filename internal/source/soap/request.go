package soap

import (
	"cmp"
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
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An envelope is the part of a request that its arguments decide. The gateway's own
// header blocks are added when it is sent, so that they are fresh.
type envelope struct {
	writer
	op     *mapping.SOAP
	layout *Layout
	// given are the header blocks that the arguments hold. The writer's output starts with
	// them, except for security, which is the Security block.
	given    []Name
	security string
	// boundary is set if attachments follow the envelope in the writer's output.
	boundary string
}

// NewRequest makes the request for arguments under their source names, with a token of
// WS-Security, which may be nil. The error is a problem.List if the arguments do not fit
// the operation's XML.
func (c *Codec) NewRequest(ctx context.Context, target *url.URL, op *mapping.SOAP, arguments json.RawMessage, token []byte) (*http.Request, error) {
	e, err := c.write(op, arguments)
	if err != nil {
		return nil, err
	}
	return e.newRequest(ctx, target, token)
}

func (e *envelope) newRequest(ctx context.Context, target *url.URL, token []byte) (*http.Request, error) {
	op := e.op
	// No default namespace is ever declared, so a name without a prefix has none.
	start := fmt.Appendf(nil, `%s<soap:Envelope xmlns:soap="%s"`, xml.Header, envelopes[op.Version])
	for i, space := range e.spaces {
		start = fmt.Appendf(start, ` xmlns:%s="%s"`, strings.TrimSuffix(e.prefixes[i], ":"), escape(space))
	}
	start = append(start, '>')
	if len(e.given) > 0 || token != nil || e.layout.Timestamp || e.layout.Addressing != "" {
		start = e.appendSecurity(e.appendAddressing(append(start, "<soap:Header>"...), target), token)
		if len(e.given) == 0 {
			start = append(start, "</soap:Header>"...)
		}
	}
	action := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(op.Action) + `"`
	contentType := "application/soap+xml; charset=utf-8"
	if op.Version == "1.1" {
		contentType = "text/xml; charset=utf-8"
	} else if op.Action != "" {
		contentType += "; action=" + action
	}
	if e.boundary != "" {
		start, contentType = e.asRootPart(start, contentType)
	}
	req, err := e.out.NewRequest(ctx, http.MethodPost, target.String(), start)
	if err != nil {
		return nil, err
	}
	if req.Header.Set("Content-Type", contentType); op.Version == "1.1" {
		req.Header["SOAPAction"] = []string{action} // Some servers mind the case.
	}
	return req, nil
}

func (c *Codec) write(op *mapping.SOAP, arguments json.RawMessage) (*envelope, error) {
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
	e := &envelope{writer: writer{types: types, encoding: cmp.Or(layout.Encoding, Encoding11), declared: map[*Particle]map[string]*Element{}}, op: op, layout: layout}
	root := value{Value: jsontree.Root(arguments)}
	e.header(root)
	uploads := e.takeUploads(root)
	e.body(layout.Request, root)
	e.out.Print("</soap:Envelope>")
	if len(uploads) > 0 {
		e.appendUploads(uploads)
	}
	if e.tooLarge() || e.out.Len()+len(e.security) > maxEnvelope {
		return nil, problem.List{{Message: fmt.Sprintf("the request would exceed %d MiB or %d namespaces; send less", maxEnvelope>>20, maxNamespaces)}}
	}
	return e, e.problems.Err()
}

// header takes the header blocks out of the arguments, and writes them and the header's end tag.
func (e *envelope) header(arguments value) {
	for _, block := range e.layout.Headers {
		v, given := e.take(arguments, block.Member)
		if !given {
			continue
		}
		if e.given = append(e.given, block.Name); v.Kind() == jsontree.Null && !block.Nillable {
			e.refuse(v, "cannot be null")
		}
		if block.Name != securityBlock {
			e.element(block.Name.split(), e.types[block.Type], v)
			continue
		}
		others := e.out
		e.out = source.Buffer{}
		e.element(block.Name.split(), e.types[block.Type], v)
		e.security, e.out = e.out.String(), others
	}
	if len(e.given) > 0 {
		e.out.Print("</soap:Header>")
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
		w.children(w.types[m.Type].Content, arguments)
	} else {
		w.element(m.Wrapper.split(), w.types[m.Type], arguments)
	}
	w.out.Print("</soap:Body>")
}

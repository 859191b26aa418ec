package soap

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// axisHost is where Apache Axis names its machine, in every fault's detail.
const axisHost Name = "{http://xml.apache.org/axis/}hostname"

// A Fault is a service's refusal.
type Fault struct {
	// Code is the local part of the fault's code, with any subcodes after dots.
	Code   string
	Reason string
	// Detail is nil if the fault has none.
	Detail json.RawMessage
	// Sender reports that the service blames the request.
	Sender bool
}

// A Response is what an envelope holds: a result under its source names, or a fault.
type Response struct {
	Result json.RawMessage
	// Headers is nil unless the result comes with header blocks that are declared.
	Headers json.RawMessage
	Fault   *Fault
	// Indirect reports that the reply's bytes may not show a value beside its name, as
	// when it is referred to.
	Indirect bool
}

// Decode reads a reply. One that departs from its schema is read as far as it goes,
// with nothing left out. The error is a [*source.Error], or one that memory returned.
func (c *Codec) Decode(ctx context.Context, op *mapping.SOAP, reply *source.Reply, memory source.Memory) (Response, error) {
	types, layout, err := c.load(op)
	if err != nil {
		return Response{}, source.Unreadable(err.Error())
	}
	if len(bytes.TrimSpace(reply.Body)) == 0 && layout.Response == nil {
		return Response{Result: json.RawMessage("null")}, nil
	}
	r := &reader{types: types, aliases: c.aliases, namedTypes: c.literal}
	r.expansion = expansion{ctx: ctx, memory: memory, base: decodeBytes(reply.Body), limit: maxExpansion + 2*len(reply.Body)}
	if layout.Encoding != "" {
		r.encoded, r.namedTypes = true, c.encoded
	}
	if err := memory.Reserve(ctx, r.base); err != nil {
		return Response{}, err
	}
	response, err := r.response(layout, reply)
	if err != nil {
		r.fail(err)
	}
	if r.err != nil {
		return Response{}, r.err
	}
	response.Indirect = r.refs != nil || r.bundle != nil
	return response, nil
}

// envelope parses a reply's body or, if that is multipart, its root part.
func (r *reader) envelope(reply *source.Reply) (_ *node, err error) {
	content := reply.Body
	mediaType, params := parseContentType(reply.Header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "multipart/") {
		if r.bundle, err = readBundle(reply.Header, params, content); err != nil {
			return nil, err
		}
		content = r.bundle.root.content
		_, params = parseContentType(r.bundle.root.contentType)
	}
	text, err := documentText(params["charset"], content)
	if err != nil {
		return nil, err
	}
	// Decoding may have made it larger, or shown its elements.
	if r.bundle != nil || len(text) > len(content) {
		r.base = max(r.base, decodedCopies*int64(len(reply.Body)-len(content))+decodeBytes(text))
		if r.err = r.memory.Reserve(r.ctx, r.base); r.err != nil {
			return nil, r.err
		}
	}
	return parse(text)
}

func (r *reader) response(layout *Layout, reply *source.Reply) (Response, error) {
	root, err := r.envelope(reply)
	if err != nil {
		return Response{}, err
	}
	// A service that does not speak the request's version says so in its own.
	body := root.child("Body")
	if root.Name.Local != "Envelope" || root.Name.Space != envelope11 && root.Name.Space != envelope12 || body == nil {
		return Response{}, errors.New("the response is not a SOAP envelope")
	}
	r.refs = link(root, r.encoded)
	if r.bundle != nil {
		r.bundle.place(root)
	}
	if fault := body.child("Fault"); fault != nil && (fault.Name.Space == root.Name.Space || fault.child("faultcode") != nil || fault.child("Code") != nil) {
		return Response{Fault: r.fault(fault, layout)}, nil
	}
	headers := r.headers(layout.ResponseHeaders, root.child("Header"))
	if err = r.bundle.declare(layout.Response, body); err == nil {
		err = r.result(layout.Response, body)
	}
	if err == nil && r.bundle != nil {
		r.otherAttachments()
	}
	return Response{Result: r.out, Headers: headers}, err
}

// headers returns the header blocks that are declared, or nil. The others are for SOAP's
// own use, such as those of WS-Security.
func (r *reader) headers(declared []Element, header *node) (object json.RawMessage) {
	if header == nil || len(declared) == 0 {
		return nil
	}
	t, blocks := allOf(declared), &node{parent: header}
	for _, block := range header.children {
		if r.declaration(t, block.Name) != nil {
			blocks.children = append(blocks.children, block)
		}
	}
	if blocks.children != nil {
		r.object(t, blocks, "")
	}
	object, r.out = r.out, nil
	return object
}

func (r *reader) result(m *Message, body *node) error {
	switch {
	case m == nil || len(body.children) == 0:
		r.out = append(r.out, "null"...)
	case m.Wrapper == "":
		r.object(r.types[m.Type], body, "")
	case r.types[m.Type].Encoded && r.types[m.Type].Name == "": // A procedure's result has no type of its own.
		r.element(r.types[m.Type], r.procedureResult(r.types[m.Type], body))
	default:
		wrapper := body.child(m.Wrapper.split().Local)
		if first := body.children[0]; wrapper == nil && strings.HasSuffix(first.Name.Local, "Response") {
			wrapper = first // SOAP leaves the name of an RPC response to convention.
		}
		if wrapper == nil {
			return errors.New("the envelope holds another element than the operation's response")
		}
		r.element(r.types[m.Type], wrapper)
	}
	return nil
}

func (r *reader) fault(n *node, layout *Layout) *Fault {
	var codes []string
	reason, detail := n.child("faultstring"), n.child("detail")
	if code := n.child("faultcode"); code != nil {
		codes = append(codes, code.resolve(code.trimmed()).Local)
	} else {
		reason, detail = n.child("Reason").child("Text"), n.child("Detail")
	}
	for code := n.child("Code"); code != nil; code = code.child("Subcode") {
		codes = append(codes, code.resolve(code.child("Value").trimmed()).Local)
	}
	f := &Fault{Code: strings.Join(codes, "."), Reason: r.refs.follow(reason).trimmed()}
	class, _, _ := strings.Cut(f.Code, ".")
	f.Sender = class != "Server" && class != "Receiver"
	if detail != nil {
		detail.children = slices.DeleteFunc(detail.children, func(n *node) bool { return nameOf(n.Name) == axisHost })
	}
	if detail != nil && (len(detail.children) > 0 || detail.trimmed() != "") {
		r.element(allOf(layout.Faults), detail)
		f.Detail = r.out
	}
	return f
}

package soap

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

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

// Decode reads a response as the operation's result or as a fault. A response that
// departs from its schema is read as far as it goes, with nothing left out.
func (c *Codec) Decode(op *mapping.SOAP, contentType string, response []byte) (json.RawMessage, *Fault, error) {
	types, layout, err := c.load(op)
	if err != nil {
		return nil, nil, err
	}
	null := json.RawMessage("null")
	if len(bytes.TrimSpace(response)) == 0 && layout.Response == nil {
		return null, nil, nil
	}
	root, err := unpack(contentType, response)
	if err != nil {
		return nil, nil, err
	}
	// A service that does not speak the request's version says so in its own.
	body := root.child("Body")
	if root.Name.Local != "Envelope" || root.Name.Space != envelope11 && root.Name.Space != envelope12 || body == nil {
		return nil, nil, errors.New("the response is not a SOAP envelope")
	}
	r := &reader{types: types, aliases: c.aliases}
	switch fault, m := body.child("Fault"), layout.Response; {
	case fault != nil && (fault.Name.Space == root.Name.Space || fault.child("faultcode") != nil || fault.child("Code") != nil):
		return nil, r.fault(fault, layout), nil
	case m == nil || len(body.children) == 0:
		return null, nil, nil
	case m.Wrapper == "":
		r.object(types[m.Type], body, "")
	default:
		wrapper := body.child(m.Wrapper.split().Local)
		if first := body.children[0]; wrapper == nil && strings.HasSuffix(first.Name.Local, "Response") {
			wrapper = first // SOAP leaves the name of an RPC response to convention.
		}
		if wrapper == nil {
			return nil, nil, errors.New("the envelope holds another element than the operation's response")
		}
		r.element(types[m.Type], wrapper)
	}
	return r.out, nil, nil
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
	f := &Fault{Code: strings.Join(codes, "."), Reason: reason.trimmed()}
	class, _, _ := strings.Cut(f.Code, ".")
	f.Sender = class != "Server" && class != "Receiver"
	if detail != nil && (len(detail.children) > 0 || detail.trimmed() != "") {
		r.element(allOf(layout.Faults), detail)
		f.Detail = r.out
	}
	return f
}

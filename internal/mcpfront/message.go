package mcpfront

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// A message is a JSON-RPC message, read only as far as routing needs. Whether it
// is well formed is for mcp-go to say.
type message struct {
	body   []byte
	batch  bool
	method mcp.MCPMethod
	// body[start:end] is params.arguments.
	start, end int
	// These are parts of body: id, params._meta and params.inputResponses.
	id, meta, inputResponses []byte
}

func scanMessage(body []byte) message {
	msg := message{body: body}
	dec := newDecoder(body)
	if dec.PeekKind() == '[' {
		msg.batch = true
		return msg
	}
	next := func() (start, end int, err error) {
		value, err := dec.ReadValue()
		end = int(dec.InputOffset())
		return end - len(value), end, err
	}
	param := func(name string) error {
		start, end, err := next()
		switch name {
		case "arguments":
			msg.start, msg.end = start, end
		case "_meta":
			msg.meta = body[start:end]
		case "inputResponses":
			msg.inputResponses = body[start:end]
		}
		return err
	}
	err := eachMember(dec, func(name string) error {
		switch {
		case name == "params":
			return eachMember(dec, param)
		case name == "id":
			start, end, err := next()
			msg.id = body[start:end]
			return err
		case name == "method" && dec.PeekKind() == '"':
			method, err := dec.ReadToken()
			msg.method = mcp.MCPMethod(method.String())
			return err
		default:
			return dec.SkipValue()
		}
	})
	if err != nil {
		return message{body: body}
	}
	return msg
}

// newDecoder is lenient: faults inside the arguments are the view's to reject and record.
func newDecoder(body []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// eachMember calls read, which must consume the value, for each member of the next
// value. A value that is not an object is skipped.
func eachMember(dec *jsontext.Decoder, read func(name string) error) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

// checkInputResponses refuses inputResponses of the wrong form, which mcp-go takes.
// Others are ignored, as MCP asks of those that answer no request.
func (m message) checkInputResponses() error {
	if m.inputResponses == nil {
		return nil
	}
	malformed := errors.New("params.inputResponses must be an object whose members are objects")
	dec := newDecoder(m.inputResponses)
	if dec.PeekKind() != '{' {
		return malformed
	}
	return eachMember(dec, func(string) error {
		if dec.PeekKind() != '{' {
			return malformed
		}
		return dec.SkipValue()
	})
}

// liftArguments takes the arguments out of a tools/call. mcp-go would decode them
// into floats that nobody reads, and refuse the call, unrecorded, if one did not fit.
func (m message) liftArguments() (rest []byte, arguments json.RawMessage) {
	if m.method != mcp.MethodToolsCall || m.end == 0 {
		return m.body, nil
	}
	return slices.Concat(m.body[:m.start], []byte("null"), m.body[m.end:]), m.body[m.start:m.end:m.end]
}

package front

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// A message is a JSON-RPC message, read only as far as routing needs. Unless it is
// ordinary, whether it is well formed is for mcp-go to say.
type message struct {
	body  []byte
	batch bool
	// notJSON is set if the body cannot be read to the end of a value.
	notJSON bool
	method  mcp.MCPMethod
	// body[start:end] is params.arguments.
	start, end int
	// These are parts of body: id, params.name, params._meta and params.inputResponses.
	id, name, meta, inputResponses []byte
	// ordinary is set if the body is one JSON-RPC 2.0 object, with no members but id,
	// method, and name, arguments and _meta in params: none repeated, or spelt with an escape.
	ordinary bool
}

func scanMessage(body []byte) message {
	s := scanner{Decoder: jsontree.Open(body, jsontree.Lenient), text: body}
	defer s.Close()
	msg := message{body: body}
	if s.PeekKind() == '[' {
		msg.batch = true
		return msg
	}
	var version, method, arguments []byte
	var hasParams bool
	param := func(name []byte) error {
		switch string(name) {
		case "name":
			return s.readOnce(&msg.name)
		case "arguments":
			err := s.readOnce(&arguments)
			msg.end = int(s.InputOffset())
			msg.start = msg.end - len(arguments)
			return err
		case "_meta":
			return s.readOnce(&msg.meta)
		case "inputResponses":
			s.unusual = true
			return s.readOnce(&msg.inputResponses)
		default:
			return s.skip()
		}
	}
	err := s.eachMember(func(name []byte) error {
		switch {
		case string(name) == "jsonrpc":
			return s.readOnce(&version)
		case string(name) == "id":
			return s.readOnce(&msg.id)
		case string(name) == "method" && s.PeekKind() == '"':
			return s.readOnce(&method)
		case string(name) == "params":
			s.unusual, hasParams = s.unusual || hasParams, true
			return s.eachMember(param)
		default:
			return s.skip()
		}
	})
	if err != nil {
		return message{body: body, notJSON: true}
	}
	if string(method) == `"`+string(mcp.MethodToolsCall)+`"` { // That spares a copy.
		msg.method = mcp.MethodToolsCall
	} else if method != nil {
		msg.method = mcp.MCPMethod(s.unquote(method))
	}
	msg.ordinary = !s.unusual && string(version) == `"2.0"` && len(bytes.Trim(body[s.InputOffset():], " \t\r\n")) == 0
	return msg
}

// A scanner reads JSON without copying it, and notes whatever is unusual. It is
// lenient: faults inside the arguments are the view's to reject and record.
type scanner struct {
	*jsontree.Decoder
	text    []byte
	unusual bool
}

// eachMember calls read, which must consume the value, for each member of the next
// value. A value that is not an object is skipped.
func (s *scanner) eachMember(read func(name []byte) error) error {
	if s.PeekKind() != '{' {
		return s.skip()
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	for s.PeekKind() == '"' {
		var name []byte
		if err := s.readOnce(&name); err != nil {
			return err
		}
		if err := read(s.unquote(name)); err != nil {
			return err
		}
	}
	_, err := s.ReadToken()
	return err
}

// readOnce reads the next value. It is unusual for there to be one already.
func (s *scanner) readOnce(into *[]byte) error {
	s.unusual = s.unusual || *into != nil
	value, err := s.ReadValue()
	end := int(s.InputOffset())
	*into = s.text[end-len(value) : end]
	return err
}

// skip passes over a value that was not expected.
func (s *scanner) skip() error {
	s.unusual = true
	return s.SkipValue()
}

func (s *scanner) unquote(quoted []byte) []byte {
	s.unusual = s.unusual || bytes.IndexByte(quoted, '\\') >= 0
	return s.Unquote(quoted)
}

// checkInputResponses refuses inputResponses of the wrong form, which mcp-go takes.
// Others are ignored, as MCP asks of those that answer no request.
func (m message) checkInputResponses() error {
	var responses map[string]*struct{}
	if m.inputResponses != nil && (json.Unmarshal(m.inputResponses, &responses) != nil ||
		responses == nil || slices.Contains(slices.Collect(maps.Values(responses)), nil)) {
		return errors.New("params.inputResponses must be an object whose members are objects")
	}
	return nil
}

// withoutArguments returns the body, less the arguments of a tools/call. mcp-go would
// decode them into floats that nobody reads, and refuse the call, unrecorded, if one did not fit.
func (m message) withoutArguments() []byte {
	if m.method != mcp.MethodToolsCall || m.end == 0 {
		return m.body
	}
	return slices.Concat(m.body[:m.start], []byte("null"), m.body[m.end:])
}

// decodeBytes returns how much memory it takes to decode all that is not a call's arguments.
func (m message) decodeBytes() (int64, error) {
	const copies = 12 // mcp-go decodes a message several times, and may repeat it, escaped, in an error.
	if m.notJSON {
		return 0, nil
	}
	before, after := m.body, []byte(nil)
	if m.method == mcp.MethodToolsCall {
		before, after = m.body[:m.start], m.body[m.end:]
	}
	values := jsontree.CountValues(before) + jsontree.CountValues(after)
	if values > maxDecodedValues {
		return 0, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("apart from a call's arguments, the message is over the limit of %d values", maxDecodedValues)}
	}
	return copies*int64(len(before)+len(after)) + serve.ValueBytes*int64(values), nil
}

// arguments returns params.arguments, or nil.
func (m message) arguments() json.RawMessage {
	if m.end == 0 {
		return nil
	}
	return m.body[m.start:m.end:m.end]
}

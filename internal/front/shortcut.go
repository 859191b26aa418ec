package front

import (
	"bytes"
	"mime"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

const jsonType = "application/json"

// shortcut returns an ordinary tools/call or tools/list with which mcp-go is sure to
// find no fault, and saves it decoding the message four times over. It refuses
// nothing: for any other message it reports false, and mcp-go decides.
func (m message) shortcut(version string, header http.Header) (query, bool) {
	isCall := m.method == mcp.MethodToolsCall && plainString(m.name)
	isList := m.method == mcp.MethodToolsList && m.name == nil && m.arguments() == nil
	if !m.ordinary || !isCall && !isList || !plainInteger(m.id) && !plainString(m.id) || !declaresJSON(header) {
		return query{}, false
	}
	request := query{id: m.id, isList: isList, call: call{modern: mcp.IsModernProtocol(version)}}
	if isCall {
		request.Request = serve.Request{Tool: string(m.name[1 : len(m.name)-1]), Arguments: m.arguments(), CorrelationID: header.Get(correlationHeader)}
	}
	if m.meta == nil {
		return request, !request.modern
	}
	var meta mcp.Meta
	if m.meta[0] != '{' || meta.UnmarshalJSON(m.meta) != nil {
		return request, false
	}
	request.readMeta(&meta)
	if !request.modern {
		return request, meta.ProtocolVersion() == ""
	}
	return request, meta.ProtocolVersion() == version && meta.ClientCapabilities() != nil && header.Get(mcp.HeaderLastEventID) == "" &&
		mcp.ValidateStandardHeadersFunc(header.Get, version, m.method, func() (string, bool) { return request.Tool, true }) == nil
}

func declaresJSON(header http.Header) bool {
	declared := header.Get("Content-Type")
	if declared == jsonType {
		return true
	}
	mediaType, _, err := mime.ParseMediaType(declared)
	return err == nil && mediaType == jsonType
}

// plainInteger reports whether a JSON value is a whole number that a float64 holds exactly.
func plainInteger(value []byte) bool {
	return len(value) > 0 && len(value) <= 15 && len(bytes.TrimLeft(value, "0123456789")) == 0
}

// plainString reports whether a JSON value is a string, not empty, that every encoder writes alike.
func plainString(value []byte) bool {
	escapable := func(c byte) bool { return c > '~' || c == '\\' || c == '<' || c == '>' || c == '&' }
	return len(value) > 2 && value[0] == '"' && !slices.ContainsFunc(value, escapable)
}

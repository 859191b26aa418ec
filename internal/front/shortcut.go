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
func (p *protocol) shortcut(m message, header http.Header) (query, bool) {
	version := header.Get(mcp.HeaderProtocolVersion)
	isCall := m.method == mcp.MethodToolsCall && plainString(m.name)
	isList := m.method == mcp.MethodToolsList && m.name == nil && m.arguments() == nil
	if !m.ordinary || !isCall && !isList || !plainInteger(m.id) && !plainString(m.id) || !declaresJSON(header) ||
		!slices.Contains(p.shortcutVersions, version) {
		return query{}, false
	}
	request := query{id: m.id, isList: isList, call: call{modern: mcp.IsModernProtocol(version)}}
	if isCall {
		request.Request = serve.Request{Tool: string(m.name[1 : len(m.name)-1]), Arguments: m.arguments(), CorrelationID: header.Get(correlationHeader)}
	}
	if m.meta == nil {
		return request, !request.modern
	}
	meta := p.checkMeta(m.meta)
	if meta == nil {
		return request, false
	}
	request.takeMeta(meta.clientMeta)
	if !request.modern {
		return request, meta.version == ""
	}
	return request, meta.version == version && meta.declares && header.Get(mcp.HeaderLastEventID) == "" &&
		mcp.ValidateStandardHeadersFunc(header.Get, version, m.method, func() (string, bool) { return request.Tool, true }) == nil
}

// A checkedMeta is a request's _meta, with what mcp-go would check of it.
type checkedMeta struct {
	clientMeta
	version string
	// declares is set if the client's capabilities are well formed.
	declares bool
}

// checkMeta returns nil for a _meta that is malformed. A client of 2026-07-28 sends much the
// same with every request, so a short one is decoded only once.
func (p *protocol) checkMeta(text []byte) *checkedMeta {
	const maxRemembered = 512
	if len(text) > maxRemembered {
		return decodeMeta(string(text))
	}
	return p.metas.Get(string(text), decodeMeta)
}

func decodeMeta(text string) *checkedMeta {
	var meta mcp.Meta
	if text[0] != '{' || meta.UnmarshalJSON([]byte(text)) != nil {
		return nil
	}
	return &checkedMeta{clientMetaOf(&meta), meta.ProtocolVersion(), meta.ClientCapabilities() != nil}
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

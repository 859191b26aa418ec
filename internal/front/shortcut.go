package front

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

const jsonType = "application/json"

// A shortcut answers an ordinary tools/call or tools/list in the very bytes that
// mcp-go would, which decodes a message four times over to do so. It refuses
// nothing: what it does not admit is relayed.
type shortcut struct {
	modern bool
	// These are results with nothing in them, encoded.
	listed, succeeded, failed []byte
}

// newShortcuts returns the shortcut of each version. A request that names none is not modern.
func newShortcuts(self mcp.Implementation) map[string]*shortcut {
	shortcuts := map[string]*shortcut{"": newShortcut(self, false)}
	for _, version := range mcp.ValidProtocolVersions {
		shortcuts[version] = newShortcut(self, mcp.IsModernProtocol(version))
	}
	return shortcuts
}

func newShortcut(self mcp.Implementation, modern bool) *shortcut {
	encode := func(result mcp.ResultMetadata) []byte {
		if modern {
			result.SetResultType(mcp.ResultTypeComplete)
			result.EnsureResultMeta().SetServerInfo(self)
		}
		encoded, _ := json.Marshal(result) // It holds only strings and numbers.
		return encoded
	}
	list := &mcp.ListToolsResult{Tools: []mcp.Tool{}}
	if modern {
		list.SetCacheHints(0, mcp.CacheScopePrivate)
	}
	return &shortcut{modern, encode(list), encode(&mcp.CallToolResult{}), encode(&mcp.CallToolResult{IsError: true})}
}

// admits reports whether mcp-go is sure to find no fault with a message.
func (s *shortcut) admits(msg message, version string, header http.Header) bool {
	isCall := msg.method == mcp.MethodToolsCall && plainString(msg.name)
	isList := msg.method == mcp.MethodToolsList && msg.name == nil && msg.arguments() == nil
	if !msg.ordinary || !isCall && !isList || !plainInteger(msg.id) && !plainString(msg.id) || !declaresJSON(header) {
		return false
	}
	if msg.meta == nil {
		return !s.modern
	}
	var meta mcp.Meta
	if msg.meta[0] != '{' || meta.UnmarshalJSON(msg.meta) != nil {
		return false
	}
	if !s.modern {
		return meta.ProtocolVersion() == ""
	}
	return meta.ProtocolVersion() == version && meta.ClientCapabilities() != nil && header.Get(mcp.HeaderLastEventID) == "" &&
		mcp.ValidateStandardHeadersFunc(header.Get, version, msg.method, func() (string, bool) { return msg.tool(), true }) == nil
}

// tool returns the name in a call that has been admitted.
func (m message) tool() string { return string(m.name[1 : len(m.name)-1]) }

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

func (s *shortcut) list(id []byte, tools []serve.ListedTool) reply {
	return reply{status: http.StatusOK, body: response(id, s.listed), tools: tools}
}

func (s *shortcut) answer(id []byte, result *serve.Result) reply {
	empty := s.succeeded
	if result.IsError {
		empty = s.failed
	}
	return reply{status: http.StatusOK, body: response(id, empty), result: result}
}

func response(id, result []byte) []byte {
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}\n"))
}

package front

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// maxReportedID is the longest request ID, as JSON, that goes on a span.
const maxReportedID = 64

// observed returns what telemetry may know of a message.
func (m message) observed(header http.Header) telemetry.Message {
	observed := observedMessage(m.method, header)
	if bytes.Contains(m.meta, []byte("traceparent")) {
		meta := jsontree.Root(m.meta)
		observed.TraceParent, observed.TraceState = charsOf(meta.Get("traceparent")), charsOf(meta.Get("tracestate"))
	}
	if len(m.id) <= maxReportedID {
		observed.ID = charsOf(jsontree.Root(m.id))
	}
	return observed
}

// charsOf returns the characters of a string or a number, and "" for anything else.
func charsOf(v jsontree.Value) string {
	if !v.Exists() || v.Kind() != jsontree.String && v.Kind() != jsontree.Number {
		return ""
	}
	return string(v.Chars())
}

// observedCall returns what telemetry may know of a call inside a host's server.
func observedCall(method mcp.MCPMethod, header http.Header, meta *mcp.Meta) telemetry.Message {
	observed := observedMessage(method, header)
	observed.TraceParent, _ = meta.GetMetaField("traceparent").(string)
	observed.TraceState, _ = meta.GetMetaField("tracestate").(string)
	return observed
}

// observedMessage keeps the method and the version only if the protocol defines them.
func observedMessage(method mcp.MCPMethod, header http.Header) telemetry.Message {
	observed := telemetry.Message{Method: "_OTHER", Header: header}
	switch method {
	case mcp.MethodInitialize, mcp.MethodServerDiscover, mcp.MethodPing, mcp.MethodSubscriptionsListen,
		mcp.MethodToolsList, mcp.MethodToolsCall, mcp.MethodPromptsList, mcp.MethodPromptsGet,
		mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList, mcp.MethodResourcesRead,
		mcp.MethodResourcesSubscribe, mcp.MethodResourcesUnsubscribe, mcp.MethodCompletionComplete, mcp.MethodSetLogLevel,
		mcp.MethodTasksGet, mcp.MethodTasksList, mcp.MethodTasksResult, mcp.MethodTasksCancel,
		mcp.MethodNotificationInitialized, mcp.MethodNotificationCancelled, mcp.MethodNotificationProgress,
		mcp.MethodNotificationRootsListChanged:
		observed.Method = string(method)
	default:
	}
	if version := header.Get(mcp.HeaderProtocolVersion); mcp.IsValidProtocolVersion(version) {
		observed.Version = version
	}
	return observed
}

// Ending returns how the handler answers an error, which may be nil. Calls that
// arrive in other ways are reported alike.
func Ending(err error) telemetry.Ending {
	switch {
	case err == nil:
		return telemetry.Ending{}
	case errors.Is(err, serve.ErrUnknownTool):
		return telemetry.Ending{Code: mcp.INVALID_PARAMS}
	default:
		return telemetry.Ending{Status: refusalFor(err).status}
	}
}

// ending returns how the message was answered.
func (r *reply) ending() telemetry.Ending {
	if r.id != nil {
		return telemetry.Ending{Status: r.status}
	}
	var answer struct{ Error struct{ Code int } }
	_ = json.Unmarshal(r.body, &answer) // Some refusals are plain text.
	return telemetry.Ending{Code: answer.Error.Code, Status: r.status}
}

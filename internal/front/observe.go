package front

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
)

// maxReportedID is the longest request ID, as JSON, that goes on a span.
const maxReportedID = 64

// observed returns what telemetry may know of a message.
func (m message) observed(header http.Header) telemetry.Message {
	var meta struct{ TraceParent, TraceState string }
	_ = json.Unmarshal(m.meta, &meta) // A message need not name a parent.
	observed := observedMessage(m.method, header)
	observed.TraceParent, observed.TraceState = meta.TraceParent, meta.TraceState
	if len(m.id) <= maxReportedID && json.Unmarshal(m.id, &observed.ID) != nil {
		var number json.Number
		_ = json.Unmarshal(m.id, &number) // Anything else is no ID.
		observed.ID = number.String()
	}
	return observed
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
	var answer struct{ Error struct{ Code int } }
	if r.id == nil {
		_ = json.Unmarshal(r.body, &answer) // Some refusals are plain text.
	}
	return telemetry.Ending{Code: answer.Error.Code, Status: r.status}
}

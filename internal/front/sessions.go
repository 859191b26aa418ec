package front

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// sessionHeader is in canonical form, so that reading it allocates nothing.
const sessionHeader = "Mcp-Session-Id"

// sessionOf returns the session that a request names, which is zero if it names none.
// From 2026-07-28 there are no sessions, and the header is ignored.
func (h *handler) sessionOf(r *http.Request, view View, method mcp.MCPMethod) (session.Session, error) {
	id := r.Header.Get(sessionHeader)
	if id == "" || method == mcp.MethodInitialize || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)) {
		return session.Session{}, nil
	}
	s, err := h.sessions.Find(view, id)
	if err != nil || isCall(method) { // A call is not made to wait for the store.
		return s, err
	}
	// Whether it has ended elsewhere decides nothing about access, so a store that fails is not waited for.
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if _, err := s.Record(ctx); errors.Is(err, session.ErrUnknown) {
		return session.Session{}, err
	}
	return s, nil
}

func isCall(method mcp.MCPMethod) bool {
	return method == mcp.MethodToolsCall || method == mcp.MethodPromptsGet || method == mcp.MethodResourcesRead || method == mcp.MethodCompletionComplete
}

// listerOf returns what a request for a list says of its client.
func listerOf(ctx context.Context, req mcp.PaginatedRequest) call {
	c := call{modern: server.IsModernRequest(ctx)}
	c.readMeta(req.Params.Meta)
	return c
}

// entries returns the tools, or the items of a kind, that suit the client. That is all if its capabilities are unknown.
func (c *call) entries(view View, kind mapping.Kind) []serve.ListedTool {
	if kind == "" {
		return view.ToolsFor(c.listsFor())
	}
	return slices.DeleteFunc(view.Items(kind), func(item serve.ListedTool) bool { return c.declared && !item.Suits(c.Client.Can) })
}

// list is [call.entries] for a [reply].
func (c *call) list(view View, kind mapping.Kind) serve.List {
	if kind == "" {
		return view.ToolList(c.listsFor(), listEnd)
	}
	return serve.List{Entries: c.entries(view, kind)}
}

func (c *call) listsFor() source.Capabilities {
	if c.declared {
		return c.Client.Can
	}
	return ^source.Capabilities(0)
}

// actOn does what a message that mcp-go has accepted asks of the client's session.
func (h *handler) actOn(ctx context.Context, msg message, x *exchange, s session.Session) error {
	switch {
	case x.agreedVersion != "":
		can := source.ReadCapabilities(msg.param("capabilities"))
		x.reply.header.Set(sessionHeader, h.sessions.Begin(x.view, x.agreedVersion, can).ID)
	case x.logLevel != "" && s.ID != "":
		return s.Update(ctx, func(r *session.Record) error {
			r.LogLevel = string(x.logLevel)
			return nil
		})
	case x.unsubscribed != "" && s.ID != "":
		return s.Update(ctx, func(r *session.Record) error {
			r.Unsubscribe(x.unsubscribed)
			return nil
		})
	case msg.method == mcp.MethodNotificationRootsListChanged && x.reply.status == http.StatusAccepted && s.Can&source.AnnouncesRoots != 0:
		if err := s.Spend(); err != nil {
			return err
		}
		return x.view.AnnounceRoots(ctx, s.ID)
	case msg.method == mcp.MethodNotificationCancelled && x.reply.status == http.StatusAccepted:
		var id any
		if json.Unmarshal(msg.param("requestId"), &id) == nil && id != nil {
			return h.protocol.running.cancel(ctx, encodeID(id), x.view, s)
		}
	}
	return nil
}

// param returns a member of params, or nil.
func (m message) param(name string) json.RawMessage {
	var read struct {
		Params map[string]json.RawMessage `json:"params"`
	}
	_ = json.Unmarshal(m.body, &read) // Then it has none.
	return read.Params[name]
}

// isAnswer reports whether the message is a response to a request of the server's.
func (m message) isAnswer() bool {
	if m.method != "" || m.id == nil || !json.Valid(m.body) {
		return false
	}
	root := jsontree.Root(m.body)
	return !root.Get("method").Exists() && (root.Get("result").Exists() || root.Get("error").Exists())
}

// takeAnswer passes a response on to the call that waits for it.
func takeAnswer(r *http.Request, msg message, s session.Session) (*exchange, error) {
	var id string
	var answer session.Answer
	switch {
	case !declaresJSON(r.Header):
		return nil, errNotJSON
	case s.ID == "" || json.Unmarshal(msg.id, &id) != nil:
		return nil, session.ErrNoQuestion
	case json.Unmarshal(msg.body, &answer) != nil || answer.Error == nil && (answer.Result == nil || answer.Result[0] != '{'):
		return nil, &refusal{http.StatusBadRequest, "a response must have an object as its result, or an error with a code and a message"}
	}
	if err := s.Answer(r.Context(), id, msg.body); err != nil {
		return nil, err
	}
	return &exchange{reply: accepted()}, nil
}

var errNotJSON = &refusal{http.StatusBadRequest, "the Content-Type must be " + jsonType}

// accepted is the reply to what has no answer.
func accepted() reply { return reply{status: http.StatusAccepted, header: http.Header{}} }

// endSession serves DELETE.
func (h *handler) endSession(w http.ResponseWriter, r *http.Request, view View, s session.Session) error {
	if err := s.End(r.Context()); err != nil {
		return err
	}
	h.protocol.running.cancelSession(s)
	endConnection(r.Context(), view, s.ID, h.Logger)
	w.WriteHeader(http.StatusOK)
	return nil
}

// endConnection ends the upstream sessions of a client's, even if the client has left.
func endConnection(ctx context.Context, view View, id string, logger *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	if err := view.EndConnection(ctx, id); err != nil {
		logger.WarnContext(ctx, "cannot end the upstream sessions of a client that has left; they will expire", "error", err)
	}
}

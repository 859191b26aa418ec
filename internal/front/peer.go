package front

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A peer is the client at the other end of a request. It is the [outlet] of a POST's calls, or of a GET's [feed].
type peer struct {
	stream lazyStream
	// session is zero if the client has none.
	session session.Session
	// level is the session's log level, which is read again after levelExpires.
	level        mcp.LoggingLevel
	levelExpires time.Time
	// in is a POST's, and running and answered those of its latest message. Here they cost no allocation.
	in       upload
	running  runningCall
	answered exchange
}

func newPeer(w http.ResponseWriter) *peer { return &peer{stream: lazyStream{w: w}} }

// jsonMessage is a request or a notification of the server's.
type jsonMessage struct {
	JSONRPC string `json:"jsonrpc"`
	ID      string `json:"id,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitempty"`
}

func (p *peer) notify(method string, params map[string]any) {
	_ = p.stream.send(jsonMessage{JSONRPC: mcp.JSONRPC_VERSION, Method: method, Params: params}) // The client may have left.
}

func (p *peer) logLevel(ctx context.Context) mcp.LoggingLevel {
	const lifetime = time.Second
	if time.Now().After(p.levelExpires) {
		record, err := p.session.Record(ctx)
		if p.levelExpires = time.Now().Add(lifetime); err == nil {
			p.level = mcp.LoggingLevel(record.Level())
		}
	}
	return p.level
}

func (p *peer) sessionBegan(ctx context.Context, e source.SessionBegan) {
	_ = p.session.Update(ctx, func(r *session.Record) error { // The call goes on even if that fails.
		r.AddServer(e)
		return nil
	})
}

// ask sends a request on the call's stream. Its answer comes in a POST of its own, to any replica.
func (p *peer) ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	var sent string
	answer, err := p.session.Ask(ctx, func(id string) error {
		sent = id
		request := jsonMessage{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Method: q.Method}
		if len(q.Params) > 0 {
			request.Params = withElicitationID(q)
		}
		return p.stream.send(request)
	})
	switch {
	case err != nil && sent != "":
		p.notify(string(mcp.MethodNotificationCancelled), map[string]any{"requestId": sent, "reason": "The answer is no longer needed."})
		return nil, err
	case err != nil:
		return nil, err
	case answer.Error != nil:
		return nil, answer.Error
	}
	return answer.Result, nil
}

// withElicitationID returns a question's params. Those of an elicitation by URL get
// the ID that 2025-11-25 demands, and 2026-07-28 no longer has.
func withElicitationID(q source.Question) json.RawMessage {
	var params struct{ Mode string }
	if q.Method != string(mcp.MethodElicitationCreate) || json.Unmarshal(q.Params, &params) != nil ||
		params.Mode != mcp.ElicitationModeURL || jsontree.Root(q.Params).Get("elicitationId").Exists() {
		return q.Params
	}
	_, members, _ := bytes.Cut(q.Params, []byte("{"))
	return append([]byte(`{"elicitationId":"`+rand.Text()+`",`), members...)
}

package front

import (
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// A reply is an answer that has not been sent yet. It is a server.HTTPResponseWriter.
type reply struct {
	status int
	// header is nil unless mcp-go wrote the reply.
	header    http.Header
	canStream bool
	// isEvent is set if events have gone before, so that the answer is the last of their stream.
	isEvent bool

	// members, if not nil, are the answers to a batch.
	members []reply
	// body is the whole answer, unless there is an id.
	body []byte
	// frame goes around the result of a call, or else the list of tools, of request id.
	frame  frame
	id     []byte
	result *serve.Result
	tools  []serve.ListedTool
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
func (r *reply) Flush()                 {}
func (r *reply) CanStream() bool        { return r.canStream }

// isEmpty reports whether it holds no message, as for a notification or a cancelled request.
func (r *reply) isEmpty() bool { return r.id == nil && len(r.body) == 0 }

func (r *reply) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// A frame holds the members that a protocol version adds to a result. Those
// before 2026-07-28 add none.
type frame struct{ beforeCall, complete, beforeList string }

func modernFrame(self mcp.Implementation) frame {
	info, _ := json.Marshal(self) // It holds only strings.
	meta := `"_meta":{"` + mcp.MetaKeyServerInfo + `":` + string(info) + "},"
	const complete = `"resultType":"complete"`
	return frame{meta, "," + complete, meta + complete + `,"ttlMs":0,"cacheScope":"private",`}
}

// encode writes the answer. If it learns how many bytes remain, it tells declare.
func (r *reply) encode(e serve.Encoder, declare func(remaining int)) {
	const end = "}}\n"
	if r.members != nil {
		before := "["
		for _, member := range r.members {
			e.Syntax(before)
			member.encode(e, func(int) {})
			before = ","
		}
		e.Syntax("]\n")
		return
	}
	if r.id == nil {
		declare(len(r.body))
		e.Value(r.body)
		return
	}
	e.Syntax(`{"jsonrpc":"2.0","id":`)
	e.Value(r.id)
	if r.result != nil {
		e.Syntax(`,"result":{`, r.frame.beforeCall)
		e.Result(r.result)
		if r.result.InputRequired == nil {
			e.Syntax(r.frame.complete)
		}
		e.Syntax(end)
		return
	}
	e.Syntax(`,"result":{`, r.frame.beforeList, `"tools":[`)
	length := max(len(r.tools)-1, 0) // Of the commas.
	for _, tool := range r.tools {
		length += len(tool.JSON)
	}
	declare(length + len("]"+end))
	for i, tool := range r.tools {
		if i > 0 {
			e.Syntax(",")
		}
		e.Value(tool.JSON)
	}
	e.Syntax("]", end)
}

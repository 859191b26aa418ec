package front

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A call is a request for a tool, a prompt or a resource, with what its client has asked for and can take.
type call struct {
	serve.Request
	modern bool
	// A client asks for progress with a token.
	progressToken mcp.ProgressToken
	// declared is set if the client's capabilities are known.
	declared bool
}

// callOf reads a tools/call that mcp-go has decoded.
func callOf(ctx context.Context, req *mcp.CallToolRequest) call {
	p := req.Params
	c := newCall(ctx, "", realName(p.Name, p.Meta), req.Header, p.Meta, p.MultiRoundTripParams)
	c.Arguments = p.RawArguments
	return c
}

// newCall reads what the requests of all methods have in common.
func newCall(ctx context.Context, method serve.Method, name string, header http.Header, meta *mcp.Meta, round mcp.MultiRoundTripParams) call {
	c := call{modern: server.IsModernRequest(ctx), Request: serve.Request{Method: method, Tool: name, CorrelationID: header.Get(correlationHeader)}}
	c.readMeta(meta)
	if c.modern {
		c.RequestState = round.RequestState
		if responses := round.InputResponses; responses != nil {
			c.InputResponses, _ = json.Marshal(responses) // They are held as they arrived.
		}
	}
	return c
}

// clientMeta is what a request's _meta says of its client.
type clientMeta struct {
	progressToken mcp.ProgressToken
	logLevel      mcp.LoggingLevel
	can           source.Capabilities
}

func clientMetaOf(meta *mcp.Meta) clientMeta {
	m := clientMeta{progressToken: meta.ProgressToken, logLevel: meta.LogLevel()}
	if can, _ := meta.GetMetaField(mcp.MetaKeyClientCapabilities).(map[string]any); len(can) > 0 {
		encoded, _ := json.Marshal(can) // It was decoded from JSON.
		m.can = source.ReadCapabilities(encoded)
	}
	return m
}

func (c *call) readMeta(meta *mcp.Meta) {
	if meta != nil {
		c.takeMeta(clientMetaOf(meta))
	}
}

func (c *call) takeMeta(m clientMeta) {
	if c.progressToken = m.progressToken; c.modern {
		c.declared, c.Client.LogLevel, c.Client.Can = true, string(m.logLevel), m.can
	}
}

// inSession makes it the call of a client with a handshake. The session's log level is
// read only if there is a line to send, so until then it may be any.
func (c *call) inSession(id string, can source.Capabilities) {
	c.declared, c.Client.Session, c.Client.Can, c.Client.LogLevel = true, id, can, string(mcp.LoggingLevelDebug)
}

func (c *call) wantsOutlet() bool { return c.progressToken != nil || c.Client.LogLevel != "" }

// An outlet reaches the client of a call while it runs. Only a client with a session
// is asked anything, or has a log level there.
type outlet interface {
	notify(method string, params map[string]any)
	logLevel(ctx context.Context) mcp.LoggingLevel
	// sessionBegan has the session's own stream listen to a server.
	sessionBegan(ctx context.Context, e source.SessionBegan)
	// ask may be called alongside any method. The client's own refusal is a [*source.RPCError].
	ask(ctx context.Context, q source.Question) (json.RawMessage, error)
}

// run runs the call, for either front. Unless out is nil, it gets the events that the
// client has asked for, one at a time, and its questions. It gets nothing after run returns.
func (c *call) run(ctx context.Context, view View, out outlet) (*serve.Result, error) {
	request := c.Request
	request.TakesRounds = c.modern
	if out == nil {
		request.Client.LogLevel = ""
	} else {
		e := &events{ctx: ctx, out: out, progressToken: c.progressToken, level: mcp.LoggingLevel(c.Client.LogLevel), inSession: c.Client.Session != ""}
		request.Notify, request.Client.WantsProgress = e.send, c.progressToken != nil
		if e.inSession && c.Client.Can != 0 {
			request.Ask = e.ask
		}
		defer e.end()
	}
	result, err := view.Call(ctx, request)
	if err == nil && !c.modern {
		result = result.WithoutInput()
	}
	return result, err
}

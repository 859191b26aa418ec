package clients

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

// An sdk is one project's client. Each result is that client's own value, which
// encodes as the protocol's JSON, so the tests see only what it understood.
type sdk interface {
	connect(ctx context.Context, to endpoint) (any, error)
	listTools(ctx context.Context) (any, error)
	callTool(ctx context.Context, name string, arguments json.RawMessage) (any, error)
	listPrompts(ctx context.Context) (any, error)
	getPrompt(ctx context.Context, name string) (any, error)
	// invalidParams reports whether err is the server's JSON-RPC error -32602.
	invalidParams(err error) bool
}

type endpoint struct {
	URL     string `json:"url"`
	Token   string `json:"token"`
	Version string `json:"version"`
}

// A bearer is a transport that presents a token.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

type goSDK struct {
	client  *gosdk.Client
	session *gosdk.ClientSession
}

func newGoSDK(t *testing.T, hear func(method string)) sdk {
	c := &goSDK{client: gosdk.NewClient(&gosdk.Implementation{Name: "go-sdk", Version: "1"}, &gosdk.ClientOptions{
		ToolListChangedHandler:   func(context.Context, *gosdk.ToolListChangedRequest) { hear(toolsChanged) },
		PromptListChangedHandler: func(context.Context, *gosdk.PromptListChangedRequest) { hear(promptsChanged) },
	})}
	t.Cleanup(func() {
		if c.session != nil {
			assert.NoError(t, c.session.Close())
		}
	})
	return c
}

func (c *goSDK) connect(ctx context.Context, to endpoint) (_ any, err error) {
	over := &gosdk.StreamableClientTransport{Endpoint: to.URL, HTTPClient: &http.Client{Transport: bearer(to.Token)}}
	if c.session, err = c.client.Connect(ctx, over, &gosdk.ClientSessionOptions{ProtocolVersion: to.Version}); err != nil {
		return nil, err
	}
	return c.session.InitializeResult(), nil
}

func (c *goSDK) listTools(ctx context.Context) (any, error) { return c.session.ListTools(ctx, nil) }

func (c *goSDK) callTool(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	return c.session.CallTool(ctx, &gosdk.CallToolParams{Name: name, Arguments: arguments})
}

func (c *goSDK) listPrompts(ctx context.Context) (any, error) { return c.session.ListPrompts(ctx, nil) }

func (c *goSDK) getPrompt(ctx context.Context, name string) (any, error) {
	return c.session.GetPrompt(ctx, &gosdk.GetPromptParams{Name: name})
}

func (*goSDK) invalidParams(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeInvalidParams
}

type mcpGo struct {
	t      *testing.T
	hear   func(method string)
	client *mcpgoclient.Client
}

func newMCPGo(t *testing.T, hear func(method string)) sdk { return &mcpGo{t: t, hear: hear} }

func (c *mcpGo) connect(ctx context.Context, to endpoint) (_ any, err error) {
	modern := mcpgo.IsModernProtocol(to.Version)
	options := []transport.StreamableHTTPCOption{transport.WithHTTPBasicClient(&http.Client{Transport: bearer(to.Token)})}
	if !modern {
		options = append(options, transport.WithContinuousListening()) //nolint:staticcheck // The older versions have no other stream.
	}
	if c.client, err = mcpgoclient.NewStreamableHttpClient(to.URL, options...); err != nil {
		return nil, err
	}
	c.t.Cleanup(func() { assert.NoError(c.t, c.client.Close()) })
	c.client.OnNotification(func(n mcpgo.JSONRPCNotification) { c.hear(n.Method) })
	if err := c.client.Start(ctx); err != nil {
		return nil, err
	}
	hello, err := c.client.Initialize(ctx, mcpgo.InitializeRequest{Params: mcpgo.InitializeParams{
		ProtocolVersion: to.Version, ClientInfo: mcpgo.Implementation{Name: "mcp-go", Version: "1"},
	}})
	if err != nil || !modern {
		return hello, err
	}
	changes := mcpgo.SubscriptionFilter{ToolsListChanged: true, PromptsListChanged: true}
	stop, err := c.client.ListenAsync(ctx, changes, func(err error) { c.hear("the stream failed: " + err.Error()) })
	if err == nil {
		c.t.Cleanup(stop)
	}
	return hello, err
}

func (c *mcpGo) listTools(ctx context.Context) (any, error) {
	return c.client.ListTools(ctx, mcpgo.ListToolsRequest{})
}

func (c *mcpGo) callTool(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	return c.client.CallTool(ctx, mcpgo.CallToolRequest{Params: mcpgo.CallToolParams{Name: name, Arguments: arguments}})
}

func (c *mcpGo) listPrompts(ctx context.Context) (any, error) {
	return c.client.ListPrompts(ctx, mcpgo.ListPromptsRequest{})
}

func (c *mcpGo) getPrompt(ctx context.Context, name string) (any, error) {
	return c.client.GetPrompt(ctx, mcpgo.GetPromptRequest{Params: mcpgo.GetPromptParams{Name: name}})
}

func (*mcpGo) invalidParams(err error) bool { return errors.Is(err, mcpgo.ErrInvalidParams) }

// typeScript is the TypeScript SDK, in a Node process.
type typeScript struct {
	script  *rig.Script
	replies chan scriptLine
}

type scriptLine struct {
	Result       json.RawMessage
	Error        *scriptError
	Notification string
}

type scriptError struct {
	Code    int
	Message string
}

func (e *scriptError) Error() string { return fmt.Sprintf("%s (%d)", e.Message, e.Code) }

func newTypeScript(t *testing.T, hear func(method string)) sdk {
	c := &typeScript{script: rig.StartScript(t, "testdata/client.js"), replies: make(chan scriptLine, 1)}
	go func() {
		defer close(c.replies)
		for {
			var line scriptLine
			switch err := c.script.Receive(&line); {
			case err != nil:
				return
			case line.Notification != "":
				hear(line.Notification)
			default:
				c.replies <- line
			}
		}
	}()
	return c
}

func (c *typeScript) ask(ctx context.Context, method string, params any) (any, error) {
	if err := c.script.Send(map[string]any{"method": method, "params": params}); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case reply, ok := <-c.replies:
		if !ok {
			return nil, errors.New("the script ended, or wrote something that is not a reply")
		}
		if reply.Error != nil {
			return nil, reply.Error
		}
		return reply.Result, nil
	}
}

func (c *typeScript) connect(ctx context.Context, to endpoint) (any, error) {
	return c.ask(ctx, "connect", to)
}

func (c *typeScript) listTools(ctx context.Context) (any, error) { return c.ask(ctx, "listTools", nil) }

func (c *typeScript) callTool(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	return c.ask(ctx, "callTool", map[string]any{"name": name, "arguments": arguments})
}

func (c *typeScript) listPrompts(ctx context.Context) (any, error) {
	return c.ask(ctx, "listPrompts", nil)
}

func (c *typeScript) getPrompt(ctx context.Context, name string) (any, error) {
	return c.ask(ctx, "getPrompt", map[string]string{"name": name})
}

func (*typeScript) invalidParams(err error) bool {
	refusal, ok := errors.AsType[*scriptError](err)
	return ok && refusal.Code == jsonrpc.CodeInvalidParams
}

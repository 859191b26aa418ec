package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// The methods that are treated apart.
const (
	methodInitialize = "initialize"
	methodCallTool   = "tools/call"
	methodCancelled  = "notifications/cancelled"
)

// Codes of JSON-RPC errors.
const (
	parseError         = -32700
	invalidRequest     = -32600
	methodNotFound     = -32601
	internalError      = -32603
	headerMismatch     = -32020
	missingCapability  = -32021
	unsupportedVersion = -32022
)

const (
	// maxRefusalBytes is how much is read of a response that is no success.
	maxRefusalBytes = 64 << 10
	// answerCopies is how many times over an answer is held, as it is read and decoded.
	answerCopies = 5
	// lingerTimeout is how long a stream gets to end after its answer, so that its
	// connection can be used again.
	lingerTimeout = 10 * time.Millisecond
)

var errNotMCP = errors.New("the answer is not MCP; check that the URL is the server's streamable HTTP endpoint")

// A message is a JSON-RPC request, notification or response.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *RPCError       `json:"error,omitempty"`
	// untied reports that it came on the session's own stream.
	untied bool
}

// params are those of any request that is sent.
type params struct {
	ProtocolVersion string          `json:"protocolVersion,omitempty"`
	Capabilities    json.RawMessage `json:"capabilities,omitempty"`
	ClientInfo      json.RawMessage `json:"clientInfo,omitempty"`
	Cursor          *string         `json:"cursor,omitempty"`
	Level           string          `json:"level,omitempty"`
	Notifications   *filter         `json:"notifications,omitempty"`

	Name      string          `json:"name,omitempty"`
	URI       string          `json:"uri,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Ref       json.RawMessage `json:"ref,omitempty"`
	Argument  json.RawMessage `json:"argument,omitempty"`
	Context   json.RawMessage `json:"context,omitempty"`

	Answers map[string]json.RawMessage `json:"inputResponses,omitempty"`
	State   string                     `json:"requestState,omitempty"`
	Meta    meta                       `json:"_meta,omitzero"`
}

// meta is a request's _meta. All but its token is for a stateless server.
type meta struct {
	ProgressToken int64           `json:"progressToken,omitempty"`
	Version       string          `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	Capabilities  json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
	ClientInfo    json.RawMessage `json:"io.modelcontextprotocol/clientInfo,omitempty"`
	LogLevel      string          `json:"io.modelcontextprotocol/logLevel,omitempty"`
}

// request sends a request and returns its result.
func (c conn) request(ctx context.Context, method string, p params) (result json.RawMessage, err error) {
	var header http.Header
	if c.Version == stateless {
		p.Meta = meta{Version: stateless, Capabilities: c.Client.Can.JSON(), ClientInfo: json.RawMessage(clientInfo), LogLevel: c.Client.LogLevel}
		header = c.headers(method, p)
	}
	if c.relay != nil {
		p.Meta.ProgressToken = c.relay.token
	}
	m := message{ID: strconv.AppendInt(nil, c.pool.ids.Add(1), 10), Method: method}
	if m.Params, err = jsontree.Marshal(p); err != nil {
		return nil, err
	}
	result, err = c.exchange(ctx, m, header)
	// Only a stateless server takes a closed connection to mean this.
	if err != nil && ctx.Err() != nil && (c.ID != "" || c.Version != stateless) && method != methodInitialize {
		cancelled := message{Method: methodCancelled, Params: json.RawMessage(`{"requestId":` + string(m.ID) + `}`)}
		c.pool.inBackground(ctx, func(ctx context.Context) { _ = c.notify(ctx, cancelled) })
	}
	return result, err
}

func (c conn) exchange(ctx context.Context, m message, header http.Header) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	resp, err := c.post(ctx, m, header)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if m.Method == methodInitialize {
		c.ID = resp.Header.Get("Mcp-Session-Id")
	}
	var answer *message
	if isEventStream(resp) {
		if answer, err = c.await(ctx, resp.Body, m.ID); err == nil {
			defer time.AfterFunc(lingerTimeout, cancel).Stop()
			_, _ = io.Copy(io.Discard, resp.Body)
		}
	} else {
		var body []byte
		if body, err = io.ReadAll(c.reserving(ctx, resp.Body)); err == nil {
			answer, err = c.receive(ctx, body, m.ID)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case answer == nil:
		return nil, errNotMCP
	case answer.Error != nil:
		return nil, answer.Error
	}
	return answer.Result, nil
}

func (c conn) reserving(ctx context.Context, body io.Reader) io.Reader {
	if c.Memory == nil {
		return body
	}
	return source.Reserving(ctx, c.Memory, body, answerCopies)
}

// notify sends a message that has no answer.
func (c conn) notify(ctx context.Context, m message) error {
	resp, err := c.post(ctx, m, nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// post returns a response only if it is a success.
func (c conn) post(ctx context.Context, m message, header http.Header) (*http.Response, error) {
	m.JSONRPC = "2.0"
	body, err := jsontree.Marshal(m)
	if err != nil {
		return nil, err
	}
	resp, err := c.send(ctx, http.MethodPost, body, header)
	if err != nil || resp.StatusCode/100 == 2 {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, c.refusal(http.MethodPost, resp)
}

func (c conn) send(ctx context.Context, method string, body []byte, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Accept", "application/json, text/event-stream")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.Version != "" {
		req.Header.Set("Mcp-Protocol-Version", c.Version)
	}
	if c.ID != "" {
		req.Header.Set("Mcp-Session-Id", c.ID)
	}
	c.cookies.addTo(req)
	resp, err := c.Do(req)
	if err == nil {
		c.cookies.take(resp)
	}
	return resp, err
}

// refusal explains a response that is no success.
func (c conn) refusal(method string, resp *http.Response) error {
	var err error = &StatusError{Status: resp.StatusCode, Header: resp.Header, Redirected: resp.Request != nil && resp.Request.Response != nil}
	// After a 303, the status is that of a GET, and the request may have run.
	redirected := resp.Request != nil && resp.Request.Method != method
	if redirected || resp.StatusCode != http.StatusBadRequest && resp.StatusCode != http.StatusNotFound {
		return err
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes))
	var m message
	coded := json.Unmarshal(body, &m) == nil && m.Error != nil
	switch {
	case coded && c.Version == stateless && m.Error.Code == methodNotFound:
		return m.Error
	// MCP asks for 404 on an unknown session, but its example servers answer 400.
	case c.ID != "" && (resp.StatusCode == http.StatusNotFound || bytes.Contains(bytes.ToLower(body), []byte("session id"))):
		return staleError{err}
	case !coded:
		return err
	case c.ID == "" && (m.Error.Code == headerMismatch || m.Error.Code == unsupportedVersion):
		return staleError{m.Error}
	}
	return m.Error
}

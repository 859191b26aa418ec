package calls_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// publishWrites adds tools that are not idempotent, each of a kind that net/http would replay.
func publishWrites(t *testing.T, admin *toolset.Admin) (argumentsByTool map[string]string) {
	api, err := openapi.Import([]byte(`
openapi: 3.0.3
info: {title: Writes, version: "1"}
paths:
  /get: {get: {operationId: get}}
  /empty: {post: {operationId: empty, parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]}}
  /body:
    post:
      operationId: body
      parameters: [{name: X-Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {type: object, properties: {n: {type: integer}}}}}}
`))
	require.NoError(t, err)
	for i := range api.Endpoints {
		api.Endpoints[i].Hints = mapping.Hints{}
	}
	fixture.Put(t, admin.Mappings(), mapping.Mapping{Name: "writes", API: api})
	set := fixture.CRMToolset("writes", toolset.AllEndpoints)
	set.Mappings[0].Mapping = "writes"
	fixture.Put(t, admin.Toolsets(), set)
	return map[string]string{"writes-get": `{}`, "writes-empty": `{"Idempotency-Key":"1"}`, "writes-body": `{"X-Idempotency-Key":"1","n":1}`}
}

func TestOnlyAnIdempotentCallIsSentAgainWhenAReusedConnectionBreaks(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	sent := func(tool, arguments string) int {
		f.CRM.Reply(http.StatusOK, `{}`)
		f.Succeeds(tool, arguments)
		before := len(f.CRM.Received())
		f.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		f.Fails(tool, arguments)
		return len(f.CRM.Received()) - before
	}
	for tool, arguments := range publishWrites(t, f.Config) {
		assert.Equal(t, 1, sent(tool, arguments), tool)
	}
	assert.Equal(t, 2, sent("support-list", `{}`))
}

func TestAWriteWithNoBodyIsSentWithNone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	writes := publishWrites(t, f.Config)
	f.CRM.Handle(func(_ http.ResponseWriter, r *http.Request) { assert.Empty(t, r.TransferEncoding) })
	for tool, length := range map[string][]string{"writes-get": nil, "writes-empty": {"0"}, "writes-body": {"7"}} {
		f.Succeeds(tool, writes[tool])
		assert.Equal(t, length, f.CRM.Last().Header["Content-Length"], tool)
	}
}

// resetStreams is an HTTP/2 server that resets the first stream since arrived
// was zero, and answers the others with 200.
func resetStreams(conn net.Conn, arrived *atomic.Int64) {
	defer conn.Close()
	_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
	framer := http2.NewFramer(conn, conn)
	_ = framer.WriteSettings()
	for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
		if h := frame.Header(); h.Type == http2.FrameHeaders && arrived.Add(1) == 1 {
			_ = framer.WriteRSTStream(h.StreamID, http2.ErrCodeProtocol)
		} else if h.Type == http2.FrameHeaders {
			const status200 = 0x88 // in HPACK's static table
			_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: h.StreamID, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true})
		}
	}
}

func TestOnlyAnIdempotentCallIsSentAgainWhenAnHTTP2StreamIsReset(t *testing.T) {
	t.Parallel()
	listener := httptest.NewUnstartedServer(nil).Listener
	defer listener.Close()
	var arrived atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go resetStreams(conn, &arrived)
		}
	}()
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	f := fixture.NewWith(t, mcpgov.Options{Transport: transport})
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: "http://" + listener.Addr().String()})

	for tool, arguments := range publishWrites(t, f.Config) {
		arrived.Store(0)
		assert.Contains(t, f.Fails(tool, arguments).Message, "may have acted", tool)
		assert.EqualValues(t, 1, arrived.Load(), tool)
		f.Succeeds(tool, arguments)
	}
	arrived.Store(0)
	f.Succeeds("support-list", `{}`)
	assert.EqualValues(t, 2, arrived.Load())
}

func TestNoRetryIsAdvisedForAWriteThatFailsAfterItWasRedirected(t *testing.T) {
	t.Parallel()
	for _, failed := range []error{nil, &net.OpError{Op: "dial", Err: io.EOF}} {
		f := fixture.NewWith(t, mcpgov.Options{Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost {
				return &http.Response{StatusCode: http.StatusSeeOther, Header: http.Header{"Location": {"/made"}}, Request: r}, nil
			}
			if failed != nil {
				return nil, failed
			}
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Request: r}, nil
		})})
		assert.False(t, f.Fails("support-create", `{"full_nm":"A"}`).Retryable, failed)
		assert.True(t, f.Fails("support-list", `{}`).Retryable, failed)
	}
}

func TestAnUpstreamCallThatWasCutOffIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	var calls atomic.Int64
	cutter := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), "tools/call") && calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		w.HTTP.Config.Handler.ServeHTTP(rw, r)
	}))
	defer cutter.Close()
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "wiki", URL: cutter.URL})
	assert.False(t, w.CallTool("wiki-find", `{}`).Result.IsError)
	assert.False(t, w.Fails("wiki-find", `{}`).Retryable)
	assert.EqualValues(t, 2, calls.Load())
}

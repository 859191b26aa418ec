package mcpgov_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	legacy = mcp.ProtocolVersion20251125
	modern = mcp.ProtocolVersion20260728
)

// A client writes MCP requests by hand, so that a test decides every byte.
type client struct {
	t            *testing.T
	url, version string
	header       http.Header
}

// with returns a client that sends the header too, or does not if value is "".
func (c client) with(name, value string) client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

// only returns a client of one toolset's endpoint.
func (c client) only(toolset string) client {
	c.url += "/" + toolset
	return c
}

func (c client) speaking(version string) client {
	c.version = version
	return c
}

func (c client) raw(method, body string) *http.Request {
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url, strings.NewReader(body))
	require.NoError(c.t, err)
	r.Header = c.with("Content-Type", "application/json").with("Accept", "application/json, text/event-stream").
		with(mcp.HeaderProtocolVersion, c.version).header
	return r
}

// request builds a request from the members of its params. Its ID is always 1.
func (c client) request(method string, params ...string) *http.Request {
	if c.version == modern {
		params = append(params, fmt.Sprintf(`"_meta":{%q:%q,%q:{}}`, mcp.MetaKeyProtocolVersion, modern, mcp.MetaKeyClientCapabilities))
	}
	object := "{" + strings.Join(params, ",") + "}"
	r := c.raw(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, object))
	for name, value := range mcp.StandardHeaders(c.version, mcp.MCPMethod(method), []byte(object)) {
		r.Header.Set(name, value)
	}
	return r
}

func (c client) callRequest(tool, arguments string) *http.Request {
	return c.request("tools/call", `"name":"`+tool+`"`, `"arguments":`+arguments)
}

type answer struct {
	status int
	header http.Header
	body   string

	Result struct {
		Instructions string
		Tools        []listed
		Prompts      []struct{ Name, Title string }
		Messages     []struct{ Content struct{ Text string } }
		toolResult
	}
	Error struct{ Code int }
}

type listed struct {
	Name, Title, Description  string
	InputSchema, OutputSchema json.RawMessage
	Annotations               map[string]bool
}

type toolResult struct {
	IsError bool
	Content []struct {
		Type, Text, MimeType string
		Data                 []byte
		Resource             struct {
			MimeType string
			Blob     []byte
		}
	}
	StructuredContent json.RawMessage
}

type success struct {
	Results    json.RawMessage
	Provenance map[string]string
}

type failure struct {
	Message, Detail, ExecutionID string
	Faults                       problem.List
	Status                       int
	Retryable                    bool
	// text is what a model reads.
	text string
}

func (f failure) paths() (paths []string) {
	for _, fault := range f.Faults {
		paths = append(paths, fault.Path)
	}
	return paths
}

func try(r *http.Request) (answer, error) {
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	a := answer{status: response.StatusCode, header: response.Header, body: string(body)}
	if err == nil && response.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(body, &a)
	}
	return a, err
}

// start sends a request in the background. The answer is zero if there was none.
func start(r *http.Request) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		a, _ := try(r)
		answered <- a
	}()
	return answered
}

func (c client) do(r *http.Request) answer {
	c.t.Helper()
	a, err := try(r)
	require.NoError(c.t, err)
	return a
}

func (c client) ask(method string, params ...string) answer {
	c.t.Helper()
	return c.do(c.request(method, params...))
}

func (c client) call(tool, arguments string) answer {
	c.t.Helper()
	return c.do(c.callRequest(tool, arguments))
}

func (c client) succeeds(tool, arguments string) (s success) {
	c.t.Helper()
	a := c.call(tool, arguments)
	require.True(c.t, a.Result.StructuredContent != nil && !a.Result.IsError, "%d %s", a.status, a.body)
	require.NoError(c.t, json.Unmarshal(a.Result.StructuredContent, &s))
	return s
}

func (c client) fails(tool, arguments string) failure {
	c.t.Helper()
	a := c.call(tool, arguments)
	require.True(c.t, a.Result.IsError, "%d %s", a.status, a.body)
	var structured struct{ Error failure }
	require.NoError(c.t, json.Unmarshal(a.Result.StructuredContent, &structured))
	structured.Error.text = a.Result.Content[0].Text
	return structured.Error
}

// cannotFind requires that calling a tool gives the same answer as calling a made-up name.
func (c client) cannotFind(tool string) {
	c.t.Helper()
	const absent = "no-such-tool"
	want, got := c.call(absent, `{}`), c.call(tool, `{}`)
	require.Equal(c.t, mcp.INVALID_PARAMS, want.Error.Code, want.body)
	require.Equal(c.t, want.status, got.status)
	require.Equal(c.t, strings.ReplaceAll(want.body, absent, tool), got.body)
	require.NotContains(c.t, c.names(), tool)
}

func (c client) list() []listed {
	c.t.Helper()
	a := c.ask("tools/list")
	require.NotNil(c.t, a.Result.Tools, "%d %s", a.status, a.body)
	return a.Result.Tools
}

func (c client) names() (names []string) {
	c.t.Helper()
	for _, tool := range c.list() {
		names = append(names, tool.Name)
	}
	return names
}

func (c client) entry(name string) listed {
	c.t.Helper()
	for _, tool := range c.list() {
		if tool.Name == name {
			return tool
		}
	}
	require.FailNow(c.t, "not listed", name)
	return listed{}
}

// instructions returns those of initialize or server/discover, whichever the version has.
func (c client) instructions() string {
	c.t.Helper()
	method, params := "server/discover", []string(nil)
	if c.version != modern {
		method, params = "initialize", []string{`"protocolVersion":"` + c.version + `","capabilities":{},"clientInfo":{"name":"test","version":"1"}`}
	}
	a := c.ask(method, params...)
	require.True(c.t, a.status == http.StatusOK && a.Error.Code == 0, a.body)
	return a.Result.Instructions
}

// listen opens the version's kind of stream, and returns the methods of its
// notifications. The channel closes when the stream ends.
func (c client) listen() <-chan string {
	c.t.Helper()
	r := c.raw(http.MethodGet, "")
	if c.version == modern {
		r = c.request("subscriptions/listen", `"notifications":{"toolsListChanged":true,"promptsListChanged":true}`)
	}
	response, err := http.DefaultClient.Do(r) //nolint:bodyclose // The goroutine below closes it.
	require.NoError(c.t, err)
	require.Equal(c.t, "text/event-stream", response.Header.Get("Content-Type"))
	methods := make(chan string, 16)
	go func() {
		defer close(methods)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var event struct{ Method string }
			data, ok := strings.CutPrefix(lines.Text(), "data: ")
			if ok && json.Unmarshal([]byte(data), &event) == nil && strings.HasSuffix(event.Method, "list_changed") {
				methods <- event.Method
			}
		}
	}()
	return methods
}

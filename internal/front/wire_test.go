package front_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"
)

const (
	legacy = mcp.ProtocolVersion20251125
	modern = mcp.ProtocolVersion20260728

	toolsChanged   = mcp.MethodNotificationToolsListChanged
	promptsChanged = mcp.MethodNotificationPromptsListChanged
	listenToAll    = `"notifications":{"toolsListChanged":true,"promptsListChanged":true}`

	// patience only bounds a test that is failing.
	patience = 10 * time.Second
)

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{mcp.ProtocolVersion20250326, mcp.ProtocolVersion20250618, legacy, modern} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func eachEra(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{legacy, modern} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// startHandler returns the URL of a tenant's endpoint.
func startHandler(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(http.StripPrefix("/mcp", h))
	t.Cleanup(s.Close)
	return s.URL + "/mcp/acme"
}

// A caller writes requests by hand.
type caller struct {
	t                 *testing.T
	url, key, version string
}

func (c caller) raw(method, body string) *http.Request {
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url, strings.NewReader(body))
	require.NoError(c.t, err)
	r.Header.Set("Authorization", "Bearer "+c.key)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if c.version != mcp.ProtocolVersion20250326 {
		r.Header.Set(mcp.HeaderProtocolVersion, c.version)
	}
	return r
}

// message builds a request, or with no id a notification, from the members of its params.
func (c caller) message(id, method string, params ...string) *http.Request {
	if c.version == modern {
		params = append(params, fmt.Sprintf(`"_meta":{%q:%q,%q:{}}`, mcp.MetaKeyProtocolVersion, modern, mcp.MetaKeyClientCapabilities))
	}
	if id != "" {
		id = `"id":` + id + ","
	}
	object := "{" + strings.Join(params, ",") + "}"
	r := c.raw(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0",%s"method":%q,"params":%s}`, id, method, object))
	for name, value := range mcp.StandardHeaders(c.version, mcp.MCPMethod(method), []byte(object)) {
		r.Header.Set(name, value)
	}
	return r
}

func (c caller) ask(method string, params ...string) answer {
	return do(c.t, c.message("1", method, params...))
}

func (c caller) call(name string, params ...string) answer {
	return c.ask("tools/call", append(params, `"name":"`+name+`"`)...)
}

// greet is initialize or server/discover, whichever the version has.
func (c caller) greet() answer {
	if c.version == modern {
		return c.ask("server/discover")
	}
	return c.ask("initialize", `"protocolVersion":"`+c.version+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}`)
}

type named struct{ Name string }

type answer struct {
	status int
	header http.Header
	body   string

	Result struct {
		Instructions, ProtocolVersion, NextCursor, CacheScope string
		TTLMs                                                 int
		Tools, Prompts                                        []named
		Capabilities                                          struct{ Tools, Prompts struct{ ListChanged bool } }
		Content                                               []struct{ Text string }
		Messages                                              []struct{ Content struct{ Text string } }
		IsError                                               bool
	}
	Error struct {
		Code    int
		Message string
	}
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

func do(t *testing.T, r *http.Request) answer {
	t.Helper()
	a, err := try(r)
	require.NoError(t, err)
	return a
}

func names(entries []named) []string {
	var list []string
	for _, entry := range entries {
		list = append(list, entry.Name)
	}
	return list
}

type event struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Meta          map[string]json.RawMessage `json:"_meta"`
		Notifications json.RawMessage
		RequestID     json.RawMessage
		ElicitationID string
	}
	Result json.RawMessage
}

// A listener reads the events of a stream.
type listener struct {
	t      *testing.T
	events chan event
	hangUp context.CancelFunc
}

// listen opens the version's kind of stream, and returns once it is established.
func (c caller) listen() listener {
	if c.version != modern {
		return stream(c.t, c.raw(http.MethodGet, ""))
	}
	l := stream(c.t, c.message("7", "subscriptions/listen", listenToAll))
	require.Equal(c.t, mcp.MethodNotificationSubscriptionsAcknowledged, l.next().Method)
	return l
}

func stream(t *testing.T, r *http.Request) listener {
	ctx, cancel := context.WithCancel(t.Context())
	response, err := http.DefaultClient.Do(r.WithContext(ctx)) //nolint:bodyclose // The goroutine below closes it.
	l := listener{t, make(chan event, 16), cancel}
	require.NoError(t, err)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	go func() {
		defer response.Body.Close()
		defer close(l.events)
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var e event
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &e) == nil {
				l.events <- e
			}
		}
	}()
	return l
}

// next returns the zero event once the stream has ended.
func (l listener) next() event {
	l.t.Helper()
	return receive(l.t, l.events)
}

// rest waits for the stream to end, and returns the notifications that came before that.
func (l listener) rest() []string {
	l.t.Helper()
	var methods []string
	for e := l.next(); e.Method != "" || e.Result != nil; e = l.next() {
		if e.Method != "" {
			methods = append(methods, e.Method)
		}
	}
	return methods
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
		panic("unreachable")
	}
}

package methods_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
)

// A library is an MCP server of one version. Before 2026-07-28 it has sessions, each
// with one stream at most, as the official SDKs have.
type library struct {
	*httptest.Server
	t       *testing.T
	version string
	// answers are the responses to its own requests.
	answers chan string

	mu sync.Mutex
	// listeners are its sessions, or its requests of subscriptions/listen.
	listeners map[string]*listener
	begun     int
}

type listener struct {
	uris map[string]bool
	// messages is nil while no stream is open.
	messages chan string
}

type message struct {
	ID, Result json.RawMessage
	Method     string
	Params     struct {
		URI            string
		Arguments      map[string]string
		InputResponses json.RawMessage
		Notifications  mcp.SubscriptionFilter
	}
}

func newLibrary(t *testing.T, version string) *library {
	l := &library{t: t, version: version, answers: make(chan string, 1), listeners: map[string]*listener{}}
	l.Server = httptest.NewServer(l)
	t.Cleanup(l.Close)
	return l
}

func (l *library) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m message
	_ = json.NewDecoder(r.Body).Decode(&m) // Only a POST has one.
	id, modern := r.Header.Get(mcp.HeaderSessionID), l.version == fixture.Modern
	l.mu.Lock()
	if m.Method == "initialize" && !modern || m.Method == "subscriptions/listen" {
		l.begun++
		id = strconv.Itoa(l.begun)
		l.listeners[id] = &listener{uris: map[string]bool{}}
	}
	own := l.listeners[id]
	l.mu.Unlock()

	switch {
	case id != "" && own == nil:
		w.WriteHeader(http.StatusNotFound)
	case m.Method == "initialize" && modern:
		w.WriteHeader(http.StatusBadRequest)
	case r.Method == http.MethodDelete:
		l.change(func() { delete(l.listeners, id) })
	case r.Method == http.MethodGet && own != nil:
		l.stream(w, r, own, "")
	case m.Method == "subscriptions/listen":
		defer l.change(func() { delete(l.listeners, id) })
		l.change(func() { own.uris[m.Params.Notifications.ResourceSubscriptions[0]] = true })
		l.stream(w, r, own, `"method":"notifications/subscriptions/acknowledged","params":{"notifications":`+fixture.Encoded(l.t, m.Params.Notifications)+"}")
	case m.Method == "" || m.ID == nil:
		if w.WriteHeader(http.StatusAccepted); m.Result != nil {
			l.answers <- string(m.Result)
		}
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set(mcp.HeaderSessionID, id)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, l.answer(m, own))
	}
}

func (l *library) answer(m message, own *listener) string {
	const capabilities = `"capabilities":{"tools":{},"prompts":{},"resources":{"subscribe":true},"completions":{},"logging":{}}`
	switch modern := l.version == fixture.Modern; {
	case m.Method == "initialize" && !modern:
		return `"result":{"protocolVersion":"2025-11-25","serverInfo":{"name":"library","version":"1"},` + capabilities + "}"
	case m.Method == "server/discover" && modern:
		return `"result":{"resultType":"complete","supportedVersions":["2026-07-28"],` + capabilities + "}"
	case m.Params.InputResponses == nil && (m.Params.Arguments["who"] == "asks" || m.Params.URI == folder+"/asks"):
		return `"result":{"resultType":"input_required","inputRequests":{"where":{"method":"roots/list"}}}`
	}
	switch m.Method {
	case "resources/subscribe", "resources/unsubscribe":
		l.change(func() { own.uris[m.Params.URI] = m.Method == "resources/subscribe" })
		return `"result":{}`
	case "ping", "logging/setLevel":
		return `"result":{}`
	case "tools/list":
		return `"result":{"tools":[]}`
	case "tools/call":
		return `"result":{"content":[{"type":"text","text":"found"}]}`
	case "prompts/get":
		return `"result":{"messages":[{"role":"user","content":{"type":"text","text":"Greet ` + m.Params.Arguments["who"] + `."}},{"role":"user","content":` + image + `}]}`
	case "resources/read":
		return `"result":{"contents":` + contentsOf(m.Params.URI) + `,"_meta":{"shelf":7},"ttlMs":60000,"cacheScope":"public"}`
	case "completion/complete":
		return `"result":{"completion":{"values":["ann"]}}`
	}
	return `"error":{"code":-32601,"message":"no such method"}`
}

const image = `{"type":"image","data":"AA==","mimeType":"image/png","_meta":{"n":9007199254740993}}`

func contentsOf(uri string) string {
	return fmt.Sprintf(`[{"uri":%q,"text":"read","_meta":{"n":9007199254740993}}]`, uri)
}

func (l *library) stream(w http.ResponseWriter, r *http.Request, own *listener, first string) {
	messages := make(chan string, 2048)
	var taken bool
	l.change(func() {
		if taken = own.messages != nil; !taken {
			own.messages = messages
		}
	})
	if taken {
		w.WriteHeader(http.StatusConflict)
		return
	}
	defer l.change(func() { own.messages = nil })
	w.Header().Set("Content-Type", "text/event-stream")
	for members := first; ; {
		if members != "" {
			fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", members)
		}
		w.(http.Flusher).Flush()
		select {
		case members = <-messages:
		case <-r.Context().Done():
			return
		}
	}
}

func (l *library) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
}

// send puts a message on every stream, whatever it has subscribed to.
func (l *library) send(members string) {
	l.change(func() {
		for _, own := range l.listeners {
			if own.messages != nil {
				own.messages <- members
			}
		}
	})
}

func (l *library) update(uris ...string) {
	for _, uri := range uris {
		l.send(`"method":"notifications/resources/updated","params":{` + uriParam(uri) + "}")
	}
}

func (l *library) log(level, text string) {
	l.send(fmt.Sprintf(`"method":"notifications/message","params":{"level":%q,"data":%q}`, level, text))
}

// heard returns the URIs that are subscribed to with a stream open, and how many streams are.
func (l *library) heard() (uris []string, streams int) {
	l.change(func() {
		for _, own := range l.listeners {
			if own.messages != nil {
				maps.DeleteFunc(own.uris, func(_ string, subscribed bool) bool { return !subscribed })
				uris, streams = slices.AppendSeq(uris, maps.Keys(own.uris)), streams+1
			}
		}
	})
	slices.Sort(uris)
	return uris, streams
}

// await waits until exactly these URIs are heard.
func (l *library) await(uris ...string) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		heard, _ := l.heard()
		return slices.Equal(heard, slices.Sorted(slices.Values(uris)))
	}, 3*fixture.Patience, time.Millisecond, "%v", uris)
}

func (l *library) awaitStreams(want int) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		_, streams := l.heard()
		return streams == want
	}, 3*fixture.Patience, time.Millisecond, "%d streams", want)
}

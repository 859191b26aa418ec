package front_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	exactResult   = `{"results":{"id":9007199254740993,"price":19.90}}`
	imageBlock    = `{"type":"image","data":"AA==","mimeType":"image/png","_meta":{"n":9007199254740993}}`
	inputRequests = `{"ok":{"method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}}}`
	toolSchema    = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"x-mcp-note":1}}}`
)

var errStore = errors.New("dial tcp db.internal:5432: connection refused")

// A gateway is a configuration that tests can change. Every change wakes every view.
type gateway struct {
	mu      sync.Mutex
	tools   map[string][]serve.ListedTool // by key
	prompts map[string][]serve.Prompt
	down    bool
	opened  func() // runs once, after the next view is opened
	calls   []serve.Request
	log     bytes.Buffer
	memory  *throttle.Gate
	state   *memory.Store
	ended   chan string // the connections that have ended, while there is room
	changed chan struct{}
	closed  chan struct{}

	// A call to "slow" reports its context here, and waits for it or for release.
	running chan context.Context
	release chan struct{}
}

func newGateway() *gateway {
	return &gateway{
		tools: map[string][]serve.ListedTool{"ann": tools("crm-find", "slow"), "bob": tools("hr-find", "slow")},
		prompts: map[string][]serve.Prompt{
			"ann": {{Name: "crm", Title: "CRM", Text: "Be brief."}},
			"bob": {{Name: "hr", Text: "Be kind."}},
		},
		memory:  throttle.NewMemory(512 << 20),
		state:   memory.New(),
		ended:   make(chan string, 16),
		changed: make(chan struct{}),
		closed:  make(chan struct{}),
		running: make(chan context.Context, 2),
		release: make(chan struct{}),
	}
}

func tools(names ...string) []serve.ListedTool {
	list := []serve.ListedTool{}
	for _, name := range names {
		entry := fmt.Sprintf(`{"name":%q,"description":"a <b>","inputSchema":%s,"annotations":{"readOnlyHint":true}}`, name, toolSchema)
		list = append(list, serve.ListedTool{Name: name, JSON: []byte(entry)})
	}
	return list
}

func (g *gateway) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	close(g.changed)
	g.changed = make(chan struct{})
}

func (g *gateway) open(key string) (front.View, error) {
	g.mu.Lock()
	down, opened := g.down, g.opened
	v := &view{gateway: g, key: key, tools: g.tools[key], prompts: g.prompts[key], changed: g.changed}
	g.opened = nil
	g.mu.Unlock()
	switch {
	case down:
		return nil, errStore
	case v.tools == nil:
		return nil, fmt.Errorf("key %q: %w", key, serve.ErrUnauthenticated)
	case opened != nil:
		g.change(opened)
	}
	return v, nil
}

func keyOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (g *gateway) options() front.HandlerOptions {
	return front.HandlerOptions{
		Open:    func(r *http.Request, _, _ string) (front.View, error) { return g.open(keyOf(r)) },
		Logger:  g.logger(),
		Mailbox: mailbox.New(g.state, nil),
	}
}

func (g *gateway) logger() *slog.Logger { return slog.New(slog.NewTextHandler(g, nil)) }

func (g *gateway) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(p)
}

func (g *gateway) logged() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}

func (g *gateway) received() []serve.Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.calls)
}

type view struct {
	gateway *gateway
	key     string
	tools   []serve.ListedTool
	prompts []serve.Prompt
	changed chan struct{}
}

func (v *view) Caller() serve.Caller      { return serve.Caller{Tenant: "acme", Client: v.key} }
func (v *view) Instructions() string      { return "Rules for " + v.key + "." }
func (v *view) Tools() []serve.ListedTool { return v.tools }

func (v *view) Fingerprint() [sha256.Size]byte { return sha256.Sum256([]byte(v.key)) }

func (v *view) Items(kind mapping.Kind) (items []serve.ListedTool) {
	for _, p := range v.prompts {
		if kind == mapping.Prompt {
			items = append(items, serve.ListedTool{Name: p.Name, JSON: fmt.Appendf(nil, `{"name":%q,"title":%q}`, p.Name, p.Title)})
		}
	}
	return items
}

func (v *view) Offers(kind mapping.Kind) bool         { return v.Items(kind) != nil }
func (v *view) Readable(context.Context, string) bool { return false }

func (v *view) Listen(_ context.Context, s serve.Subscription) { s.Settled(false) }

// item answers what is not a tool's call. Resources are tested with a real gateway.
func (v *view) item(call serve.Request) (*serve.Result, error) {
	for _, p := range v.prompts {
		if call.Method == serve.GetPrompt && p.Name == call.Tool {
			return &serve.Result{Object: fmt.Appendf(nil, `{"messages":[{"role":"user","content":{"type":"text","text":%q}}]}`, p.Text)}, nil
		}
	}
	return nil, serve.ErrUnknownTool
}

// ToolsFor lists a tool named "sampling" only to a client that can do that.
func (v *view) ToolsFor(can source.Capabilities) []serve.ListedTool {
	return slices.DeleteFunc(slices.Clone(v.tools), func(t serve.ListedTool) bool { return t.Name == "sampling" && can&source.Samples == 0 })
}

func (v *view) EndConnection(_ context.Context, id string) error {
	select {
	case v.gateway.ended <- v.key + " " + id:
	default:
	}
	return nil
}

func (v *view) AnnounceRoots(context.Context, string) error { return nil }

func (v *view) ToolList(can source.Capabilities, end string) serve.List {
	list := serve.List{Entries: v.ToolsFor(can)}
	if len(list.Entries) < 1000 {
		return list
	}
	var entries [][]byte
	for _, entry := range list.Entries {
		entries = append(entries, entry.JSON)
	}
	return serve.List{Joined: append(bytes.Join(entries, []byte(",")), end...)}
}

func (v *view) MaxTools() int { return len(v.tools) }

func (v *view) NewHold() *throttle.Hold {
	return v.gateway.memory.NewHold(throttle.Client{Name: v.key})
}

func (v *view) Call(ctx context.Context, call serve.Request) (*serve.Result, error) {
	if call.Method != "" {
		return v.item(call)
	}
	g := v.gateway
	g.mu.Lock()
	recorded := call
	recorded.Notify, recorded.Ask, recorded.Memory = nil, nil, serve.Memory{} // These cannot be compared.
	g.calls = append(g.calls, recorded)
	g.mu.Unlock()
	switch {
	case call.Tool == "unrecordable":
		return nil, errStore
	case call.Tool == "reporting":
		if call.Notify != nil {
			call.Notify(source.Progress{Done: 1, Total: 2, Message: "half"})
			call.Notify(source.LogLine{Level: "debug", Data: []byte(`"detail"`)})
			call.Notify(source.LogLine{Level: "warning", Data: []byte(`{"n":9007199254740993}`)})
			call.Notify(source.Progress{Done: 2})
		}
		return &serve.Result{Text: "done"}, nil
	case call.Tool == "asking" && call.RequestState == "":
		return &serve.Result{InputRequired: &serve.InputRequired{Requests: []byte(inputRequests), State: `round "1"`}}, nil
	case call.Tool == "asking":
		return &serve.Result{Text: call.RequestState + " " + string(call.InputResponses)}, nil
	case call.Tool == "offline":
		return &serve.Result{IsError: true, Text: "offline \xff\n"}, nil
	case !slices.ContainsFunc(v.tools, func(t serve.ListedTool) bool { return t.Name == call.Tool }):
		return nil, serve.ErrUnknownTool
	case call.Tool == "slow":
		g.running <- ctx
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-g.release:
			return &serve.Result{Text: "for " + v.key}, nil
		}
	}
	return &serve.Result{Text: exactResult, Structured: []byte(exactResult), Content: []json.RawMessage{[]byte(imageBlock)}}, nil
}

func (v *view) Wait(ctx context.Context) error {
	select {
	case <-v.changed:
		return nil
	case <-v.gateway.closed:
		return serve.ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Package methods_test proves what MCP clients get of prompts, resources and subscriptions,
// from the handler and inside a host's server.
package methods_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const (
	readme  = "file:///readme.md"
	folder  = "file:///notes"
	payroll = "file:///notes/payroll.csv" // It is withheld.

	description = `{
  "tools": [{"name": "find", "inputSchema": {"type": "object"}}],
  "prompts": [{"name": "greet", "arguments": [{"name": "who", "required": true}]}],
  "resources": [
    {"uri": "file:///readme.md", "name": "readme", "size": 9007199254740993},
    {"uri": "file:///notes", "name": "notes"}, {"uri": "file:///notes/payroll.csv", "name": "payroll"}],
  "resourceTemplates": [{"uriTemplate": "file:///notes/{name}", "name": "note"}]}`
)

// A docs is a gateway that publishes a [library] as the toolset "docs".
type docs struct {
	*fixture.Fixture
	library *library
	opts    mcpgov.Options
}

// newDocs starts one whose server speaks a version.
func newDocs(t *testing.T, version string, interceptors ...mcpgov.Interceptor) *docs {
	d := &docs{library: newLibrary(t, version), opts: mcpgov.Options{Store: memory.New(), Interceptors: interceptors}}
	d.Fixture = fixture.NewWith(t, d.opts)
	api, err := upstream.Import([]byte(description))
	require.NoError(t, err)
	fixture.Put(t, d.Config.Targets(), mapping.Target{Name: "docs", URL: d.library.URL})
	fixture.Put(t, d.Config.Mappings(), mapping.Mapping{Name: "docs", API: api, Relay: []mapping.Relay{mapping.Roots, mapping.Elicitation}})
	fixture.Put(t, d.Config.Toolsets(), toolset.Toolset{
		Name:     "docs",
		Mappings: []toolset.Binding{{Mapping: "docs", Target: "docs", Include: []string{"*"}, Exclude: []string{"resource:" + payroll}}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	})
	return d
}

// elsewhere returns the client as it reaches a new replica.
func (d *docs) elsewhere(c fixture.Client) fixture.Client {
	c.URL = fixture.NewReplica(d.T, d.opts).Base + fixture.Tenant
	return c
}

// attach returns a client of a host's server that has the gateway attached.
func (d *docs) attach(host *server.MCPServer) fixture.Client {
	d.Attach(host, func(context.Context) access.Caller {
		return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "ann"}
	})
	s := httptest.NewServer(server.NewStreamableHTTPServer(host))
	d.T.Cleanup(s.Close)
	return fixture.Client{T: d.T, URL: s.URL, Version: fixture.Legacy}
}

// eachFront runs a test for the handler and a host's server, and a client of each era, which is initialized.
func eachFront(t *testing.T, upstreamVersion string, test func(t *testing.T, d *docs, c fixture.Client)) {
	t.Parallel()
	for _, front := range []string{"handler", "attached"} {
		for _, version := range []string{fixture.Legacy, fixture.Modern} {
			t.Run(front+"/"+version, func(t *testing.T) {
				t.Parallel()
				d := newDocs(t, upstreamVersion)
				c := d.Client
				if front == "attached" {
					c = d.attach(server.NewMCPServer("host", "1"))
				}
				test(t, d, initialized(c.Speaking(version)))
			})
		}
	}
}

// initialized gives a client a session, if its version has them.
func initialized(c fixture.Client) fixture.Client {
	if c.Version == fixture.Modern {
		return c
	}
	hello := c.Ask("initialize", `"protocolVersion":"`+c.Version+`","capabilities":{"roots":{}},"clientInfo":{"name":"test","version":"1"}`)
	return c.With(mcp.HeaderSessionID, hello.Header.Get(mcp.HeaderSessionID))
}

func uriParam(uri string) string { return fmt.Sprintf(`"uri":%q`, uri) }

// An event is a message on a stream.
type event struct {
	ID     json.RawMessage
	Method string
	Params struct {
		URI, Data     string
		Notifications mcp.SubscriptionFilter
		Meta          map[string]any `json:"_meta"`
	}
}

// A stream is a client's. Its channel closes when it ends.
type stream struct {
	t      *testing.T
	events chan event
	hangUp context.CancelFunc
}

func open(t *testing.T, r *http.Request) *stream {
	t.Helper()
	ctx, cancel := context.WithCancel(r.Context())
	response, err := fixture.HTTP.Do(r.WithContext(ctx)) //nolint:bodyclose // The goroutine below closes it.
	require.NoError(t, err)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	s := &stream{t, make(chan event, 256), cancel}
	go func() {
		defer close(s.events)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var e event
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &e) == nil {
				s.events <- e
			}
		}
	}()
	return s
}

func get(c fixture.Client) *stream { return open(c.T, c.Raw(http.MethodGet, "")) }

// next returns the next event but for a list_changed.
func (s *stream) next() event {
	s.t.Helper()
	for {
		if e := fixture.Receive(s.t, s.events); !strings.HasSuffix(e.Method, "list_changed") {
			return e
		}
	}
}

func (s *stream) updated() string {
	s.t.Helper()
	e := s.next()
	require.Equal(s.t, mcp.MethodNotificationResourceUpdated, e.Method)
	return e.Params.URI
}

// listenTo sends a subscriptions/listen, and returns its stream and the URIs that are acknowledged.
func listenTo(c fixture.Client, uris ...string) (*stream, []string) {
	s := open(c.T, c.Request("subscriptions/listen", `"notifications":{"resourceSubscriptions":`+fixture.Encoded(c.T, uris)+"}"))
	ack := s.next()
	require.Equal(c.T, mcp.MethodNotificationSubscriptionsAcknowledged, ack.Method)
	return s, ack.Params.Notifications.ResourceSubscriptions
}

// subscribe subscribes in the way of the client's version.
func subscribe(c fixture.Client, uris ...string) *stream {
	if c.Version == fixture.Modern {
		s, _ := listenTo(c, uris...)
		return s
	}
	s := get(c)
	for _, uri := range uris {
		a := c.Ask("resources/subscribe", uriParam(uri))
		require.Zero(c.T, a.Error.Code, a.Body)
	}
	return s
}

// member returns a member of an answer's result, or of its error, as it is written.
func member(t *testing.T, a fixture.Answer, name string) string {
	t.Helper()
	var answer struct{ Result, Error map[string]json.RawMessage }
	events := strings.Split(a.Body, "\ndata: ") // mcp-go puts a list_changed on any stream.
	require.NoError(t, json.Unmarshal([]byte(events[len(events)-1]), &answer), a.Body)
	return cmp.Or(string(answer.Result[name]), string(answer.Error[name]))
}

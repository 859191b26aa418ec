// Package items_test proves that prompts, resources and templates are governed as tools are.
package items_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const (
	readme   = "file:///readme.md"
	payroll  = "file:///hr/payroll.csv"
	files    = "file:///{+path}"
	private  = "file:///private/{name}"
	profiles = "users://{org}/{name}"
)

const description = `{
  "tools": [
    {"name": "find", "inputSchema": {"type": "object"}},
    {"name": "greet", "inputSchema": {"type": "object"}},
    {"name": "chart", "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": "ui://chart"}}},
    {"name": "redraw", "description": "Redraws the chart.", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app"]}}}],
  "prompts": [{"name": "greet", "description": "Greets someone.", "arguments": [
    {"name": "who", "description": "A name.", "required": true}, {"name": "tone"}]}],
  "resources": [
    {"uri": "file:///readme.md", "name": "readme", "mimeType": "text/markdown", "size": 9007199254740993, "annotations": {"priority": 1}},
    {"uri": "file:///hr/payroll.csv", "name": "payroll"},
    {"uri": "ui://chart", "name": "chart", "mimeType": "text/html;profile=mcp-app"}],
  "resourceTemplates": [
    {"uriTemplate": "file:///{+path}", "name": "files"},
    {"uriTemplate": "file:///private/{name}", "name": "private"},
    {"uriTemplate": "users://{org}/{name}", "name": "profiles"}]}`

// A server is an MCP server that reads whatever it is asked for, unless told what to answer.
type server struct {
	*httptest.Server
	mu      sync.Mutex
	answers map[string]string
	asked   []params
}

type params struct {
	Name, URI                         string
	Arguments, Ref, Argument, Context json.RawMessage
}

func newServer(t *testing.T) *server {
	s := &server{answers: map[string]string{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID     json.RawMessage
		Method string
		Params params
	}
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if json.NewDecoder(r.Body).Decode(&m) != nil || m.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := `"error":{"code":-32601,"message":"no such method"}`
	switch m.Method {
	case "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{},"resources":{},"completions":{}},"serverInfo":{"name":"docs","version":"1"}}`
	case "resources/read":
		answer = fmt.Sprintf(`"result":{"contents":[{"uri":%q,"text":"read"}],"cacheScope":"public"}`, m.Params.URI)
		fallthrough
	case "tools/call", "prompts/get", "completion/complete":
		s.asked = append(s.asked, m.Params)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, cmp.Or(s.answers[m.Method], answer))
}

// RoundTrip serves without a network, for a test on a fake clock.
func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w.Result(), nil
}

func (s *server) answer(method, result string) { s.send(method, `"result":`+result) }

func (s *server) send(method, member string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[method] = member
}

func (s *server) requests() []params {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *server) last() params { return s.requests()[len(s.requests())-1] }

// docs is a gateway with the description published as the toolset "docs".
type docs struct {
	*fixture.Fixture
	server *server
	caller access.Caller
}

// newDocs includes all but the keys that are given.
func newDocs(t *testing.T, exclude ...string) *docs {
	return newDocsWith(t, mcpgov.Options{}, exclude...)
}

func newDocsWith(t *testing.T, opts mcpgov.Options, exclude ...string) *docs {
	t.Parallel()
	opts.Conditions = celrule.New()
	d := &docs{Fixture: fixture.NewWith(t, opts), server: newServer(t), caller: fixture.Helpdesk}
	d.publish("docs", d.server, exclude...)
	return d
}

func imported(t *testing.T, text string) *mapping.API {
	api, err := upstream.Import([]byte(text))
	require.NoError(t, err)
	return api
}

// publish makes a target, a mapping and a toolset, all of one name.
func (d *docs) publish(name string, at *server, exclude ...string) {
	api := imported(d.T, description)
	var include []string
	for _, e := range api.Endpoints {
		if !slices.Contains(exclude, e.Key) {
			include = append(include, e.Key)
		}
	}
	fixture.Put(d.T, d.Config.Targets(), mapping.Target{Name: name, URL: at.URL})
	fixture.Put(d.T, d.Config.Mappings(), mapping.Mapping{Name: name, API: api})
	fixture.Put(d.T, d.Config.Toolsets(), toolset.Toolset{
		Name: name, Mappings: []toolset.Binding{{Mapping: name, Target: name, Include: include}}, Clients: []toolset.Assignment{{Client: "helpdesk"}},
	})
}

func (d *docs) editToolset(change func(*toolset.Toolset)) {
	fixture.Edit(d.T, d.Config.Toolsets(), "docs", change)
}

func (d *docs) editMapping(change func(*mapping.Mapping)) {
	fixture.Edit(d.T, d.Config.Mappings(), "docs", change)
}

// guard makes a policy the only override in the toolset.
func (d *docs) guard(key string, policy access.Policy) {
	policy.Name = "guard"
	fixture.Put(d.T, d.Config.Policies(), policy)
	d.editToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{key: {Policy: &policy.Name}}
	})
}

func (d *docs) listed(kind mapping.Kind) (names []string) {
	items, err := d.ListItems(d.T.Context(), d.caller, "", kind)
	require.NoError(d.T, err)
	for _, item := range items {
		names = append(names, item.Name)
	}
	return names
}

func (d *docs) call(kind mapping.Kind, name, arguments string) *mcpgov.Result {
	d.T.Helper()
	result, err := d.Call(d.T.Context(), d.caller, mcpgov.Request{Kind: kind, Tool: name, Arguments: json.RawMessage(arguments)})
	require.NoError(d.T, err, name)
	return result
}

// content returns that of a call which must succeed, as a JSON array.
func (d *docs) content(kind mapping.Kind, name, arguments string) string {
	d.T.Helper()
	result := d.call(kind, name, arguments)
	require.Equal(d.T, payloadlog.OutcomeOK, result.Outcome, result.Text)
	return fixture.Encoded(d.T, result.Content)
}

func (d *docs) read(uri string) string {
	d.T.Helper()
	return d.content(mapping.Resource, uri, "")
}

// cannotRead checks that each URI is answered as unknown, and that the server is not asked.
func (d *docs) cannotRead(uris ...string) {
	d.T.Helper()
	before := len(d.server.requests())
	for _, uri := range uris {
		_, err := d.Call(d.T.Context(), d.caller, mcpgov.Request{Kind: mapping.Resource, Tool: uri})
		assert.ErrorIs(d.T, err, mcpgov.ErrUnknownTool, uri)
	}
	assert.Len(d.T, d.server.requests(), before)
}

func (d *docs) ends(uri string, outcome payloadlog.Outcome) *mcpgov.Result {
	d.T.Helper()
	before := len(d.server.requests())
	result := d.call(mapping.Resource, uri, "")
	assert.Equal(d.T, outcome, result.Outcome, uri)
	assert.Len(d.T, d.server.requests(), before)
	return result
}

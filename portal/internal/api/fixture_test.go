package api_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const crmDescription = `openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /customers:
    get: {operationId: listCustomers, tags: [customers, lists], responses: {"200": {description: ok}}}
  /customers/{id}:
    get:
      operationId: getCustomer
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: ok}}
`

// crmSource is that description as the source of a mapping.
func crmSource() string {
	return `{"type": "openapi", "text": ` + strconv.Quote(crmDescription) + `}`
}

// A who names an actor, and is its bearer token.
type who string

// All but the last three are of tenant acme.
const (
	viewer    who = "viewer"
	publisher who = "publisher" // manages the toolset "support" and the exposure "local"
	colleague who = "colleague" // a publisher who manages neither
	team      who = "team"      // a publisher of the toolsets and mappings "docs-*"
	admin     who = "admin"
	security  who = "security"
	approver  who = "approver"
	outsider  who = "outsider" // admin, security and approver of globex
	operator  who = "operator" // admin, security and approver of all tenants
	nobody    who = ""
)

func (w who) actor() access.Actor {
	a := access.Actor{Name: string(w), Tenant: "acme", Roles: []access.Role{access.Role(w)}}
	switch w {
	case publisher:
		a.Toolsets, a.Exposures = []string{"support"}, []string{"local"}
	case colleague:
		a.Roles, a.Toolsets = []access.Role{access.Publisher}, []string{"sales"}
	case team:
		a.Roles, a.Toolsets, a.Mappings = []access.Role{access.Publisher}, []string{"docs-*"}, []string{"docs-*"}
	case outsider:
		a.Tenant, a.Roles = "globex", []access.Role{access.Admin, access.Security, access.Approver}
	case operator:
		a.Tenant, a.Roles = access.All, []access.Role{access.Admin, access.Security, access.Approver}
	}
	return a
}

// A fixture is the Portal on a server, below /admin/. Tenant acme has:
//   - the target, mapping and auth profile "crm", the policy "agents" and the client "helpdesk"
//   - the toolset "support", which gives that client both endpoints, with payloads logged
//   - the exposure "local", with the function "ping"
//   - the target and mapping "wiki", of an MCP server
//   - of each kind, a "spare" that nothing refers to
//
// Tenant globex has an exposure like it, and nothing else.
type fixture struct {
	t       *testing.T
	gateway *mcpgov.Gateway
	server  *httptest.Server
	wiki    *server.MCPServer
	// ids replaces these in a path or body: $KEY, a key of helpdesk; $TOOL, the row of
	// support-listCustomers; $FUNCTION, that of ping; and $ORPHAN, a row with no publisher.
	ids *strings.Replacer
	// secret is that key's.
	secret string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, wiki: server.NewMCPServer("wiki", "1")}
	f.offer("Finds a page.")
	backends := http.NewServeMux()
	backends.Handle("/wiki", server.NewStreamableHTTPServer(f.wiki))
	backends.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"name": "Ana"}`)
	})
	backend := httptest.NewServer(backends)
	t.Cleanup(backend.Close)

	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	f.gateway = must(mcpgov.New(mcpgov.Options{
		Store: memory.New(), Logger: logger, Conditions: celrule.New(), Cipher: must(masterkey.New(masterkey.Generate())),
		Ledger:     must(ledger.NewKeys(masterkey.Generate())),
		ConnectURL: "https://tools.example/connect",
		Secrets:    func(context.Context, string, string) (string, error) { return "value-of-the-secret", nil },
	}))
	t.Cleanup(func() { require.NoError(t, f.gateway.Close(context.Background())) })
	f.populate(backend.URL)
	must(f.gateway.Admin(operator.actor(), "acme").Secrets().Set(t.Context(), "spare", "value-of-the-secret"))

	mux := http.NewServeMux()
	mux.Handle("/admin/", must(portal.New(portal.Options{Gateway: f.gateway, Logger: logger, Actor: func(r *http.Request) (access.Actor, error) {
		if w := who(mcpgov.APIKey(r)); w != nobody {
			return w.actor(), nil
		}
		return access.Actor{}, mcpgov.ErrUnauthenticated
	}})))
	f.server = httptest.NewServer(mux)
	t.Cleanup(f.server.Close)
	return f
}

// offer gives the MCP server its one tool.
func (f *fixture) offer(description string) {
	f.wiki.AddTool(mcp.NewTool("find", mcp.WithDescription(description)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("a page"), nil
	})
}

func (f *fixture) populate(backend string) {
	ctx, actor := f.t.Context(), operator.actor()
	a, rows := f.gateway.Admin(actor, "acme"), f.gateway.Registry(actor, "acme")
	crm := must(openapi.Import([]byte(crmDescription)))
	for _, name := range []string{"crm", "spare", "wiki"} {
		must(a.Targets().Put(ctx, mapping.Target{Name: name, URL: backend + "/" + name}))
	}
	for name, api := range map[string]*mapping.API{"crm": crm, "spare": crm, "wiki": must(f.gateway.Discover(ctx, actor, "acme", "wiki", ""))} {
		must(a.Mappings().Put(ctx, mapping.Mapping{Name: name, API: api}))
	}
	for _, names := range [][3]string{{"crm", "agents", "helpdesk"}, {"spare", "spare", "spare"}} {
		must(a.AuthProfiles().Put(ctx, mapping.AuthProfile{Name: names[0], Type: mapping.Bearer, Secret: "crm-token", Targets: []string{"crm"}, Publishers: []string{"*"}}))
		must(a.Policies().Put(ctx, access.Policy{Name: names[1], Roles: []string{"agent"}}))
		must(a.Clients().Put(ctx, clientapp.Client{Name: names[2]}))
	}
	support := toolset.Toolset{
		Name:     "support",
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Auth: "crm", Include: []string{"getCustomer", "listCustomers"}}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	}
	support.PayloadLog.Enabled = true
	must(a.Toolsets().Put(ctx, support))
	key, secret, err := a.Keys("helpdesk").Create(ctx, clientapp.Key{Name: "first"})
	require.NoError(f.t, err)

	expose := func(tenant, exposure, function string) string {
		fn := registry.Func(function, "Answers.", func(context.Context, struct{}) (string, error) { return "pong", nil })
		require.NoError(f.t, f.gateway.Expose(ctx, actor, tenant, registry.Exposure{Name: exposure}, fn))
		return must(f.gateway.Registry(actor, tenant).Tools(ctx, registry.Publisher{Kind: registry.ByExposure, Name: exposure}))[0].ID
	}
	expose("globex", "local", "ping")
	f.secret, f.ids = secret, strings.NewReplacer(
		"$KEY", key.ID,
		"$TOOL", must(rows.Tools(ctx, registry.Publisher{Kind: registry.ByToolset, Name: "support"}))[1].ID,
		"$FUNCTION", expose("acme", "local", "ping"),
		"$ORPHAN", expose("acme", "gone", "lost"),
	)
	require.NoError(f.t, rows.DeleteExposure(ctx, "gone"))
}

// must is for steps that set a test up.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// call calls support-listCustomers with a key.
func (f *fixture) call(secret string) (*mcpgov.Result, error) {
	caller, err := f.gateway.Authenticate(f.t.Context(), "acme", secret)
	if err != nil {
		return nil, err
	}
	return f.gateway.Call(f.t.Context(), caller, mcpgov.Request{Tool: "support-listCustomers"})
}

// request makes one from a line such as "GET targets/crm". A path is within tenant
// acme, unless it begins with a slash. Headers are names and values in turn.
func (f *fixture) request(w who, line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(f.ids.Replace(line), " ")
	if !strings.HasPrefix(path, "/") {
		path = "/tenants/acme/" + path
	}
	r := must(http.NewRequestWithContext(f.t.Context(), method, f.server.URL+base+path, strings.NewReader(f.ids.Replace(body))))
	if w != nobody {
		r.Header.Set("Authorization", "Bearer "+string(w))
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

// send sends a request, and holds the answer against the description.
func (f *fixture) send(r *http.Request) reply {
	f.t.Helper()
	response, err := f.server.Client().Do(r)
	require.NoError(f.t, err)
	defer response.Body.Close()
	got := reply{t: f.t, status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body)))}
	described().hold(f.t, r, got)
	return got
}

func (f *fixture) as(w who, line, body string, headers ...string) reply {
	f.t.Helper()
	return f.send(f.request(w, line, body, headers...))
}

// do sends a request as the operator.
func (f *fixture) do(line, body string, headers ...string) reply {
	f.t.Helper()
	return f.as(operator, line, body, headers...)
}

func (f *fixture) get(path string) reply {
	f.t.Helper()
	return f.do("GET "+path, "").want(http.StatusOK)
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (r reply) want(status int) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	return r
}

// at returns the value at a path of the body, such as "items.0.name", or nil. A *
// in the path gathers from each item of a list.
func (r reply) at(path string) any {
	r.t.Helper()
	var v any
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &v), r.body)
	return descend(v, strings.Split(path, "."))
}

func descend(v any, path []string) any {
	if len(path) == 0 {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		return descend(v[path[0]], path[1:])
	case []any:
		all := []any{}
		for i, item := range v {
			if all = append(all, descend(item, path[1:])); strconv.Itoa(i) == path[0] {
				return all[i]
			}
		}
		if path[0] == "*" {
			return all
		}
	}
	return nil
}

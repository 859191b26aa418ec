// Package rig is the shared fixture of the tests that meet mcpgov from outside: a
// gateway on a [Database] behind a real HTTP server, APIs published on it, and Node
// programs to talk to it. The end of a test stops whatever it started.
//
// These tests are a module of their own, so that what they import stays out of
// users' module graphs. Run "npm ci" at its root for those that need Node.
package rig

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/connect"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Every [Gateway] starts with one tenant, which has one client application.
const (
	Tenant       = "acme"
	Client       = "assistant"
	ClientPrompt = "Answer briefly."
)

// Patience bounds a wait for something that should happen at once. It is only
// there to turn a hang into a failure.
const Patience = 30 * time.Second

// A Gateway is a running gateway with a database of its own.
type Gateway struct {
	*mcpgov.Gateway
	// Server serves the gateway's MCP handler.
	Server *Server
	// URL is the tenant-wide endpoint. A toolset's is URL + "/" + its name.
	URL string
	// Key is an API key of [Client], without claims.
	Key string

	database, masterKey string
}

// Start starts a gateway that publishes nothing yet.
func Start(t testing.TB) *Gateway {
	t.Helper()
	g := open(t, Database(t), masterkey.Generate())
	_, err := g.AsAdmin().Clients().Put(t.Context(), clientapp.Client{Name: Client, Prompt: ClientPrompt})
	require.NoError(t, err)
	_, g.Key, err = g.AsAdmin().Keys(Client).Create(t.Context(), clientapp.Key{Name: "test"})
	require.NoError(t, err)
	return g
}

// Replica starts another gateway, which shares only the database and its master key.
func (g *Gateway) Replica(t testing.TB) *Gateway {
	t.Helper()
	replica := open(t, g.database, g.masterKey)
	replica.Key = g.Key
	return replica
}

func open(t testing.TB, database, masterKey string) *Gateway {
	t.Helper()
	store := OpenStore(t, database)
	cipher, err := masterkey.New(masterKey)
	require.NoError(t, err)
	mux := http.NewServeMux()
	server := Serve(t, mux)
	gateway, err := mcpgov.New(mcpgov.Options{
		Store: store, Cipher: cipher, Conditions: celrule.New(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		// To a browser, that name makes it another site than a provider at 127.0.0.1.
		ConnectURL: strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "/connect",
	})
	require.NoError(t, err)
	pages, err := connect.New(connect.Options{Gateway: gateway})
	require.NoError(t, err)
	mux.Handle("/connect/", pages)
	mux.Handle("/mcp/", gateway.Handler(mcpgov.HandlerOptions{}))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		assert.NoError(t, gateway.Close(ctx))
	})

	return &Gateway{Gateway: gateway, Server: server, URL: server.URL + "/mcp/" + Tenant, database: database, masterKey: masterKey}
}

// AsAdmin returns the tenant as an administrator sees it.
func (g *Gateway) AsAdmin() *toolset.Admin { return g.Admin(actor(access.Admin), Tenant) }

// PublishAPI saves a mapping, and a target of the same name that is served by api.
// Both are open to every toolset.
func (g *Gateway) PublishAPI(t testing.TB, m mapping.Mapping, api http.Handler) {
	t.Helper()
	m.Publishers = []string{"*"}
	_, err := g.AsAdmin().Mappings().Put(t.Context(), m)
	require.NoError(t, err)
	_, err = g.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: m.Name, URL: Serve(t, api).URL, Publishers: &m.Publishers})
	require.NoError(t, err)
}

// PublishToolset adds every endpoint of the named APIs to a toolset, assigns it to
// [Client] unless it has assignments of its own, and saves it.
func (g *Gateway) PublishToolset(t testing.TB, ts toolset.Toolset, apis ...string) {
	t.Helper()
	for _, api := range apis {
		ts.Mappings = append(ts.Mappings, toolset.Binding{Mapping: api, Target: api, Include: []string{toolset.AllEndpoints}})
	}
	if ts.Clients == nil {
		ts.Clients = []toolset.Assignment{{Client: Client}}
	}
	_, err := g.AsAdmin().Toolsets().Put(t.Context(), ts)
	require.NoError(t, err)
}

// PublishFunctions exposes Go functions to [Client].
func (g *Gateway) PublishFunctions(t testing.TB, e registry.Exposure, functions ...registry.Function) {
	t.Helper()
	e.Clients = []string{Client}
	require.NoError(t, g.Expose(t.Context(), actor(access.Admin), Tenant, e, functions...))
}

// Quarantine has Security set the named tool offline.
func (g *Gateway) Quarantine(t testing.TB, name string) {
	t.Helper()
	security := g.Oversight(actor(access.Security), Tenant)
	tools, _, err := security.Tools(t.Context(), oversight.Query{Search: name})
	require.NoError(t, err)
	i := slices.IndexFunc(tools, func(tool oversight.Tool) bool { return tool.Name == name })
	require.NotEqual(t, -1, i, "no tool is named %q", name)
	require.NoError(t, security.SetOffline(t.Context(), tools[i].ID, "Under review"))
}

// Records returns the first page of the tenant's audit records, oldest first.
func (g *Gateway) Records(t testing.TB) []payloadlog.Record {
	t.Helper()
	records, _, err := g.Audit(t.Context(), actor(access.Security), payloadlog.Query{Tenant: Tenant})
	require.NoError(t, err)
	slices.Reverse(records)
	return records
}

func actor(role access.Role) access.Actor {
	return access.Actor{Name: "test", Tenant: Tenant, Roles: []access.Role{role}}
}

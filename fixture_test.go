package mcpgov_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const (
	tenant = "acme"
	// patience only bounds a test that is failing.
	patience = 10 * time.Second
)

var (
	platform = access.Actor{Name: "platform", Tenant: access.All, Roles: []access.Role{access.Admin}}
	security = access.Actor{Name: "security", Tenant: access.All, Roles: []access.Role{access.Security}}

	helpdesk     = access.Caller{Tenant: tenant, Client: "helpdesk"}
	supportTools = []string{"support-create", "support-get", "support-list"}
)

// A replica is a gateway behind an HTTP server.
type replica struct {
	*mcpgov.Gateway
	t     *testing.T
	admin *toolset.Admin
	base  string
	log   *logBuffer
}

func newReplica(t *testing.T, opts mcpgov.Options) *replica {
	t.Helper()
	r := &replica{t: t, log: &logBuffer{}}
	if opts.Store == nil {
		opts.Store = memory.New()
	}
	opts.Logger = slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	r.Gateway, err = mcpgov.New(opts)
	require.NoError(t, err)
	r.admin = r.Admin(platform, tenant)
	r.serve(mcpgov.HandlerOptions{})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		require.NoError(t, r.Close(ctx))
	})
	return r
}

func (r *replica) serve(opts mcpgov.HandlerOptions) {
	mux := http.NewServeMux()
	mux.Handle("/ai/mcp/", r.Handler(opts))
	server := httptest.NewServer(mux)
	r.t.Cleanup(server.Close)
	r.base = server.URL + "/ai/mcp/"
}

// connect returns a client of the tenant-wide endpoint.
func (r *replica) connect(key string) client {
	return client{t: r.t, url: r.base + tenant, version: legacy}.with("Authorization", "Bearer "+key)
}

func (r *replica) toolID(name string) string {
	r.t.Helper()
	tools, _, err := r.Oversight(security, tenant).Tools(r.t.Context(), oversight.Query{})
	require.NoError(r.t, err)
	i := slices.IndexFunc(tools, func(t oversight.Tool) bool { return t.Name == name })
	require.GreaterOrEqual(r.t, i, 0, "there is no tool %q", name)
	return tools[i].ID
}

func (r *replica) quarantine(toolID string) {
	r.t.Helper()
	require.NoError(r.t, r.Oversight(security, tenant).SetOffline(r.t.Context(), toolID, "under investigation"))
}

// records returns the tenant's audit records, newest first.
func (r *replica) records() []payloadlog.Record {
	r.t.Helper()
	records, _, err := r.Audit(r.t.Context(), security, payloadlog.Query{Tenant: tenant})
	require.NoError(r.t, err)
	return records
}

func (r *replica) lastRecord() payloadlog.Record {
	r.t.Helper()
	records := r.records()
	require.NotEmpty(r.t, records)
	return records[0]
}

// A fixture is a replica that publishes all of testdata/crm.yaml as the toolset
// "support", and a client that holds a key of the application "helpdesk".
type fixture struct {
	*replica
	client
	t   *testing.T
	crm *backend
	key clientapp.Key
	// secret is the key's.
	secret string
}

func newFixture(t *testing.T) *fixture { return newFixtureWith(t, mcpgov.Options{}) }

func newFixtureWith(t *testing.T, opts mcpgov.Options) *fixture {
	t.Helper()
	f := &fixture{t: t, crm: newBackend(t), replica: newReplica(t, opts)}
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "crm", API: crmAPI(t)})
	put(t, f.admin.Targets(), mapping.Target{Name: "crm", URL: f.crm.URL + "/v2"})
	put(t, f.admin.Clients(), clientapp.Client{Name: "helpdesk"})
	put(t, f.admin.Toolsets(), crmToolset("support", toolset.AllEndpoints))
	f.key, f.secret = f.newKey(clientapp.Key{})
	f.client = f.connect(f.secret)
	return f
}

// crmAPI imports the description after replacing each old text with the new one.
func crmAPI(t *testing.T, oldnew ...string) *mapping.API {
	t.Helper()
	description, err := os.ReadFile("testdata/crm.yaml")
	require.NoError(t, err)
	api, err := openapi.Import([]byte(strings.NewReplacer(oldnew...).Replace(string(description))))
	require.NoError(t, err)
	return api
}

func crmToolset(name string, include ...string) toolset.Toolset {
	return toolset.Toolset{
		Name:     name,
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: include}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	}
}

func (f *fixture) newKey(key clientapp.Key) (clientapp.Key, string) {
	f.t.Helper()
	key, secret, err := f.admin.Keys("helpdesk").Create(f.t.Context(), key)
	require.NoError(f.t, err)
	return key, secret
}

// holding returns a client whose key has the claims.
func (f *fixture) holding(claims access.Claims) client {
	_, secret := f.newKey(clientapp.Key{Claims: claims})
	return f.connect(secret)
}

func (f *fixture) revoke() {
	f.t.Helper()
	_, err := f.admin.Keys("helpdesk").Revoke(f.t.Context(), f.key.ID)
	require.NoError(f.t, err)
}

func (f *fixture) editToolset(change func(*toolset.Toolset)) {
	f.t.Helper()
	edit(f.t, f.admin.Toolsets(), "support", change)
}

func (f *fixture) override(endpoint string, o toolset.Override) {
	f.t.Helper()
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Overrides = map[string]toolset.Override{endpoint: o} })
}

func (f *fixture) setRules(endpoint string, rules mapping.Rules) {
	f.t.Helper()
	edit(f.t, f.admin.Mappings(), "crm", func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{endpoint: rules} })
}

func (f *fixture) capturePayloads() {
	f.editToolset(func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
}

func put[T any](t *testing.T, c toolset.Collection[T], value T) {
	t.Helper()
	_, err := c.Put(t.Context(), value)
	require.NoError(t, err)
}

func edit[T any](t *testing.T, c toolset.Collection[T], name string, change func(*T)) {
	t.Helper()
	value, err := c.Get(t.Context(), name)
	require.NoError(t, err)
	change(&value)
	_, err = c.Update(t.Context(), name, value)
	require.NoError(t, err)
}

// sqliteFile returns a function that opens one database file, again at each call.
func sqliteFile(t *testing.T) func() *sqlite.Store {
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	return func() *sqlite.Store {
		st, err := sqlite.Open(t.Context(), path)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, st.Close()) })
		return st
	}
}

// A backend is a downstream API that remembers its requests. It answers {} until
// it is told otherwise.
type backend struct {
	*httptest.Server
	t           *testing.T
	connections atomic.Int64

	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []received
}

type received struct {
	method, uri, body string
	header            http.Header
}

func newBackend(t *testing.T) *backend {
	b := &backend{t: t}
	b.reply(http.StatusOK, `{}`)
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		b.requests = append(b.requests, received{r.Method, r.RequestURI, string(body), r.Header})
		handler := b.handler
		b.mu.Unlock()
		handler(w, r)
	}))
	b.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			b.connections.Add(1)
		}
	}
	b.Start()
	t.Cleanup(b.Close)
	return b
}

func (b *backend) handle(handler http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.handler = handler
}

// reply sets the answer. Headers are names and values in turn; the body is JSON
// unless they say otherwise.
func (b *backend) reply(status int, body string, headers ...string) {
	b.handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// hold makes each request wait for release, or until its sender hangs up.
func (b *backend) hold() (arrived <-chan context.Context, release func()) {
	arrivals, released := make(chan context.Context, 64), make(chan struct{})
	b.handle(func(_ http.ResponseWriter, r *http.Request) {
		arrivals <- r.Context()
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	b.t.Cleanup(release)
	return arrivals, release
}

func (b *backend) received() []received {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests)
}

func (b *backend) last() received {
	b.t.Helper()
	requests := b.received()
	require.NotEmpty(b.t, requests, "nothing was sent")
	return requests[len(requests)-1]
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
	}
	return value
}

func encoded[T any](t *testing.T, value T) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

package connections_test

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	pages = "https://gateway.test/connect"
	read  = "support-list"
	write = "support-create"
)

func user(name string) access.Caller {
	return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: name}
}

// inProcess is a transport with no network, for synctest.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

// A replica is a gateway whose toolset "support" acts as the user, by the profile "own".
type replica struct {
	*mcpgov.Gateway
	t        *testing.T
	opts     mcpgov.Options
	config   *toolset.Admin
	provider *provider
	log      *fixture.LogBuffer
}

func options(t *testing.T, st store.Store) mcpgov.Options {
	return mcpgov.Options{
		Store: st, Cipher: fixture.Cipher(t), ConnectURL: pages + "/",
		Secrets: func(context.Context, string, string) (string, error) { return clientSecret, nil },
	}
}

// start returns a replica that reaches its provider in the process.
func start(t *testing.T, change ...func(*mcpgov.Options)) *replica {
	p, opts := newProvider(), options(t, memory.New())
	opts.Transport = inProcess{p}
	for _, c := range change {
		c(&opts)
	}
	r := open(t, p, opts)
	r.publish("https://provider.test")
	return r
}

func open(t *testing.T, p *provider, opts mcpgov.Options) *replica {
	r := &replica{t: t, opts: opts, provider: p, log: &fixture.LogBuffer{}}
	opts.Logger = slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	r.Gateway, err = mcpgov.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close(context.Background())) })
	r.config = r.Admin(fixture.Platform, fixture.Tenant)
	return r
}

// another returns a second replica.
func (r *replica) another(change ...func(*mcpgov.Options)) *replica {
	opts := r.opts
	for _, c := range change {
		c(&opts)
	}
	return open(r.t, r.provider, opts)
}

func (r *replica) publish(base string) {
	t := r.t
	fixture.Put(t, r.config.Mappings(), mapping.Mapping{Name: "crm", API: fixture.CRMAPI(t)})
	fixture.Put(t, r.config.Targets(), mapping.Target{Name: "crm", Label: "Acme CRM", URL: base + "/api"})
	fixture.Put(t, r.config.AuthProfiles(), mapping.AuthProfile{
		Name: "own", Type: mapping.AuthorizationCode, AuthURL: base + "/authorize", TokenURL: base + "/token",
		ClientID: "gateway", Secret: "client", Scopes: []string{"read", "write"}, Targets: []string{"crm"},
	})
	fixture.Put(t, r.config.Clients(), clientapp.Client{Name: "helpdesk"})
	fixture.Put(t, r.config.Clients(), clientapp.Client{Name: "sales"})
	set := fixture.CRMToolset("support", toolset.AllEndpoints)
	set.Mappings[0].Auth, set.PayloadLog.Enabled, set.Clients = "own", true, append(set.Clients, toolset.Assignment{Client: "sales"})
	fixture.Put(t, r.config.Toolsets(), set)
}

func (r *replica) editProfile(change func(*mapping.AuthProfile)) {
	r.t.Helper()
	fixture.Edit(r.t, r.config.AuthProfiles(), "own", change)
}

func (r *replica) moveTarget(url string) {
	r.t.Helper()
	fixture.Edit(r.t, r.config.Targets(), "crm", func(t *mapping.Target) { t.URL = url })
}

// keyed returns the caller of a new key.
func (r *replica) keyed(name string) access.Caller {
	_, secret, err := r.config.Keys("helpdesk").Create(r.t.Context(), clientapp.Key{Name: name})
	require.NoError(r.t, err)
	caller, err := r.Authenticate(r.t.Context(), fixture.Tenant, secret)
	require.NoError(r.t, err)
	return caller
}

// An answer is what a call came to.
type answer struct {
	*mcpgov.Result
	Results struct{ Login string }
	Error   struct {
		ConnectURL, ApprovalID string
		Status                 int
		Retryable              bool
	}
}

func (r *replica) callWith(ctx context.Context, caller access.Caller, tool, arguments string) (a answer) {
	result, err := r.Call(ctx, caller, mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		r.t.Error(err)
		return answer{Result: &mcpgov.Result{}}
	}
	if err := json.Unmarshal(result.Structured, &a); err != nil {
		r.t.Error(err, result.Text)
	}
	a.Result = result
	return a
}

func (r *replica) call(caller access.Caller, tool string) answer {
	return r.callWith(r.t.Context(), caller, tool, cmp.Or(map[string]string{write: `{"full_nm":"Ana"}`}[tool], `{}`))
}

// login returns whose account a read is made with, or the text of its failure.
func (r *replica) login(caller access.Caller) string {
	a := r.call(caller, read)
	return cmp.Or(a.Results.Login, a.Text)
}

func (a answer) link(t *testing.T) string {
	t.Helper()
	id, ok := strings.CutPrefix(a.Error.ConnectURL, pages+account.LinkPath)
	require.True(t, ok, "there is no link in: %s", a.Text)
	return id
}

// link returns the ID of the link that a read must be answered with.
func (r *replica) link(caller access.Caller) string {
	r.t.Helper()
	return r.call(caller, read).link(r.t)
}

func (r *replica) begin(caller access.Caller) account.Authorization {
	r.t.Helper()
	begun, err := r.Accounts().Begin(r.t.Context(), r.link(caller), caller)
	require.NoError(r.t, err)
	return begun
}

// connect has a caller connect the account with a login.
func (r *replica) connect(caller access.Caller, login string) account.Connection {
	r.t.Helper()
	begun := r.begin(caller)
	c, err := r.Accounts().Finish(r.t.Context(), fixture.Tenant, "own", r.provider.consent(begun.URL, login), begun.Binding)
	require.NoError(r.t, err)
	return c
}

func (r *replica) admin() mcpgov.Connections { return r.Connections(fixture.Platform, fixture.Tenant) }

func (r *replica) listed() []account.Connection {
	r.t.Helper()
	all, _, err := r.admin().List(r.t.Context(), account.Query{})
	require.NoError(r.t, err)
	return all
}

func (r *replica) stored(prefix string) []store.Entry {
	r.t.Helper()
	entries, err := r.opts.Store.(store.State).Scan(r.t.Context(), fixture.Tenant, prefix, store.Page{})
	require.NoError(r.t, err)
	return entries
}

func (r *replica) records() []payloadlog.Record {
	r.t.Helper()
	records, _, err := r.Audit(r.t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant})
	require.NoError(r.t, err)
	return records
}

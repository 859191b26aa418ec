package compat

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A host runs a gateway in the same way for the version that writes a sample and
// for those that read it.
type host struct {
	*mcpgov.Gateway
	t       *testing.T
	backend *backend
	// authenticate is the gateway's own, unless the store has no keys.
	authenticate func(ctx context.Context, tenant, key string) (access.Caller, error)
}

func operator() access.Actor {
	return access.Actor{Name: "operator", Tenant: access.All, Roles: []access.Role{access.Admin, access.Security}}
}

func newHost(t *testing.T, st store.Store) *host {
	b := newBackend(t)
	gateway, err := mcpgov.New(mcpgov.Options{
		Store: st, Transport: b.transport(), Secrets: b.secret, Conditions: celrule.New(),
		Logger:   slog.New(slog.NewTextHandler(t.Output(), nil)),
		Commands: map[string]mcpgov.Command{"notes": {Path: "notes-server"}}, // It is never run.
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close(context.Background())) })
	return &host{Gateway: gateway, t: t, backend: b, authenticate: gateway.Authenticate}
}

func (h *host) apply(manifests []manifest.Manifest) {
	for _, m := range manifests {
		_, err := manifest.Apply(h.t.Context(), h.Gateway, operator(), m, manifest.Options{})
		require.NoError(h.t, err)
	}
}

// expose is what a host does at every start.
func (h *host) expose() {
	type text struct {
		Text string `json:"text"`
	}
	require.NoError(h.t, h.Expose(h.t.Context(), operator(), "acme", registry.Exposure{
		Name: "local", Label: "Local functions", Clients: []string{"desk"}, Policy: "staff", OutputSchema: true,
		PayloadLog: payloadlog.Config{Enabled: true}, RateLimit: clientapp.RateLimit{Calls: 10, Per: mapping.Duration(time.Minute)},
	}, registry.Func("shout", "Raises its voice.", func(_ context.Context, in text) (text, error) {
		return text{strings.ToUpper(in.Text)}, nil
	})))
}

func (h *host) tools(tenant string) []oversight.Tool {
	return all(h.t, func(after string) ([]oversight.Tool, string, error) {
		return h.Oversight(operator(), tenant).Tools(h.t.Context(), oversight.Query{After: after})
	})
}

func (h *host) quarantine(tenant, name string) {
	for _, tool := range h.tools(tenant) {
		if tool.Name == name {
			require.NoError(h.t, h.Oversight(operator(), tenant).SetOffline(h.t.Context(), tool.ID, "Under review"))
			return
		}
	}
	require.FailNow(h.t, "no such tool", name)
}

// inventory returns all that administrators read of each tenant, but for what a
// manifest holds.
func (h *host) inventory() json.RawMessage {
	t, ctx := h.t, h.t.Context()
	tenants, err := h.Tenants(ctx, operator())
	require.NoError(t, err)
	inventory := map[string]map[string]any{}
	for _, tenant := range tenants {
		admin := h.Admin(operator(), tenant)
		quarantines, err := h.Oversight(operator(), tenant).Quarantines(ctx)
		require.NoError(t, err)
		keys := map[string][]clientapp.Key{}
		for _, client := range paged(t, admin.Clients().List) {
			keys[client.Name] = paged(t, admin.Keys(client.Name).List)
		}
		inventory[tenant] = map[string]any{
			"tools": h.tools(tenant), "quarantines": quarantines, "keys": keys,
			"exposures": paged(t, h.Registry(operator(), tenant).Exposures),
			"history":   paged(t, admin.History),
			"audit": all(t, func(after string) ([]payloadlog.Record, string, error) {
				return h.Audit(ctx, operator(), payloadlog.Query{Tenant: tenant, After: after})
			}),
		}
	}
	data, err := json.Marshal(inventory)
	require.NoError(t, err)
	return data
}

// export returns the manifests of all tenants.
func (h *host) export() (manifests []manifest.Manifest) {
	tenants, err := h.Tenants(h.t.Context(), operator())
	require.NoError(h.t, err)
	for _, tenant := range tenants {
		m, err := manifest.Export(h.t.Context(), h.Gateway, operator(), tenant)
		require.NoError(h.t, err)
		manifests = append(manifests, m)
	}
	return manifests
}

// A visit is what the holder of a key is served.
type visit struct {
	Name   string `json:"name"`
	Tenant string `json:"tenant"`
	Key    string `json:"key"`
	// Status and List are those of the answer to tools/list. The rest is empty
	// unless the key works.
	Status int            `json:"status"`
	List   string         `json:"list,omitempty"`
	Caller *access.Caller `json:"caller,omitempty"`
	Prompt string         `json:"prompt,omitempty"`
	// Resources are the entries of those and of templates.
	Resources []string `json:"resources,omitempty"`
	Calls     []call   `json:"calls,omitempty"`
}

// A call leaves out the wording of refusals, which a later version may improve.
type call struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	// Outcome is "unknown" for a tool that the caller may not see.
	Outcome string   `json:"outcome"`
	Result  string   `json:"result,omitempty"`
	Sent    []string `json:"sent,omitempty"`
}

// visit takes the key and the calls from a plan, and fills in the rest afresh.
func (h *host) visit(plan visit) visit {
	v := visit{Name: plan.Name, Tenant: plan.Tenant, Key: plan.Key}
	r := httptest.NewRequest(http.MethodPost, "/"+v.Tenant, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}}
	w := httptest.NewRecorder()
	h.Handler(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, tenant string) (access.Caller, error) {
		return h.authenticate(r.Context(), tenant, v.Key)
	}}).ServeHTTP(w, r)
	if v.Status = w.Code; v.Status != http.StatusOK {
		return v
	}
	caller, err := h.authenticate(h.t.Context(), v.Tenant, v.Key)
	require.NoError(h.t, err)
	v.List, v.Caller = w.Body.String(), &caller
	v.Prompt, err = h.Prompt(h.t.Context(), caller, "")
	require.NoError(h.t, err)
	for _, kind := range []mapping.Kind{mapping.Resource, mapping.Template} {
		items, err := h.ListItems(h.t.Context(), caller, "", kind)
		require.NoError(h.t, err)
		for _, item := range items {
			v.Resources = append(v.Resources, string(item.JSON))
		}
	}
	for _, c := range plan.Calls {
		v.Calls = append(v.Calls, h.call(caller, c.Tool, c.Arguments))
	}
	return v
}

func (h *host) call(caller access.Caller, tool, arguments string) call {
	h.backend.take()
	caller.Subject, caller.Token = "someone", access.NewToken("token-of-someone")
	result, err := h.Call(h.t.Context(), caller, mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments), CorrelationID: "ticket-1"})
	c := call{Tool: tool, Arguments: arguments, Outcome: "unknown", Sent: h.backend.take()}
	if errors.Is(err, mcpgov.ErrUnknownTool) {
		return c
	}
	require.NoError(h.t, err)
	if c.Outcome = string(result.Outcome); !result.IsError() {
		c.Result = steady(string(result.Structured))
	}
	return c
}

// steady blanks what differs from call to call: IDs, times, nonces and digests.
func steady(text string) string {
	text = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllString(text, "*")
	return regexp.MustCompile(`(PasswordDigest">|Base64Binary">)[^<]+`).ReplaceAllString(text, "$1*")
}

func paged[T any](t *testing.T, list func(context.Context, store.Page) ([]T, string, error)) []T {
	return all(t, func(after string) ([]T, string, error) { return list(t.Context(), store.Page{After: after}) })
}

func all[T any](t *testing.T, page func(after string) ([]T, string, error)) (items []T) {
	for after := ""; ; {
		more, next, err := page(after)
		require.NoError(t, err)
		if items, after = append(items, more...), next; next == "" {
			return items
		}
	}
}

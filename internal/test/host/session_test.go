package host_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func beginSession(t *testing.T, c fixture.Client) (id string) {
	id = c.Ask("initialize", `"protocolVersion":"2025-11-25"`).Header.Get(mcp.HeaderSessionID)
	require.NotEmpty(t, id)
	return id
}

func TestCallIsCancelledAndItsSessionEndedThroughAnotherReplica(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		f := fixture.NewWith(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t, "k")})
		id := beginSession(t, f.Client)
		here := f.With(mcp.HeaderSessionID, id)
		there := fixture.NewReplica(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t, "k")}).Connect(f.Secret).With(mcp.HeaderSessionID, id)

		arrived, release := f.CRM.Hold()
		defer release()
		answered := fixture.Start(here.CallRequest("support-list", "{}"))
		downstream := fixture.Receive(t, arrived)
		cancelled := there.Do(there.Raw(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`))
		require.Equal(t, http.StatusAccepted, cancelled.Status)
		fixture.Receive(t, downstream.Done())
		fixture.Receive(t, answered)
		assert.Equal(t, payloadlog.OutcomeCanceled, f.LastRecord().Outcome)

		require.Equal(t, http.StatusOK, there.Do(there.Raw(http.MethodDelete, "")).Status)
		assert.Equal(t, http.StatusNotFound, here.Ask("tools/list").Status)
	})
}

func TestSessionOutlastsATokenAndServesNoOtherCaller(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "other"})
	second, _ := f.NewKey(clientapp.Key{Name: "second"})
	ann := access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "ann", Token: access.Token{Issuer: "https://id.example"}}
	callers := map[string]access.Caller{"ann": ann}
	for name, change := range map[string]func(*access.Caller){
		"refreshed": func(c *access.Caller) {
			c.Token, c.Claims.Scopes = access.NewToken("new"), []string{"more"}
			c.Token.Issuer = ann.Token.Issuer
		},
		"subject": func(c *access.Caller) { c.Subject = "bob" },
		"issuer":  func(c *access.Caller) { c.Token.Issuer = "https://other.example" },
		"client":  func(c *access.Caller) { c.Client = "other" },
		"key":     func(c *access.Caller) { c.KeyID = second.ID },
	} {
		changed := ann
		change(&changed)
		callers[name] = changed
	}
	f.Serve(mcpgov.HandlerOptions{Authenticate: func(r *http.Request, _ string) (access.Caller, error) { return callers[mcpgov.APIKey(r)], nil }})

	id := beginSession(t, f.Connect("ann"))
	for name := range callers {
		want := http.StatusNotFound
		if name == "ann" || name == "refreshed" {
			want = http.StatusOK
		}
		assert.Equal(t, want, f.Connect(name).With(mcp.HeaderSessionID, id).CallTool("support-list", "{}").Status, name)
	}
}

func TestEachMemberOfABatchIsDecidedAndAudited(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Quarantine(f.ToolID("support-create"))
	var members []string
	for _, tool := range []string{"support-list", "support-create", "support-get", "support-none"} {
		members = append(members, `{"jsonrpc":"2.0","id":"`+tool+`","method":"tools/call","params":{"name":"`+tool+`"}}`)
	}
	r := f.Speaking(mcp.ProtocolVersion20250326).Raw(http.MethodPost, "["+strings.Join(members, ",")+"]")
	r.URL.Path = "/" + fixture.Tenant
	w := httptest.NewRecorder()
	f.Handler(mcpgov.HandlerOptions{}).ServeHTTP(w, r)
	require.Equal(t, http.StatusOK, w.Code)

	assert.Len(t, f.CRM.Received(), 1)
	outcomes := map[string]payloadlog.Outcome{}
	for _, record := range f.Records() {
		outcomes[record.Tool] = record.Outcome
	}
	assert.Equal(t, map[string]payloadlog.Outcome{
		"support-list": payloadlog.OutcomeOK, "support-create": payloadlog.OutcomeQuarantined,
		"support-get": payloadlog.OutcomeInvalid, "support-none": payloadlog.OutcomeUnknownTool,
	}, outcomes)
}

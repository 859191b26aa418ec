package access_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// requestsUntilShared is the number of the first request for a list that is answered from what another has left.
const requestsUntilShared = 3

func TestCallersWhoShareListsEachGetTheirOwnTools(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "sales", Roles: []string{"sales"}})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "audit", When: `tool.endpoint != "get" || "audit" in caller.roles`})
	for _, name := range []string{"sales", "audit"} {
		set := fixture.CRMToolset(name, "create", "get")
		set.Mappings[0].Policy = name
		fixture.Put(t, f.Config.Toolsets(), set)
	}
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
	seller := f.Holding(access.Claims{Roles: []string{"sales"}})
	callers := []struct {
		fixture.Client
		want []string
	}{
		{f.Client, []string{"audit-create", "support-create", "support-get"}},
		{seller, []string{"audit-create", "sales-create", "sales-get", "support-create", "support-get"}},
		{seller.Only("sales"), []string{"sales-create", "sales-get"}},
		{seller.Only("support"), []string{"support-create", "support-get"}},
		{f.Only("sales"), nil},
		{f.Holding(access.Claims{Roles: []string{"audit"}}), []string{"audit-create", "audit-get", "support-create", "support-get"}},
		{f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"7"}}}), append([]string{"audit-create"}, fixture.SupportTools...)},
	}
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		first := map[int]string{}
		for round := range requestsUntilShared {
			for i, c := range callers {
				if round == 0 {
					first[i] = c.Speaking(version).Ask("tools/list").Body
				}
				assert.Equal(t, first[i], c.Speaking(version).Ask("tools/list").Body)
				assert.ElementsMatch(t, c.want, c.Speaking(version).Names(), "caller %d", i)
			}
		}
	}
}

func TestAChangeShowsInTheNextListThoughTheLastWasShared(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, step := range []struct {
		change func()
		gone   string
	}{
		{func() { f.Override("get", toolset.Override{Description: "Changed."}) }, "Look up one customer."},
		{func() { f.SetRules("get", fixture.CustomerRules()) }, "cust_no"},
		{func() { f.Quarantine(f.ToolID("support-list")) }, "support-list"},
		{func() { f.Quarantine(f.ToolID("support-create")) }, "support-create"},
		{f.Revoke, "support-get"},
	} {
		for range requestsUntilShared {
			assert.Contains(t, f.Ask("tools/list").Body, step.gone)
		}
		step.change()
		for range requestsUntilShared {
			assert.NotContains(t, f.Ask("tools/list").Body, step.gone)
		}
	}
}

func TestAListThatNobodyAsksForIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &fixture.LogBuffer{}
		g, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
		require.NoError(t, err)
		defer func() { require.NoError(t, g.Close(t.Context())) }()
		f := &fixture.Fixture{T: t, Replica: &fixture.Replica{T: t, Config: g.Admin(fixture.Platform, fixture.Tenant)}}
		fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk"})
		_, secret := f.NewKey(clientapp.Key{})

		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/"+fixture.Tenant, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
		r.Header = http.Header{"Authorization": {"Bearer " + secret}, "Content-Type": {"application/json"}}
		w := httptest.NewRecorder()
		g.Handler(mcpgov.HandlerOptions{}).ServeHTTP(w, r)
		require.Equal(t, http.StatusOK, w.Code, w.Body)

		time.Sleep(2*time.Minute + time.Second)
		assert.Contains(t, log.String(), `deleted idle tool lists" records=1`)
	})
}

// The caller has the first tool of one toolset, and those after the first of the next.
func TestAListDoesNotRunOnFromOneToolsetIntoAnother(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	lead := toolset.Override{Policy: new("leads")}
	sales := fixture.CRMToolset("sales", toolset.AllEndpoints)
	sales.Mappings[0].Overrides = map[string]toolset.Override{"get": lead, "list": lead}
	fixture.Put(t, f.Config.Toolsets(), sales)
	f.Override("create", lead)
	assert.Equal(t, []string{"sales-create", "support-get", "support-list"}, f.Names())
}

func TestASharedListLacksAFunctionThatItsReplicaDoesNotHave(t *testing.T) {
	t.Parallel()
	open, host := fixture.SQLiteFile(t), registry.Exposure{Name: "host", Clients: []string{"helpdesk"}}
	function := func(name string) registry.Function {
		return registry.Func(name, "Answers.", func(context.Context, struct{}) (bool, error) { return true, nil })
	}
	f, older := fixture.NewWith(t, mcpgov.Options{Store: open()}), fixture.NewReplica(t, mcpgov.Options{Store: open()})
	older.ExposeFunctions(host, function("ping"))
	f.ExposeFunctions(host, function("ping"), function("pong"))
	for range requestsUntilShared {
		assert.Equal(t, []string{"ping"}, older.Connect(f.Secret).Only("host").Names())
	}
}

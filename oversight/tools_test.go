package oversight_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestOversightShowsEveryToolWithItsPublisherAndRulesInForce(t *testing.T) {
	w := admintest.New(t)
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", RequiredPolicy: "agents"})
	b := admintest.Bind("crm", "get")
	b.Policy, b.Auth, b.Overrides = "agents", "service", map[string]toolset.Override{"get": {Policy: new("leads")}}
	w.Save("support", b)
	w.Expose("host", "f")
	require.NoError(t, w.Registry.Withdraw(t.Context(), "host", "f"))

	rows := w.Rows()
	require.Len(t, rows, 2)
	assert.Equal(t, []oversight.Tool{{
		Tenant: "acme", ID: rows[0].ID, Name: "f", Publisher: registry.Publisher{Kind: registry.ByExposure, Name: "host"},
		Endpoint: "f", Operation: "func f",
	}, {
		Tenant: "acme", ID: rows[1].ID, Name: "support-get", Publisher: registry.Publisher{Kind: registry.ByToolset, Name: "support"},
		Mapping: "crm", Endpoint: "get", Operation: "GET crm.example/v2/customers/{}",
		Rules: registry.Rules{Policy: "leads", Auth: "service"}, RequiredPolicy: "agents", Active: true,
	}}, rows)
}

func TestOversightSpansTheActorsTenantsWithSearchAndPaging(t *testing.T) {
	st := memory.New()
	for _, name := range []string{"acme-eu", "acme", "globex"} {
		admintest.In(t, st, name).Save("s", admintest.Bind("crm", "get", "list"))
	}
	global := ofAllTenants(access.Security)
	list := func(actor access.Actor, q oversight.Query) []string {
		return listed(t, oversight.NewAdmin(st, actor, access.All), q)
	}

	all := []string{"acme/s-get", "acme/s-list", "acme-eu/s-get", "acme-eu/s-list", "globex/s-get", "globex/s-list"}
	for limit := range 8 {
		assert.Equal(t, all, list(global, oversight.Query{Limit: limit}))
	}
	assert.Equal(t, []string{"acme/s-list", "acme-eu/s-list"}, list(global, oversight.Query{Search: " LIST acme ", Limit: 1}))
	assert.Empty(t, list(global, oversight.Query{Search: ".*"}))
	assert.Equal(t, all[:2], list(admintest.Actor(access.Security), oversight.Query{}))

	_, _, err := oversight.NewAdmin(st, global, access.All).Tools(t.Context(), oversight.Query{After: "?"})
	assert.Equal(t, []string{"after"}, admintest.Paths(t, err))
	_, _, err = oversight.NewAdmin(st, admintest.Actor(access.Admin), access.All).Tools(t.Context(), oversight.Query{})
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestOnlyARowWhosePublisherIsGoneCanBeCleared(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("support", admintest.Bind("crm", "get", "list"))
	w.Save("support", admintest.Bind("crm", "get"))
	w.Expose("host", "f")
	for _, row := range w.Rows() {
		assert.ErrorIs(t, w.Refused(func() error { return w.Oversight.ClearOrphan(ctx, row.ID) }), problem.ErrInUse)
	}

	require.NoError(t, w.Toolsets().Delete(ctx, "support", 0))
	require.NoError(t, w.Registry.DeleteExposure(ctx, "host"))
	w.Save("support", admintest.Bind("crm"))
	orphans := w.Rows()
	require.Len(t, orphans, 3)
	for _, row := range orphans {
		assert.True(t, row.Orphan && !row.Active, "a reused name adopts no row")
		assert.NotEmpty(t, row.Publisher.Name)
		require.NoError(t, w.Oversight.ClearOrphan(ctx, row.ID))
	}
	assert.Empty(t, w.Rows())
}

func TestAnUnknownToolIsNotFound(t *testing.T) {
	o, ctx := admintest.New(t).Oversight, t.Context()
	for _, id := range []string{"", "a\x00b", uuid.NewString()} {
		for _, err := range []error{o.SetOffline(ctx, id, "why"), o.SetOnline(ctx, id), o.ClearOrphan(ctx, id), admintest.Err(o.Peers(ctx, id))} {
			assert.ErrorIs(t, err, problem.ErrNotFound)
		}
	}
}

func TestASearchFindsExactlyTheToolsThatShowItsWords(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm", "get", "list")
	b.Policy, b.Auth, b.Overrides = "agents", "service", map[string]toolset.Override{"get": {Policy: new("leads")}}
	w.Save("Support", b)
	w.Save("Support-policy", admintest.Bind("crm", "get"))
	w.Expose("host", "f")
	all, security := w.Rows(), oversight.NewAdmin(w.Store, admintest.Actor(access.Security), "acme")
	for _, search := range []string{
		"policy", "name", "agents", "LEADS serv", "acme support", "crm", "customers/{}", "func", `"`, `\`, "<", "true", "delete", all[0].ID, all[1].ID[20:],
	} {
		var want []oversight.Tool
		for _, tool := range all {
			shown := strings.ToLower(fmt.Sprintln(tool.Tenant, tool.ID, tool.Name, tool.Publisher.Name, tool.Mapping, tool.Endpoint, tool.Operation, tool.Rules.Policy, tool.Rules.Auth))
			if !slices.ContainsFunc(strings.Fields(strings.ToLower(search)), func(word string) bool { return !strings.Contains(shown, word) }) {
				want = append(want, tool)
			}
		}
		got, _, err := security.Tools(t.Context(), oversight.Query{Search: search})
		require.NoError(t, err)
		assert.Equal(t, want, got, search)
	}
}
